/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Arms a uprobe at an address of an ELF file. */
#ifndef RPROF_CONTROL_EVENT_PROBE_H
#define RPROF_CONTROL_EVENT_PROBE_H

#include "control/collect/recorder.h"

/* A file, and a process that maps it. With pid 0, no target does so yet. */
struct image {
	const struct elf_file *file;
	const char *path;
	pid_t pid;
	uint64_t bias;
};

static inline struct image ruby_image(const struct ruby *ruby)
{
	return (struct image){ ruby->binary->file, ruby->binary->path, ruby->pid, ruby->bias };
}

/* @source's address is the file's own. Refuses one that is not site_is_safe(). */
int probe_arm(const struct recorder *recorder, const struct image *image, struct source source,
	      struct error *err);

#endif
