// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers where in a file uprobes are to go. */
#include <string.h>
#include <unistd.h>

#include "inspect/arch/site.h"
#include "inspect/code/function.h"
#include "inspect/code/malloc.h"
#include "inspect/code/pauses.h"
#include "inspect/code/raise.h"
#include "inspect/code/throw.h"
#include "inspect/ruby/alloc.h"
#include "inspect/serve/answer.h"
#include "inspect/serve/need.h"

uint64_t raise_site(const struct elf_file *file)
{
	const uint64_t entry = raise_point(file);

	return entry ? site_of_entry(file, entry, true) : 0;
}

/* It is written in assembly, so it is exported, but neither marked as a function nor given bounds. */
static void put_switch(FILE *out, const struct elf_file *file)
{
	const GElf_Phdr *segment = NULL;
	GElf_Sym symbol;

	if (elf_file_symbol(file, "coroutine_transfer", &symbol))
		segment = elf_file_segment(file, symbol.st_value);
	if (segment && segment->p_flags & PF_X)
		site_put(out, file, (struct rprof_site){ .address = symbol.st_value });
}

static void put_allocator(struct exchange *x, struct binary *binary)
{
	const struct allocator *allocator = allocator_of(binary);
	struct rprof_found_sites *found = &x->answer.sites;

	found->allocator = allocator->layout;
	found->compacts = allocator->compacts;
	memcpy(found->found, allocator->points.found, sizeof(found->found));
	for (size_t i = 0; i < allocator->points.count; i++) {
		const struct alloc_point *point = &allocator->points.list[i];

		site_put(x->out, binary->file,
			 (struct rprof_site){ point->address, .point = point->what });
	}
}

/* An inspector is asked this once, and then ends, so nothing is closed. */
int answer_sites(struct exchange *x)
{
	const uint32_t flags = x->question.flags;
	const char *granted;
	const int fd = need_subject(&granted);
	char *path = strdupa(granted);
	const struct elf_file *file;
	struct binary *binary;
	uint64_t address;

	if (flags & RPROF_SITES_ALLOC) {
		binary = binary_open(fd, path, &x->err);
		if (binary)
			put_allocator(x, binary);
		return RPROF_SITES_FOUND;
	}
	file = elf_file_open(fd);
	if (!file || !file->native) {
		fail(&x->err, "cannot read %s as an ELF file; name a program or a library", path);
		return RPROF_SITES_NO_ELF;
	}
	if (flags & RPROF_SITES_MALLOC) {
		malloc_put_sites(x->out, file, flags & RPROF_SITES_RETURNS);
		return RPROF_SITES_FOUND;
	}
	if (flags & RPROF_SITES_PAUSES) {
		pauses_put_sites(x->out, file);
		return RPROF_SITES_FOUND;
	}
	if (flags & RPROF_SITES_SWITCH) {
		put_switch(x->out, file);
		return RPROF_SITES_FOUND;
	}
	if (!(flags & RPROF_SITES_RAISE))
		return function_put_sites(x->out, file, path, x->question.pid ?: getpid(), x->tail,
					  flags, &x->err) ?
			       RPROF_SITES_REFUSED :
			       RPROF_SITES_FOUND;
	address = raise_site(file);
	if (address) {
		site_put(x->out, file, (struct rprof_site){ .address = address });
		throw_put_sites(x->out, file);
	}
	return RPROF_SITES_FOUND;
}
