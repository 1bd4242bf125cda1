/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kinds of event that -e names. Each is a file in events/ and a row of a table. */
#ifndef RPROF_CONTROL_COLLECT_EVENT_H
#define RPROF_CONTROL_COLLECT_EVENT_H

#include "control/expr/filter.h"
#include "control/link/link.h"
#include "inspect/ruby/ruby.h"

/* What --slower-than adds to a record, in nanoseconds. */
#define DURATION_FIELD "duration"

struct config;
struct member;
struct note;
struct recorder;
struct visit;

/* What the user asked for. */
struct event {
	const struct event_type *type;
	const char *spec; /* as given to -e */
	const char *argument; /* what follows the type's colon */
	const char *name; /* the spec, or what --as made of it */
	uint32_t index;
	uint32_t rate;
	uint32_t period; /* what -c gave, or 0 */
	bool has_own_rate; /* -F or -c was given for it */

	const char **conditions, **captures;
	size_t nr_conditions, nr_captures;
	struct filter filter;
	uint64_t slower_than_ns; /* 0 for any length */
};

/* Every function but support() is optional. */
struct event_type {
	const char *name;
	const char *argument; /* its syntax, or NULL if it takes none */
	bool ticks; /* it samples at the rate */
	bool lasts; /* its records weigh nanoseconds, and not 1 */
	bool has_args;
	bool pairs_calls; /* its state starts with a struct calls */
	bool watches; /* it takes one of each thread's debug registers */
	const char *untimed; /* why --slower-than is refused, or NULL */
	const char *serial; /* a last field, which holds note->serial, or NULL */
	const char *missed; /* what its count of missed is, if not ticks or kprobe hits */

	/* In the order in which the module's source gives them. */
	const struct filter_field *fields;
	size_t nr_fields;

	/* Checks the argument, before any process is looked at. */
	int (*check)(const struct event *event, struct error *err);
	/* Checks it against the session's other events. */
	int (*fits)(const struct event *event, const struct config *config, struct error *err);

	/* The second runs for each Ruby file, even before its VM starts; pid 0 is a predicted one. */
	int (*arm)(struct recorder *recorder, struct error *err);
	int (*arm_ruby)(struct recorder *recorder, const struct ruby *ruby, struct error *err);

	/* Runs for each attached process once all is armed, and again whenever @visit asks. */
	int (*tend)(struct recorder *recorder, const struct member *member, struct visit *visit,
		    struct error *err);
	size_t visit_size; /* of visit->state */

	/* Gets the event's notes in order of time. A point that it does not get is a record. */
	void (*take)(struct recorder *recorder, struct note *note);
	bool takes_points;
	/* After each drain. Returns the time up to which it holds back no record. */
	uint64_t (*catch_up)(struct recorder *recorder, uint64_t time_ns);
	/* Writes what is under way at @time_ns, which with @last is the session's end. */
	void (*settle)(struct recorder *recorder, uint64_t time_ns, bool last);
	/* Frees recorder->state, if that is set. */
	void (*release)(struct recorder *recorder);

	/* For rprofctl inspect: how far it works on this Ruby. */
	const char *(*support)(const struct ruby *ruby);
};

#define EVENT_FIELDS(array) .fields = array, .nr_fields = ARRAY_SIZE(array)

extern const struct event_type cpu_event, wall_event, gc_event, raise_event, method_event,
	uprobe_event, kprobe_event, alloc_event, free_event;

/* The types, then NULL. */
extern const struct event_type *const event_types[];

/* The session's first event of @type, or NULL. */
const struct event *event_of_type(const struct config *config, const struct event_type *type);

int event_parse(const char *spec, struct event *event, struct error *err);

/* Checks the event's options, and compiles its expressions. With @explain, prints the result. */
int event_compile(struct event *event, FILE *explain, struct error *err);

/* A support() for what needs nothing of a Ruby but its stack. */
const char *event_always_works(const struct ruby *ruby);

#endif
