/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Reads words and Ruby's basic objects from a target, trusting nothing.
 *
 * The first failure sticks in the reader: every later read gives 0 and touches no memory. So code
 * follows a chain of pointers without a test at each step, and looks at @failure once.
 */
#ifndef RPROF_RUBY_READER_H
#define RPROF_RUBY_READER_H

#include <rprof/layout.h>
#include <rprof/record.h>

#include "base/port.h"
#include "ruby/cruby.h"

struct rprof_reader {
	struct rprof_memory *memory;
	const struct rprof_vm *vm;
	u32 budget; /* reads left; this bounds every loop that reads */
	enum rprof_mark failure;
	bool faulted; /* some read has met a page that is not there */
	bool overrun; /* some read was over the budget */
};

/* Bytes in the target. */
struct rprof_bytes {
	u64 address;
	u64 len;
};

/* VALUEs in the target, side by side. */
struct rprof_values {
	u64 address;
	u64 count;
};

static inline void rprof_fail(struct rprof_reader *r, enum rprof_mark why)
{
	if (!r->failure)
		r->failure = why;
}

/* The same after an access to memory, which is charged for if it faulted. */
__cold void rprof_fail_read(struct rprof_reader *r, enum rprof_mark why);

/* Returns the failure, and lets reading go on. */
static inline enum rprof_mark rprof_recover(struct rprof_reader *r)
{
	enum rprof_mark failure = r->failure;

	r->failure = RPROF_MARK_NONE;
	return failure;
}

/* Pays for work that takes as long as @reads. Returns whether it may go ahead. */
static __always_inline bool rprof_charge(struct rprof_reader *r, u32 reads)
{
	if (unlikely(r->failure))
		return false;
	if (unlikely(r->budget < reads)) {
		r->failure = RPROF_MARK_OVER_BUDGET;
		r->overrun = true;
		return false;
	}
	r->budget -= reads;
	return true;
}

/* Pays for a page fault, with all that is left if need be. */
__cold void rprof_charge_fault(struct rprof_reader *r);

u64 rprof_word(struct rprof_reader *r, u64 address);

/* For an address that a plain load has failed at, or would. */
__cold u64 rprof_load_or_fail(struct rprof_reader *r, u64 address);

/*
 * rprof_word() in a third of the instructions, for code that has no loop: it is not charged for, and
 * it reads on after a failure.
 */
static __always_inline u64 rprof_load(struct rprof_reader *r, u64 address)
{
	u64 word;

	address &= rprof_user_word_mask;
	if (rprof_may_be_veiled(r->memory, address))
		goto out;
	rprof_peek_masked_begin();
	rprof_peek_plain(r->memory, word, address, fault);
	rprof_peek_end();
	return word;
fault:
	rprof_peek_end();
out:
	return rprof_load_or_fail(r, address);
}

/* An aligned integer of up to 32 bits; a smaller one is in the low bits. */
static inline u32 rprof_int(struct rprof_reader *r, u64 address)
{
	return RPROF_WORD_PART(rprof_word(r, address), address);
}

/* The same, read as rprof_load() does. */
static __always_inline u32 rprof_load_int(struct rprof_reader *r, u64 address)
{
	return RPROF_WORD_PART(rprof_load(r, address), address);
}

/* Copies @len bytes and pads them with zeroes to whole words. */
void rprof_read_bytes(struct rprof_reader *r, u64 *to, u64 address, u32 len);

static __always_inline bool rprof_is_object(u64 value)
{
	return !(value & RUBY_IMMEDIATE_MASK) && value > 8;
}

/* The flags of a heap object, or 0 for an immediate value such as nil. */
u64 rprof_flags(struct rprof_reader *r, u64 value);

static __always_inline u64 rprof_bit_field(u64 flags, u32 mask)
{
	return mask ? (flags & mask) >> __builtin_ctz(mask) : 0;
}

/* These fail on a value of another type. */
struct rprof_bytes rprof_string(struct rprof_reader *r, u64 string);
struct rprof_values rprof_array(struct rprof_reader *r, u64 array);
u64 rprof_array_at(struct rprof_reader *r, u64 array, u64 index);
u64 rprof_iseq_body(struct rprof_reader *r, u64 iseq);
u64 rprof_iseq_path(struct rprof_reader *r, u64 body);

/* The entries of an st_table, in order of insertion and with those that were deleted. */
struct rprof_st_entries {
	u64 first;
	u64 count;
};

struct rprof_st_entries rprof_st_entries(struct rprof_reader *r, u64 table);

/* The String that names the symbol with this serial. */
u64 rprof_symbol_name(struct rprof_reader *r, u64 serial);

static __always_inline u64 rprof_id_serial(u64 id)
{
	return id < ID_OPERATOR_LIMIT ? id : id >> ID_SCOPE_SHIFT;
}

#endif
