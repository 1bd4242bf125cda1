/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Which of a capture's entries a report shows. */
#ifndef RPROF_REPORT_PROFILE_SELECT_H
#define RPROF_REPORT_PROFILE_SELECT_H

#include "capture/reader.h"
#include "lib/proc.h"
#include "report/profile/clock.h"
#include "report/profile/pattern.h"

struct profile;

/* What becomes of wall's waits for work; see idle.h. */
enum idle_rule {
	IDLE_UNSAID, /* they are kept, unless the report chooses another rule */
	IDLE_KEPT,
	IDLE_APART, /* they are selected, and summed on their own */
	IDLE_DROPPED,
};

/* A zeroed one selects all. Of each list, one item has to match. */
struct selection {
	const char **events;
	struct pid_list pids;
	const char **threads; /* a tid, a name, or a shell pattern for names */
	struct pattern *methods; /* somewhere on the stack */
	const char **requests; /* a name, an id or a trace id */
	uint32_t nr_requests;
	uint32_t nr_events;
	uint32_t nr_threads;
	uint32_t nr_methods;
	uint64_t from_ns; /* since the capture's start */
	uint64_t to_ns; /* the same; 0 for its end */
	struct clock_time from_clock, to_clock; /* either may take the place of its namesake */
	enum idle_rule idle;
	bool gvl_waits; /* only those, for --group-by gvl-holder */
	bool in_requests; /* only the samples that are in some request */
	bool live; /* alloc samples whose objects were not freed */
};

/* The verdicts so far. A zeroed one has none. */
struct selector {
	bool *threads;
	bool *functions;
	bool *nodes;
	uint32_t nr_threads;
	uint32_t nr_functions;
	uint32_t nr_nodes;
	bool *requests_met; /* for each of the selection's, once there has been a sample */
	struct address_table names; /* of the requests that it has been shown */
	struct capture_span clock; /* from clock_range(), once it is known */
};

/* Whether @entry is shown, if its event is. A wait is cut to the part that is in the range. */
bool select_entry(struct profile *profile, const struct capture_span *span,
		  struct capture_entry *entry);
/* The two halves of that: all but --focus, and --focus. */
bool select_scope(struct profile *profile, const struct capture_span *span,
		  struct capture_entry *entry);
bool select_stack(struct profile *profile, uint32_t node);
void selector_free(struct selector *selector);

/* The part of @whole that is selected. */
struct capture_span select_span(struct profile *profile, const struct capture_span *whole);

static inline bool selects_by_clock(const struct selection *selection)
{
	return selection->from_clock.given || selection->to_clock.given;
}

static inline bool selects_by_time(const struct selection *selection)
{
	return selection->from_ns || selection->to_ns || selects_by_clock(selection);
}

bool selects_event(const struct selection *selection, struct capture_text name);
bool selects_pid(const struct selection *selection, uint32_t pid);
bool thread_matches(const struct capture_thread *thread, const char *pattern);

/* Whether --focus names the function with this id. */
bool focuses_on(struct profile *profile, uint32_t function);

#endif
