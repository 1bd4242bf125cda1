// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Rejects events on the commonest terms, for a third of what the machine would spend.
 *
 * The screen follows a program with one Ruby VALUE in a register, and goes by what the machine has
 * remembered. Whatever it is unsure of, an error too, it leaves to the machine, which starts anew.
 * All of it runs inside one rprof_peek_begin(), and so calls nothing.
 */
#include "core/variable.h"

/* C frames that it looks past for a Ruby frame. */
#define MAX_C_FRAMES 4

/* Literals up to this length are compared. */
#define MAX_LITERAL 64

/* Stands for any nil. */
#define NIL 4

struct screen {
	const struct rprof_machine *machine;
	const struct rprof_glance *glance;
	const struct rprof_vm *vm;
	u64 stamp;
	u64 cfp; /* 0 until it is needed */
	u64 iseq;
	u64 ep;
	bool own; /* it is known to be the frame that the machine would choose */
};

/* Each function that follows returns whether it is sure. */
#define peek(word, address) \
	rprof_peek_plain(s->glance->memory, word, (address)&rprof_user_word_mask, unsure)
#define recall(name, key) rprof_recall_at(s->machine, s->stamp, name, key)

/* A thread that is not in the interpreter may have been left with another's ec. */
static __always_inline bool find_frame(struct screen *s, u64 ec, u64 thread_pointer)
{
	const struct rprof_layout *l = &s->vm->layout;
	const u64 top = s->cfp;
	u64 word;

	peek(word, ec + l->ec_thread);
	if (l->thread_nt != RPROF_ABSENT)
		peek(word, word + l->thread_nt);
	if (!word)
		return false;
	peek(word, word + l->thread_id);
	if (word != thread_pointer)
		return false;

	for (;; s->cfp += l->cfp_sizeof) {
		peek(s->ep, s->cfp + l->cfp_ep);
		peek(word, s->ep);
		if ((word & VM_FRAME_MAGIC_MASK) != VM_FRAME_MAGIC_CFUNC)
			break;
		if (s->cfp - top >= MAX_C_FRAMES * (u64)l->cfp_sizeof)
			return false;
	}
	peek(s->iseq, s->cfp + l->cfp_iseq);
	return rprof_has_variables(word) &&
	       (s->cfp != top || !rprof_peek_compiled(s->glance->memory, s->vm, top, s->iseq));
unsure:
	return false;
}

static __always_inline bool find_scope(struct screen *s)
{
	const struct rprof_glance *glance = s->glance;
	const struct rprof_vm *vm = s->vm;
	u64 gc_flags, gc_count, ec, base = glance->thread_pointer;

	if (!vm)
		return false;
	peek(gc_flags, vm->gc_flags);
	peek(gc_count, vm->gc_count);
	s->stamp = rprof_stamp(glance->cookie, gc_count,
			       RPROF_WORD_PART(gc_flags, vm->gc_flags) & GC_MODE_MASK);

	/* As in last_ec(). */
	if (vm->ec_home == RPROF_EC_DYNAMIC_TLS) {
		peek(base, base + RPROF_TCB_DTV);
		peek(base, base + (u64)vm->tls_module * RPROF_DTV_SIZEOF);
		if (!base || base == RPROF_DTV_UNALLOCATED)
			return false;
	} else if (vm->ec_home == RPROF_EC_GLOBAL) {
		base = 0;
	}
	peek(ec, base + vm->ec_at);
	if (!ec)
		return false;

	peek(s->cfp, ec + vm->layout.ec_cfp);
	if (!s->cfp)
		return false;
	s->own = glance->at_entry;
	if (!glance->at_entry)
		return find_frame(s, ec, glance->thread_pointer);
	peek(s->iseq, s->cfp + vm->layout.cfp_iseq);
	peek(s->ep, s->cfp + vm->layout.cfp_ep);
	return true;
unsure:
	return false;
}

static __always_inline bool read_local(struct screen *s, const char *name, u64 *value)
{
	const union rprof_local local = { recall(name, s->iseq) };

	/* Only a plain variable of this very frame has nothing but a slot. */
	if (local.answer - 1 >= (u16)~0U)
		return false;
	peek(*value, s->ep - 8 * local.answer);
	return true;
unsure:
	return false;
}

static __always_inline bool read_ivar(struct screen *s, const char *name, u64 *value)
{
	u64 flags, word = 0, ivars = *value + ROBJECT_ARY;
	union rprof_route route;

	if (!rprof_is_object(*value))
		return false;
	peek(flags, *value);
	if (!(flags >> SHAPE_FLAG_SHIFT))
		peek(word, *value + RBASIC_KLASS);
	word = recall(name + 1, rprof_route_key(flags, word));
	if (!word || (flags & T_MASK) != T_OBJECT)
		return false;

	route.answer = ~word;
	if (route.pointer_at) {
		peek(word, *value + route.count_at);
		if (route.count_at && route.index >= (u32)word)
			return false;
		peek(ivars, *value + route.pointer_at);
	}
	peek(*value, ivars + 8ULL * route.index);
	if (RUBY_IS_UNDEF(*value))
		*value = NIL;
	return true;
unsure:
	return false;
}

/* The literal is in ASCII, and padded to whole words. */
static __always_inline bool is_string(struct screen *s, u64 string, const u64 *words, u32 len,
				      bool *same)
{
	const struct rprof_layout *l = &s->vm->layout;
	u64 flags, word, bytes = string + l->string_embedded;

	peek(flags, string);
	peek(word, string + RBASIC_KLASS);
	if ((flags & T_MASK) != T_STRING || RUBY_ENCODING(flags) > ENCINDEX_US_ASCII ||
	    word != s->machine->plain_string.key || s->stamp != s->machine->plain_string.stamp)
		return false;

	if (flags & RSTRING_NOEMBED)
		peek(bytes, string + l->string_ptr);
	if (flags & RSTRING_NOEMBED || l->string_embedded_len_mask == RPROF_ABSENT)
		peek(word, string + l->string_len);
	else
		word = rprof_bit_field(flags, l->string_embedded_len_mask);
	*same = word == len;
	if (*same && (bytes % 8 || len > MAX_LITERAL))
		return false;

	for (; *same && len; bytes += 8) {
		const u32 part = len < 8 ? len : 8;

		peek(word, bytes);
		*same = !((word ^ *words++) << (64 - 8 * part));
		len -= part;
	}
	return true;
unsure:
	return false;
}

static __always_inline bool is_literal(struct screen *s, u64 value, const struct rprof_op *op,
				       const char *text, bool *same)
{
	u64 serial;

	*same = op->type == RPROF_T_NIL;
	if (RUBY_IS_NIL(value))
		return op->type;
	if (op->type >= RPROF_T_NIL && op->type <= RPROF_T_TRUE) {
		*same = !*same && value == (op->type == RPROF_T_TRUE ? RUBY_TRUE : 0);
		return true;
	}

	/* Only a variable leads to a symbol or an object, so the scope has been found. */
	if (op->type == RPROF_T_STRING)
		return op->word && rprof_is_object(value) &&
		       is_string(s, value, (const u64 *)text, op->len, same);
	if (op->type != RPROF_T_SYMBOL || (value & RUBY_SYMBOL_MASK) != RUBY_SYMBOL_FLAG)
		return false;
	serial = recall(text, RPROF_SERIAL_KEY);
	*same = serial == rprof_id_serial(value >> RUBY_SPECIAL_SHIFT);
	return serial;
}

/* For each comparison, whether it holds when its left is less, the same and more. */
#define HOLDS(code, less, same, more) \
	(((less) | (same) << 1 | (more) << 2) << 4 * (RPROF_OP_##code - RPROF_OP_EQ))
#define COMPARISONS                                                                          \
	(HOLDS(EQ, 0, 1, 0) | HOLDS(NE, 1, 0, 1) | HOLDS(LT, 1, 0, 0) | HOLDS(LE, 1, 1, 0) | \
	 HOLDS(GT, 0, 0, 1) | HOLDS(GE, 0, 1, 1))

static __always_inline bool compare(struct screen *s, u64 value, const struct rprof_op *op,
				    const char *text, bool *truth)
{
	if (op->type == RPROF_T_INTEGER && value & RUBY_FIXNUM_FLAG) {
		const s64 left = (s64)value >> 1, right = op->word;

		*truth = COMPARISONS >>
				 (4 * (op->code - RPROF_OP_EQ) + (left >= right) + (left > right)) &
			 1;
		return true;
	}
	if (op->code > RPROF_OP_NE || !is_literal(s, value, op, text, truth))
		return false;
	*truth ^= op->code == RPROF_OP_NE;
	return true;
}

static __always_inline bool make_fixnum(s64 integer, u64 *value)
{
	*value = (u64)integer << 1 | RUBY_FIXNUM_FLAG;
	return (s64)*value >> 1 == integer;
}

static __always_inline bool push(struct screen *s, const struct rprof_op *op, const char *text,
				 u64 *value)
{
	const struct rprof_glance *glance = s->glance;

	if (op->code == RPROF_OP_LOCAL || op->code == RPROF_OP_SELF) {
		if (!s->cfp && !find_scope(s))
			return false;
		/* Nothing is remembered of a frame that the machine passes over. */
		if (op->code == RPROF_OP_LOCAL) {
			s->own = true;
			return read_local(s, text, value);
		}
		if (!s->own && recall(rprof_internal, s->iseq) != RPROF_FACT_NO)
			return false;
		peek(*value, s->cfp + s->vm->layout.cfp_self);
		return true;
	}
	/* The verifier has checked the index. Without the test, UBSAN would add one with a call. */
	if (op->code == RPROF_OP_ARG)
		return !glance->at_entry && op->word < RPROF_NR_ARGS &&
		       make_fixnum(glance->args[op->word], value);
	if (op->code == RPROF_OP_PID || op->code == RPROF_OP_TID)
		return make_fixnum(op->code == RPROF_OP_PID ? glance->pid : glance->tid, value);
unsure:
	return false;
}

#define text_of(op) ((const char *)program + (op)->at)

static __always_inline bool is_comparison(const struct rprof_op *op)
{
	return op->code >= RPROF_OP_EQ && op->code <= RPROF_OP_GE;
}

/* A term is a value, its instance variables, a mask and a comparison. Moves *@at past it. */
static __always_inline bool term(struct screen *s, const struct rprof_program *program,
				 const struct rprof_op **at, bool *truth)
{
	const struct rprof_op *op = *at;
	u64 value;

	if (!push(s, op, text_of(op), &value))
		return false;
	for (op++; !is_comparison(op); op++) {
		if (op->code == RPROF_OP_IVAR) {
			if (!read_ivar(s, text_of(op), &value))
				return false;
		} else if (op->code != RPROF_OP_AND) {
			*truth = value && !RUBY_IS_NIL(value);
			*at = op;
			return true;
		} else if (op->type != RPROF_T_INTEGER || !(value & RUBY_FIXNUM_FLAG) ||
			   !make_fixnum((s64)value >> 1 & (s64)op->word, &value)) {
			return false;
		}
	}
	*at = op + 1;
	return compare(s, value, op, text_of(op), truth);
}

/* Between terms only their truth is kept, so anything that needs more of them is the machine's. */
static __always_inline bool rejects(struct screen *s, const struct rprof_program *program)
{
	const struct rprof_op *op = program->ops;
	bool truth;

	for (; term(s, program, &op, &truth); op++) {
		while (op->code != RPROF_OP_REQUIRE) {
			if (op->code == RPROF_OP_NOT) {
				truth = !truth;
				op++;
			} else if (op->code == (truth ? RPROF_OP_OR_ELSE : RPROF_OP_AND_THEN)) {
				op = program->ops + op->at;
			} else {
				if (op->code != RPROF_OP_OR_ELSE && op->code != RPROF_OP_AND_THEN)
					return false;
				break;
			}
		}
		if (!truth && op->code == RPROF_OP_REQUIRE)
			return true;
	}
	return false;
}

bool rprof_screen(const struct rprof_program *program, const struct rprof_glance *glance)
{
	struct screen s = { .machine = glance->machine, .glance = glance, .vm = glance->vm };
	bool rejected;

	if (!rprof_peek_begin())
		return false;
	rejected = rejects(&s, program);
	rprof_peek_end();
	return rejected;
}
