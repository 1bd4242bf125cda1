// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes samples to their tapes, and plays them back. */
#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "report/profile/order.h"
#include "report/profile/profile.h"
#include "report/profile/value.h"

/*
 * A sample is its node, a set of bits that says which of its items follow, and the time since the
 * sample before it, less its weight. The other items are as in that sample.
 */
enum item {
	ITEM_WEIGHT,
	ITEM_REQUEST,
	ITEM_NAME,
	ITEM_VALUES
};

#define MAX_ITEMS (ITEM_VALUES + MAX_LISTS)
static_assert(MAX_ITEMS <= 64, "each item has a bit");

/* Tapes grow side by side, so realloc() would leave as much in holes as they hold. */
#define MAX_BLOCK_SIZE (64U << 10)

struct tape_block {
	struct tape_block *next;
	uint32_t size, room;
	uint8_t bytes[];
};

static void add_list(struct sheet *sheet, struct capture_text name, enum list_source source,
		     uint32_t field)
{
	const struct value_list list = { name, source, field, .blank = source >= LIST_REQUEST };

	array_append(sheet->lists, sheet->nr_lists, list);
}

static void choose_lists(struct sheet *sheet, const struct capture_event *event)
{
	const bool of_memory = capture_event_allocates(event) || is_fate(event);

	for (uint32_t field = 0; field < event->nr_fields; field++) {
		const struct capture_text name = event->fields[field];

		if (capture_event_waits(event) && capture_text_is(name, "wait"))
			add_list(sheet, name, LIST_WAIT, field);
		else if (!of_memory ||
			 !(capture_text_is(name, "address") || capture_text_is(name, "id")))
			add_list(sheet, name, LIST_FIELD, field);
	}
	if (capture_field(event, "request") < 0)
		add_list(sheet, capture_string("request"), LIST_REQUEST, 0);
	if (capture_field(event, "sql") < 0)
		add_list(sheet, capture_string("sql"), LIST_SQL, 0);
}

/* Each value is spelled once. */
static uint32_t number_value(struct value_list *list, const struct capture_value *value)
{
	char key[2 + CAPTURE_MAX_TEXT];
	struct capture_text payload = { (const char *)&value->integer, sizeof(value->integer) };
	uint32_t number;

	if (capture_value_has_text(value->kind))
		payload = value->text;
	key[0] = value->kind;
	key[1] = value->cut;
	memcpy(key + 2, payload.data ?: "", payload.len);

	if (list->count < MAX_LISTED_VALUES)
		number = intern_string(&list->values, key, 2 + payload.len);
	else
		number = string_find(&list->values, key, 2 + payload.len);
	number = MIN(number, MAX_LISTED_VALUES);
	if (number == list->count)
		array_append(list->texts, list->count,
			     number < MAX_LISTED_VALUES ? value_text(value) : xstrdup("(others)"));
	return number;
}

/* Equal texts have one address. @otherwise stands for none. */
static uint32_t number_text(struct value_list *list, struct capture_text text,
			    const char *otherwise)
{
	const uint32_t number =
		MIN(address_intern(&list->addresses, (uintptr_t)text.data), MAX_LISTED_VALUES);

	if (number == list->count) {
		const struct capture_value value = { .kind = CAPTURE_NAME, .text = text };

		array_append(list->texts, list->count,
			     number == MAX_LISTED_VALUES ? xstrdup("(others)") :
			     text.data			 ? value_text(&value) :
							   xstrdup(otherwise));
	}
	list->blank &= !text.data;
	return number;
}

static void number_values(struct profile *profile, const struct sheet *sheet,
			  const struct capture_entry *recorded, uint64_t *numbers)
{
	static const struct capture_value nil = { .kind = CAPTURE_NIL };
	static const struct capture_context none;
	const struct capture_context *context = recorded->context ?: &none;
	struct capture_value values[CAPTURE_MAX_FIELDS];
	const uint32_t count = capture_values(recorded->values, values);

	for (uint32_t i = 0; i < sheet->nr_lists; i++) {
		struct value_list *list = &sheet->lists[i];
		uint32_t number;

		if (list->source == LIST_FIELD)
			number = number_value(list,
					      list->field < count ? &values[list->field] : &nil);
		else if (list->source == LIST_WAIT)
			number = number_text(
				list,
				capture_string(wall_state_name(wall_state(profile, recorded))), "");
		else if (list->source == LIST_REQUEST)
			number = number_text(list, context->name, "(no request)");
		else
			number = number_text(list, context->sql, "(no statement)");
		numbers[i] = number;
	}
}

static uint8_t *put_step(uint8_t *at, uint64_t last, uint64_t next)
{
	const uint64_t step = next - last;

	return put_uint(at, step << 1 ^ -(step >> 63));
}

static struct tape_block *make_room(struct tape *tape, uint32_t size)
{
	struct tape_block *block = tape->last;
	uint32_t room;

	if (block && block->size + size <= block->room)
		return block;
	room = block ? MIN(2 * block->room, MAX_BLOCK_SIZE) : size;
	tape->last = xzalloc(sizeof(*block) + room);
	tape->last->room = room;
	*(block ? &block->next : &tape->first) = tape->last;
	return tape->last;
}

static void tape_add(struct tape *tape, const struct capture_entry *entry, const uint64_t *items,
		     uint32_t count)
{
	struct tape_block *block = make_room(tape, (3 + count) * CAPTURE_MAX_VARINT);
	uint64_t changed = 0;
	uint8_t *at;

	if (!tape->samples++)
		tape->items = xzalloc(count * sizeof(*items));
	for (uint32_t i = 0; i < count; i++)
		changed |= (uint64_t)(items[i] != tape->items[i]) << i;

	at = put_uint(put_uint(block->bytes + block->size, entry->node), changed);
	for (; changed; changed &= changed - 1) {
		const int i = __builtin_ctzll(changed);

		at = put_uint(at, items[i]);
		tape->items[i] = items[i];
	}
	block->size = put_step(at, tape->time_ns + entry->weight, entry->time_ns) - block->bytes;
	tape->time_ns = entry->time_ns;
}

void tapes_add(struct profile *profile, const struct capture_entry *entry,
	       const struct capture_entry *recorded)
{
	const bool has_fields = profile->input == EXPORT_TAPES;
	const uint32_t id =
		sheet_of(entry->event, entry->idle && profile->selection.idle != IDLE_KEPT);
	struct tapes *tapes = &profile->tapes;
	struct sheet *sheet = &tapes->sheets[id];
	const struct capture_context *context = entry->context;
	uint64_t items[MAX_ITEMS];

	if (!sheet->samples++) {
		sheet->weight = profile->capture.events[entry->event].weight;
		if (has_fields)
			choose_lists(sheet, &profile->capture.events[entry->event]);
	}
	tapes->first_ns = tapes->keys.count ? MIN(tapes->first_ns, entry->time_ns) : entry->time_ns;
	tapes->last_ns = MAX(tapes->last_ns, entry->time_ns);

	/* A tick's weight becomes 0, which is short. */
	items[ITEM_WEIGHT] = entry->weight ^ sheet->weight;
	if (has_fields) {
		items[ITEM_REQUEST] = context ? context->request : 0;
		items[ITEM_NAME] =
			address_intern(&tapes->names, context ? (uintptr_t)context->name.data : 0);
		number_values(profile, sheet, recorded, items + ITEM_VALUES);
	}
	tape_add(pair_item(&tapes->keys, tapes->list, id, entry->thread), entry, items,
		 has_fields ? ITEM_VALUES + sheet->nr_lists : ITEM_WEIGHT + 1);
}

static int by_thread_and_sheet(const void *left, const void *right, void *pairs)
{
	const uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct pair a = ((const struct pair *)pairs)[i], b = ((const struct pair *)pairs)[j];

	return compare(a.second, b.second) ?: compare(a.first, b.first) ?: compare(i, j);
}

struct reels reels_list(const struct tapes *tapes, const uint32_t *place)
{
	const uint32_t count = tapes->keys.count;
	struct pair *placed = xreallocarray(NULL, count, sizeof(*placed));
	struct reels reels = { .keys = xreallocarray(NULL, count, sizeof(*reels.keys)) };

	for (uint32_t key = 0; key < count; key++) {
		reels.keys[key] = key;
		placed[key] = tapes->keys.pairs[key];
		placed[key].second = place[placed[key].second];
	}
	qsort_r(reels.keys, count, sizeof(*reels.keys), by_thread_and_sheet, placed);
	for (const uint32_t *key = reels.keys; key < reels.keys + count; key++) {
		const struct reel reel = { placed[*key].second, placed[*key].first, .keys = key };

		if (key == reels.keys || memcmp(&placed[key[-1]], &placed[*key], sizeof(*placed)))
			array_append(reels.list, reels.count, reel);
		reels.list[reels.count - 1].nr_keys++;
	}
	free(placed);
	return reels;
}

void reels_free(struct reels *reels)
{
	free(reels->list);
	free(reels->keys);
}

static void play(struct playback *playback, const struct tape *tape, const struct sheet *sheet)
{
	const uint32_t nr_lists = sheet->nr_lists;
	const struct tape_block *next = tape->first;
	uint64_t items[MAX_ITEMS] = {}, time_ns = 0;
	struct cursor in = {};

	for (size_t at = playback->count; at < playback->count + tape->samples; at++) {
		uint64_t weight;
		uint32_t node;

		if (in.at == in.end) {
			in = (struct cursor){ .at = next->bytes, .end = next->bytes + next->size };
			next = next->next;
		}
		node = get_uint(&in);
		for (uint64_t changed = get_uint(&in); changed; changed &= changed - 1)
			items[__builtin_ctzll(changed)] = get_uint(&in);
		weight = items[ITEM_WEIGHT] ^ sheet->weight;
		time_ns += weight + unzigzag(get_uint(&in));

		playback->samples[at] =
			(struct taped){ time_ns, weight, items[ITEM_REQUEST], node, at };
		playback->names[at] = items[ITEM_NAME];
		for (uint32_t i = 0; i < nr_lists; i++)
			playback->values[at * nr_lists + i] = items[ITEM_VALUES + i];
	}
	playback->count += tape->samples;
}

struct playback tapes_play(const struct tapes *tapes, const struct reel *reel)
{
	const struct sheet *sheet = &tapes->sheets[reel->sheet];
	struct playback playback = {};
	size_t count = 0;

	for (uint32_t i = 0; i < reel->nr_keys; i++)
		count += tapes->list[reel->keys[i]].samples;
	playback.samples = xreallocarray(NULL, count, sizeof(*playback.samples));
	playback.names = xreallocarray(NULL, count, sizeof(*playback.names));
	playback.values = xreallocarray(NULL, count * sheet->nr_lists, sizeof(*playback.values));
	for (uint32_t i = 0; i < reel->nr_keys; i++)
		play(&playback, &tapes->list[reel->keys[i]], sheet);
	sort_by_time(playback.samples, count, sizeof(*playback.samples));
	return playback;
}

void playback_free(struct playback *playback)
{
	free(playback->samples);
	free(playback->names);
	free(playback->values);
}

static void list_free(struct value_list *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		free(list->texts[i]);
	free(list->texts);
	string_table_free(&list->values);
	address_table_free(&list->addresses);
}

static void tape_free(struct tape *tape)
{
	for (struct tape_block *block = tape->first, *next; block; block = next) {
		next = block->next;
		free(block);
	}
	free(tape->items);
}

void tapes_free(struct tapes *tapes)
{
	for (size_t i = 0; i < ARRAY_SIZE(tapes->sheets); i++) {
		for (uint32_t list = 0; list < tapes->sheets[i].nr_lists; list++)
			list_free(&tapes->sheets[i].lists[list]);
		free(tapes->sheets[i].lists);
	}
	for (uint32_t i = 0; i < tapes->keys.count; i++)
		tape_free(&tapes->list[i]);
	free(tapes->list);
	pair_table_free(&tapes->keys);
	address_table_free(&tapes->names);
}
