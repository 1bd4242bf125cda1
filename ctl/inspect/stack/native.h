/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names the native addresses in samples. The addresses themselves never reach a capture. */
#ifndef RPROF_INSPECT_STACK_NATIVE_H
#define RPROF_INSPECT_STACK_NATIVE_H

#include <rprof/record.h>
#include <sys/types.h>

#include "capture/writer.h"

struct native;

struct native *native_new(struct capture_writer *writer);
void native_free(struct native *native);

/* Notes what a process maps at attach, in case it and its forks are gone when their samples come. */
void native_add_vm(struct native *native, uint32_t vm, pid_t pid);

/* Stores the capture's frame for each of the sample's @addresses. */
void native_frames(struct native *native, const struct rprof_sample *sample, const __u64 *addresses,
		   uint32_t *frames);

#endif
