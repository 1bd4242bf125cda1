/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kinds of event that -e names. Each is a row of a table, and arms the module's sources. */
#ifndef RPROF_SESSION_EVENT_H
#define RPROF_SESSION_EVENT_H

#include "ruby/ruby.h"
#include "session/link.h"

struct event {
	const struct event_type *type;
	const char *spec; /* as given to -e */
	const char *argument; /* what follows the type's colon */
	const char *name; /* the spec, or what --as made of it */
	uint32_t index;
	uint32_t rate;
};

struct event_type {
	const char *name;
	const char *argument; /* its syntax, or NULL if it takes none */
	bool timed; /* a record weighs a period of the rate, and not 1 */

	/* Both are optional. The second runs for each Ruby, and takes pid 0 for a predicted one. */
	int (*arm)(const struct event *event, struct link *link, struct error *err);
	int (*arm_ruby)(const struct event *event, struct link *link, const struct ruby *ruby,
			struct error *err);

	/* For rprofctl inspect: how far it works on this Ruby. */
	const char *(*support)(const struct ruby *ruby);
};

extern const struct event_type uprobe_event;

/* The types, then NULL. */
extern const struct event_type *const event_types[];

int event_parse(const char *spec, struct event *event, struct error *err);

#endif
