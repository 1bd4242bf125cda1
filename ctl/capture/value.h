/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The value of one field of a sample. */
#ifndef RPROF_CAPTURE_VALUE_H
#define RPROF_CAPTURE_VALUE_H

#include "capture/format.h"

/* These numbers are stored in captures: add to them, never change them. */
enum capture_value_kind {
	CAPTURE_UNREADABLE = 0, /* @text says why, or is none */
	CAPTURE_NIL = 1,
	CAPTURE_TRUE = 2,
	CAPTURE_FALSE = 3,
	CAPTURE_INTEGER = 4,
	CAPTURE_FLOAT = 5,
	CAPTURE_STRING = 6,
	CAPTURE_SYMBOL = 7, /* without its colon */
	CAPTURE_NAME = 8, /* shown bare: a class, or a word such as "blocked" */
	CAPTURE_OBJECT = 9, /* @text is its class; shown as #<User> */
	CAPTURE_ADDRESS = 10, /* shown in hex */
};

/* A zeroed one is unreadable. */
struct capture_value {
	enum capture_value_kind kind;
	bool cut; /* @text is only the start of the real one */
	union {
		struct capture_text text;
		int64_t integer;
		double real;
		uint64_t address;
	};
};

static inline bool capture_value_has_text(enum capture_value_kind kind)
{
	return kind == CAPTURE_UNREADABLE || (kind >= CAPTURE_STRING && kind <= CAPTURE_OBJECT);
}

static inline struct capture_value capture_integer(int64_t integer)
{
	return (struct capture_value){ .kind = CAPTURE_INTEGER, .integer = integer };
}

static inline struct capture_value capture_address(uint64_t address)
{
	return (struct capture_value){ .kind = CAPTURE_ADDRESS, .address = address };
}

/* NULL gives nil. @name is not copied. */
static inline struct capture_value capture_name(const char *name)
{
	if (!name)
		return (struct capture_value){ .kind = CAPTURE_NIL };
	return (struct capture_value){ .kind = CAPTURE_NAME, .text = { name, strlen(name) } };
}

#endif
