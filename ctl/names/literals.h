/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads the names that records give as an offset in the read-only data of a binary. */
#ifndef RPROF_NAMES_LITERALS_H
#define RPROF_NAMES_LITERALS_H

#include <rprof/inspect.h>

#include "lib/base.h"

struct literals {
	int fd;
	struct rprof_found_binary binary;
};

/* @fd must stay open. @id is the binary's in records. */
void literals_add(uint32_t id, int fd, const struct rprof_found_binary *binary);

/* NULL for a number that was never given out. It lasts until the next is added. */
const struct literals *literals_of(uint32_t binary);

/* Only a file that shrank under its process can fall short. */
bool literals_read(const struct literals *literals, uint32_t offset, char *to, size_t len);

#endif
