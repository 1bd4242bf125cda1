/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The captures that an argument names. */
#ifndef RPROF_LIB_CAPTURES_H
#define RPROF_LIB_CAPTURES_H

/*
 * Calls @take with @path or, for a directory, with each capture in it, in order of name. @take
 * frees its path. Both return an exit status, and have printed any error.
 */
int for_captures_in(const char *path, int (*take)(char *path, void *data), void *data);

#endif
