/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The values that an event has by itself, such as the state of a thread that waits. */
#ifndef RPROF_RUBY_FIELD_H
#define RPROF_RUBY_FIELD_H

#include "base/port.h"

enum rprof_field_kind {
	RPROF_FIELD_UNREADABLE,
	RPROF_FIELD_NIL,
	RPROF_FIELD_BOOLEAN, /* the word is 0 for false */
	RPROF_FIELD_INTEGER,
	RPROF_FIELD_ADDRESS, /* an integer that is shown in hex */
	RPROF_FIELD_TEXT, /* a word in ASCII that outlasts the run, in our own memory */
	RPROF_FIELD_VALUE, /* any Ruby VALUE; a class is shown and compared by its name */
	RPROF_FIELD_CLASS_OF, /* the class of this VALUE */
	RPROF_FIELD_REAL_CLASS, /* this class or, for a singleton class, its first real ancestor */
	RPROF_FIELD_MESSAGE_OF, /* the message of this exception */
};

/* One of an event's own fields. Nothing is read from the target until a program asks for it. */
struct rprof_field {
	enum rprof_field_kind kind;
	union {
		u64 word;
		const char *text;
	};
};

#endif
