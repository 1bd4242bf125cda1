// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads words and Ruby's basic objects from a target, trusting nothing. */
#include "ruby/reader.h"

static __always_inline bool charge(struct rprof_reader *r, u32 reads)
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

bool rprof_charge(struct rprof_reader *r, u32 reads)
{
	return charge(r, reads);
}

/* A page fault takes as long as this many reads. */
#define FAULT_COST 64

void rprof_fail_read(struct rprof_reader *r, enum rprof_mark why)
{
	if (why == RPROF_MARK_UNREADABLE) {
		r->budget -= min_t(u32, r->budget, FAULT_COST);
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
	return charge(r, 1) ? rprof_load(r, address) : 0;
}

void rprof_read_bytes(struct rprof_reader *r, u64 *to, u64 address, u32 len)
{
	if (!len || !charge(r, 8 + len / 16))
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

/* Returns the flags, or fails and returns 0. It pays for them and for @more reads of the object. */
static __always_inline u64 expect(struct rprof_reader *r, u64 value, u64 mask, u64 type, u32 more)
{
	const u64 flags = rprof_is_object(value) && charge(r, 1 + more) ? rprof_load(r, value) : 0;

	if (likely((flags & mask) == type))
		return flags;
	rprof_fail(r, RPROF_MARK_INVALID);
	return 0;
}

struct rprof_bytes rprof_string(struct rprof_reader *r, u64 string)
{
	u64 flags = expect(r, string, T_MASK, T_STRING, 2);

	return flags ? rprof_string_bytes(r, string, flags) : (struct rprof_bytes){};
}

struct rprof_values rprof_array(struct rprof_reader *r, u64 array)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 flags = expect(r, array, T_MASK, T_ARRAY, 0);
	u64 items, len;

	if (flags & RARRAY_EMBED_FLAG) {
		items = array + l->array_embedded;
		len = rprof_bit_field(flags, l->array_embedded_len_mask);
	} else {
		items = rprof_word(r, array + l->array_ptr);
		len = rprof_word(r, array + l->array_len);
	}
	return (struct rprof_values){ items, len };
}

u64 rprof_array_at(struct rprof_reader *r, u64 array, u64 index)
{
	const struct rprof_values values = rprof_array(r, array);

	if (index >= values.count)
		rprof_fail(r, RPROF_MARK_INVALID);
	return rprof_word(r, values.address + 8 * index);
}

u64 rprof_iseq_body(struct rprof_reader *r, u64 iseq)
{
	if (!expect(r, iseq, IMEMO_MASK, IMEMO_ISEQ, 1))
		return 0;
	return rprof_load(r, iseq + r->vm->layout.iseq_body);
}

/* See get_id_serial_entry() in symbol.c. */
u64 rprof_symbol_name(struct rprof_reader *r, u64 serial)
{
	u64 ids = rprof_word(r, r->vm->symbols + SYMBOLS_IDS);
	u64 chunk = rprof_array_at(r, ids, serial / ID_ENTRY_UNIT);

	return rprof_array_at(r, chunk, serial % ID_ENTRY_UNIT * ID_ENTRY_SIZE);
}
