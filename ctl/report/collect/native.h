/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Gives the native addresses in samples their frames. The addresses never reach a capture. */
#ifndef RPROF_REPORT_COLLECT_NATIVE_H
#define RPROF_REPORT_COLLECT_NATIVE_H

#include <rprof/collect.h>

#include "capture/writer.h"

struct native {
	uint64_t function; /* where it starts, or 0 */
	uint32_t frame; /* the capture's */
	bool in_vm;
	bool seam; /* it is vm_exec(), or a part of that */
	bool passing; /* a better name may be found later */
};

/* @address is as a sample has it. A pid of 0 stands for the kernel. */
struct native native_at(struct capture_writer *writer, struct rprof_who who, uint64_t address);

#endif
