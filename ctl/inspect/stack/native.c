// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names native addresses, in a process or in the kernel. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "inspect/elf/library.h"
#include "inspect/elf/spans.h"
#include "inspect/elf/symbols.h"
#include "inspect/stack/native.h"
#include "lib/array.h"
#include "lib/hash.h"
#include "lib/proc.h"
#include "lib/view.h"

/* An address outside every known mapping has them read again, but only this often in vain. */
#define MAX_MISSES 4
#define MISSES_NS (100 * NSEC_PER_MSEC)
#define PAGE_OF(address) ((address) >> 12)
/* Beyond this many processes, all their mappings are forgotten, and read again on demand. */
#define MAX_SPACES 1024
/* More than a guard page or what a JIT writes at once, and less than the room that it keeps. */
#define MIN_RESERVE (1 << 20)

struct mapped_file {
	uint64_t key[2]; /* device and inode */
	struct library *library; /* NULL if it cannot be read */
	bool opened; /* even if it turned out to be no ELF file */
	bool has_debug;
	struct view no_debug; /* from where that was last looked for in vain */
	uint32_t seen_in; /* the cookie of the process that was last found to have it still */
	uint64_t seen_at;
	UT_hash_handle hh;
};

struct ranges {
	struct code_range *list;
	size_t count;
};

/* Where a process had code at one time. */
struct code_map {
	struct proc_maps maps;
	struct ranges reserves; /* where a JIT has code or will have */
	uint64_t read_at;
};

struct space {
	uint32_t cookie;
	struct code_map map;
	struct ranges told; /* the answers that were given for generated code */
	uint64_t missed[MAX_MISSES]; /* the pages that were looked for in vain since @missed_at */
	unsigned int nr_missed;
	uint64_t missed_at;
	UT_hash_handle hh;
};

static struct {
	struct mapped_file *files;
	struct library *vdso;
	struct space *spaces;
	struct code_map *vms; /* at attach; by id, less one */
	uint32_t nr_vms;
	struct symbols kernel;
	bool has_kernel;
	bool unloads; /* so a file may not be where it was seen */
} native;

static void free_map(struct code_map *map)
{
	proc_maps_free(&map->maps);
	free(map->reserves.list);
}

static void forget_spaces(void)
{
	struct space *space, *next;

	HASH_ITER(hh, native.spaces, space, next) {
		HASH_DEL(native.spaces, space);
		free_map(&space->map);
		free(space->told.list);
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
		file->library = library_open(elf_file_open(fd));
	}
	if (!file->library || file->has_debug || view_is_same(file->no_debug, view))
		return;

	file->has_debug = library_find_debug(file->library, pid, mapping->path);
	if (!file->has_debug)
		file->no_debug = view_of(pid);
}

/*
 * YJIT reserves its room at once, without access, and fills it from the start. The pages that it is
 * writing are not executable. So a reserve is a run of anonymous mappings that starts with code and
 * ends with a large one that has no access. A kernel may also keep the name that Ruby gives it.
 */
static struct ranges read_reserves(pid_t pid)
{
	FILE *stream = fdopen(proc_open(pid, "maps"), "r");
	struct code_range run = {}, range;
	struct ranges reserves = {};
	char *line = NULL, modes[5];
	size_t size = 0;

	while (stream && getline(&line, &size, stream) > 0) {
		bool is_code, is_large;
		int path = 0;

		*strchrnul(line, '\n') = '\0';
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4c %*s %*s %*s %n", &range.start,
			   &range.end, modes, &path) != 3 ||
		    !proc_is_generated(line + path))
			continue;
		is_code = modes[2] == 'x' || strstr(line + path, "jit_reserve_addr_space");
		is_large = range.end - range.start >= MIN_RESERVE;
		if (range.start == run.end)
			run.end = range.end;
		else if (is_code)
			run = range;
		else
			continue;

		if (is_large && modes[0] == '-')
			array_append(reserves.list, reserves.count, run);
		if (is_large && modes[2] != 'x')
			run = (struct code_range){};
	}
	free(line);
	if (stream)
		fclose(stream);
	return reserves;
}

/* The files are opened now, while the process is there to open them through. */
static struct code_map read_map(pid_t pid)
{
	const struct view view = view_of(pid);
	struct code_map map = { .reserves = read_reserves(pid) };

	proc_maps(pid, &map.maps);
	for (size_t i = 0; i < map.maps.count; i++)
		if (map.maps.list[i].inode)
			open_file(file_of(&map.maps.list[i]), pid, &map.maps.list[i], view);
	map.read_at = now_ns();
	return map;
}

static struct code_map *map_of(uint32_t vm)
{
	while (native.nr_vms < vm)
		array_append(native.vms, native.nr_vms, (struct code_map){});
	return &native.vms[vm - 1];
}

void native_add_vm(uint32_t vm, pid_t pid)
{
	free_map(map_of(vm));
	*map_of(vm) = read_map(pid);
}

/* A reserve counts as one mapping. The result has no path if there is none. */
static struct proc_mapping mapping_at(const struct code_map *map, uint64_t address)
{
	for (size_t i = 0; i < map->reserves.count; i++) {
		const struct code_range *range = &map->reserves.list[i];

		if (address >= range->start && address < range->end)
			return (struct proc_mapping){ range->start, range->end, .path = "" };
	}
	for (size_t i = 0; i < map->maps.count; i++)
		if (address >= map->maps.list[i].start && address < map->maps.list[i].end)
			return map->maps.list[i];
	return (struct proc_mapping){};
}

static bool same_code(const struct proc_mapping *a, const struct proc_mapping *b)
{
	return a->inode == b->inode && a->device == b->device &&
	       (!a->inode || a->start - a->offset == b->start - b->offset);
}

/* False if the pid has exited or exec'd since: its program is no longer where it was. */
static bool same_program(const struct code_map *now, const struct code_map *then)
{
	for (size_t i = 0; i < then->maps.count; i++) {
		const struct proc_mapping *program = &then->maps.list[i];

		if (program->inode) {
			const struct proc_mapping there = mapping_at(now, program->start);

			return same_code(&there, program);
		}
	}
	return false;
}

static struct space *space_of(struct rprof_who who)
{
	struct space *space;

	HASH_FIND(hh, native.spaces, &who.cookie, sizeof(who.cookie), space);
	if (!space) {
		if (HASH_COUNT(native.spaces) >= MAX_SPACES)
			forget_spaces();
		space = xzalloc(sizeof(*space));
		space->cookie = who.cookie;
		space->map.read_at = map_of(who.vm)->read_at;
		HASH_ADD(hh, native.spaces, cookie, sizeof(space->cookie), space);
	}
	return space;
}

static void reread(struct space *space, struct rprof_who who)
{
	struct code_map map = read_map(who.pid);

	if (same_program(&map, map_of(who.vm))) {
		free_map(&space->map);
		space->map = map;
	} else {
		space->map.read_at = map.read_at;
		free_map(&map);
	}
}

static void look_for(struct space *space, struct rprof_who who, uint64_t address)
{
	if (now_ns() - space->missed_at > MISSES_NS)
		space->nr_missed = 0;
	if (space->nr_missed == MAX_MISSES)
		return;
	for (unsigned int i = 0; i < space->nr_missed; i++)
		if (space->missed[i] == PAGE_OF(address))
			return;

	reread(space, who);
	if (mapping_at(&space->map, address).path)
		return;
	if (!space->nr_missed)
		space->missed_at = now_ns();
	space->missed[space->nr_missed++] = PAGE_OF(address);
}

void native_expect_unloads(void)
{
	native.unloads = true;
}

/* Reading all that Rails has mapped takes five million instructions, and this a few thousand. */
static bool is_still_there(struct rprof_who who, const struct proc_mapping *mapping)
{
	struct mapped_file *file = file_of(mapping);
	struct stat status;
	bool there;
	int fd;

	if (!mapping->inode)
		return !proc_is_generated(mapping->path);
	if (!native.unloads)
		return true;
	if (file->seen_in == who.cookie && now_ns() - file->seen_at <= RPROF_MAPPING_TRUST_NS)
		return true;
	fd = proc_open_mapping(who.pid, mapping);
	if (fd < 0)
		return false;
	there = !fstat(fd, &status) && status.st_ino == mapping->inode;
	close(fd);
	if (there) {
		file->seen_in = who.cookie;
		file->seen_at = now_ns();
	}
	return there;
}

/* Generated code grows, and the collector keeps no answer that overlaps an earlier one. */
static void keep_apart(struct ranges *told, uint64_t address, struct proc_mapping *mapping)
{
	struct code_range range = { mapping->start, mapping->end };
	size_t i;

	for (i = 0; i < told->count; i++) {
		if (address < told->list[i].start)
			range_narrow(&range, 0, told->list[i].start);
		else if (address >= told->list[i].end)
			range_narrow(&range, told->list[i].end, UINT64_MAX);
		else
			break;
	}
	if (i == told->count)
		array_append(told->list, told->count, range);
	mapping->start = told->list[i].start;
	mapping->end = told->list[i].end;
}

/* What a process has loaded since the attach may differ from what its siblings have there. */
static struct proc_mapping find_mapping(struct rprof_who who, uint64_t address, __u32 *inherited)
{
	struct proc_mapping then, now;
	struct space *space;

	/* The process that was attached had exited by then, but has left a child with its VM. */
	if (!map_of(who.vm)->maps.count)
		native_add_vm(who.vm, who.pid);
	then = mapping_at(map_of(who.vm), address);
	space = space_of(who);

	now = mapping_at(&space->map, address);
	if (!now.path && (!then.path || (then.inode && !file_of(&then)->opened)))
		look_for(space, who, address);
	else if (now_ns() - space->map.read_at > RPROF_MAPPING_TRUST_NS &&
		 !is_still_there(who, now.path ? &now : &then))
		reread(space, who);
	now = mapping_at(&space->map, address);

	/* A library that is gone may have been there for the sample. */
	*inherited = then.path && (!now.path || same_code(&now, &then));
	if (*inherited)
		return then;
	if (now.path && proc_is_generated(now.path))
		keep_apart(&space->told, address, &now);
	return now;
}

static struct library *library_of(const struct proc_mapping *mapping)
{
	if (strcmp(mapping->path, "[vdso]"))
		return mapping->inode ? file_of(mapping)->library : NULL;
	native.vdso = native.vdso ?: library_open(elf_file_open_vdso());
	return native.vdso;
}

/* Narrows @found to the addresses that have the same name. */
static bool name_code(const struct proc_mapping *mapping, uint64_t address,
		      struct rprof_found_name *found, FILE *out)
{
	struct library *library = library_of(mapping);
	struct code_name name;
	uint64_t in_file;

	if (!library)
		return false;
	if (!elf_file_code_address(library_file(library),
				   address - mapping->start + mapping->offset, &in_file)) {
		found->start = address;
		found->end = address + 1;
		return false;
	}
	library_name(library, mapping->inode ? basename(mapping->path) : "vdso", in_file, &name);
	if (in_file - name.alike.start < address - found->start)
		found->start = address - (in_file - name.alike.start);
	if (name.alike.end - in_file < found->end - address)
		found->end = address + (name.alike.end - in_file);
	found->function = name.function ? address - (in_file - name.function) : 0;
	found->line = name.source.line;
	found->part = name.part;
	fwrite(name.label, 1, strlen(name.label) + 1, out);
	fputs(found->line ? name.source.path : mapping->path, out);
	return true;
}

void native_name(struct rprof_who who, uint64_t address, struct rprof_found_name *found, FILE *out)
{
	struct proc_mapping mapping = {};

	*found = (struct rprof_found_name){};
	if (who.vm)
		mapping = find_mapping(who, address, &found->inherited);
	if (!mapping.path)
		return;
	found->start = mapping.start;
	found->end = mapping.end;

	if (proc_is_generated(mapping.path)) {
		found->part = CAPTURE_PART_INTERPRETER;
		fputs("(generated code)", out);
		return;
	}
	if (name_code(&mapping, address, found, out))
		return;
	/* Such as [vsyscall]. */
	if (!mapping.inode) {
		fputs(mapping.path, out);
		return;
	}
	/* Another process may yet open it. */
	if (!file_of(&mapping)->opened)
		found->end = found->start;
	fprintf(out, "[%s]%c%s", basename(mapping.path), '\0', mapping.path);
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
