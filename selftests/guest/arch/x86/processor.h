/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the tests in C need to know of x86-64. */
#ifndef RPROF_TEST_PROCESSOR_H
#define RPROF_TEST_PROCESSOR_H

#include <stddef.h>
#include <sys/user.h>

#define SYSCALL_SYMBOL(name) "__x64_sys_" name

/* A function's arguments, by their place in struct pt_regs. */
#define FIRST_ARGUMENT (offsetof(struct user_regs_struct, rdi) / 8)
#define SECOND_ARGUMENT (offsetof(struct user_regs_struct, rsi) / 8)

#endif
