/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells the code of frameworks by its names, when it is first met. */
#ifndef RPROF_RUBY_ANCHOR_H
#define RPROF_RUBY_ANCHOR_H

#include <rprof/frameworks.h>

#include "ruby/walk.h"

/*
 * Returns what the ids of @code and of its frames have under RPROF_ID_ANCHOR. Sets @w->hint if it
 * may belong to a framework that the process is not known to have.
 */
u64 rprof_recognise(struct rprof_walker *w, const struct rprof_code *code);

/* For rprof_seen.foreign_initials. */
u64 rprof_foreign_initials(const struct rprof_frameworks *all);

#endif
