// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Copies the pages of a process's writable mappings, but for those that it has never touched. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "inspect/heap/copy.h"
#include "lib/base.h"
#include "lib/proc.h"

/* The process may grow by this part of its size before it is paused, and need no new room. */
#define SLACK_SHARE 16

static void forget_plan(struct heap_copy *copy)
{
	free(copy->mappings.list);
	free(copy->runs.list);
}

static void free_room(struct heap_copy *copy)
{
	if (copy->room)
		munmap(copy->bytes, copy->room);
	copy->room = 0;
}

static int give_up(struct heap_copy *copy, int error)
{
	forget_plan(copy);
	free_room(copy);
	*copy = (struct heap_copy){ .needed = copy->needed };
	return error;
}

static int make_room(struct heap_copy *copy, const struct copier *copier)
{
	const size_t room = (copy->needed + copy->needed / SLACK_SHARE) & -PAGE_BYTES;
	int fd, error = 0;

	free_room(copy);
	fd = copier->make_room(room);
	if (fd < 0)
		return errno;
	copy->bytes = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (copy->bytes == MAP_FAILED)
		error = errno;
	else
		copy->room = room;
	close(fd);
	return error;
}

int copy_prepare(struct heap_copy *copy, pid_t pid, const struct copier *copier)
{
	int error = 0;

	forget_plan(copy);
	copy->mappings = mappings_read(pid, "maps");
	copy->runs = runs_find(pid, &copy->mappings, true);
	copy->needed = copy->runs.bytes;
	if (!copy->needed)
		error = ENODATA;
	else if (copy->needed > copy->room)
		error = make_room(copy, copier);
	return error ? give_up(copy, error) : 0;
}

/* Lists what is to go at @offset and after it. Moves *@run past those that are done. */
static size_t list_ranges(const struct heap_copy *copy, const struct memory_run **run, u64 offset,
			  struct iovec ranges[IOV_MAX])
{
	const struct memory_run *end = copy->runs.list + copy->runs.count;
	size_t count = 0;

	for (const struct memory_run *at = *run; at < end && count < IOV_MAX; at++) {
		const u64 start = at->range.start + (offset > at->offset ? offset - at->offset : 0);

		if (at->offset != RUN_OF_ZEROS && !at->shared && start < at->range.end)
			ranges[count++] = (struct iovec){ (void *)start, at->range.end - start };
		else if (!count)
			*run = at + 1;
	}
	return count;
}

/* Gives the runs of one kind their places, from @offset on. Returns the end of those. */
static u64 lay_out(struct heap_copy *copy, bool shared, u64 offset)
{
	for (size_t i = 0; i < copy->runs.count; i++) {
		struct memory_run *run = &copy->runs.list[i];

		if (run->offset != RUN_OF_ZEROS && run->shared == shared) {
			run->offset = offset;
			offset += run->range.end - run->range.start;
		}
	}
	return offset;
}

/* In both of these, a page that cannot be read, such as a guard page, stays as zeros. */
static int copy_own(const struct heap_copy *copy, const struct copier *copier, u64 bytes)
{
	const struct memory_run *run = copy->runs.list;
	struct iovec ranges[IOV_MAX];

	for (u64 offset = 0; offset < bytes;) {
		const int len =
			copier->copy(offset, ranges, list_ranges(copy, &run, offset, ranges));

		if (len < 0 && errno != EFAULT)
			return errno;
		offset += len > 0 ? (u64)len : PAGE_BYTES;
	}
	return 0;
}

/*
 * process_vm_readv() pins the pages, for which the kernel gives a fork its own copy of each that it
 * shares. The process would grow by all of that, so these take the slower way.
 */
static int copy_shared(const struct heap_copy *copy, pid_t pid)
{
	const int memory = proc_open(pid, "mem");
	ssize_t len = 1;

	if (memory < 0)
		return errno;
	for (size_t i = 0; i < copy->runs.count; i++) {
		const struct memory_run *run = &copy->runs.list[i];

		for (u64 at = run->range.start; run->shared && len && at < run->range.end;) {
			len = pread(memory, copy->bytes + run->offset + (at - run->range.start),
				    run->range.end - at, at);
			at += len > 0 ? (u64)len : PAGE_BYTES;
		}
	}
	close(memory);
	return len ? 0 : ESRCH;
}

int copy_make(struct heap_copy *copy, pid_t pid, const struct copier *copier)
{
	int error = copy_prepare(copy, pid, copier);
	u64 own_bytes;

	if (error)
		return error;
	own_bytes = lay_out(copy, false, 0);
	lay_out(copy, true, own_bytes);
	copy->start_ns = now_ns();
	error = copy_own(copy, copier, own_bytes) ?: copy_shared(copy, pid);
	copy->end_ns = now_ns();
	return error ? give_up(copy, error) : 0;
}
