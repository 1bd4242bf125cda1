/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells from samples' labels which are of one request, and gives each request its number. */
#ifndef RPROF_REPORT_COLLECT_NUMBERING_H
#define RPROF_REPORT_COLLECT_NUMBERING_H

#include <rprof/record.h>

#include "capture/format.h"

/* A request. */
struct numbered {
	uint64_t number;
	struct capture_text name, id; /* the best so far */
	bool named; /* and they are final */
	bool over; /* no more is heard of it */
	uint32_t refs;
	uint32_t label; /* of the name; its user's to set, and cleared when that changes */

	uint64_t key;
	uint32_t epoch;
	uint64_t first_ns, last_ns;
	struct numbered *older; /* of the same fiber */
	uint32_t room;
	char *texts;
};

/* A zeroed one is empty. */
struct numbering {
	struct fiber *fibers, *recent;
	uint64_t count;
};

/* For labels with a key. The result lasts until the next sweep, unless it gets a reference. */
struct numbered *numbering_find(struct numbering *numbering, uint32_t cookie, uint64_t time_ns,
				const struct rprof_labels *labels);

/* For labels that numbering_find() has given @request for, which is not over. */
static inline void numbered_seen(struct numbered *request, uint64_t time_ns,
				 const struct rprof_labels *labels)
{
	if (time_ns < request->first_ns)
		request->first_ns = time_ns;
	if (time_ns >= request->last_ns) {
		request->last_ns = time_ns;
		request->epoch = labels->epoch;
	}
}

/* All samples up to @time_ns have come. Forgets the requests that their fibers had left by then. */
void numbering_sweep(struct numbering *numbering, uint64_t time_ns);

/* Both take NULL. */
static inline struct numbered *numbered_get(struct numbered *request)
{
	if (request)
		request->refs++;
	return request;
}

void numbered_free(struct numbered *request);

static inline void numbered_put(struct numbered *request)
{
	if (request && !--request->refs)
		numbered_free(request);
}

#endif
