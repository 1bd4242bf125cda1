/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What each field of struct rprof_layout stands for in CRuby's types. */
#ifndef RPROF_INSPECT_LAYOUT_FIELDS_H
#define RPROF_INSPECT_LAYOUT_FIELDS_H

#include <rprof/layout.h>

#include "lib/base.h"

enum field_kind {
	FIELD_OFFSET, /* of "type.member.member" */
	FIELD_BIT, /* the same, in bits */
	FIELD_SIZE, /* of "type" */
	FIELD_ENUMERATOR,
};

struct field {
	const char *name;
	size_t at; /* in struct rprof_layout */
	enum field_kind kind;
	bool optional;
	const char *sources[2]; /* the first that a Ruby has counts */
};

#define NR_FIELDS (sizeof(struct rprof_layout) / sizeof(__u32))

extern const struct field fields[NR_FIELDS];

static inline __u32 *field_in(struct rprof_layout *layout, const struct field *field)
{
	return (__u32 *)((char *)layout + field->at);
}

#endif
