/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where in a file uprobes are to go.
 *
 * A uprobe amid an instruction would damage every target that maps the file, and rprofctl cannot tell.
 * So each answer comes from an inspector of its own, which is given only that file and its debug
 * file, and no memory.
 */
#ifndef RPROF_CONTROL_HELPER_SITES_H
#define RPROF_CONTROL_HELPER_SITES_H

#include "control/helper/ruby.h"

/* A file, and a process that maps its code at @start. With pid 0, no target does so yet. */
struct image {
	int fd;
	const char *path;
	pid_t pid;
	uint64_t start;
};

static inline struct image ruby_image(const struct ruby *ruby)
{
	return (struct image){ ruby->binary->fd, ruby->binary->path, ruby->pid, ruby->start };
}

struct sites {
	enum rprof_sites_status status;
	char *why; /* unless they were found */
	struct rprof_found_sites found;
	struct rprof_site *list;
	size_t count;
};

/* @flags are the question's. Each is asked once, and the result lasts until all are forgotten. */
const struct sites *ask_sites(struct inspector *inspector, const struct image *image,
			      uint32_t flags, const char *function);
void sites_forget(struct inspector *inspector);

#endif
