/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A copy of all that a process can change, so that it need be paused only while that is made. */
#ifndef RPROF_INSPECT_HEAP_COPY_H
#define RPROF_INSPECT_HEAP_COPY_H

#include <sys/uio.h>

#include "inspect/heap/mappings.h"

/* Whoever does the copying. These return -1 and set errno on failure. */
struct copier {
	/* Returns a descriptor of that much memory. */
	int (*make_room)(u64 bytes);
	/* As process_vm_readv(), to @offset in that memory. */
	int (*copy)(u64 offset, const struct iovec *ranges, size_t count);
};

/* A zeroed one is empty. */
struct heap_copy {
	struct mappings mappings;
	struct memory_runs runs;
	char *bytes;
	size_t room;
	u64 needed; /* bytes, when the process was last looked at */
	u64 start_ns, end_ns; /* 0 until it has been made */
};

/* Both return an errno, and on failure leave the copy empty. The first comes before the pause. */
int copy_prepare(struct heap_copy *copy, pid_t pid, const struct copier *copier);
int copy_make(struct heap_copy *copy, pid_t pid, const struct copier *copier);

#endif
