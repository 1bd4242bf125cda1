// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Follows each recorded object by its id, from its alloc sample to its free, from file to file. */
#include <stdlib.h>

#include "lib/array.h"
#include "lib/hash.h"
#include "lib/spell.h"
#include "report/profile/history.h"
#include "report/profile/live.h"

/* Each session counts its ids from 1. */
struct object_key {
	uint64_t session_ns;
	int64_t id;
};

/* One that is not @born is known only by a free or a move: its file has yet to come, or is gone. */
struct object {
	UT_hash_handle hh;
	struct object_key key;
	uint64_t birthplace;
	uint64_t address; /* after its latest move */
	uint64_t moved_ns; /* 0 for never */
	uint32_t file;
	bool born, dead;
	struct capture_entry entry; /* its alloc or, if it is @dead, its free */
};

struct tracker {
	struct profile *profile;
	struct history history;
	struct object *objects;
	struct object **displaced; /* by another session's object that has the same key */
	size_t nr_displaced;
	uint64_t lost_frees;
};

struct tracker *tracker_new(struct profile *profile)
{
	struct tracker *tracker = xzalloc(sizeof(*tracker));

	tracker->profile = profile;
	return tracker;
}

static void free_object(struct object *object)
{
	free((void *)object->entry.values);
	free((void *)object->entry.context);
	free(object);
}

static void forget(struct tracker *tracker, struct object *object)
{
	HASH_DEL(tracker->objects, object);
	free_object(object);
}

static struct object *object_of(struct tracker *tracker, struct object_key key)
{
	struct object *object;

	HASH_FIND(hh, tracker->objects, &key, sizeof(key), object);
	if (!object) {
		object = xzalloc(sizeof(*object));
		object->key = key;
		HASH_ADD(hh, tracker->objects, key, sizeof(key), object);
	}
	return object;
}

static uint64_t address_in(const struct tracker *tracker, const struct capture_entry *entry)
{
	return entry_field(&tracker->profile->capture, entry, "address").address;
}

/* One made before its process was attached has none, and one without the field is not judged. */
static int64_t generation_of(const struct profile *profile, const struct capture_entry *alloc)
{
	const int field = capture_field(&profile->capture.events[alloc->event], "generation");
	const struct capture_value value = capture_value_at(alloc->values, field);

	if (value.kind == CAPTURE_INTEGER)
		return value.integer;
	return field < 0 ? INT64_MIN : 0;
}

static void take_birth(struct tracker *tracker, struct object_key key,
		       const struct capture_entry *entry)
{
	struct object *object = object_of(tracker, key);

	if (object->born) {
		HASH_DEL(tracker->objects, object);
		array_append(tracker->displaced, tracker->nr_displaced, object);
		object = object_of(tracker, key);
	}
	if (object->dead && object->birthplace == address_in(tracker, entry) &&
	    object->entry.time_ns >= entry->time_ns) {
		tracker->profile->totals[entry->event].left_out++;
		forget(tracker, object);
		return;
	}
	if (object->dead || object->moved_ns < entry->time_ns)
		object->moved_ns = 0;
	object->born = true;
	object->dead = false;
	object->birthplace = address_in(tracker, entry);
	object->file = tracker->history.nr_files;
	object->entry = *entry;
	object->entry.values = capture_values_copy(entry->values);
	object->entry.context = context_copy(entry->context);
}

/* Where files do not name their sessions, the address tells two objects of one id apart. */
static void take_death(struct tracker *tracker, struct object *object,
		       const struct capture_entry *entry)
{
	struct profile *profile = tracker->profile;

	if (!object->born) {
		object->dead = true;
		object->birthplace = address_in(tracker, entry);
		object->entry.time_ns = entry->time_ns;
	} else if (object->file == tracker->history.nr_files ||
		   object->birthplace == address_in(tracker, entry)) {
		/* A block of malloc's may be freed at any time, which says nothing of a sweep. */
		if (capture_event_is(&profile->capture.events[object->entry.event], "alloc"))
			history_add_death(&tracker->history, &profile->capture, entry,
					  generation_of(profile, &object->entry));
		profile->totals[object->entry.event].left_out++;
		forget(tracker, object);
	}
}

static void take_move(struct tracker *tracker, struct object *object,
		      const struct capture_entry *entry)
{
	if (entry->time_ns < object->moved_ns)
		return;
	object->moved_ns = entry->time_ns;
	object->address = address_in(tracker, entry);
}

void tracker_add(struct tracker *tracker, const struct capture_reader *reader,
		 struct capture_entry *entry)
{
	struct profile *profile = tracker->profile;
	const struct capture_event *event = &profile->capture.events[entry->event];
	const struct capture_value id = entry_field(&profile->capture, entry, "id");
	const struct object_key key = { reader->origin.session_ns, id.integer };
	const bool is_free = capture_event_is(event, "free");

	if (!entry->lost)
		history_add(&tracker->history, &profile->capture, entry);

	/* Loss has no id, and no free can name an object that has none. */
	if (entry->lost && is_free)
		add_saturating(&tracker->lost_frees, entry->count);
	else if (id.kind != CAPTURE_INTEGER)
		profile_add(profile, &reader->span, entry, COHORT_SURVIVORS);
	else if (capture_event_allocates(event))
		take_birth(tracker, key, entry);
	else if (is_free)
		take_death(tracker, object_of(tracker, key), entry);
	else if (capture_event_is(event, "move"))
		take_move(tracker, object_of(tracker, key), entry);
}

void tracker_end_file(struct tracker *tracker, const struct capture_reader *reader)
{
	history_end_file(&tracker->history, reader);
}

static void deliver(struct tracker *tracker, const struct object *object)
{
	struct profile *profile = tracker->profile;
	struct capture_entry entry = object->entry;
	const struct history_birth birth = {
		.file = object->file,
		.pid = profile->capture.threads[entry.thread].pid,
		.time_ns = entry.time_ns,
		.id = object->key.id,
		.generation = generation_of(profile, &entry),
	};
	struct capture_values *moved = NULL;

	if (object->moved_ns) {
		moved = capture_values_moved(entry.values,
					     capture_field(&profile->capture.events[entry.event],
							   "address"),
					     object->address);
		entry.values = moved;
	}
	profile_add(profile, history_span(&tracker->history, object->file), &entry,
		    history_judge(&tracker->history, &birth));
	free(moved);
}

static void warn_of_loss(const struct tracker *tracker)
{
	char *text = xasprintf("lost %s of free, so some of these objects may be dead",
			       spell_samples(tracker->lost_frees).text);

	capture_add_notice(&tracker->profile->capture, CAPTURE_NONE, tracker->profile->to_ns,
			   capture_string(text));
	free(text);
}

void tracker_conclude(struct tracker *tracker)
{
	history_conclude(&tracker->history);
	for (size_t i = 0; i < tracker->nr_displaced; i++) {
		deliver(tracker, tracker->displaced[i]);
		free_object(tracker->displaced[i]);
	}
	while (tracker->objects) {
		if (tracker->objects->born)
			deliver(tracker, tracker->objects);
		forget(tracker, tracker->objects);
	}
	if (tracker->lost_frees)
		warn_of_loss(tracker);
	free(tracker->displaced);
	history_free(&tracker->history);
	free(tracker);
}
