/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The ways in which notes become records. Each is a file here and a row in cmd/collect.c. */
#ifndef RPROF_REPORT_EVENT_TREATMENTS_H
#define RPROF_REPORT_EVENT_TREATMENTS_H

#include "report/collect/collector.h"

extern const struct treatment calls_treatment, wall_treatment, alloc_treatment, free_treatment;

/* Comes before the notes of a track of wall. It keeps copies of the texts. */
void wall_define(struct track *track, const char *name, const char *const *fields, uint32_t count);

/* Gets every note of the track @alloc. One that is a record has its id, and has been written. */
void fates_take(struct track *free_track, const struct track *alloc, const struct note *note);

#endif
