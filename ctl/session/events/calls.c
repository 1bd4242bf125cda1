// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Times the calls of a C function for --slower-than, by pairing each entry with its return. */
#include <stdlib.h>

#include "session/events/calls.h"
#include "util/hash.h"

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

static void forget(struct recorder *recorder, struct call *call)
{
	struct call *calls = recorder->state;

	HASH_DEL(calls, call);
	recorder->state = calls;
	note_free(&call->entry);
	free(call);
}

static void begin(struct recorder *recorder, const struct note *note, struct call_key key)
{
	struct call *calls = recorder->state, *call = xzalloc(sizeof(*call));

	call->key = key;
	note_copy(&call->entry, note);
	HASH_ADD(hh, calls, key, sizeof(key), call);
	recorder->state = calls;
	if (HASH_COUNT(calls) > MAX_OPEN_CALLS) {
		recorder->unfinished++;
		forget(recorder, calls);
	}
}

void calls_take(struct recorder *recorder, struct note *note)
{
	const struct call_key key = { note->key, note->cookie };
	struct call *calls = recorder->state, *call;

	HASH_FIND(hh, calls, &key, sizeof(key), call);
	if (call) {
		const uint64_t length = note->time_ns - call->entry.time_ns;

		/* After a loss, this may be the return of a later call from the same place. */
		if (note->role != RPROF_ROLE_END || note->sequence != call->entry.sequence)
			recorder->unfinished++;
		else if (length >= recorder->event->slower_than_ns)
			recorder_write(recorder, &call->entry, note->time_ns, length);
		forget(recorder, call);
	}
	if (note->role == RPROF_ROLE_BEGIN && !note->bare)
		begin(recorder, note, key);
}

void calls_settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	const struct call *calls = recorder->state;

	if (!last)
		return;
	recorder->unfinished += HASH_COUNT(calls);
	if (recorder->unfinished)
		recorder_notice(
			recorder,
			"%llu calls could not be timed: they raised, were still running, or left by a jump that has no probe",
			(unsigned long long)recorder->unfinished);
}

void calls_release(struct recorder *recorder)
{
	while (recorder->state)
		forget(recorder, recorder->state);
}
