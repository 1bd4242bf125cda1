/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells wall of the threads that no context switch has shown yet, such as those asleep all along. */
#ifndef RPROF_CONTROL_EVENT_SLEEPERS_H
#define RPROF_CONTROL_EVENT_SLEEPERS_H

#include "control/collect/roster.h"
#include "inspect/stack/walker.h"

/* Adds the notes that the module would have made, had each thread just left or got a CPU. */
int sleepers_note(struct recorder *recorder, const struct member *member, struct walker *walker,
		  struct error *err);

/* Gives the event's take() the notes of each thread that is @wanted, if it still sleeps. */
void sleepers_revisit(struct recorder *recorder, const struct member *member, struct walker *walker,
		      bool (*wanted)(const struct recorder *recorder, uint32_t tid));

#endif
