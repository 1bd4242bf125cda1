// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums the samples that differ only in time, for a format that labels them. */
#include <stdlib.h>

#include "lib/array.h"
#include "report/profile/groups.h"

static uint64_t field_bit(const struct capture_event *event, const char *name)
{
	const int field = capture_field(event, name);

	return field < 0 ? 0 : 1ULL << field;
}

/* Values that hardly ever repeat would make a group of each sample. */
static uint64_t unique_fields(const struct capture_event *event)
{
	if (capture_event_is(event, "gc"))
		return field_bit(event, "cycle") | field_bit(event, "duration");
	if (capture_event_is(event, "alloc") || is_fate(event))
		return field_bit(event, "id") | field_bit(event, "generation");
	return field_bit(event, "duration");
}

static uint32_t add_values(struct group_keys *keys, const struct capture_event *event,
			   const struct capture_values *all)
{
	struct capture_values *values = capture_values_blank(all, unique_fields(event));
	const uint32_t id = intern_string(&keys->values, values, sizeof(*values) + values->size);

	free(values);
	return id;
}

void groups_add(struct profile *profile, const struct capture_entry *entry, uint64_t bytes)
{
	struct group group = { .event = entry->event,
			       .thread = entry->thread,
			       .node = entry->node };
	uint32_t values = CAPTURE_NONE, index;
	struct group_keys *keys = &profile->group_keys;

	if (entry->values) {
		values = add_values(keys, &profile->capture.events[entry->event], entry->values);
		group.values = (const struct capture_values *)keys->values.strings[values];
	}
	index = intern_pair(&keys->groups, intern_pair(&keys->labels, entry->thread, values),
			    intern_pair(&keys->stacks, entry->event, entry->node));
	if (index == profile->nr_groups)
		array_append(profile->groups, profile->nr_groups, group);
	profile->groups[index].samples++;
	profile->groups[index].weight += entry->weight;
	add_saturating(&profile->groups[index].bytes, bytes);
}

static int by_stack(const void *left, const void *right)
{
	const struct group *a = left, *b = right;
	const int order = compare(a->event, b->event) ?: compare(a->node, b->node);

	return order ?: compare(a->thread, b->thread);
}

void groups_sort(struct profile *profile)
{
	if (profile->groups)
		qsort(profile->groups, profile->nr_groups, sizeof(*profile->groups), by_stack);
}

void groups_free(struct profile *profile)
{
	struct group_keys *keys = &profile->group_keys;

	string_table_free(&keys->values);
	pair_table_free(&keys->labels);
	pair_table_free(&keys->stacks);
	pair_table_free(&keys->groups);
	free(profile->groups);
}
