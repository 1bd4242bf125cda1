// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums a capture's entries, and keeps what a format needs of them. */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/array.h"
#include "report/profile/digest.h"
#include "report/profile/live.h"
#include "report/profile/order.h"
#include "report/profile/profile.h"
#include "report/profile/recorded.h"

/* Holds tens of thousands of the usual values. */
#define CHUNK_SIZE (1 << 20)

struct amount *sums_at(struct sums *sums, uint32_t event, uint32_t key)
{
	return pair_item(&sums->keys, sums->amounts, event, key);
}

uint32_t sums_index(struct sums *sums, uint32_t event, uint32_t key)
{
	const struct amount *amount = sums_at(sums, event, key);

	return amount - sums->amounts;
}

void sums_free(struct sums *sums)
{
	pair_table_free(&sums->keys);
	free(sums->amounts);
	free(sums->last);
	*sums = (struct sums){};
}

uint64_t allocated_bytes(const struct profile *profile, const struct capture_entry *entry)
{
	const struct capture_value size = entry_field(&profile->capture, entry, "bytes");
	uint64_t bytes;

	if (capture_event_is(&profile->capture.events[entry->event], "malloc"))
		return entry->weight;
	if (size.kind != CAPTURE_INTEGER || size.integer < 0)
		return 0;
	return __builtin_mul_overflow(entry->weight, size.integer, &bytes) ? UINT64_MAX : bytes;
}

static bool wants_entry(const struct profile *profile, const struct capture_entry *entry)
{
	if (profile->input == EXPORT_TIMELINE)
		return entry->lost || is_rare(&profile->capture.events[entry->event]);
	return profile->input == EXPORT_TAPES && entry->lost;
}

static void keep_entry(struct profile *profile, struct capture_entry *entry)
{
	const struct capture_values *values = entry->values;

	if (!profile->nr_entries)
		obstack_specify_allocation(&profile->values, CHUNK_SIZE, __alignof__(*values),
					   xzalloc, free);
	if (values)
		entry->values =
			obstack_copy(&profile->values, values, sizeof(*values) + values->size);
	entry->context = NULL;
	array_append(profile->entries, profile->nr_entries, *entry);
}

static void add_loss(struct profile *profile, const struct capture_entry *entry)
{
	add_saturating(&sums_at(&profile->losses, entry->event, entry->reason)->samples,
		       entry->count);
	add_saturating(&profile->totals[entry->event].lost, entry->count);
}

/* A search of the sums would wait for memory twice. */
static uint32_t sum_of(struct sums *sums, const struct capture_entry *entry)
{
	struct pair *last;

	while (sums->nr_last <= entry->node)
		array_append(sums->last, sums->nr_last, (struct pair){});
	last = &sums->last[entry->node];
	if (last->first != entry->event + 1U)
		*last = (struct pair){ entry->event + 1,
				       sums_index(sums, entry->event, entry->node) };
	return last->second;
}

static void add_sample(struct profile *profile, struct capture_entry *entry, const char *label)
{
	struct capture_event *event = &profile->capture.events[entry->event];
	struct event_totals *totals = &profile->totals[entry->event];
	const struct capture_entry recorded = *entry;
	uint32_t stack;

	entry->node = reshape(profile, entry, label);
	if (profile->shape.bytes && capture_event_is(event, "alloc")) {
		event->unit = CAPTURE_UNIT_BYTES;
		entry->weight = allocated_bytes(profile, entry);
	}
	entry->weight = MIN(entry->weight, UINT64_MAX - totals->weight);

	totals->samples++;
	totals->weight += entry->weight;
	totals->uneven |= entry->weight != event->weight;
	stack = sum_of(&profile->samples, entry);
	amount_add(&profile->samples.amounts[stack], entry->weight);
	if (profile->input == EXPORT_DIGESTS && recorded.values)
		digest_add(profile, &recorded);
	else if (profile->input == EXPORT_GROUPS || profile->input == EXPORT_LOOSE_GROUPS)
		groups_add(profile, entry, stack,
			   capture_event_allocates(event) ? allocated_bytes(profile, &recorded) :
							    0);
	else if (profile->input == EXPORT_TAPES || profile->input == EXPORT_TIMELINE)
		tapes_add(profile, entry, &recorded);
}

static void add_idle(struct profile *profile, const struct capture_entry *entry)
{
	struct amount *all = &profile->totals[entry->event].idle;
	const uint64_t weight = MIN(entry->weight, UINT64_MAX - all->weight);

	amount_add(all, weight);
	amount_add(sums_at(&profile->idle, entry->event, entry->node), weight);
}

void profile_add(struct profile *profile, const struct capture_span *span,
		 struct capture_entry *entry, enum cohort cohort)
{
	const uint32_t part = profile->cohorts[entry->event].parts[cohort];
	const bool apart = profile->selection.idle == IDLE_APART;
	bool *shown = &profile->totals[entry->event].shown;

	if (!*shown && !profile_shows(profile, entry->event))
		return;
	*shown = true;
	if (!select_entry(profile, span, entry)) {
		profile->totals[entry->event].left_out += !entry->lost;
		return;
	}
	if (part) {
		profile->totals[entry->event].left_out++;
		entry->event = part;
	}
	entry->idle = (apart || profile->input == EXPORT_TAPES) && !entry->lost &&
		      is_idle(profile, entry);
	if (entry->lost)
		add_loss(profile, entry);
	else if (entry->idle && apart)
		add_idle(profile, entry);
	else
		add_sample(profile, entry, part ? NULL : cohort_names[cohort].label);
	if (profile->input == EXPORT_JOURNAL)
		journal_add(&profile->journal, entry);
	else if (wants_entry(profile, entry))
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
	if (profile->selection.live && !capture_event_allocates(definition))
		return false;
	if (profile->selection.gvl_waits && !capture_event_is(definition, "wall"))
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

static void add_span(struct profile *profile, const struct capture_span *whole)
{
	const struct capture_span span = select_span(profile, whole);
	struct capture_span *all = &profile->unix_span;

	profile->undated |= !whole->start_unix_ns;
	all->start_ns = MIN(all->start_ns ?: UINT64_MAX, whole->start_unix_ns);
	all->end_ns = MAX(all->end_ns, whole->start_unix_ns + (whole->end_ns - whole->start_ns));
	/* Of a day's intervals, most lie outside the range. */
	if (span.start_ns == span.end_ns && selects_by_clock(&profile->selection))
		return;
	if (!profile->to_ns || span.start_ns < profile->from_ns)
		profile->from_ns = span.start_ns;
	profile->to_ns = MAX(profile->to_ns, span.end_ns);
	add_saturating(&profile->length_ns, span.end_ns - span.start_ns);
}

static void add_lengths(struct profile *profile, const struct capture_reader *reader,
			const struct extent *extents)
{
	const struct capture_span shown = select_span(profile, &reader->span);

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
		else if (profile->selection.gvl_waits)
			holders_add(profile, span, &entry);
		else
			profile_add(profile, span, &entry, COHORT_SURVIVORS);
	}
	if (profile->tracker)
		tracker_end_file(profile->tracker, reader);
	holders_end_file(profile, span);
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
	roots_find(&profile->roots, &profile->capture);
	reshape_conclude(profile);
	sort_by_time(profile->entries, profile->nr_entries, sizeof(*profile->entries));
	if (profile->input == EXPORT_JOURNAL)
		journal_sort(&profile->journal);
	groups_sort(profile);
}

void profile_free(struct profile *profile)
{
	if (profile->nr_entries)
		obstack_free(&profile->values, NULL);
	for (uint32_t event = 0; event < profile->capture.nr_events; event++)
		digest_free(profile->digests[event]);
	groups_free(profile);
	journal_free(&profile->journal);
	requests_clear(&profile->requests);
	free(profile->in_gc);
	selector_free(&profile->selector);
	idler_free(&profile->idler);
	plumbing_free(&profile->plumbing);
	reshaper_free(&profile->reshaper);
	capture_free(&profile->capture);
	sums_free(&profile->samples);
	sums_free(&profile->idle);
	sums_free(&profile->losses);
	free(profile->entries);
	tapes_free(&profile->tapes);
}
