// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads another process's memory for the core, a page at a time, without pausing it. */
#include <stdlib.h>
#include <unistd.h>

#include "inspect/ruby/memory.h"
#include "lib/proc.h"

#define PAGE_BYTES 4096
#define NR_PAGES 256

/* Enough for the deepest stack of new frames, and still soon spent in a cyclic list. */
#define READ_BUDGET 4000000

struct process_memory {
	struct rprof_memory memory;
	int fd; /* stays with the address space, through an exec or a reuse of the pid */
	u64 held[NR_PAGES]; /* a page's number plus one, or 0 */
	u8 pages[NR_PAGES][PAGE_BYTES];
};

static const u8 *fetch(struct process_memory *process, u64 page)
{
	const size_t slot = page % NR_PAGES;

	if (process->held[slot] != page + 1) {
		process->held[slot] = 0;
		if (pread(process->fd, process->pages[slot], PAGE_BYTES, page * PAGE_BYTES) !=
		    PAGE_BYTES)
			return NULL;
		process->held[slot] = page + 1;
	}
	return process->pages[slot];
}

static bool copy(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	while (len) {
		const u8 *page = fetch((struct process_memory *)memory, address / PAGE_BYTES);
		const size_t part = min_t(size_t, len, PAGE_BYTES - address % PAGE_BYTES);

		if (!page)
			return false;
		to = mempcpy(to, page + address % PAGE_BYTES, part);
		address += part;
		len -= part;
	}
	return true;
}

struct rprof_memory *memory_open(pid_t pid)
{
	const int fd = proc_open(pid, "mem");
	struct process_memory *process;

	if (fd < 0)
		return NULL;
	/* Not zeroed: most of the pages are never used. */
	process = xreallocarray(NULL, 1, sizeof(*process));
	process->memory.copy = copy;
	process->fd = fd;
	memset(process->held, 0, sizeof(process->held));
	return &process->memory;
}

void memory_close(struct rprof_memory *memory)
{
	if (memory)
		close(((struct process_memory *)memory)->fd);
	free(memory);
}

struct rprof_reader memory_reader(struct rprof_memory *memory, const struct rprof_vm *vm)
{
	struct process_memory *process = (struct process_memory *)memory;

	memset(process->held, 0, sizeof(process->held));
	return (struct rprof_reader){ .memory = memory, .vm = vm, .budget = READ_BUDGET };
}
