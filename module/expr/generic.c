// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the instance variables of what is neither a plain object nor a class, such as a Thread. */
#include "expr/item.h"

/* st_numhash() */
static u64 hash_of(u64 key)
{
	const u64 hash = (key >> 11 | key << 3) ^ key >> 3;

	return hash == ST_ENTRY_DELETED ? 0 : hash;
}

/* A bin has 1, 2, 4 or 8 bytes. */
static u64 bin_at(struct rprof_reader *r, u64 bins, u32 size_ind, u64 index)
{
	const u64 at = bins + (index << size_ind);

	return rprof_word(r, at) >> 8 * (at % 8) & ~0ULL >> (64 - (8 << size_ind));
}

static bool has_key(struct rprof_reader *r, u64 entry, u64 key)
{
	return rprof_word(r, entry + ST_ENTRY_KEY) == key && rprof_word(r, entry) == hash_of(key);
}

/* These two return the key's entry, or 0. A small table has no bins. */
static u64 scan(struct rprof_reader *r, u64 table, u64 key)
{
	struct rprof_st_entries entries = rprof_st_entries(r, table);

	for (; entries.count-- && !r->failure; entries.first += ST_ENTRY_SIZEOF)
		if (has_key(r, entries.first, key))
			return entries.first;
	return 0;
}

/* See find_table_entry_ind() in st.c. After a failure, every bin reads as empty. */
static u64 probe(struct rprof_reader *r, u64 table, u64 bins, u64 key)
{
	const u64 entries = rprof_load(r, table + r->vm->layout.st_entries);
	const u64 features = rprof_load(r, table);
	const u64 mask = (1ULL << ST_BIN_POWER(features)) - 1;
	u64 perturb = hash_of(key), index = perturb, bin;

	while ((bin = bin_at(r, bins, ST_SIZE_IND(features), index & mask)) != ST_EMPTY_BIN) {
		const u64 entry = entries + (bin - ST_ENTRY_BASE) * ST_ENTRY_SIZEOF;

		if (bin >= ST_ENTRY_BASE && has_key(r, entry, key))
			return entry;
		perturb >>= 11;
		index = 5 * index + perturb + 1;
	}
	return 0;
}

static u64 in_vm_table(struct rprof_machine *m, u64 object)
{
	struct rprof_reader *r = m->reader;
	const u64 table = r->vm->generic_ivars;
	u64 bins, entry = 0;

	if (table) {
		bins = rprof_load(r, table + rprof_layout(m)->st_size + ST_BINS_AFTER_SIZE);
		entry = bins ? probe(r, table, bins, object) : scan(r, table, object);
	}
	if (!entry)
		rprof_give_up(m, RPROF_WHY_GENERIC_IVAR);
	return rprof_word(r, entry + ST_ENTRY_RECORD);
}

/* See rb_obj_fields() in variable.c of Ruby 4.0. */
u64 rprof_generic_ivars(struct rprof_machine *m, u64 object, u64 flags)
{
	const u64 len = RSTRUCT_FIELDS_LEN(flags);

	if (rprof_layout(m)->ext_fields_object == RPROF_ABSENT)
		return in_vm_table(m, object);
	if ((flags & T_MASK) == T_DATA && flags & FL_IS_TYPED_DATA)
		return rprof_load(m->reader, object + RTYPEDDATA_FIELDS_OBJ);
	if ((flags & T_MASK) == T_STRUCT && !(flags & RSTRUCT_GEN_FIELDS))
		return rprof_load(m->reader,
				  object + (len ? RBASIC_SIZEOF + 8 * len : RSTRUCT_FIELDS_OBJ));
	return in_vm_table(m, object);
}
