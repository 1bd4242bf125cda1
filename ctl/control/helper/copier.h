/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Copies a paused process's memory for rprof-inspect, unread, into room that the two share. */
#ifndef RPROF_CONTROL_HELPER_COPIER_H
#define RPROF_CONTROL_HELPER_COPIER_H

#include <stdint.h>
#include <sys/types.h>

/* Makes the room, in place of any other. Returns its descriptor, or a negative errno. */
int copier_open(uint64_t bytes);
void copier_close(void);

/* @ranges is @size bytes of struct iovec. Returns the bytes that were copied, or a negative errno. */
int copier_copy(pid_t pid, uint64_t offset, const void *ranges, size_t size);

#endif
