/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells whether a file that was not found through one process may be found through another. */
#ifndef RPROF_LIB_VIEW_H
#define RPROF_LIB_VIEW_H

#include <string.h>
#include <sys/types.h>

#include "lib/access.h"

/* What decides which files a process can open. A zeroed one is nobody's. */
struct view {
	uint64_t device, inode; /* of its root */
	uint64_t mounts; /* its namespace */
	uint64_t uid;
};

/* Nobody's for a process that is exiting, so take it after the search whose result it is to mark. */
static inline struct view view_of(pid_t pid)
{
	struct view view = {};

	process_access(ACCESS_VIEW, pid, "", &view, sizeof(view));
	return view;
}

static inline bool view_is_same(struct view a, struct view b)
{
	return a.mounts && !memcmp(&a, &b, sizeof(a));
}

#endif
