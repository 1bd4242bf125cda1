/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Sets the module's budget, and tells the capture and the user what the module did not record. */
#ifndef RPROF_SESSION_LOSSES_H
#define RPROF_SESSION_LOSSES_H

#include "session/config.h"

/* Comes before any event is armed. */
int losses_set_budget(struct link *link, const struct config *config, struct error *err);

/* Writes what is new in @counters. */
void losses_note(struct recorder *recorder, const struct rprof_counters *counters);

/* The sum of what status lists as lost. */
uint64_t losses_total(const struct rprof_losses *losses);

#endif
