/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads the registers of a thread that a test traces. */
#ifndef RPROF_SELFTESTS_UNIT_REGISTERS_H
#define RPROF_SELFTESTS_UNIT_REGISTERS_H

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "base/arch.h"

static inline bool read_registers(pid_t tid, struct rprof_registers *to)
{
	struct user_regs_struct all;

	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ &all, sizeof(all) }))
		return false;
#ifdef __x86_64__
	*to = (struct rprof_registers){ all.rip, all.rsp, .bp = all.rbp };
#else
	*to = (struct rprof_registers){ all.pc, all.sp, all.regs[29], all.regs[30] };
#endif
	return true;
}

#endif
