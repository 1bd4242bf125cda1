// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds names in a target, and remembers what they stood for.
 *
 * A program knows no IDs: they differ between processes, and a name has none until Ruby meets it.
 * So a search compares each candidate's name, until one has matched and given away the serial.
 */
#include "expr/item.h"

/* Two facts that each run needs must not take turns, so one that is displaced moves next door. */
static u64 remember(struct rprof_machine *m, struct rprof_fact fact)
{
	const u32 index = rprof_fact_index(fact.stamp, fact.name, fact.key);
	const struct rprof_fact *old = &m->facts[index];

	if (m->reader->failure || m->context->walker->moving)
		return fact.answer;
	if (old->stamp && (old->name != fact.name || old->key != fact.key))
		m->facts[index ^ 1] = *old;
	m->facts[index] = fact;
	return fact.answer;
}

u64 rprof_remember(struct rprof_machine *m, const char *name, u64 key, u64 answer)
{
	return remember(m, (struct rprof_fact){ name, key, m->stamp, answer });
}

u64 rprof_remember_of(struct rprof_machine *m, u64 object, const char *name, u64 key, u64 answer)
{
	const bool old = !object || (!m->reader->failure &&
				     rprof_is_old(m->reader->vm, rprof_load(m->reader, object)));

	return remember(m, (struct rprof_fact){ name, key, old ? m->era : m->stamp, answer });
}

u64 rprof_remember_lasting(struct rprof_machine *m, const char *name, u64 key, u64 answer)
{
	return remember(m, (struct rprof_fact){ name, key, rprof_lasting_stamp(m), answer });
}

bool rprof_set_symbol(struct rprof_machine *m, struct rprof_item *item, u64 serial)
{
	struct rprof_reader *r = m->reader;
	u64 string;

	if (r->failure)
		return false;

	/* Ruby's internal IDs have no name, and may lie beyond the table. */
	string = rprof_symbol_name(r, serial);
	if (r->failure == RPROF_MARK_INVALID)
		rprof_recover(r);
	if (!rprof_is_object(string))
		return false;
	rprof_set_string(m, item, RPROF_T_SYMBOL, string);
	return true;
}

static noinline bool compare_name(struct rprof_machine *m, u64 serial, const char *name, u32 len)
{
	struct rprof_item candidate;

	if (!rprof_set_symbol(m, &candidate, serial))
		return false;
	if (rprof_spells(m, &candidate, name, len))
		return rprof_remember_lasting(m, name, RPROF_SERIAL_KEY, serial);
	rprof_remember_lasting(m, name, RPROF_OTHER_KEY(serial), RPROF_FACT_NO);
	return false;
}

bool rprof_is_named(struct rprof_machine *m, u64 serial, const char *name, u32 len)
{
	const u64 known = rprof_recall_lasting(m, name, RPROF_SERIAL_KEY);

	if (known)
		return serial == known;
	return !rprof_recall_lasting(m, name, RPROF_OTHER_KEY(serial)) &&
	       compare_name(m, serial, name, len);
}

/* See hash_table_index() in id_table.c. */
static u64 probe_id_table(struct rprof_reader *r, u64 items, u32 capacity, u32 serial)
{
	u32 at = serial, step;

	for (step = 1; step <= capacity; at += step++) {
		const u64 item = items + (u64)(at & (capacity - 1)) * ID_ITEM_SIZEOF;
		const u64 word = rprof_word(r, item);

		if ((u32)word == serial)
			return item + ID_ITEM_VALUE;
		if (!ID_ITEM_COLLIDED(word))
			break;
	}
	return 0;
}

u64 rprof_in_id_table(struct rprof_machine *m, u64 table, const char *name, u32 len)
{
	const u64 known = rprof_recall_lasting(m, name, RPROF_SERIAL_KEY);
	struct rprof_reader *r = m->reader;
	u64 item;
	u32 left;

	if (!table)
		return 0;

	item = rprof_word(r, table + ID_TABLE_ITEMS);
	left = rprof_int(r, table + ID_TABLE_CAPACITY);
	if (known)
		return probe_id_table(r, item, left, known);
	for (; left && !r->failure; left--) {
		const u32 serial = rprof_int(r, item);

		if (serial && rprof_is_named(m, serial, name, len))
			return item + ID_ITEM_VALUE;
		item += ID_ITEM_SIZEOF;
	}
	return 0;
}

u64 rprof_in_st_table(struct rprof_machine *m, u64 table, const char *name, u32 len)
{
	struct rprof_reader *r = m->reader;
	struct rprof_st_entries entries;
	u64 entry;

	if (!table)
		return 0;

	entries = rprof_st_entries(r, table);
	for (entry = entries.first; entries.count-- && !r->failure; entry += ST_ENTRY_SIZEOF) {
		if (rprof_is_named(m, rprof_id_serial(rprof_word(r, entry + ST_ENTRY_KEY)), name,
				   len) &&
		    rprof_word(r, entry) != ST_ENTRY_DELETED)
			return entry + ST_ENTRY_RECORD;
	}
	return 0;
}
