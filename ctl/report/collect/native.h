/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Gives the native addresses in samples their frames. The addresses never reach a capture. */
#ifndef RPROF_REPORT_COLLECT_NATIVE_H
#define RPROF_REPORT_COLLECT_NATIVE_H

#include <rprof/record.h>

#include "capture/writer.h"

/* Stores the capture's frame for each of the sample's @addresses. */
void native_frames(struct capture_writer *writer, const struct rprof_sample *sample,
		   const __u64 *addresses, uint32_t *frames);

#endif
