/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The capture's file. It starts under a temporary name, so a session that comes to nothing leaves
 * earlier captures as they were. A lock on it shows that a session is writing it.
 */
#ifndef RPROF_CONTROL_SESSION_OUTPUT_H
#define RPROF_CONTROL_SESSION_OUTPUT_H

#include "lib/log.h"
#include "lib/place.h"

struct capture_file {
	int fd;
	char *path; /* absolute */
	char *mishap; /* what became of the file under its first name, or NULL */
	struct place place;
	bool is_regular;
};

int capture_file_create(struct capture_file *file, const char *path, struct error *err);

/* Gives the file its name, if it has not got it, and keeps the one that had it as NAME.old. */
int capture_file_publish(struct capture_file *file, struct error *err);

/* Fails if another program has written to the file. Something of @session must be in it. */
int capture_file_check(const struct capture_file *file, uint32_t session, struct error *err);

/*
 * Makes sure that the path leads to a published file: follows one that was renamed, and saves a
 * copy of one that has lost its name.
 */
int capture_file_locate(struct capture_file *file, uint32_t session, struct error *err);

/* In bytes; 0 for a device, or with no file. */
uint64_t capture_file_size(const struct capture_file *file);

/* Removes a file that was never published. */
void capture_file_close(struct capture_file *file);

bool capture_file_is_live(int fd);

/* Checks that the caller will be able to write a report to @path. */
int export_file_check(const char *path, struct error *err);

#endif
