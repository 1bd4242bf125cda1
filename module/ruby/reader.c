// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads words and Ruby's basic objects from a target, trusting nothing. */
#include "ruby/chain.h"

/* A page fault takes as long as this many reads. */
#define FAULT_COST 64

void rprof_charge_fault(struct rprof_reader *r)
{
	r->budget -= min_t(u32, r->budget, FAULT_COST);
}

void rprof_fail_read(struct rprof_reader *r, enum rprof_mark why)
{
	if (why == RPROF_MARK_UNREADABLE) {
		rprof_charge_fault(r);
		r->faulted = true;
	}
	r->overrun |= why == RPROF_MARK_OVER_BUDGET;
	rprof_fail(r, why);
}

u64 rprof_load_or_fail(struct rprof_reader *r, u64 address)
{
	const struct rprof_loaded loaded = rprof_load_veiled(r->memory, address);

	if (unlikely(!loaded.ok))
		rprof_fail_read(r, RPROF_MARK_UNREADABLE);
	return loaded.word;
}

u64 rprof_word(struct rprof_reader *r, u64 address)
{
	return rprof_charge(r, 1) ? rprof_load(r, address) : 0;
}

void rprof_read_bytes(struct rprof_reader *r, u64 *to, u64 address, u32 len)
{
	if (!len || !rprof_charge(r, 8 + len / 16))
		return;
	to[(len - 1) / 8] = 0;
	if (RPROF_UNTAGGED(address) > RPROF_USER_WORD_MASK - len ||
	    !rprof_copy(r->memory, to, address, len))
		rprof_fail_read(r, RPROF_MARK_UNREADABLE);
}

u64 rprof_flags(struct rprof_reader *r, u64 value)
{
	return rprof_is_object(value) ? rprof_word(r, value) : 0;
}

struct rprof_bytes rprof_string(struct rprof_reader *r, u64 string)
{
	rprof_charge(r, 3);
	return rprof_follow(r, rprof_chain_string, string);
}

struct rprof_values rprof_array(struct rprof_reader *r, u64 array)
{
	rprof_charge(r, 3);
	return rprof_chain_array(rprof_slow_chain(r), array);
}

u64 rprof_array_at(struct rprof_reader *r, u64 array, u64 index)
{
	rprof_charge(r, 4);
	return rprof_follow(r, rprof_chain_array_at, array, index);
}

u64 rprof_iseq_body(struct rprof_reader *r, u64 iseq)
{
	rprof_charge(r, 2);
	return rprof_follow(r, rprof_chain_iseq_body, iseq);
}

u64 rprof_iseq_path(struct rprof_reader *r, u64 body)
{
	rprof_charge(r, 6);
	return rprof_chain_iseq_path(rprof_slow_chain(r), body);
}

struct rprof_st_entries rprof_st_entries(struct rprof_reader *r, u64 table)
{
	rprof_charge(r, 3);
	return rprof_chain_st_entries(rprof_slow_chain(r), table);
}

/* See get_id_serial_entry() in symbol.c. */
u64 rprof_symbol_name(struct rprof_reader *r, u64 serial)
{
	u64 ids = rprof_word(r, r->vm->symbols + SYMBOLS_IDS);
	u64 chunk = rprof_array_at(r, ids, serial / ID_ENTRY_UNIT);

	return rprof_array_at(r, chunk, serial % ID_ENTRY_UNIT * ID_ENTRY_SIZE);
}
