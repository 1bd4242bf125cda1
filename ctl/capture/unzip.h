/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads a file that may be gzipped as if it were not. */
#ifndef RPROF_CAPTURE_UNZIP_H
#define RPROF_CAPTURE_UNZIP_H

#include <errno.h>
#include <stdio.h>

/* The errno of a read that fails, after the bytes that precede the trouble. */
#define UNZIP_CUT ENODATA
#define UNZIP_CORRUPT EBADMSG

/*
 * Like fdopen() for reading, but it closes @fd if it fails, and the stream has no fileno().
 * A read waits until its buffer is full, so this is not for a pipe that is shown live.
 */
FILE *unzip_open(int fd);

/* Like strerror(), and knows the two above. */
const char *unzip_failure(int error);

#endif
