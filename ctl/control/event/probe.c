// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Arms a uprobe at an address of an ELF file. */
#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "control/event/probe.h"
#include "inspect/arch/site.h"

int probe_arm(const struct recorder *recorder, const struct image *image, struct source source,
	      struct error *err)
{
	const uint64_t page = sysconf(_SC_PAGESIZE);
	void *mapping = NULL;
	uint64_t offset = 0;
	int ret;

	if (!site_is_safe(image->file, source.address))
		return fail(err,
			    "%s: the kernel cannot safely probe the instruction at %#" PRIx64
			    " in %s; probe a function that calls it, or one that it calls",
			    recorder->event->spec, source.address, image->path);

	elf_file_offset(image->file, source.address, &offset);
	source.pid = image->pid;
	source.address += image->bias;

	/* The module takes a file from a mapping, so one that no target maps yet is mapped here. */
	if (!image->pid) {
		mapping = mmap(NULL, page, PROT_NONE, MAP_PRIVATE, image->file->fd, offset & -page);
		if (mapping == MAP_FAILED)
			return fail(err,
				    "%s: cannot map %s: %m; name a file on a regular file system",
				    recorder->event->spec, image->path);
		source.pid = getpid();
		source.address = (uintptr_t)mapping + offset % page;
	}
	ret = recorder_arm(recorder, &source);
	if (mapping)
		munmap(mapping, page);
	if (ret == -ENOSPC)
		return fail(err, "%s: %s; record fewer events, or fewer kinds of Ruby at once",
			    recorder->event->spec, link_why(recorder->link, ret));
	if (ret)
		return fail(err, "%s: the kernel refuses a probe there (%s); pick another function",
			    recorder->event->spec, link_why(recorder->link, ret));
	return 0;
}
