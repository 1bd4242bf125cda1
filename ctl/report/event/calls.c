// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Times the calls of a C function for --slower-than, by pairing each entry with its return. */
#include <stdlib.h>

#include "lib/hash.h"
#include "report/collect/query.h"
#include "report/event/treatments.h"

/* Calls that an exception left stay here until their place is used again, or this many are. */
#define MAX_OPEN_CALLS 65536

/* Not the thread: a fiber or an M:N thread can return on another. */
struct call_key {
	uint64_t key, cookie;
};

struct calls {
	struct call *open; /* listed as they began */
};

struct call {
	struct call_key key;
	struct note entry;
	UT_hash_handle hh;
};

static void forget(struct calls *calls, struct call *call)
{
	HASH_DEL(calls->open, call);
	note_free(&call->entry);
	free(call);
}

static void begin(struct track *track, const struct note *note, struct call_key key)
{
	struct call *call = xzalloc(sizeof(*call));
	struct calls *calls = track->state;

	call->key = key;
	note_copy(&call->entry, note);
	HASH_ADD(hh, calls->open, key, sizeof(key), call);
	if (HASH_COUNT(calls->open) > MAX_OPEN_CALLS) {
		track->unfinished++;
		forget(calls, calls->open);
	}
}

static void pair(struct track *track, struct note *note)
{
	const struct call_key key = { note->key, note->cookie };
	struct calls *calls = track->state;
	struct call *call;

	HASH_FIND(hh, calls->open, &key, sizeof(key), call);
	if (call) {
		const uint64_t length = note->time_ns - call->entry.time_ns;

		/* After a loss, this may be the return of a later call from the same place. */
		if (note->role != RPROF_ROLE_END || note->sequence != call->entry.sequence)
			track->unfinished++;
		else if (length >= track->plan.slower_than_ns)
			track_write(track, &call->entry, note->time_ns, length);
		forget(calls, call);
	}
	if (note->role == RPROF_ROLE_BEGIN && !note->bare)
		begin(track, note, key);
}

static void take(struct track *track, struct note *note)
{
	const struct rprof_query loading = { { note->pid, note->cookie, note->vm },
					     track->index,
					     note->time_ns };
	const struct calls *calls = track->state;

	if (note->role == RPROF_ROLE_LOAD)
		query(RPROF_QUERY_LOADING, &loading, NULL, 0);
	else
		pair(track, note);
	track->oldest_call_ns = calls->open ? calls->open->entry.time_ns : 0;
}

/* A successor times those that it saw begin. */
static void settle(struct track *track, uint64_t time_ns, bool last)
{
	const struct calls *calls = track->state;

	for (const struct call *call = calls->open;
	     last && call && call->entry.time_ns < track->collector->step.succeeded_ns;
	     call = call->hh.next)
		track->unfinished++;
}

const struct treatment calls_treatment = { sizeof(struct calls), take, .settle = settle };
