// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums a capture's entries, and keeps what a format needs of them. */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/array.h"
#include "report/profile/digest.h"
#include "report/profile/live.h"
#include "report/profile/profile.h"
#include "report/profile/recorded.h"

/* Holds tens of thousands of the usual values. */
#define CHUNK_SIZE (1 << 20)

struct amount *sums_at(struct sums *sums, uint32_t event, uint32_t key)
{
	return pair_item(&sums->keys, sums->amounts, event, key);
}

void sums_free(struct sums *sums)
{
	pair_table_free(&sums->keys);
	free(sums->amounts);
	sums->amounts = NULL;
}

uint64_t allocated_bytes(const struct profile *profile, const struct capture_entry *entry)
{
	const struct capture_value size = entry_field(&profile->capture, entry, "bytes");
	uint64_t bytes;

	if (size.kind != CAPTURE_INTEGER || size.integer < 0)
		return 0;
	return __builtin_mul_overflow(entry->weight, size.integer, &bytes) ? UINT64_MAX : bytes;
}

static void keep_entry(struct profile *profile, struct capture_entry *entry)
{
	const struct capture_values *values = entry->values;

	if (!profile->nr_entries)
		obstack_specify_allocation(&profile->values, CHUNK_SIZE, __alignof__(*values),
					   xzalloc, free);
	entry->position = profile->nr_entries;
	if (values)
		entry->values =
			obstack_copy(&profile->values, values, sizeof(*values) + values->size);
	if (entry->context)
		entry->context = context_keep(&profile->contexts, entry->thread, entry->context);
	array_append(profile->entries, profile->nr_entries, *entry);
}

static void add_loss(struct profile *profile, const struct capture_entry *entry)
{
	add_saturating(&sums_at(&profile->losses, entry->event, entry->reason)->samples,
		       entry->count);
	add_saturating(&profile->totals[entry->event].lost, entry->count);
}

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

static void groups_add(struct profile *profile, const struct capture_entry *entry, uint64_t bytes)
{
	struct group group = { .event = entry->event,
			       .thread = entry->thread,
			       .node = entry->node };
	uint32_t values = CAPTURE_NONE, context = CAPTURE_NONE, fields = CAPTURE_NONE, index;
	struct group_keys *keys = &profile->group_keys;

	if (entry->values) {
		const uint64_t unique = unique_fields(&profile->capture.events[entry->event]);
		struct capture_values *rest = capture_values_blank(entry->values, unique);

		values = intern_string(&keys->values, rest, sizeof(*rest) + rest->size);
		free(rest);
		group.values = (const struct capture_values *)keys->values.strings[values];
	}
	if (entry->context) {
		context = context_intern(&keys->contexts, entry->context, profile->ungrouped);
		group.context = context_at(&keys->contexts, context);
	}
	if (group.values || group.context)
		fields = intern_pair(&keys->fields, values, context);
	index = intern_pair(&keys->groups, intern_pair(&keys->labels, entry->thread, fields),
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

static void add_sample(struct profile *profile, struct capture_entry *entry, const char *label)
{
	struct capture_event *event = &profile->capture.events[entry->event];
	struct event_totals *totals = &profile->totals[entry->event];
	const struct capture_entry recorded = *entry;

	entry->node = reshape(profile, entry, label);
	if (profile->shape.bytes && capture_event_is(event, "alloc")) {
		event->unit = CAPTURE_UNIT_BYTES;
		entry->weight = allocated_bytes(profile, entry);
	}
	entry->weight = MIN(entry->weight, UINT64_MAX - totals->weight);

	totals->samples++;
	totals->weight += entry->weight;
	totals->uneven |= entry->weight != event->weight;
	amount_add(sums_at(&profile->samples, entry->event, entry->node), entry->weight);
	if (profile->input == EXPORT_DIGESTS && recorded.values)
		digest_add(profile, &recorded);
	else if (profile->input == EXPORT_GROUPS)
		groups_add(profile, entry, allocated_bytes(profile, &recorded));
}

void profile_add(struct profile *profile, const struct capture_span *span,
		 struct capture_entry *entry, enum cohort cohort)
{
	const uint32_t part = profile->cohorts[entry->event].parts[cohort];

	if (!profile_shows(profile, entry->event))
		return;
	if (!select_entry(profile, span, entry)) {
		profile->totals[entry->event].left_out += !entry->lost;
		return;
	}
	if (part) {
		profile->totals[entry->event].left_out++;
		entry->event = part;
	}
	if (entry->lost)
		add_loss(profile, entry);
	else
		add_sample(profile, entry, part ? NULL : cohort_names[cohort].label);
	if (profile->input == EXPORT_ENTRIES)
		keep_entry(profile, entry);
}

bool profile_offers(const struct profile *profile, uint32_t event)
{
	const struct capture_event *definition = &profile->capture.events[event];

	return !profile->cohorts[event].cohort &&
	       !capture_event_is(definition, CAPTURE_TYPE_COLLECTED) &&
	       !capture_event_is(definition, CAPTURE_TYPE_EXIT);
}

bool profile_shows(const struct profile *profile, uint32_t event)
{
	const struct capture_event *definition = &profile->capture.events[event];

	if (!profile_offers(profile, event))
		return profile->totals[event].samples;
	if (profile->selection.live && !capture_event_is(definition, "alloc"))
		return false;
	return selects_event(&profile->selection, definition->name);
}

/* What was not seen of free bears on what seems to live. */
bool profile_shows_notice(const struct profile *profile, const struct capture_notice *notice)
{
	return notice->event == CAPTURE_NONE || profile_shows(profile, notice->event) ||
	       (profile->selection.live &&
		capture_event_is(&profile->capture.events[notice->event], "free"));
}

bool profile_has_ticks(const struct profile *profile, uint32_t event)
{
	const struct capture_event *definition = &profile->capture.events[event];

	return definition->unit == CAPTURE_UNIT_NS && definition->weight &&
	       !profile->totals[event].uneven && !capture_event_is(definition, "wall");
}

/* Ties keep the capture's order: the threads of a snapshot may all have one time. */
static int by_time(const void *left, const void *right)
{
	const struct capture_entry *a = left, *b = right;

	return compare(a->time_ns, b->time_ns) ?: compare(a->position, b->position);
}

static void add_span(struct profile *profile, const struct capture_span *whole)
{
	const struct capture_span span = select_span(&profile->selection, whole);

	if (!profile->to_ns || span.start_ns < profile->from_ns)
		profile->from_ns = span.start_ns;
	profile->to_ns = MAX(profile->to_ns, span.end_ns);
	add_saturating(&profile->length_ns, span.end_ns - span.start_ns);
}

static void add_lengths(struct profile *profile, const struct capture_reader *reader,
			const struct extent *extents)
{
	const struct capture_span shown = select_span(&profile->selection, &reader->span);

	for (uint32_t event = 0; event < profile->capture.nr_events; event++) {
		struct capture_span span;

		if (!capture_reader_defines(reader, event))
			continue;
		span = recorded_span(&profile->capture, reader, extents, event);
		span.start_ns = MAX(span.start_ns, shown.start_ns);
		span.end_ns = MIN(span.end_ns, shown.end_ns);
		if (span.end_ns > span.start_ns)
			add_saturating(&profile->totals[event].length_ns,
				       span.end_ns - span.start_ns);
	}
}

enum capture_status profile_read(struct profile *profile, struct capture_reader *reader,
				 struct error *err)
{
	const struct capture_span *span = &reader->span;
	struct extent extents[CAPTURE_MAX_EVENTS] = {};
	enum capture_status status;
	struct capture_entry entry;

	if (profile->selection.live && !profile->tracker)
		profile->tracker = tracker_new(profile);
	while ((status = capture_read(reader, &entry, err)) == CAPTURE_ENTRY) {
		if (!entry.lost)
			extent_add(&extents[entry.event], &profile->capture, &entry);
		if (requests_want(&profile->requests, reader, &entry))
			requests_add(profile, reader, &entry);
		if (profile->tracker)
			tracker_add(profile->tracker, reader, &entry);
		else
			profile_add(profile, span, &entry, COHORT_SURVIVORS);
	}
	if (profile->tracker)
		tracker_end_file(profile->tracker, reader);
	if (profile->requests.detail)
		requests_end_file(profile, reader);
	profile->incomplete |= status != CAPTURE_FINISHED;
	add_span(profile, span);
	add_lengths(profile, reader, extents);
	return status;
}

void profile_conclude(struct profile *profile)
{
	if (!profile->tracker)
		return;
	for (uint32_t event = 0; event < profile->capture.nr_events; event++) {
		const struct cohort_event *part = &profile->cohorts[event];

		if (part->cohort)
			profile->totals[event].length_ns = profile->totals[part->alloc].length_ns;
		else if (profile_shows(profile, event) && !profile->shape.cohorts)
			cohort_add_events(&profile->capture, profile->cohorts, event);
	}
	tracker_conclude(profile->tracker);
	profile->tracker = NULL;
}

void profile_sort(struct profile *profile)
{
	requests_conclude(profile);
	if (profile->entries)
		qsort(profile->entries, profile->nr_entries, sizeof(*profile->entries), by_time);
	/* The groups of each stack compress far better side by side. None may be added now. */
	if (profile->groups)
		qsort(profile->groups, profile->nr_groups, sizeof(*profile->groups), by_stack);
}

void profile_free(struct profile *profile)
{
	if (profile->nr_entries)
		obstack_free(&profile->values, NULL);
	for (uint32_t event = 0; event < profile->capture.nr_events; event++)
		digest_free(profile->digests[event]);
	string_table_free(&profile->group_keys.values);
	context_table_free(&profile->group_keys.contexts);
	context_store_free(&profile->contexts);
	pair_table_free(&profile->group_keys.fields);
	pair_table_free(&profile->group_keys.labels);
	pair_table_free(&profile->group_keys.stacks);
	pair_table_free(&profile->group_keys.groups);
	free(profile->groups);
	requests_clear(&profile->requests);
	selector_free(&profile->selector);
	plumbing_free(&profile->plumbing);
	reshaper_free(&profile->reshaper);
	capture_free(&profile->capture);
	sums_free(&profile->samples);
	sums_free(&profile->losses);
	free(profile->entries);
}
