// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names the native addresses in samples. The addresses themselves never reach a capture. */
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

struct native {
	struct capture_writer *writer;
	struct mapped_file *files;
	struct space *spaces;
	struct proc_maps *vms; /* by id, less one */
	uint32_t nr_vms;
	struct symbols kernel;
	bool has_kernel;
};

struct native *native_new(struct capture_writer *writer)
{
	struct native *native = xzalloc(sizeof(*native));

	native->writer = writer;
	return native;
}

static void forget_spaces(struct native *native)
{
	struct space *space, *next;

	HASH_ITER(hh, native->spaces, space, next) {
		HASH_DEL(native->spaces, space);
		proc_maps_free(&space->maps);
		free(space);
	}
}

void native_free(struct native *native)
{
	struct mapped_file *file, *next;

	if (!native)
		return;
	HASH_ITER(hh, native->files, file, next) {
		HASH_DEL(native->files, file);
		elf_file_close(file->elf);
		elf_file_close(file->debug);
		symbols_free(&file->symbols);
		free(file);
	}
	forget_spaces(native);
	for (uint32_t i = 0; i < native->nr_vms; i++)
		proc_maps_free(&native->vms[i]);
	free(native->vms);
	symbols_free(&native->kernel);
	free(native);
}

static struct mapped_file *file_of(struct native *native, const struct proc_mapping *mapping)
{
	const uint64_t key[2] = { mapping->device, mapping->inode };
	struct mapped_file *file;

	HASH_FIND(hh, native->files, key, sizeof(key), file);
	if (!file) {
		file = xzalloc(sizeof(*file));
		memcpy(file->key, key, sizeof(key));
		HASH_ADD(hh, native->files, key, sizeof(key), file);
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
		symbols_free(&file->symbols);
		file->symbols = symbols_of_file(file->elf, file->debug);
	}
}

/* The files are opened now, while the process is there to open them through. */
static struct proc_maps read_maps(struct native *native, pid_t pid)
{
	const struct view view = view_of(pid);
	struct proc_maps maps;

	proc_maps(pid, &maps);
	for (size_t i = 0; i < maps.count; i++)
		if (maps.list[i].inode)
			open_file(file_of(native, &maps.list[i]), pid, &maps.list[i], view);
	return maps;
}

void native_add_vm(struct native *native, uint32_t vm, pid_t pid)
{
	while (native->nr_vms < vm)
		array_append(native->vms, native->nr_vms, (struct proc_maps){});
	native->vms[vm - 1] = read_maps(native, pid);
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

static const struct proc_mapping *find_mapping(struct native *native,
					       const struct rprof_sample *sample, uint64_t address)
{
	const struct proc_mapping *mapping;
	struct proc_maps *at_attach;
	struct space *space;

	if (!sample->vm || sample->vm > native->nr_vms)
		return NULL;
	at_attach = &native->vms[sample->vm - 1];
	/* The process that was attached had exited by then, but has left a child with its VM. */
	if (!at_attach->count)
		*at_attach = read_maps(native, sample->pid);
	mapping = mapping_at(at_attach, address);
	if (mapping && (!mapping->inode || file_of(native, mapping)->opened))
		return mapping;

	/* What a process has loaded since may differ from what its siblings have there. */
	HASH_FIND(hh, native->spaces, &sample->cookie, sizeof(sample->cookie), space);
	if (!space) {
		if (HASH_COUNT(native->spaces) >= MAX_SPACES)
			forget_spaces(native);
		space = xzalloc(sizeof(*space));
		space->cookie = sample->cookie;
		HASH_ADD(hh, native->spaces, cookie, sizeof(space->cookie), space);
	}
	if (!mapping_at(&space->maps, address) && now_ns() - space->read_at > REREAD_NS) {
		struct proc_maps maps = read_maps(native, sample->pid), old = space->maps;

		space->read_at = now_ns();
		if (same_program(&maps, at_attach)) {
			space->maps = maps;
			maps = old;
		}
		proc_maps_free(&maps);
	}
	return mapping ?: mapping_at(&space->maps, address);
}

static uint32_t write_frame(struct native *native, enum capture_kind kind, const char *label,
			    const char *path)
{
	const struct capture_text label_text = { label, strlen(label) };
	const struct capture_text path_text = { path, path ? strlen(path) : 0 };

	return capture_frame(native->writer,
			     capture_function(native->writer, kind, label_text, path_text), 0);
}

static uint32_t symbol_frame(struct native *native, struct symbol *symbol, enum capture_kind kind,
			     const char *path)
{
	if (!symbol->frame)
		symbol->frame = write_frame(native, kind, symbol->name, path) + 1;
	return symbol->frame - 1;
}

static struct symbol *find_symbol(struct mapped_file *file, uint64_t offset)
{
	uint64_t address;

	if (!file->elf || !elf_file_code_address(file->elf, offset, &address))
		return NULL;
	if (!file->has_symbols) {
		file->symbols = symbols_of_file(file->elf, file->debug);
		file->has_symbols = true;
	}
	return symbols_find(&file->symbols, address);
}

static uint32_t user_frame(struct native *native, const struct rprof_sample *sample,
			   uint64_t address)
{
	const struct proc_mapping *mapping = find_mapping(native, sample, address);
	struct symbol *symbol;
	uint32_t frame;
	char *label;

	if (!mapping)
		return write_frame(native, CAPTURE_NATIVE, "(native code)", NULL);
	/* Such as [vdso], or a JIT's pages, which have no name. */
	if (mapping->path[0] != '/')
		return write_frame(native, CAPTURE_NATIVE,
				   mapping->path[0] ? mapping->path : "(generated code)", NULL);

	symbol = find_symbol(file_of(native, mapping), address - mapping->start + mapping->offset);
	if (symbol)
		return symbol_frame(native, symbol, CAPTURE_NATIVE, mapping->path);

	label = xasprintf("[%s]", basename(mapping->path));
	frame = write_frame(native, CAPTURE_NATIVE, label, mapping->path);
	free(label);
	return frame;
}

static uint32_t kernel_frame(struct native *native, uint64_t address)
{
	struct symbol *symbol;

	if (!native->has_kernel) {
		native->kernel = symbols_of_kernel();
		native->has_kernel = true;
	}
	symbol = symbols_find(&native->kernel, address);
	return symbol ? symbol_frame(native, symbol, CAPTURE_KERNEL, NULL) :
			write_frame(native, CAPTURE_KERNEL, "[kernel]", NULL);
}

void native_frames(struct native *native, const struct rprof_sample *sample, const __u64 *addresses,
		   uint32_t *frames)
{
	for (int i = 0; i < sample->nr_native; i++)
		frames[i] = i + 1 < sample->nr_native ? kernel_frame(native, addresses[i]) :
							user_frame(native, sample, addresses[i]);
}
