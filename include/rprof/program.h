/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An event's conditions and captures, compiled: a list of operations, then the text they name. */
#ifndef RPROF_PROGRAM_H
#define RPROF_PROGRAM_H

#include <linux/types.h>

/* Half of what one netlink attribute can hold. */
#define RPROF_MAX_PROGRAM 32000

/* The arguments that a C function gets in registers. */
#define RPROF_NR_ARGS 6

struct rprof_op {
	__u8 code;
	__u8 variant;
	__u16 len;
	__u32 at;
	__u64 word;
};

struct rprof_program {
	__u32 nr_ops;
	__u32 text_size;
	struct rprof_op ops[];
};

#endif
