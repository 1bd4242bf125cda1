// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds each sample's group, or leaves it loose. */
#include <stdlib.h>
#include <sys/param.h>

#include "report/profile/profile.h"

/* With their ids, these take some 10 MB. */
#define MAX_HELD_GROUPS 20000
/* Loose ones are sorted so many at a time, whose ids stay in the processor's caches. */
#define BATCH_GROUPS (1U << 19)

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
	if (capture_event_allocates(event) || is_fate(event))
		return field_bit(event, "id") | field_bit(event, "generation");
	return field_bit(event, "duration");
}

static uint32_t intern_values(struct string_table *table, const struct capture_event *event,
			      const struct capture_values *values)
{
	const uint64_t unique = unique_fields(event);
	/* Those in the table have no address, so they would stay as they are. */
	uint32_t number = unique ? ADDRESS_UNKNOWN :
				   string_find(table, values, sizeof(*values) + values->size);

	if (number == ADDRESS_UNKNOWN) {
		struct capture_values *rest = capture_values_blank(values, unique);

		number = intern_string(table, rest, sizeof(*rest) + rest->size);
		free(rest);
	}
	return number;
}

static bool is_loose(const struct profile *profile, const struct capture_context *context)
{
	return profile->input == EXPORT_LOOSE_GROUPS && profile->nr_groups >= MAX_HELD_GROUPS &&
	       context && (context->request || context->trace_id.data);
}

static void add_loose(struct profile *profile, const struct group *group)
{
	if (profile->sink) {
		profile->sink->take(profile->sink, group);
		return;
	}
	/* A group has no time, which leaves room for its bytes. */
	journal_add(&profile->journal, &(struct capture_entry){ .time_ns = group->bytes,
								.weight = group->weight,
								.thread = group->thread,
								.node = group->node,
								.values = group->values,
								.context = group->context,
								.event = group->event });
}

static void replay_group(const struct journal *journal, size_t index, struct group_sink *sink)
{
	struct capture_context context;
	const struct capture_entry entry = journal_at(journal, index, &context);

	sink->take(sink, &(struct group){ .event = entry.event,
					  .thread = entry.thread,
					  .node = entry.node,
					  .worker = journal_worker(journal, index) + 1,
					  .values = entry.values,
					  .context = entry.context,
					  .samples = 1,
					  .weight = entry.weight,
					  .bytes = entry.time_ns });
}

void groups_replay(const struct profile *profile, struct group_sink *sink)
{
	const struct journal *journal = &profile->journal;
	const uint32_t nr_nodes = profile->capture.nodes.count;

	for (size_t first = 0, count; first < journal->count; first += count) {
		uint32_t *order;

		count = MIN(journal->count - first, MAX(BATCH_GROUPS, nr_nodes));
		order = journal_by_node(journal, first, count, nr_nodes);
		for (size_t i = 0; i < count; i++)
			replay_group(journal, first + order[i], sink);
		free(order);
	}
}

void groups_add(struct profile *profile, const struct capture_entry *entry, uint32_t stack,
		uint64_t bytes)
{
	struct group group = { .event = entry->event,
			       .thread = entry->thread,
			       .node = entry->node };
	uint32_t values = CAPTURE_NONE, context = CAPTURE_NONE, fields = CAPTURE_NONE, index;
	struct group_keys *keys = &profile->group_keys;

	if (entry->values) {
		values = intern_values(&keys->values, &profile->capture.events[entry->event],
				       entry->values);
		group.values = (const struct capture_values *)keys->values.strings[values];
	}
	if (is_loose(profile, entry->context)) {
		group.context = entry->context;
		group.samples = 1;
		group.weight = entry->weight;
		group.bytes = bytes;
		add_loose(profile, &group);
		return;
	}
	if (entry->context) {
		context = context_intern(&keys->contexts, entry->context, profile->ungrouped);
		group.context = context_at(&keys->contexts, context);
	}
	if (group.values || group.context)
		fields = intern_pair(&keys->fields, values, context);
	index = intern_pair(&keys->groups, intern_pair(&keys->labels, entry->thread, fields),
			    stack);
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
	context_table_free(&keys->contexts);
	pair_table_free(&keys->fields);
	pair_table_free(&keys->labels);
	pair_table_free(&keys->groups);
	free(profile->groups);
	if (profile->sink)
		profile->sink->free(profile->sink);
}
