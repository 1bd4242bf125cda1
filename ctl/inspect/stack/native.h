/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names native addresses, in a process or in the kernel. */
#ifndef RPROF_INSPECT_STACK_NATIVE_H
#define RPROF_INSPECT_STACK_NATIVE_H

#include <rprof/collect.h>
#include <sys/types.h>

#include "lib/base.h"

/* Notes what a process maps at attach, in case it and its forks are gone when their samples come. */
void native_add_vm(uint32_t vm, pid_t pid);

/* From now on, a name is given only after a look at whether its library is still there. */
void native_expect_unloads(void);

/* These print the tail of struct rprof_found_name, or nothing for an address that is not known. */
void native_name(struct rprof_who who, uint64_t address, struct rprof_found_name *found, FILE *out);
void native_kernel_name(uint64_t address, struct rprof_found_name *found, FILE *out);

#endif
