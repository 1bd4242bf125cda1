/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kinds of event that -e names. Each is a file in control/event/ and a row of a table. */
#ifndef RPROF_CONTROL_TARGET_EVENT_H
#define RPROF_CONTROL_TARGET_EVENT_H

#include <rprof/collect.h>

#include "control/expr/filter.h"
#include "control/helper/ruby.h"
#include "control/link/link.h"

/* What --slower-than adds to a record, in nanoseconds. */
#define DURATION_FIELD "duration"

struct config;
struct member;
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
	bool has_labels; /* $request and its like mean something */
	bool has_own_rate; /* -F or -c was given for it */

	const char **conditions, **captures;
	size_t nr_conditions, nr_captures;
	struct filter filter;
	uint64_t slower_than_ns; /* 0 for any length */
};

/* Every function is optional. */
struct event_type {
	const char *name;
	const char *argument; /* its syntax, or NULL if it takes none */
	bool ticks; /* it samples at the rate */
	bool lasts; /* its records weigh nanoseconds, and not 1 */
	bool weighs_bytes; /* and under the throttle, its records get heavier and none is lost */
	bool has_args;
	bool args_are_objects;
	enum rprof_treatment treatment; /* what the collector does with its notes */
	bool watches; /* it may take one of each thread's debug registers */
	const char *untimed; /* why --slower-than is refused, or NULL */
	const char *serial; /* a last field, which the collector fills, or NULL */
	const char *missed; /* what its count of missed is, if not ticks or kprobe hits */

	/* In the order in which the module's source gives them. */
	const struct filter_field *fields;
	size_t nr_fields;

	/* Checks the argument, before any process is looked at. */
	int (*check)(const char *argument, struct error *err);
	/* Checks it against the session's other events. */
	int (*fits)(const struct event *event, const struct config *config, struct error *err);

	/* The second runs for each Ruby file, even before its VM starts; pid 0 is a predicted one. */
	int (*arm)(struct recorder *recorder, struct error *err);
	int (*arm_ruby)(struct recorder *recorder, const struct ruby *ruby, struct error *err);

	/* Runs for each attached process once all is armed, and again whenever @visit asks. */
	int (*tend)(struct recorder *recorder, const struct member *member, struct visit *visit,
		    struct error *err);
	size_t visit_size; /* of visit->state */

	/* Says what there is to say after the capture has been settled, which with @last is for good. */
	void (*settle)(struct recorder *recorder, uint64_t time_ns, bool last);
	/* Frees what recorder->state points to in turn, if that is set. */
	void (*release)(struct recorder *recorder);
};

#define EVENT_FIELDS(array) .fields = array, .nr_fields = ARRAY_SIZE(array)

extern const struct event_type cpu_event, wall_event, gc_event, raise_event, method_event,
	uprobe_event, kprobe_event, alloc_event, malloc_event, free_event;

/* The session's first event of @type, or NULL. */
const struct event *event_of_type(const struct config *config, const struct event_type *type);

/* The length of the first event in a list with commas. A path in a probe may have commas too. */
size_t event_length(const char *list);

int event_parse(const char *spec, struct event *event, struct error *err);

/* Checks the event's options, and compiles its expressions. With @explain, prints the result. */
int event_compile(struct event *event, FILE *explain, struct error *err);

#endif
