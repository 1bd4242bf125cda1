/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where a file is to be written. The way there follows only the symbolic links of root and of the
 * caller, whatever fs.protected_symlinks says, and the directory is then held open, so that
 * nobody can put another in its place. All functions return -1 and set errno on failure.
 */
#ifndef RPROF_LIB_PLACE_H
#define RPROF_LIB_PLACE_H

#include <sys/stat.h>

#include "lib/base.h"

/* A zeroed one may be closed. */
struct place {
	int directory;
	char *name; /* in that directory */
	bool exists;
	int handle; /* O_PATH, of what is there */
	struct stat stat;
	bool in_proc; /* as with /dev/fd/3: @name only leads to the file, and cannot be replaced */
	bool via_link; /* the path's last part was a link */
	char temporary[sizeof(".rprof-0123456789abcdef")]; /* "" if there is none */
};

/* The file need not exist. Whether or not this fails, close @place. */
int place_find(struct place *place, const char *path);

/* Removes a temporary file too, but closes no descriptor that was returned. */
void place_close(struct place *place);

/* Like strerror(errno), and names a link that was refused. It lasts until the next call. */
const char *place_failure(const struct place *place);

/* Whether what is there belongs to root or to the caller. */
bool place_is_trusted(const struct place *place);

/* Opens the very file that was found. */
int place_open(const struct place *place, int flags);

/* Finds a directory, or makes it, and opens it for reading. */
int place_open_directory(struct place *place, const char *path, mode_t mode);

/* Creates a file of mode 0600 under a temporary name, and returns it open. */
int place_create(struct place *place);

/* One of these two ends that file's temporary name. The second is safe in a signal handler. */
int place_publish(struct place *place);
void place_discard(struct place *place);

#endif
