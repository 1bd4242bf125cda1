/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the tests in C need to know of arm64. */
#ifndef RPROF_TEST_PROCESSOR_H
#define RPROF_TEST_PROCESSOR_H

#define SYSCALL_SYMBOL(name) "__arm64_sys_" name

/* A function's arguments, by their place in struct pt_regs. */
#define FIRST_ARGUMENT 0
#define SECOND_ARGUMENT 1

#endif
