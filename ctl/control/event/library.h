/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the files that a library's short name stands for: "libc" and "libc.so" name libc.so.6. */
#ifndef RPROF_CONTROL_EVENT_LIBRARY_H
#define RPROF_CONTROL_EVENT_LIBRARY_H

#include "control/event/probe.h"
#include "lib/proc.h"

typedef void library_visitor(const struct image *image, void *data);

/* How many of @maps have that name. */
size_t library_count(const struct proc_maps *maps, const char *name);

/* Visits those. An image's descriptor may be -1. */
void library_visit_mapped(pid_t pid, const struct proc_maps *maps, const char *name,
			  library_visitor *visit, void *data);

/* Visits the files that @ruby would likely load: the system's and, unless it is NULL, its own. */
void library_visit_likely(const struct ruby *ruby, const char *name, library_visitor *visit,
			  void *data);

/* Whether @ruby cannot start without it. */
bool library_is_needed(struct inspector *inspector, const struct ruby *ruby, const char *name);

#endif
