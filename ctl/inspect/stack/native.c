// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names native addresses, in a process or in the kernel. */
#include <stdlib.h>
#include <string.h>

#include "inspect/elf/symbols.h"
#include "inspect/stack/native.h"
#include "lib/array.h"
#include "lib/hash.h"
#include "lib/proc.h"
#include "lib/view.h"

/* An address outside every known mapping has them read again, but no more often than this. */
#define REREAD_NS (100 * NSEC_PER_MSEC)
/* Beyond this many processes, all their mappings are forgotten, and read again on demand. */
#define MAX_SPACES 1024
/* All that a capture keeps of one. */
#define MAX_LABEL 65536

struct mapped_file {
	uint64_t key[2]; /* device and inode */
	struct elf_file *elf, *debug; /* NULL if they cannot be read */
	bool opened; /* even if it turned out to be no ELF file */
	struct view no_debug; /* from where that was last looked for in vain */
	struct symbols symbols;
	bool has_symbols;
	UT_hash_handle hh;
};

/* The executable mappings of one process. */
struct space {
	uint32_t cookie;
	uint64_t read_at;
	struct proc_maps maps;
	UT_hash_handle hh;
};

static struct {
	struct mapped_file *files;
	struct space *spaces;
	struct proc_maps *vms; /* by id, less one */
	uint32_t nr_vms;
	struct symbols kernel;
	bool has_kernel;
} native;

static void forget_spaces(void)
{
	struct space *space, *next;

	HASH_ITER(hh, native.spaces, space, next) {
		HASH_DEL(native.spaces, space);
		proc_maps_free(&space->maps);
		free(space);
	}
}

static struct mapped_file *file_of(const struct proc_mapping *mapping)
{
	const uint64_t key[2] = { mapping->device, mapping->inode };
	struct mapped_file *file;

	HASH_FIND(hh, native.files, key, sizeof(key), file);
	if (!file) {
		file = xzalloc(sizeof(*file));
		memcpy(file->key, key, sizeof(key));
		HASH_ADD(hh, native.files, key, sizeof(key), file);
	}
	return file;
}

/* What one process could not open, because it was exiting or has another root, the next may. */
static void open_file(struct mapped_file *file, pid_t pid, const struct proc_mapping *mapping,
		      struct view view)
{
	if (!file->opened) {
		const int fd = proc_open_mapping(pid, mapping);

		file->opened = fd >= 0;
		file->elf = elf_file_open(fd);
	}
	if (!file->elf || file->debug || view_is_same(file->no_debug, view))
		return;

	file->debug = elf_file_open_debug(file->elf, pid);
	if (!file->debug) {
		file->no_debug = view_of(pid);
	} else if (file->has_symbols) {
		free(file->symbols.list);
		file->symbols = symbols_of_file(file->elf, file->debug);
	}
}

/* The files are opened now, while the process is there to open them through. */
static struct proc_maps read_maps(pid_t pid)
{
	const struct view view = view_of(pid);
	struct proc_maps maps;

	proc_maps(pid, &maps);
	for (size_t i = 0; i < maps.count; i++)
		if (maps.list[i].inode)
			open_file(file_of(&maps.list[i]), pid, &maps.list[i], view);
	return maps;
}

static struct proc_maps *maps_of(uint32_t vm)
{
	while (native.nr_vms < vm)
		array_append(native.vms, native.nr_vms, (struct proc_maps){});
	return &native.vms[vm - 1];
}

void native_add_vm(uint32_t vm, pid_t pid)
{
	*maps_of(vm) = read_maps(pid);
}

static const struct proc_mapping *mapping_at(const struct proc_maps *maps, uint64_t address)
{
	for (size_t i = 0; i < maps->count; i++)
		if (address >= maps->list[i].start && address < maps->list[i].end)
			return &maps->list[i];
	return NULL;
}

/* False if the pid has exited or exec'd since: its program is no longer where it was. */
static bool same_program(const struct proc_maps *now, const struct proc_maps *then)
{
	const struct proc_mapping *program = then->count ? mapping_at(now, then->list[0].start) :
							   NULL;

	return program && program->start == then->list[0].start &&
	       program->inode == then->list[0].inode;
}

static const struct proc_mapping *find_mapping(struct rprof_who who, uint64_t address,
					       __u32 *inherited)
{
	const struct proc_mapping *mapping;
	struct proc_maps *at_attach;
	struct space *space;

	if (!who.vm)
		return NULL;
	at_attach = maps_of(who.vm);
	/* The process that was attached had exited by then, but has left a child with its VM. */
	if (!at_attach->count)
		*at_attach = read_maps(who.pid);
	mapping = mapping_at(at_attach, address);
	*inherited = mapping && (!mapping->inode || file_of(mapping)->opened);
	if (*inherited)
		return mapping;

	/* What a process has loaded since may differ from what its siblings have there. */
	HASH_FIND(hh, native.spaces, &who.cookie, sizeof(who.cookie), space);
	if (!space) {
		if (HASH_COUNT(native.spaces) >= MAX_SPACES)
			forget_spaces();
		space = xzalloc(sizeof(*space));
		space->cookie = who.cookie;
		HASH_ADD(hh, native.spaces, cookie, sizeof(space->cookie), space);
	}
	if (!mapping_at(&space->maps, address) && now_ns() - space->read_at > REREAD_NS) {
		struct proc_maps maps = read_maps(who.pid), old = space->maps;

		space->read_at = now_ns();
		if (same_program(&maps, at_attach)) {
			space->maps = maps;
			maps = old;
		}
		proc_maps_free(&maps);
	}
	return mapping ?: mapping_at(&space->maps, address);
}

/* Narrows @found to the addresses that have the same result. */
static const char *find_symbol(const struct proc_mapping *mapping, uint64_t address,
			       struct rprof_found_name *found)
{
	struct mapped_file *file = file_of(mapping);
	struct code_range alike;
	const char *name;
	uint64_t in_file;

	/* Another process may yet open it. */
	if (!file->opened)
		found->end = found->start;
	if (!file->elf ||
	    !elf_file_code_address(file->elf, address - mapping->start + mapping->offset, &in_file))
		return NULL;
	if (!file->has_symbols) {
		file->symbols = symbols_of_file(file->elf, file->debug);
		file->has_symbols = true;
	}
	name = symbols_find(&file->symbols, in_file, &alike);
	if (in_file - alike.start < address - found->start)
		found->start = address - (in_file - alike.start);
	if (alike.end - in_file < found->end - address)
		found->end = address + (alike.end - in_file);
	return name;
}

void native_name(struct rprof_who who, uint64_t address, struct rprof_found_name *found, FILE *out)
{
	const struct proc_mapping *mapping = find_mapping(who, address, &found->inherited);
	const char *name;

	if (!mapping)
		return;
	found->start = mapping->start;
	found->end = mapping->end;

	/* Such as [vdso], or a JIT's pages, which have no name. */
	if (mapping->path[0] != '/') {
		fputs(mapping->path[0] ? mapping->path : "(generated code)", out);
		return;
	}
	name = find_symbol(mapping, address, found);
	if (name)
		fprintf(out, "%.*s", MAX_LABEL, name);
	else
		fprintf(out, "[%s]", basename(mapping->path));
	fprintf(out, "%c%s", '\0', mapping->path);
}

void native_kernel_name(uint64_t address, struct rprof_found_name *found, FILE *out)
{
	struct code_range alike;

	if (!native.has_kernel) {
		native.kernel = symbols_of_kernel();
		native.has_kernel = true;
	}
	fputs(symbols_find(&native.kernel, address, &alike) ?: "", out);
	*found = (struct rprof_found_name){ alike.start, alike.end, .inherited = true };
}
