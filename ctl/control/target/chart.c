// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Keeps the module's map of each process up to date, and gives it the tables that those name.
 *
 * Both come from rprof-inspect, and are only passed on: the module checks them.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "control/target/roster.h"

/* A handler goes on asking for what no map can have, so each that brings nothing new rests longer. */
#define MIN_REST_NS (2 * NSEC_PER_MSEC)
#define MAX_REST_NS (5 * NSEC_PER_SEC)
#define REST_PER_MAKING 4
/*
 * When one library takes the place of another, the old table may happen to fit. So a map is made
 * anew in any case. That of a large process takes longer, and rests longer.
 */
#define MIN_REFRESH_NS (10 * NSEC_PER_SEC)
#define MAX_REFRESH_NS (60 * NSEC_PER_SEC)
#define REFRESH_PER_MAKING 20000

static struct rprof_map *copy_map(const struct rprof_map *map)
{
	const size_t size = RPROF_MAP_SIZE(map->nr_regions);

	return memcpy(xzalloc(size), map, size);
}

struct chart *chart_new(const struct chart *like)
{
	struct chart *chart = xzalloc(sizeof(*chart));

	chart->map = like ? copy_map(like->map) : xzalloc(RPROF_MAP_SIZE(0));
	chart->next_ns = like ? like->next_ns : NEVER;
	chart->unloads = like && like->unloads;
	return chart;
}

void chart_free(struct chart *chart)
{
	free(chart->map);
	free(chart);
}

void chart_want(struct chart *chart, uint32_t lacks)
{
	chart->lacks |= lacks;
	for (int i = 0; i < RPROF_NR_LACKS; i++)
		if (lacks >> i & 1 && chart->made_ns + chart->rest_ns[i] < chart->next_ns)
			chart->next_ns = chart->made_ns + chart->rest_ns[i];
}

/* Returns the table's number in the session, which is 0 if it has none. */
static uint32_t send_table(struct rig *rig, uint64_t key, struct error *err)
{
	struct inquiry inquiry = { RPROF_ASK_TABLE, .question.address = key };
	struct rprof_question *question = &inquiry.question;
	uint32_t size = 0;
	int ret = 0;

	do {
		if (inspector_ask(&rig->inspector, &inquiry, err) || !inquiry.text_size)
			return 0;
		size = size ?: inquiry.answer.table_size;
		ret = link_table(rig->link, question->offset ? 0 : size, inquiry.text,
				 inquiry.text_size);
		question->offset += inquiry.text_size;
	} while (!ret && question->offset < size);

	if (ret == -ENOSPC)
		fail(err, "a session holds %d MiB of unwind tables; profile fewer programs at once",
		     RPROF_MAX_TABLE_BYTES >> 20);
	else if (ret)
		fail(err, "the module refuses an unwind table: %s", link_why(rig->link, ret));
	return ret ? 0 : ++rig->tables.nr_sent;
}

/* With @send, each key is tried once. */
static uint32_t number_of(struct rig *rig, uint64_t key, bool send, struct error *err)
{
	struct sent_tables *tables = &rig->tables;
	uint32_t at = address_find(&tables->keys, key), count = tables->keys.count;

	if (at == ADDRESS_UNKNOWN && key && send && count < 2 * RPROF_MAX_TABLES) {
		const uint32_t number = send_table(rig, key, err);

		at = address_intern(&tables->keys, key);
		array_append(tables->numbers, count, number);
	}
	return at == ADDRESS_UNKNOWN ? 0 : tables->numbers[at];
}

/* The caller frees it. */
static struct rprof_map *ask_map(struct rig *rig, const struct ruby *ruby, struct rprof_jit jit,
				 struct error *err)
{
	struct inquiry inquiry = inquiry_about(ruby, RPROF_ASK_MAP, NULL);
	struct rprof_map *map;

	inquiry.question.jit = jit;
	inquiry.question.flags = rig->config->native ? RPROF_WITH_NATIVE : 0;
	if (inspector_ask(&rig->inspector, &inquiry, err) || inquiry.text_size < sizeof(*map))
		return NULL;
	map = memcpy(xzalloc(inquiry.text_size), inquiry.text, inquiry.text_size);
	map->nr_regions = (inquiry.text_size - sizeof(*map)) / sizeof(*map->regions);
	return map;
}

int chart_send(struct rig *rig, const struct member *member)
{
	const int ret = link_map(rig->link, member->ruby.pid, member->cookie, member->chart->map);

	return ret == -ESRCH || ret == -ESTALE ? 0 : ret;
}

/* Notes which files of the chart's map are not where they were in @map. */
static void compare_regions(struct chart *chart, const struct rprof_map *map)
{
	const struct rprof_region *now = map->regions, *const end = now + map->nr_regions;

	/* A process that is ending has none. */
	for (uint32_t i = 0; i < chart->map->nr_regions && map->nr_regions; i++) {
		const struct rprof_region *old = &chart->map->regions[i];

		while (now < end && now->range.start + now->range.size <= old->range.start)
			now++;
		if (!old->table)
			continue;
		if (now == end || now->range.start >= old->range.start + old->range.size)
			chart->unloads = true;
		else if (now->bias && (now->table != old->table || now->bias != old->bias))
			chart->unloads = chart->replaced = true;
	}
}

/* Sends @found with the tables that the module has or, with @send, can get. */
static bool adopt(struct rig *rig, const struct member *member, const struct rprof_map *found,
		  bool send, struct error *err)
{
	struct rprof_map *map = copy_map(found), *old = member->chart->map;
	bool changed;
	int ret;

	for (uint32_t i = 0; i < map->nr_regions; i++)
		map->regions[i].table = number_of(rig, found->regions[i].table, send, err);
	map->loaded = old->loaded;
	map->nr_entries = old->nr_entries;
	memcpy(map->entries, old->entries, sizeof(map->entries));
	changed = map->nr_regions != old->nr_regions ||
		  memcmp(map, old, RPROF_MAP_SIZE(map->nr_regions));
	compare_regions(member->chart, map);
	member->chart->map = map;
	free(old);

	ret = changed || !send ? chart_send(rig, member) : 0;
	if (ret)
		fail(err, "the module refuses the map of pid %d: %s", member->ruby.pid,
		     link_why(rig->link, ret));
	return changed;
}

int chart_make(struct rig *rig, const struct member *member, struct error *err)
{
	struct chart *chart = member->chart;
	const uint64_t start = now_ns();
	struct rprof_map *found;
	bool changed = false;
	uint64_t took, least, refresh;

	err->text[0] = '\0';
	found = ask_map(rig, &member->ruby, chart->map->jit, err);
	took = now_ns() - start;
	least = MIN_REST_NS + REST_PER_MAKING * took;
	refresh = MIN(MAX(REFRESH_PER_MAKING * took, MIN_REFRESH_NS), MAX_REFRESH_NS);
	/* Tables take a while, and much can be told without them. */
	for (int send = 0; found && send <= 1; send++)
		changed |= adopt(rig, member, found, send, err);
	free(found);
	rig->unloads |= chart->unloads;
	if (changed && chart->unloads)
		feed_order(&rig->feed, RPROF_ORDER_RENAME, &(struct rprof_order){}, NULL, -1);

	chart->made_ns = now_ns();
	for (int i = 0; i < RPROF_NR_LACKS; i++) {
		const uint64_t longer =
			chart->rest_ns[i] + (chart->lacks >> i & 1 ? chart->rest_ns[i] + least : 0);

		chart->rest_ns[i] = changed ? 0 : longer < MAX_REST_NS ? longer : MAX_REST_NS;
	}
	chart->lacks = 0;
	chart->next_ns = rig->config->native ? chart->made_ns + refresh : NEVER;
	return err->text[0] ? -1 : 0;
}

int chart_set_entries(struct rig *rig, const struct member *member, uint32_t event,
		      const struct rprof_entry *entries, size_t count)
{
	struct rprof_map *map = member->chart->map;

	for (uint32_t i = map->nr_entries; i--;)
		if (map->entries[i].event == event)
			map->entries[i] = map->entries[--map->nr_entries];
	for (; count-- && map->nr_entries < RPROF_MAX_ENTRIES; map->nr_entries++) {
		map->entries[map->nr_entries] = *entries++;
		map->entries[map->nr_entries].event = event;
	}
	return chart_send(rig, member);
}

void chart_prepare(struct rig *rig, const struct ruby *ruby)
{
	struct error ignored;
	struct rprof_map *map = ask_map(rig, ruby, (struct rprof_jit){}, &ignored);

	if (map && map->nr_regions)
		number_of(rig, map->regions->table, true, &ignored);
	free(map);
}
