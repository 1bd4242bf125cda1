// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the names that records give as an offset in the read-only data of a binary. */
#include <unistd.h>

#include "lib/array.h"
#include "names/literals.h"

static struct literals *binaries;
static uint32_t nr_binaries;

void literals_add(uint32_t id, int fd, const struct rprof_found_binary *binary)
{
	while (nr_binaries <= id)
		array_append(binaries, nr_binaries, (struct literals){ .fd = -1 });
	binaries[id] = (struct literals){ fd, *binary };
}

const struct literals *literals_of(uint32_t binary)
{
	return binary < nr_binaries && binaries[binary].fd >= 0 ? &binaries[binary] : NULL;
}

bool literals_read(const struct literals *literals, uint32_t offset, char *to, size_t len)
{
	return pread(literals->fd, to, len, literals->binary.rodata + offset) == (ssize_t)len;
}
