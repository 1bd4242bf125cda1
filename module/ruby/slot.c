// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the allocator's pages, slots and counters. */
#include "ruby/slot.h"

/* No literal has as many elements, and no object or instruction has so low an address. */
#define MAX_LITERAL 0x10000

static u32 page_slot_size(struct rprof_reader *r, const struct rprof_allocator *a, u64 page)
{
	if (a->page_slot_size == RPROF_ABSENT)
		return RPROF_BASE_SLOT;
	return (u16)rprof_int(r, page + a->page_slot_size);
}

struct rprof_page rprof_page(struct rprof_reader *r, const struct rprof_allocator *a, u64 page)
{
	const struct rprof_page found = {
		.body = rprof_word(r, page + a->page_freelist - 8) & -(u64)a->page_bytes,
		.freelist = rprof_word(r, page + a->page_freelist),
		.free_slots = (u16)rprof_int(r, page + a->page_free_slots),
		.slot_size = page_slot_size(r, a, page),
	};

	/* A body begins with a pointer back to its page. */
	if (rprof_word(r, found.body) != page)
		rprof_fail(r, RPROF_MARK_INVALID);
	return found;
}

u32 rprof_slot_size(struct rprof_reader *r, const struct rprof_allocator *a, u64 object)
{
	const u64 body = object & -(u64)a->page_bytes;
	const u64 page = rprof_word(r, body);

	if (object % RPROF_BASE_SLOT ||
	    (rprof_word(r, page + a->page_freelist - 8) & -(u64)a->page_bytes) != body)
		rprof_fail(r, RPROF_MARK_INVALID);
	return page_slot_size(r, a, page);
}

bool rprof_slot_is_vacated(struct rprof_reader *r, u64 slot)
{
	const u64 flags = rprof_word(r, slot);

	/* A zombie is dead, and only waits for its finalizer. */
	return !rprof_recover(r) && (!flags || (flags & T_MASK) == T_ZOMBIE);
}

const char *rprof_hidden_class(u64 flags, u64 klass)
{
	switch (flags & T_MASK) {
	case T_IMEMO:
		return "(imemo)";
	case T_ICLASS:
		return "(iclass)";
	case T_STRING:
		return klass ? NULL : "(hidden String)";
	case T_ARRAY:
		return klass ? NULL : "(hidden Array)";
	case T_HASH:
		return klass ? NULL : "(hidden Hash)";
	default:
		return klass ? NULL : "(hidden)";
	}
}

u64 rprof_ractor(struct rprof_reader *r, u64 ec)
{
	const struct rprof_layout *l = &r->vm->layout;

	if (!ec || l->thread_ractor == RPROF_ABSENT)
		return 0;
	return rprof_word(r, rprof_word(r, ec + l->ec_thread) + l->thread_ractor);
}

u64 rprof_sweeps(struct rprof_reader *r)
{
	const bool marking = (rprof_int(r, r->vm->gc_flags) & GC_MODE_MASK) == GC_MODE_MARKING;

	return rprof_word(r, r->vm->gc_count) - marking;
}

u64 rprof_allocated(struct rprof_reader *r, const struct rprof_allocator *a, u64 ractor)
{
	const u32 cache_at = r->vm->layout.ractor_newobj_cache;
	u64 pool = r->vm->gc_flags, cache = 0, total = 0;
	u32 i;

	if (!a->pool_sizeof)
		return rprof_word(r, pool + a->counter);
	if (a->cache_counter && ractor && cache_at != RPROF_ABSENT)
		cache = rprof_word(r, ractor + cache_at);

	for (i = 0; i < a->nr_pools; i++, pool += a->pool_sizeof) {
		if ((u16)rprof_int(r, pool + a->pool_slot_size) != RPROF_BASE_SLOT << i)
			rprof_fail(r, RPROF_MARK_INVALID);
		total += rprof_word(r, pool + a->counter);
		if (cache)
			total += rprof_word(r, cache + a->cache_counter + i * a->cache_sizeof);
	}
	return total;
}

/*
 * The pc is then either just past the instruction that is running, or at it. The second holds for
 * the literals, which begin many a line: putstring, duparray and duphash, whose operand is a model
 * of the new object, and newarray and an empty newhash, whose operand is a count.
 */
bool rprof_made_at_pc(struct rprof_reader *r, u64 ec, u64 flags)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u32 type = flags & T_MASK;
	u64 cfp, iseq, pc, body, operand;

	if (type != T_STRING && type != T_ARRAY && type != T_HASH)
		return false;
	cfp = rprof_word(r, ec + l->ec_cfp);
	iseq = rprof_word(r, cfp + l->cfp_iseq);
	pc = rprof_word(r, cfp + l->cfp_pc);
	if (!iseq || !pc)
		return false;

	body = rprof_iseq_body(r, iseq);
	if ((pc - rprof_word(r, body + l->body_encoded)) / 8 + 1 >=
	    rprof_int(r, body + l->body_words))
		return false;
	operand = rprof_word(r, pc + 8);
	if (operand < MAX_LITERAL)
		return type == T_ARRAY || (type == T_HASH && !operand);

	/* After an instruction without operands comes an address in the interpreter's code. */
	return operand % RPROF_BASE_SLOT == 0 && (rprof_word(r, operand) & T_MASK) == type;
}
