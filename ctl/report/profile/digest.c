// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums samples by state, by duration and by site. */
#include <stdlib.h>

#include "lib/array.h"
#include "report/profile/digest.h"
#include "report/profile/value.h"

uint64_t bucket_floor(unsigned int bucket)
{
	static const uint64_t steps[] = { 1000, 2000, 5000 };
	uint64_t ns;

	if (!bucket--)
		return 0;
	for (ns = steps[bucket % 3]; bucket >= 3; bucket -= 3)
		ns *= 10;
	return ns;
}

static void add_duration(struct digest *digest, uint64_t ns)
{
	unsigned int bucket = 0;

	while (bucket + 1 < NR_BUCKETS && bucket_floor(bucket + 1) <= ns)
		bucket++;
	amount_add(&digest->buckets[bucket], ns);
	if (ns > digest->longest_ns)
		digest->longest_ns = ns;
}

/* Frees @class. */
static struct site *add_site(struct digest *digest, uint32_t frame, char *class, uint64_t weight)
{
	const uint32_t number = intern_text(&digest->classes, class);
	struct site *site = pair_item(&digest->site_keys, digest->sites, frame, number);

	free(class);
	site->frame = frame;
	site->class = digest->classes.strings[number];
	site->amount.samples++;
	add_saturating(&site->amount.weight, weight);
	return site;
}

static void add_pause(struct digest *digest, const struct profile *profile,
		      const struct capture_entry *entry)
{
	const uint32_t pid = profile->capture.threads[entry->thread].pid;
	const struct capture_value cycle = entry_field(&profile->capture, entry, "cycle");
	const struct capture_value reason = entry_field(&profile->capture, entry, "reason");
	const enum capture_value_kind major = entry_field(&profile->capture, entry, "major").kind;
	const char *kind = major == CAPTURE_TRUE ? "major" : major == CAPTURE_FALSE ? "minor" : "?";
	char *text = value_plain(&reason);

	if (cycle.kind == CAPTURE_INTEGER) {
		intern_pair(&digest->cycles, pid, cycle.integer);
		if (major == CAPTURE_TRUE)
			intern_pair(&digest->major_cycles, pid, cycle.integer);
	}
	add_duration(digest, entry->weight);
	add_site(digest, CAPTURE_NONE, xasprintf("%s, %s", kind, text), entry->weight);
	free(text);
}

/* The innermost frame that is Ruby, or --app's, or what --lines or --fold-gems makes of that. */
static uint32_t site_of(struct profile *profile, uint32_t node)
{
	const struct capture *capture = &profile->capture;

	if (profile->shape.app) {
		const uint32_t own = blame_of(&profile->reshaper.blames, capture, node).application;

		if (own)
			node = own;
	}
	for (; node != CAPTURE_ROOT; node = capture->nodes.pairs[node].first) {
		const uint32_t frame = capture->nodes.pairs[node].second;
		const struct capture_function *function = capture_function_of(capture, frame);

		if (function->kind == CAPTURE_RUBY || function->kind == CAPTURE_UNKNOWN)
			return reshape_frame(profile, frame);
	}
	return CAPTURE_NONE;
}

static void add_message(struct site *site, struct capture_value message)
{
	char *text;

	if (site->more_messages || message.kind == CAPTURE_NIL)
		return;
	text = value_text(&message);
	if (!site->message) {
		site->message = text;
		return;
	}
	site->more_messages = strcmp(site->message, text);
	free(text);
}

static void add_object(struct digest *digest, struct profile *profile,
		       const struct capture_entry *entry)
{
	const struct capture_value class = entry_field(&profile->capture, entry, "class");
	struct site *site =
		add_site(digest, site_of(profile, entry->node), value_plain(&class), entry->weight);

	add_saturating(&site->bytes, allocated_bytes(profile, entry));
	add_message(site, entry_field(&profile->capture, entry, "message"));
}

void digest_add(struct profile *profile, const struct capture_entry *entry)
{
	const struct capture_event *event = &profile->capture.events[entry->event];
	struct digest *digest = profile->digests[entry->event];

	if (!digest) {
		digest = xzalloc(sizeof(*digest));
		profile->digests[entry->event] = digest;
	}
	if (capture_event_waits(event))
		amount_add(&digest->states[wall_state(profile, entry)], entry->weight);
	if (capture_event_is(event, "gc"))
		add_pause(digest, profile, entry);
	else if (capture_event_allocates(event) || capture_event_is(event, "raise"))
		add_object(digest, profile, entry);
	else if (event->unit == CAPTURE_UNIT_NS && capture_field(event, "duration") >= 0)
		add_duration(digest, entry->weight);
}

void digest_free(struct digest *digest)
{
	if (!digest)
		return;
	for (uint32_t i = 0; i < digest->site_keys.count; i++)
		free(digest->sites[i].message);
	free(digest->sites);
	pair_table_free(&digest->site_keys);
	string_table_free(&digest->classes);
	pair_table_free(&digest->cycles);
	pair_table_free(&digest->major_cycles);
	free(digest);
}
