/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Follows a chain of pointers in one go.
 *
 * A load by itself opens and closes the way to userspace, and asks whether its page may be veiled.
 * A chain is first tried with all that done once. If anything is amiss, it is followed again a load
 * at a time, which finds veiled pages and leaves the right failure in the reader.
 *
 * So a function that takes a chain is always inlined, calls only others of its kind, and does nothing
 * that a second run would not do over. It does not divide by a variable either, for which UBSAN
 * would add a call. As with a reader, each load after a failure gives 0.
 */
#ifndef RPROF_RUBY_CHAIN_H
#define RPROF_RUBY_CHAIN_H

#include "ruby/reader.h"

/* The turns of its loops that a first try takes without being charged for them. */
#define RPROF_QUICK_TURNS 12

struct rprof_chain {
	struct rprof_reader *r;
	const struct rprof_vm *vm;
	bool quick; /* a constant in each try, so that it costs no test */
	bool broken; /* these two are of the first */
	u32 turns;
};

static __always_inline struct rprof_chain *rprof_chain_on(struct rprof_chain *c,
							  struct rprof_reader *r)
{
	c->r = r;
	c->vm = r->vm;
	return c;
}

/* The second try alone, for what is too rare to be worth the code of a first. */
#define rprof_slow_chain(reader) rprof_chain_on(&(struct rprof_chain){ .quick = false }, reader)

/* Returns what @function does, given a chain and the other arguments. */
#define rprof_follow(reader, function, ...)                                            \
	({                                                                             \
		struct rprof_chain c_ = { .quick = true, .turns = RPROF_QUICK_TURNS }; \
		__typeof__(function(&c_, __VA_ARGS__)) result_ __uninitialized;        \
		const bool tried_ = rprof_chain_open(rprof_chain_on(&c_, reader));     \
		if (likely(tried_))                                                    \
			result_ = function(&c_, __VA_ARGS__);                          \
		if (unlikely(!tried_ || !rprof_chain_close(&c_)))                      \
			result_ = function(rprof_slow_chain(c_.r), __VA_ARGS__);       \
		result_;                                                               \
	})

static __always_inline bool rprof_chain_open(const struct rprof_chain *c)
{
	if (unlikely(c->r->failure) || rprof_is_wary())
		return false;
	rprof_peek_masked_begin();
	return true;
}

/* Returns whether it has held. */
static __always_inline bool rprof_chain_close(const struct rprof_chain *c)
{
	rprof_peek_end();
	if (unlikely(c->broken))
		rprof_charge_fault(c->r);
	return !c->broken;
}

static __always_inline bool rprof_chain_failed(const struct rprof_chain *c)
{
	return unlikely(c->quick ? c->broken : c->r->failure != RPROF_MARK_NONE);
}

/* What it has come to is not what it should be. */
static __always_inline void rprof_chain_refuse(struct rprof_chain *c)
{
	if (c->quick)
		c->broken = true;
	else
		rprof_fail(c->r, RPROF_MARK_INVALID);
}

/* Pays for one turn of a loop, which has this many @reads. Returns whether it may go ahead. */
static __always_inline bool rprof_chain_turn(struct rprof_chain *c, u32 reads)
{
	if (!c->quick)
		return rprof_charge(c->r, reads);
	if (unlikely(!c->turns--))
		c->broken = true;
	return !c->broken;
}

static __always_inline u64 rprof_chain_word(struct rprof_chain *c, u64 address)
{
	u64 word;

	if (rprof_chain_failed(c))
		return 0;
	if (!c->quick)
		return rprof_load(c->r, address);
	rprof_peek_plain(c->r->memory, word, address & rprof_user_word_mask, fault);
	return word;
fault:
	c->broken = true;
	return 0;
}

static __always_inline u32 rprof_chain_int(struct rprof_chain *c, u64 address)
{
	return RPROF_WORD_PART(rprof_chain_word(c, address), address);
}

/* The bytecode of a method's definition, or 0 for one of another kind. */
static __always_inline u64 rprof_chain_def_iseq(struct rprof_chain *c, u64 def)
{
	if ((rprof_chain_word(c, def) & VM_METHOD_TYPE_MASK) != VM_METHOD_TYPE_ISEQ)
		return 0;
	return rprof_chain_word(c, def + c->vm->layout.def_iseq);
}

/* The rest are as their namesakes in reader.h. */

static __always_inline u64 rprof_chain_flags(struct rprof_chain *c, u64 value)
{
	return likely(rprof_is_object(value)) ? rprof_chain_word(c, value) : 0;
}

/* The flags of @value, which must have this @type under @mask. */
static __always_inline u64 rprof_chain_expect(struct rprof_chain *c, u64 value, u64 mask, u64 type)
{
	u64 flags;

	/* A first try leaves false and nil to fault. */
	if (unlikely(c->quick ? value & RUBY_IMMEDIATE_MASK : !rprof_is_object(value)))
		rprof_chain_refuse(c);
	flags = rprof_chain_word(c, value);
	if (unlikely((flags & mask) != type))
		rprof_chain_refuse(c);
	return flags;
}

/* For what is known to be a String, with these flags. */
static __always_inline struct rprof_bytes rprof_chain_bytes(struct rprof_chain *c, u64 string,
							    u64 flags)
{
	const struct rprof_layout *l = &c->vm->layout;
	struct rprof_bytes bytes;

	if (flags & RSTRING_NOEMBED)
		bytes.address = rprof_chain_word(c, string + l->string_ptr);
	else
		bytes.address = string + l->string_embedded;

	if (flags & RSTRING_NOEMBED || l->string_embedded_len_mask == RPROF_ABSENT)
		bytes.len = rprof_chain_word(c, string + l->string_len);
	else
		bytes.len = rprof_bit_field(flags, l->string_embedded_len_mask);
	return bytes;
}

static __always_inline struct rprof_bytes rprof_chain_string(struct rprof_chain *c, u64 string)
{
	const u64 flags = rprof_chain_expect(c, string, T_MASK, T_STRING);

	if (rprof_chain_failed(c))
		return (struct rprof_bytes){};
	return rprof_chain_bytes(c, string, flags);
}

static __always_inline struct rprof_values rprof_chain_array(struct rprof_chain *c, u64 array)
{
	const struct rprof_layout *l = &c->vm->layout;
	const u64 flags = rprof_chain_expect(c, array, T_MASK, T_ARRAY);
	u64 items;

	if (flags & RARRAY_EMBED_FLAG && !rprof_chain_failed(c))
		return (struct rprof_values){ array + l->array_embedded,
					      rprof_bit_field(flags, l->array_embedded_len_mask) };
	items = rprof_chain_word(c, array + l->array_ptr);
	return (struct rprof_values){ items, rprof_chain_word(c, array + l->array_len) };
}

static __always_inline u64 rprof_chain_array_at(struct rprof_chain *c, u64 array, u64 index)
{
	const struct rprof_values values = rprof_chain_array(c, array);

	if (unlikely(index >= values.count))
		rprof_chain_refuse(c);
	return rprof_chain_word(c, values.address + 8 * index);
}

static __always_inline u64 rprof_chain_iseq_body(struct rprof_chain *c, u64 iseq)
{
	rprof_chain_expect(c, iseq, IMEMO_MASK, IMEMO_ISEQ);
	return rprof_chain_word(c, iseq + c->vm->layout.iseq_body);
}

/* A path that differs from the real path comes as a pair; see pathobj_path(). */
static __always_inline u64 rprof_chain_iseq_path(struct rprof_chain *c, u64 body)
{
	const u64 path = rprof_chain_word(c, body + c->vm->layout.body_path);

	if ((rprof_chain_flags(c, path) & T_MASK) == T_ARRAY)
		return rprof_chain_array_at(c, path, 0);
	return path;
}

static __always_inline struct rprof_st_entries rprof_chain_st_entries(struct rprof_chain *c,
								      u64 table)
{
	const struct rprof_layout *l = &c->vm->layout;
	const u64 start = rprof_chain_word(c, table + l->st_start);
	const u64 bound = rprof_chain_word(c, table + l->st_bound);

	return (struct rprof_st_entries){
		.first = rprof_chain_word(c, table + l->st_entries) + start * ST_ENTRY_SIZEOF,
		.count = start < bound ? bound - start : 0,
	};
}

#endif
