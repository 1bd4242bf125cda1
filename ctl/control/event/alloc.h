/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the events alloc and free share. All of free's work is done for each alloc. */
#ifndef RPROF_CONTROL_EVENT_ALLOC_H
#define RPROF_CONTROL_EVENT_ALLOC_H

#include "control/collect/collector.h"
#include "inspect/ruby/alloc.h"

/* What joins an object's records. */
#define ID_FIELD "id"

/* Why alloc does not work at all with this allocator, or NULL. */
const char *alloc_obstacle(const struct allocator *allocator);

/* Turns one alloc event's notes into the records of @free_recorder. */
struct fates *fates_new(struct recorder *free_recorder);
void fates_free(struct fates *fates);

/* Gets every note of the alloc event. One that is a record has its id, and has been written. */
void fates_take(struct fates *fates, const struct note *note);

#endif
