/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sets the module's budget, and tells the capture and the user what the module did not record. */
#ifndef RPROF_CONTROL_TARGET_LOSSES_H
#define RPROF_CONTROL_TARGET_LOSSES_H

#include "control/target/recorder.h"

#define UNFOLLOWED "%llu processes could not be followed; profile fewer at once"

/* Comes before any event is armed. */
int losses_set_budget(struct link *link, const struct config *config, struct error *err);

/* Writes what is new in @counters. */
void losses_note(struct recorder *recorder, const struct rprof_counters *counters);

/* What the event's count of missed means, to be freed; NULL if it is not worth a line. */
char *losses_describe_missed(const struct recorder *recorder);

/* Writes a notice for each count that has no place among the lost records. */
void losses_conclude(const struct recorder *recorders, const struct rprof_counters *counters,
		     uint64_t end_ns);

/* The sum of what status lists as lost. */
uint64_t losses_total(const struct rprof_losses *losses);

#endif
