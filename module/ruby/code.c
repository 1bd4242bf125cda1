// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads the names of a method or a block into a code record.
 *
 * They are copied here because the code may be collected, or the process gone, before userspace could
 * read them.
 */
#include "ruby/code.h"

/* Up to this many bytes, a loop of loads takes less than a copy takes to begin. */
#define MAX_LOADED_NAME 160

/* What new code is charged at once, for its loads and for a few short names. */
#define CODE_READS 48

/* Where an iseq's names lie, and what else its record says. */
struct outline {
	struct rprof_bytes label, path;
	u32 flags, levels, method_at;
};

/* Puts the name at @to, unless the VM's file has it. Returns where the next one goes. */
static noinline u64 *add_any_name(struct rprof_reader *r, struct rprof_name *name, u64 *to,
				  struct rprof_bytes bytes)
{
	const u64 offset = bytes.address - r->vm->rodata;
	const u32 len = min_t(u64, bytes.len, RPROF_MAX_NAME);

	name->len = min_t(u64, bytes.len, ~0U);
	if (offset < r->vm->rodata_size && len <= r->vm->rodata_size - offset) {
		name->rodata = offset;
		return to;
	}
	name->rodata = RPROF_NAME_COPIED;
	rprof_read_bytes(r, to, bytes.address, len);
	return to + RPROF_WORDS(len);
}

/* The same, but quicker for a short and aligned name in plain pages. */
static __always_inline u64 *add_name(struct rprof_reader *r, struct rprof_name *name, u64 *to,
				     struct rprof_bytes bytes)
{
	const u64 from = bytes.address & rprof_user_word_mask;
	u64 at = 0, word;

	if (unlikely(bytes.len - 1 >= MAX_LOADED_NAME) || unlikely(from != bytes.address) ||
	    unlikely((from + MAX_LOADED_NAME) & ~RPROF_USER_WORD_MASK) ||
	    unlikely(from - r->vm->rodata < r->vm->rodata_size) || rprof_is_wary())
		return add_any_name(r, name, to, bytes);

	rprof_peek_masked_begin();
	do {
		rprof_peek_plain(r->memory, word, from + at, fault);
		*(u64 *)((u8 *)to + at) = word;
		at += sizeof(word);
	} while (at < bytes.len);
	rprof_peek_end();

	to = (u64 *)((u8 *)to + at);
	to[-1] = word & ~0ULL >> (-8 * bytes.len & 63);
	*name = (struct rprof_name){ bytes.len, RPROF_NAME_COPIED };
	return to;
fault:
	rprof_peek_end();
	return add_any_name(r, name, to, bytes);
}

static __always_inline bool is_merged_clause(const struct rprof_chain *c, u32 type)
{
	return c->vm->habits & RPROF_HABIT_MERGED_CLAUSES &&
	       (type == ISEQ_TYPE_RESCUE || type == ISEQ_TYPE_ENSURE);
}

/*
 * An eval is labelled like the code around it; see calculate_iseq_label() in vm_backtrace.c. *@type is
 * that of @body, and then that of the result.
 */
static __always_inline u64 labelled_body(struct rprof_chain *c, u64 body, u32 *type)
{
	const struct rprof_layout *l = &c->vm->layout;

	while (unlikely(*type == ISEQ_TYPE_EVAL || is_merged_clause(c, *type)) &&
	       rprof_chain_turn(c, 4)) {
		const u64 parent = rprof_chain_word(c, body + l->body_parent);

		if (!parent)
			break;
		body = rprof_chain_iseq_body(c, parent);
		*type = rprof_chain_int(c, body + l->body_type);
	}
	return body;
}

static __always_inline bool is_counted_block(const struct rprof_chain *c, u32 type)
{
	return c->vm->habits & RPROF_HABIT_COUNTED_BLOCKS &&
	       (type == ISEQ_TYPE_BLOCK || type == ISEQ_TYPE_PLAIN);
}

static __always_inline u32 count_blocks(struct rprof_chain *c, u64 body, u64 local)
{
	const struct rprof_layout *l = &c->vm->layout;
	u32 levels = 0;

	for (; body != local && rprof_chain_turn(c, 4);
	     body = rprof_chain_iseq_body(c, rprof_chain_word(c, body + l->body_parent)))
		levels += rprof_chain_int(c, body + l->body_type) == ISEQ_TYPE_BLOCK;
	return levels;
}

static __always_inline struct rprof_bytes label_of(struct rprof_chain *c, u64 body)
{
	return rprof_chain_string(c, rprof_chain_word(c, body + c->vm->layout.body_label));
}

static __always_inline struct outline outline_iseq(struct rprof_chain *c, u64 iseq, u64 body)
{
	const struct rprof_layout *l = &c->vm->layout;
	const u64 local_iseq = rprof_chain_word(c, body + l->body_local);
	const u64 local = local_iseq == iseq ? body : rprof_chain_iseq_body(c, local_iseq);
	const u32 own_type = rprof_chain_int(c, body + l->body_type);
	u32 type = own_type, flags = 0, levels = 0;
	u64 labelled = labelled_body(c, body, &type), at = 0;
	struct rprof_bytes label;

	if (is_merged_clause(c, own_type))
		flags |= RPROF_CODE_CLAUSE;
	if (l->attr_c_trace_mask != RPROF_ABSENT &&
	    rprof_chain_int(c, body + l->body_attrs) & l->attr_c_trace_mask)
		flags |= RPROF_CODE_C_TRACE;

	if (is_counted_block(c, type)) {
		flags |= RPROF_CODE_BLOCK;
		levels = count_blocks(c, labelled, local);
		labelled = local;
	}
	label = label_of(c, labelled);

	/* The label of a block or clause ends in that of the local iseq around it. */
	if ((local == body ? own_type : rprof_chain_int(c, local + l->body_type)) ==
	    ISEQ_TYPE_METHOD) {
		if (labelled != local)
			at = min_t(u64, label.len, ~0U) - label_of(c, local).len;
		if (at < RPROF_MAX_NAME)
			flags |= RPROF_CODE_IN_METHOD;
		else
			at = 0;
	}
	return (struct outline){ label, rprof_chain_string(c, rprof_chain_iseq_path(c, body)),
				 flags, levels, at };
}

static noinline struct outline outline_cfunc(struct rprof_reader *r,
					     const struct rprof_place *place, u64 def)
{
	u64 id;

	if (!rprof_has_cme(place))
		rprof_fail(r, RPROF_MARK_INVALID);
	id = rprof_word(r, def + r->vm->layout.def_id);
	return (struct outline){
		.label = rprof_string(r, rprof_symbol_name(r, rprof_id_serial(id))),
		.flags = RPROF_CODE_CFUNC | RPROF_CODE_IN_METHOD,
	};
}

/* Such an iseq has only a path, and before Ruby 3.4 it is no object. */
static noinline struct outline outline_loading(struct rprof_reader *r,
					       const struct rprof_place *place)
{
	u64 body;

	if (!rprof_is_loading_place(place))
		rprof_fail(r, RPROF_MARK_INVALID);
	body = rprof_word(r, place->iseq + r->vm->layout.iseq_body);
	return (struct outline){ .path = rprof_string(r, rprof_iseq_path(r, body)),
				 .flags = RPROF_CODE_LOADING };
}

void rprof_meet_owner(struct rprof_walker *w, u64 class)
{
	struct rprof_reader *r = &w->reader;
	const struct rprof_owner owner = rprof_owner(r, class);

	w->last_owner.name = owner.name ? rprof_string(r, owner.name) : (struct rprof_bytes){};
	w->last_owner.singleton = owner.singleton;
	w->last_owner.anonymous = owner.anonymous;
	w->last_owner.class = r->failure ? 0 : class;
}

bool rprof_read_code(struct rprof_walker *w, const struct rprof_place *place, u64 body,
		     struct rprof_method method)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_code *code = w->scratch;
	const struct rprof_known_owner *owner = NULL;
	struct outline it __uninitialized;
	u64 *to;

	if (!rprof_charge(r, CODE_READS))
		return false;
	if (likely(body))
		it = rprof_follow(r, outline_iseq, place->iseq, body);
	else if (place->iseq)
		it = outline_loading(r, place);
	else
		it = outline_cfunc(r, place, method.def);

	if (it.flags & RPROF_CODE_IN_METHOD && rprof_has_cme(place)) {
		owner = rprof_known_owner(w, method.owner);
		it.flags |= owner->singleton ? RPROF_CODE_SINGLETON : 0;
	} else if (it.flags & RPROF_CODE_IN_METHOD && place->cme == RPROF_CME_UNKNOWN) {
		it.flags |= RPROF_CODE_OWNER_UNKNOWN;
	}
	if (r->failure)
		return false;

	code->id = 0;
	code->binary = r->vm->binary;
	code->flags = it.flags;
	code->method_at = it.method_at;
	code->levels = it.levels;
	code->unused = 0;
	code->names[RPROF_NAME_OWNER] = (struct rprof_name){};
	to = add_name(r, &code->names[RPROF_NAME_LABEL], code->words, it.label);
	if (owner && owner->name.len)
		to = add_name(r, &code->names[RPROF_NAME_OWNER], to, owner->name);
	to = add_name(r, &code->names[RPROF_NAME_PATH], to, it.path);
	code->record = (struct rprof_record){ (u8 *)to - (u8 *)code, RPROF_RECORD_CODE };
	return owner && owner->anonymous;
}
