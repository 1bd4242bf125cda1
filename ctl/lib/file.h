/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Opens files whose names a target chose, and as many as it brings. */
#ifndef RPROF_LIB_FILE_H
#define RPROF_LIB_FILE_H

#include <stddef.h>

/* Like open() for reading, but fails with EINVAL on a device or FIFO without opening it. */
int open_regular(const char *path);

/* The same, with the directory @root, unless it is AT_FDCWD, as "/": nothing leads out of it. */
int open_regular_in(int root, const char *path);

/* Opens the file that @fd stands for, which may be an O_PATH one. */
int reopen(int fd, int flags);

/* Returns 0, or the errno with which a write failed. */
int write_all(int fd, const void *bytes, size_t len);

/* Appends all of the regular file @from to @to. It moves no offset of @from. */
int copy_file(int from, int to);

/* Raises the soft limit on open files to the hard one. */
void allow_many_files(void);

#endif
