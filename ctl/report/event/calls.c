// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Times the calls of a C function for --slower-than, by pairing each entry with its return. */
#include <stdlib.h>

#include "control/collect/collector.h"
#include "control/event/calls.h"
#include "lib/hash.h"

/* Calls that an exception left stay here until their place is used again, or this many are. */
#define MAX_OPEN_CALLS 65536

/* Not the thread: a fiber or an M:N thread can return on another. */
struct call_key {
	uint64_t key, cookie;
};

struct call {
	struct call_key key;
	struct note entry;
	UT_hash_handle hh;
};

static struct calls *calls_of(struct recorder *recorder)
{
	if (!recorder->state)
		recorder->state = xzalloc(sizeof(struct calls));
	return recorder->state;
}

static void forget(struct calls *calls, struct call *call)
{
	HASH_DEL(calls->open, call);
	note_free(&call->entry);
	free(call);
}

static void begin(struct recorder *recorder, const struct note *note, struct call_key key)
{
	struct call *call = xzalloc(sizeof(*call));
	struct calls *calls = calls_of(recorder);

	call->key = key;
	note_copy(&call->entry, note);
	HASH_ADD(hh, calls->open, key, sizeof(key), call);
	if (HASH_COUNT(calls->open) > MAX_OPEN_CALLS) {
		recorder->unfinished++;
		forget(calls, calls->open);
	}
}

void calls_take(struct recorder *recorder, struct note *note)
{
	const struct call_key key = { note->key, note->cookie };
	struct calls *calls = calls_of(recorder);
	struct call *call;

	HASH_FIND(hh, calls->open, &key, sizeof(key), call);
	if (call) {
		const uint64_t length = note->time_ns - call->entry.time_ns;

		/* After a loss, this may be the return of a later call from the same place. */
		if (note->role != RPROF_ROLE_END || note->sequence != call->entry.sequence)
			recorder->unfinished++;
		else if (length >= recorder->event->slower_than_ns)
			recorder_write(recorder, &call->entry, note->time_ns, length);
		forget(calls, call);
	}
	if (note->role == RPROF_ROLE_BEGIN && !note->bare)
		begin(recorder, note, key);
}

uint32_t calls_before(struct recorder *recorder, uint64_t time_ns)
{
	uint32_t count = 0;

	/* They are listed as they began. */
	for (const struct call *call = calls_of(recorder)->open;
	     call && call->entry.time_ns < time_ns; call = call->hh.next)
		count++;
	return count;
}

void calls_settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	if (!last)
		return;
	/* A successor times those that it saw begin. */
	recorder->unfinished += calls_before(recorder, recorder->collector->succeeded_ns);
	if (recorder->unfinished)
		recorder_notice(
			recorder,
			"%llu calls could not be timed: they raised, were still running, or left by a jump that has no probe",
			(unsigned long long)recorder->unfinished);
}

void calls_release(struct recorder *recorder)
{
	struct calls *calls = recorder->state;

	while (calls->open)
		forget(calls, calls->open);
	free(calls);
}
