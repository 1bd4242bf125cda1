// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Follows each recorded object by its id, from its alloc sample to its free. */
#include <stdlib.h>

#include "report/live.h"
#include "report/print.h"
#include "util/hash.h"

struct object {
	UT_hash_handle hh;
	int64_t id;
	struct capture_entry entry;
};

struct tracker {
	struct profile *profile;
	const struct capture_span *span;
	struct object *objects;
	uint64_t lost_frees;
};

static void forget(struct tracker *tracker, struct object *object)
{
	HASH_DEL(tracker->objects, object);
	free((void *)object->entry.values);
	free(object);
}

static void remember(struct tracker *tracker, int64_t id, const struct capture_entry *entry)
{
	struct object *object = xzalloc(sizeof(*object));

	object->id = id;
	object->entry = *entry;
	object->entry.values = capture_values_copy(entry->values);
	HASH_ADD(hh, tracker->objects, id, sizeof(id), object);
}

static void move(const struct profile *profile, struct capture_entry *entry, uint64_t address)
{
	const struct capture_values *old = entry->values;

	entry->values = capture_values_moved(
		old, capture_field(&profile->capture.events[entry->event], "address"), address);
	free((void *)old);
}

static void track(struct tracker *tracker, struct capture_entry *entry)
{
	struct profile *profile = tracker->profile;
	const struct capture_event *event = &profile->capture.events[entry->event];
	const struct capture_value id = entry_field(profile, entry, "id");
	const bool is_free = capture_event_is(event, "free");
	struct object *object;

	if (entry->lost && is_free) {
		add_saturating(&tracker->lost_frees, entry->count);
		return;
	}
	/* Loss has no id, and no free can name an object that has none. */
	if (id.kind != CAPTURE_INTEGER) {
		profile_add(profile, tracker->span, entry);
		return;
	}
	if (profile_shows(profile, entry->event)) {
		remember(tracker, id.integer, entry);
		return;
	}

	HASH_FIND(hh, tracker->objects, &id.integer, sizeof(id.integer), object);
	if (object && is_free) {
		profile->totals[object->entry.event].left_out++;
		forget(tracker, object);
	} else if (object && capture_event_is(event, "move")) {
		move(profile, &object->entry, entry_field(profile, entry, "address").address);
	}
}

static void warn_of_loss(const struct tracker *tracker)
{
	char *text = xasprintf("lost %s of free, so some of these objects may be dead",
			       spell_samples(tracker->lost_frees).text);

	capture_add_notice(&tracker->profile->capture, CAPTURE_NONE, tracker->span->end_ns,
			   (struct capture_text){ text, strlen(text) });
	free(text);
}

enum capture_status read_survivors(struct profile *profile, struct capture_reader *reader,
				   struct error *err)
{
	struct tracker tracker = { .profile = profile, .span = capture_span(reader) };
	struct object *object, *next;
	enum capture_status status;
	struct capture_entry entry;

	while ((status = capture_read(reader, &entry, err)) == CAPTURE_ENTRY)
		track(&tracker, &entry);

	HASH_ITER(hh, tracker.objects, object, next) {
		entry = object->entry;
		profile_add(profile, tracker.span, &entry);
		forget(&tracker, object);
	}
	if (tracker.lost_frees)
		warn_of_loss(&tracker);
	return status;
}
