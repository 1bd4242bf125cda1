/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* --group-by gvl-holder: charges each wait for the GVL to the code that ran meanwhile. */
#ifndef RPROF_REPORT_PROFILE_HOLDERS_H
#define RPROF_REPORT_PROFILE_HOLDERS_H

#include "report/profile/context.h"

struct profile;

#define HOLDER_FIELD "gvl-holder"

/* A zeroed one is at the start of a file. */
struct holders {
	/* While a part of a wait is added: the holder's stack, or CAPTURE_ROOT if it is not known. */
	uint32_t node;

	/* The rest is holders.c's own. */
	struct mark *marks;
	size_t nr_marks;
	struct capture_entry *waits;
	size_t nr_waits;
	struct pair_table processes; /* (event, pid) */
	struct string_table values;
	struct context_store contexts;
};

/* These take a file's entries in place of profile_add(), which gets the waits at its end. */
void holders_add(struct profile *profile, const struct capture_span *span,
		 struct capture_entry *entry);
void holders_end_file(struct profile *profile, const struct capture_span *span);

#endif
