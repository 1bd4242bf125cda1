/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Times the calls of a C function for --slower-than, by pairing each entry with its return. */
#ifndef RPROF_CONTROL_EVENT_CALLS_H
#define RPROF_CONTROL_EVENT_CALLS_H

#include "control/collect/recorder.h"

/* A recorder's state, or the first member of it. */
struct calls {
	struct call *open;
};

/* How many of the calls under way began before @time_ns. */
uint32_t calls_before(struct recorder *recorder, uint64_t time_ns);

void calls_take(struct recorder *recorder, struct note *note);
void calls_settle(struct recorder *recorder, uint64_t time_ns, bool last);
void calls_release(struct recorder *recorder);

#define CALL_EVENT                                                                         \
	.has_args = true, .pairs_calls = true, .take = calls_take, .settle = calls_settle, \
	.release = calls_release

#endif
