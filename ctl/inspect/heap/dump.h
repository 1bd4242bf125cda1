/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writes a process's heap as lines, and judges one address in it. */
#ifndef RPROF_INSPECT_HEAP_DUMP_H
#define RPROF_INSPECT_HEAP_DUMP_H

#include "inspect/heap/heap.h"

/* Whoever has asked for a dump. */
struct onlooker {
	void (*progress)(u32 done, u32 total);
	/* All has been read, so a paused process may go on. */
	enum rprof_pause_end (*resume)(void);
	/* The dump is inconsistent or incomplete, which its last line says too. */
	void (*note)(const char *text);
};

/* Takes a question's @flags. Returns an exit status, and sets @error to a failed write's errno. */
int heap_dump(struct heap *heap, u32 flags, const struct onlooker *onlooker, int fd, int *error);

/* Prints whether @address is a live object, and returns the exit status. */
int heap_valid(struct heap *heap, u64 address, FILE *out);

#endif
