/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Cuts the capture that a session is streaming into intervals. */
#ifndef RPROF_REPORT_PUSH_CUTTER_H
#define RPROF_REPORT_PUSH_CUTTER_H

#include "report/push/overlap.h"
#include "report/push/slice.h"

struct cutting {
	uint64_t every_ns;
	uint64_t settle_ns; /* how often the session writes out the waits that have not ended */
	void (*deliver)(const struct slice *slice, void *data);
	void *data;
};

/*
 * Reads one capture from @in, and delivers its intervals in order. The last may be short. It leaves
 * out what @before covers, and replaces that with what this capture does.
 */
int cut_capture(const struct cutting *cutting, struct coverage *before, FILE *in,
		struct error *err);

#endif
