// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the variables of a caller, or of the innermost frame of the program's own Ruby code. */
#include "expr/item.h"
#include "ruby/frame.h"
#include "ruby/thread.h"

/* The path of what Ruby has written in Ruby starts so. Under it, each iseq has a yes or a no. */
static const char internal[] = "<internal:";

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

static noinline u64 find_internal(struct rprof_machine *m, u64 iseq)
{
	struct rprof_reader *r = m->reader;
	struct rprof_item name;
	bool found;

	rprof_set_string(m, &name, RPROF_T_STRING, rprof_iseq_path(r, rprof_iseq_body(r, iseq)));
	name.len = min_t(u32, name.len, strlen(internal));

	/* Only Ruby's own paths are in its own file, whose pages may be missing. */
	if (name.word - r->vm->rodata < r->vm->rodata_size)
		found = name.len == strlen(internal);
	else
		found = rprof_spells(m, &name, internal, strlen(internal));
	return rprof_remember_of(m, iseq, internal, iseq, found ? RPROF_FACT_YES : RPROF_FACT_NO);
}

static bool is_internal(struct rprof_machine *m, u64 iseq)
{
	return (rprof_recall(m, internal, iseq) ?: find_internal(m, iseq)) == RPROF_FACT_YES;
}

static bool has_variables(u64 env_flags)
{
	return !(env_flags & VM_FRAME_FLAG_CFRAME) &&
	       (env_flags & VM_FRAME_MAGIC_MASK) != VM_FRAME_MAGIC_DUMMY;
}

/* A JIT may hold a frame's variables in registers, and writes them back only when it calls out. */
static bool may_be_compiled(struct rprof_machine *m, u64 cfp, u64 iseq)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;

	if (r->vm->habits & RPROF_HABIT_TIDY_JIT)
		return false;
	if (l->cfp_jit_return != RPROF_ABSENT && rprof_load(r, cfp + l->cfp_jit_return))
		return true;
	return rprof_is_compiled(r, rprof_load(r, iseq + l->iseq_body));
}

static bool may_be_in_jit_code(const struct rprof_walker *w)
{
	const struct rprof_space *space = w->unwinder.space;

	if (w->pc_is_saved || (w->from_user && !w->interrupted))
		return false;
	return !space || !space->map->jit.code.size ||
	       rprof_in_range(space->map->jit.code, w->unwinder.registers.ip);
}

/*
 * @top is the innermost whole frame. YJIT makes the frame of a C method current a few instructions
 * before it writes back the caller's variables; see gen_send_cfunc() in codegen.rs.
 */
static bool may_be_in_registers(struct rprof_machine *m, u64 top, u64 cfp, u64 iseq)
{
	const struct rprof_layout *l = rprof_layout(m);

	if (m->context->at_entry)
		return false;
	if (cfp != top && (cfp != top + l->cfp_sizeof || !may_be_in_jit_code(m->context->walker) ||
			   rprof_load(m->reader, top + l->cfp_iseq)))
		return false;
	return may_be_compiled(m, cfp, iseq);
}

static bool search_stack(struct rprof_machine *m, u64 ec)
{
	const struct rprof_stack stack = rprof_whole_frames(m->context->walker, ec);
	const bool at_entry = m->context->at_entry;
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	u64 cfp;

	for (cfp = stack.cfp; cfp < stack.end; cfp += l->cfp_sizeof) {
		const u64 iseq = rprof_load(r, cfp + l->cfp_iseq);
		const u64 ep = iseq ? rprof_load(r, cfp + l->cfp_ep) : 0;

		if (iseq && has_variables(rprof_load(r, ep)) &&
		    (at_entry || !is_internal(m, iseq))) {
			const bool in_jit = may_be_in_registers(m, stack.cfp, cfp, iseq);

			m->scope = (struct rprof_scope){ cfp, iseq, ep, in_jit, m->context->entry };
			return true;
		}
		if (!rprof_charge(r, 1))
			break;
	}
	return false;
}

static bool find_scope(struct rprof_machine *m)
{
	u64 ec;

	if (m->scope.cfp)
		return true;
	ec = rprof_context_ec(m);
	if (!ec || !search_stack(m, ec))
		rprof_give_up(m, m->context->walker ? RPROF_WHY_NO_FRAME : RPROF_WHY_NO_VM);
	if (m->reader->failure)
		m->scope.cfp = 0;
	return m->scope.cfp;
}

/* Returns 0, and gives up, if no search has found it. */
static u64 frame_of_caller(struct rprof_machine *m, const struct rprof_op *op)
{
	if (m->callers.found >> (op->word - 1) & 1)
		return m->callers.frames[op->word - 1];
	rprof_give_up(m, RPROF_WHY_NO_FRAME);
	return 0;
}

static struct rprof_scope scope_of_caller(struct rprof_machine *m, const struct rprof_op *op)
{
	struct rprof_scope scope = { .cfp = frame_of_caller(m, op) };
	const struct rprof_context *context = m->context;
	struct rprof_reader *r = m->reader;

	if (!scope.cfp)
		return scope;
	scope.iseq = rprof_load(r, scope.cfp + rprof_layout(m)->cfp_iseq);
	scope.ep = rprof_load(r, scope.cfp + rprof_layout(m)->cfp_ep);
	if (!scope.iseq || !has_variables(rprof_load(r, scope.ep))) {
		rprof_give_up(m, RPROF_WHY_NO_LOCAL);
	} else if (scope.cfp <= m->callers.top + 2 * rprof_layout(m)->cfp_sizeof) {
		/* Any frame further out has surely called out, even if the top is half pushed. */
		const u64 top = rprof_whole_frames(context->walker, context->ec).cfp;

		scope.in_jit = may_be_in_registers(m, top, scope.cfp, scope.iseq);
		scope.entering = context->entry && scope.cfp == top;
	}
	return scope;
}

void rprof_set_scope(struct rprof_machine *m, u64 cfp, u64 top)
{
	const u64 iseq = rprof_load(m->reader, cfp + rprof_layout(m)->cfp_iseq);

	m->scope = (struct rprof_scope){
		.cfp = cfp,
		.iseq = iseq,
		.ep = rprof_load(m->reader, cfp + rprof_layout(m)->cfp_ep),
		.in_jit = top && may_be_in_registers(m, top, cfp, iseq),
		.entering = cfp == top && m->context->entry,
	};
}

void rprof_self(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op)
{
	u64 cfp;

	if (op->word)
		cfp = frame_of_caller(m, op);
	else
		cfp = m->context->c_frame ?: find_scope(m) ? m->scope.cfp : 0;
	if (cfp)
		rprof_set_value(m, item, rprof_load(m->reader, cfp + rprof_layout(m)->cfp_self));
}

/* Fills in the slot and the role of the variable with this index, out of @count. */
static void place_variable(struct rprof_machine *m, union rprof_local *variable, u64 iseq,
			   u32 index, u32 count)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	const u64 body = rprof_iseq_body(r, iseq);
	const u32 last = count + VM_ENV_DATA_SIZE - 1;

	variable->slot = last - index;
	if (last > (u16)~0U)
		rprof_give_up(m, RPROF_WHY_OVERFLOW);

	/* A block's own &block is an object from the start; see setup_parameters_complex(). */
	if (rprof_int(r, body + l->body_has_block_bit / 8) >> l->body_has_block_bit % 8 & 1 &&
	    rprof_int(r, body + l->body_block_start) == index &&
	    rprof_word(r, body + l->body_local) == iseq)
		variable->role = RPROF_LOCAL_BLOCK;
}

static noinline u64 find_variable(struct rprof_machine *m, u64 iseq, const char *name, u32 len)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	union rprof_local variable = {};

	if (l->body_variables == RPROF_ABSENT || l->body_has_block_bit == RPROF_ABSENT)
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
	variable = (union rprof_local){ .role = RPROF_LOCAL_MISSING };
	return variable.answer;
}

static u64 outer_ep(struct rprof_machine *m, u64 ep, u32 hops)
{
	const u32 isolated = rprof_layout(m)->env_isolated_mask;
	struct rprof_reader *r = m->reader;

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

/* One of the frame's own variables, as compiled code enters it. */
static u64 read_at_entry(struct rprof_machine *m, u64 ep, u32 slot)
{
	const struct rprof_entry *entry = m->context->entry;
	u64 value = rprof_word(m->reader, ep - 8 * slot);
	int i;

	if (entry->flags & RPROF_ENTRY_BLIND || (slot < 64 && entry->unknown >> slot & 1))
		rprof_give_up(m, RPROF_WHY_JIT);
	for (i = 0; i < RPROF_MAX_HELD; i++)
		if (entry->held[i].slot == slot)
			value = m->context->held[i];
	if (entry->flags & RPROF_ENTRY_EARLY && RUBY_IS_NIL(value))
		rprof_give_up(m, RPROF_WHY_LAZY);
	return value;
}

void rprof_local(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op)
{
	const char *name = rprof_op_text(m, op);
	struct rprof_reader *r = m->reader;
	union rprof_local variable;
	struct rprof_scope scope;
	u64 ep;

	if (op->word)
		scope = scope_of_caller(m, op);
	else if (find_scope(m))
		scope = m->scope;
	else
		return;
	if (r->failure)
		return;

	variable.answer = rprof_recall(m, name, scope.iseq);
	if (!variable.answer)
		variable.answer = rprof_remember_of(m, scope.iseq, name, scope.iseq,
						    find_variable(m, scope.iseq, name, op->len));
	if (variable.role == RPROF_LOCAL_MISSING)
		rprof_give_up(m, RPROF_WHY_NO_LOCAL);
	else if (scope.in_jit)
		rprof_give_up(m, RPROF_WHY_JIT);

	ep = outer_ep(m, scope.ep, variable.hops);
	if (unlikely(scope.entering) && !variable.hops)
		rprof_set_value(m, item, read_at_entry(m, ep, variable.slot));
	else
		rprof_set_value(m, item, rprof_word(r, ep - 8 * variable.slot));

	if (variable.role == RPROF_LOCAL_BLOCK &&
	    !(rprof_word(r, ep) & VM_FRAME_FLAG_MODIFIED_BLOCK_PARAM) &&
	    rprof_word(r, ep + ENV_SPECVAL))
		rprof_give_up(m, RPROF_WHY_LAZY);
}
