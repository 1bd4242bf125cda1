/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds where to probe a C function. */
#ifndef RPROF_INSPECT_CODE_FUNCTION_H
#define RPROF_INSPECT_CODE_FUNCTION_H

#include <rprof/inspect.h>

#include "inspect/elf/elf.h"

/* Writes @site with its offset, which it gets only if a uprobe there is safe. */
void site_put(FILE *out, const struct elf_file *file, struct rprof_site site);

/*
 * Writes the sites of @name, by the @flags of a question. Each call passes one that has
 * RPROF_ROLE_POINT. A debug file is looked for through @pid.
 */
int function_put_sites(FILE *out, const struct elf_file *file, const char *path, pid_t pid,
		       const char *name, uint32_t flags, struct error *err);

#endif
