// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Arms uprobes at the sites that rprof-inspect has found in a file. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "control/event/probe.h"
#include "lib/proc.h"

/* Where the process has the code at @offset, or 0. The inspector's word would not do for this. */
static uint64_t address_of(const struct image *image, uint64_t offset)
{
	const struct proc_mapping *known = NULL;
	struct proc_maps maps;
	uint64_t address = 0;

	proc_maps(image->pid, &maps);
	for (size_t i = 0; i < maps.count; i++)
		if (maps.list[i].start == image->start)
			known = &maps.list[i];
	for (const struct proc_mapping *m = maps.list; known && m < maps.list + maps.count; m++)
		if (m->device == known->device && m->inode == known->inode &&
		    offset - m->offset < m->end - m->start)
			address = m->start + offset - m->offset;
	proc_maps_free(&maps);
	return address;
}

int probe_prepare(const struct recorder *recorder, enum rprof_source_type type,
		  struct rprof_alloc_config config)
{
	const struct event *deaths = event_of_type(recorder->rig->config, &free_event);
	const struct source source = {
		.type = type,
		.extra_type = RPROF_ATTR_ALLOC,
		.extra = &config,
		.extra_size = sizeof(config),
	};

	config.tracks = !!deaths;
	config.free_event = deaths ? deaths->index : 0;
	return recorder_arm(recorder, &source);
}

int probe_arm(const struct recorder *recorder, const struct image *image,
	      const struct rprof_site *site, struct source source, struct error *err)
{
	const uint64_t page = sysconf(_SC_PAGESIZE);
	const uint64_t offset = site->offset;
	void *mapping = NULL;
	int ret;

	if (!offset)
		return fail(err,
			    "%s: the kernel cannot safely probe the instruction at %#" PRIx64
			    " in %s; probe a function that calls it, or one that it calls",
			    recorder->event->spec, (uint64_t)site->address, image->path);

	source.pid = image->pid;
	source.address = image->pid ? address_of(image, offset) : 0;

	/* The module takes a file from a mapping, so one that no target maps yet is mapped here. */
	if (!image->pid) {
		mapping = mmap(NULL, page, PROT_NONE, MAP_PRIVATE, image->fd, offset & -page);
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
			    recorder->event->spec, recorder_why(recorder, ret));
	if (ret)
		return fail(err, "%s: the kernel refuses a probe there (%s); pick another function",
			    recorder->event->spec, recorder_why(recorder, ret));
	return 0;
}

static int probe_sites(const struct recorder *recorder, const struct image *image, const char *name,
		       enum rprof_source_type type, enum rprof_role role, struct error *err)
{
	const struct event *event = recorder->event;
	const bool of_method = type == RPROF_SOURCE_C_METHOD;
	const bool intact = of_method || event->nr_conditions || event->nr_captures ||
			    event->slower_than_ns;
	const uint32_t flags = (role == RPROF_ROLE_BEGIN ? RPROF_SITES_RETURNS : 0) |
			       (intact ? RPROF_SITES_INTACT : 0) | (of_method ? RPROF_SITES_AT : 0);
	const struct sites *sites = sites_of(recorder, image, flags, name);

	if (sites->status) {
		fail(err, "%s: %s", event->spec, sites->why);
		return sites->status == RPROF_SITES_NO_ELF ? 1 : -1;
	}
	for (const struct rprof_site *site = sites->list; site < sites->list + sites->count;
	     site++) {
		const struct source probe = { type, .role = site->role == RPROF_ROLE_POINT ?
								    role :
								    site->role };

		if (probe_arm(recorder, image, site, probe, err))
			return -1;
	}
	return 0;
}

int probe_function(const struct recorder *recorder, const struct image *image, const char *name,
		   enum rprof_role role, struct error *err)
{
	return probe_sites(recorder, image, name, RPROF_SOURCE_UPROBE, role, err);
}

static int probe_mapped(const struct recorder *recorder, pid_t pid,
			const struct proc_mapping *mapping, uint64_t function, struct error *err)
{
	const struct image image = { proc_open_mapping(pid, mapping), mapping->path, pid,
				     mapping->start };
	char *offset = xasprintf("%#" PRIx64, function - mapping->start + mapping->offset);
	const int ret = probe_sites(
		recorder, &image, offset, RPROF_SOURCE_C_METHOD,
		recorder->event->slower_than_ns ? RPROF_ROLE_BEGIN : RPROF_ROLE_POINT, err);

	free(offset);
	if (image.fd >= 0)
		close(image.fd);
	return ret ? -1 : 0;
}

int probe_c_method(const struct recorder *recorder, pid_t pid, uint64_t function, struct error *err)
{
	int ret = fail(err, "its function in pid %d is in no file; watch a method that calls it",
		       pid);
	struct proc_maps maps;

	proc_maps(pid, &maps);
	for (const struct proc_mapping *m = maps.list; m < maps.list + maps.count; m++)
		if (m->inode && function >= m->start && function < m->end)
			ret = probe_mapped(recorder, pid, m, function, err);
	proc_maps_free(&maps);
	return ret;
}
