// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the innermost frame of the program's own Ruby code, and reads its variables. */
#include "core/frame.h"
#include "core/item.h"
#include "core/thread.h"

/* The path of what Ruby has written in Ruby starts so. Under it, each iseq's answer is kept. */
static const char internal[] = "<internal:";

/* Up to Ruby 3.2, smaller numbers than this stand for an iseq that is not compiled. */
#define FIRST_JIT_ADDRESS 4

enum role {
	PLAIN,
	MISSING,
	BLOCK, /* &block, which is filled in only when it is used as an object */
	KEYWORD, /* an optional one, whose default may be code that has yet to run */
};

/* Where a name leads from one iseq. For a plain variable of that iseq, only @slot is set. */
union variable {
	u64 answer;
	struct {
		u16 slot; /* words below the ep */
		u16 hops; /* envs up from the frame's */
		u16 omitted_slot; /* of the integer that has a bit for each keyword left out */
		u8 omitted_bit;
		u8 role;
	};
};

u64 rprof_context_ec(struct rprof_machine *m)
{
	struct rprof_context *context = m->context;

	if (!context->walker)
		return 0;
	if (context->thread_pointer) {
		context->ec = rprof_find_ec(m->reader, context->thread_pointer);
		/* Whoever asks next shall meet the same failure. */
		if (m->reader->failure)
			return context->ec = 0;
		context->thread_pointer = 0;
	}
	return context->ec;
}

static bool is_internal(struct rprof_machine *m, u64 iseq)
{
	u64 answer = rprof_recall(m, internal, iseq);
	struct rprof_reader *r = m->reader;
	struct rprof_item name;
	u64 path;

	if (answer)
		return answer == RPROF_FACT_YES;

	path = rprof_word(r, rprof_iseq_body(r, iseq) + rprof_layout(m)->body_path);
	if ((rprof_flags(r, path) & T_MASK) == T_ARRAY)
		path = rprof_array_at(r, path, 0);
	rprof_set_string(m, &name, RPROF_T_STRING, path);
	name.len = min_t(u32, name.len, strlen(internal));

	/* Only Ruby's own paths are in its own file, whose pages may be missing. */
	answer = name.word - r->vm->rodata < r->vm->rodata_size ?
			 name.len == strlen(internal) :
			 rprof_spells(m, &name, internal, strlen(internal));
	rprof_remember(m, internal, iseq, answer ? RPROF_FACT_YES : RPROF_FACT_NO);
	return answer;
}

/* A JIT writes its registers back before it calls a method, but not before. */
static bool may_be_compiled(struct rprof_machine *m, u64 cfp, u64 iseq)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	u64 body;

	if (r->vm->habits & RPROF_HABIT_TIDY_JIT)
		return false;
	if (l->cfp_jit_return != RPROF_ABSENT && rprof_word(r, cfp + l->cfp_jit_return))
		return true;

	body = rprof_iseq_body(r, iseq);
	if (l->body_zjit != RPROF_ABSENT && rprof_word(r, body + l->body_zjit))
		return true;
	return l->body_jit_entry != RPROF_ABSENT &&
	       rprof_word(r, body + l->body_jit_entry) >= FIRST_JIT_ADDRESS;
}

/* Returns its cfp, or 0. */
static u64 search_stack(struct rprof_machine *m, u64 ec)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	struct rprof_stack stack = rprof_stack(r, ec);
	struct rprof_place place;
	u64 cfp, running;

	if (stack.cfp < stack.end && !rprof_innermost(m->context->walker, stack.cfp, &place))
		stack.cfp += l->cfp_sizeof;
	running = stack.cfp;

	for (cfp = running; cfp < stack.end && !r->failure; cfp += l->cfp_sizeof) {
		const u64 iseq = rprof_word(r, cfp + l->cfp_iseq);

		if (!iseq || rprof_word(r, rprof_word(r, cfp + l->cfp_ep)) & VM_FRAME_FLAG_CFRAME)
			continue;
		if ((cfp != running && !rprof_word(r, cfp + l->cfp_pc)) || is_internal(m, iseq))
			continue;
		m->scope.in_jit = cfp == running && may_be_compiled(m, cfp, iseq);
		return cfp;
	}
	return 0;
}

static noinline bool find_scope(struct rprof_machine *m)
{
	const u64 ec = rprof_context_ec(m);
	struct rprof_reader *r = m->reader;
	u64 cfp = 0;

	m->scope.in_jit = false;
	if (ec && m->context->at_entry)
		cfp = rprof_load(r, ec + rprof_layout(m)->ec_cfp);
	else if (ec)
		cfp = search_stack(m, ec);
	if (!cfp) {
		rprof_give_up(m, m->context->walker ? RPROF_WHY_NO_FRAME : RPROF_WHY_NO_VM);
		return false;
	}

	m->scope.iseq = rprof_load(r, cfp + rprof_layout(m)->cfp_iseq);
	m->scope.ep = rprof_load(r, cfp + rprof_layout(m)->cfp_ep);
	if (r->failure)
		return false;
	m->scope.cfp = cfp;
	return true;
}

void rprof_self(struct rprof_machine *m, struct rprof_item *item)
{
	if (m->scope.cfp || find_scope(m))
		rprof_set_value(m, item,
				rprof_load(m->reader, m->scope.cfp + rprof_layout(m)->cfp_self));
}

/* Fills in the slot and the role of the variable with this index, out of @count. */
static void place_variable(struct rprof_machine *m, union variable *variable, u64 iseq, u32 index,
			   u32 count)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	const u64 body = rprof_iseq_body(r, iseq);
	const u64 keywords = rprof_word(r, body + l->body_keywords);
	const u32 last = count + VM_ENV_DATA_SIZE - 1;
	u32 first, end;

	variable->slot = last - index;
	if (last > (u16)~0U)
		rprof_give_up(m, RPROF_WHY_OVERFLOW);

	/* A block's own &block is an object from the start; see setup_parameters_complex(). */
	if (rprof_int(r, body + l->body_has_block_bit / 8) >> l->body_has_block_bit % 8 & 1 &&
	    rprof_int(r, body + l->body_block_start) == index &&
	    rprof_word(r, body + l->body_local) == iseq)
		variable->role = BLOCK;
	if (!keywords || variable->hops)
		return;

	end = rprof_int(r, keywords + l->keywords_bits_start);
	first = end - rprof_int(r, keywords + l->keywords_count) +
		rprof_int(r, keywords + l->keywords_required);
	if (index >= first && index < end) {
		variable->role = KEYWORD;
		variable->omitted_slot = last - end;
		variable->omitted_bit = min_t(u32, index - first, 62);
	}
}

static noinline u64 find_variable(struct rprof_machine *m, const char *name, u32 len)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	union variable variable = {};
	u64 iseq = m->scope.iseq;

	if (l->body_variables == RPROF_ABSENT || l->keywords_bits_start == RPROF_ABSENT)
		rprof_give_up(m, RPROF_WHY_UNKNOWN);

	for (; iseq && variable.hops <= RPROF_MAX_HOPS; variable.hops++) {
		const u64 body = rprof_iseq_body(r, iseq);
		const u64 ids = rprof_word(r, body + l->body_variables);
		const u32 count = rprof_int(r, body + l->body_nr_variables);
		u32 i;

		for (i = 0; i < count && !r->failure; i++) {
			if (rprof_is_named(m, rprof_id_serial(rprof_word(r, ids + 8ULL * i)), name,
					   len)) {
				place_variable(m, &variable, iseq, i, count);
				return variable.answer;
			}
		}
		iseq = rprof_word(r, body + l->body_local) == iseq ?
			       0 :
			       rprof_word(r, body + l->body_parent);
	}
	return (union variable){ .role = MISSING }.answer;
}

static u64 outer_ep(struct rprof_machine *m, u32 hops)
{
	const u32 isolated = rprof_layout(m)->env_isolated_mask;
	struct rprof_reader *r = m->reader;
	u64 ep = m->scope.ep;

	while (hops-- && !r->failure) {
		if (rprof_word(r, ep) & VM_ENV_FLAG_LOCAL)
			rprof_give_up(m, RPROF_WHY_NO_LOCAL);
		ep = rprof_word(r, ep + ENV_SPECVAL) & RPROF_USER_WORD_MASK;
		/* The copy that a Ractor gets has zeroes for what the block does not use. */
		if (isolated != RPROF_ABSENT && rprof_word(r, ep) & isolated)
			rprof_give_up(m, RPROF_WHY_NO_LOCAL);
	}
	return ep;
}

static bool awaits_default(struct rprof_machine *m, u64 ep, union variable variable)
{
	const u64 omitted = rprof_word(m->reader, ep - 8 * variable.omitted_slot);

	/* Past 31 keywords, it is a Hash. */
	return !(omitted & RUBY_FIXNUM_FLAG) || omitted >> 1 >> variable.omitted_bit & 1;
}

static noinline void read_rare(struct rprof_machine *m, struct rprof_item *item,
			       union variable variable)
{
	struct rprof_reader *r = m->reader;
	u64 ep, value;

	if (variable.role == MISSING)
		rprof_give_up(m, RPROF_WHY_NO_LOCAL);
	else if (m->scope.in_jit)
		rprof_give_up(m, RPROF_WHY_JIT);

	ep = outer_ep(m, variable.hops);
	value = rprof_word(r, ep - 8 * variable.slot);
	rprof_set_value(m, item, value);

	if (variable.role == BLOCK && !(rprof_word(r, ep) & VM_FRAME_FLAG_MODIFIED_BLOCK_PARAM) &&
	    rprof_word(r, ep + ENV_SPECVAL))
		rprof_give_up(m, RPROF_WHY_LAZY);
	if (variable.role == KEYWORD && m->context->at_entry && RUBY_IS_NIL(value) &&
	    awaits_default(m, ep, variable))
		rprof_give_up(m, RPROF_WHY_LAZY);
}

void rprof_local(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op)
{
	const char *name = rprof_op_text(m, op);
	union variable variable;

	if (!m->scope.cfp && !find_scope(m))
		return;

	variable.answer = rprof_recall(m, name, m->scope.iseq);
	if (!variable.answer)
		variable.answer =
			rprof_remember(m, name, m->scope.iseq, find_variable(m, name, op->len));
	if (variable.answer == variable.slot && !m->scope.in_jit)
		rprof_set_value(m, item, rprof_load(m->reader, m->scope.ep - 8 * variable.slot));
	else
		read_rare(m, item, variable);
}
