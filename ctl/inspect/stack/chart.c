// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes the map of a process's machine code, and keeps the tables of its files. */
#include <stdlib.h>

#include "inspect/arch/rows.h"
#include "inspect/code/callers.h"
#include "inspect/ruby/iseqs.h"
#include "inspect/ruby/jit.h"
#include "inspect/stack/chart.h"
#include "lib/intern.h"
#include "lib/proc.h"
#include "native/table.h"

#define VDSO_KEY 1

/* It stays open, so that no other gets its inode. */
struct code_file {
	uint64_t key;
	const struct elf_file *elf;
	struct rprof_table *table;
	size_t size;
	bool built;
	uint64_t leaf, link; /* the last that were asked for and found, as it numbers addresses */
};

static struct {
	struct address_table keys;
	struct code_file *files; /* by a key's number */
	struct address_table inodes; /* as mappings name them, which on overlayfs is another way */
	uint32_t *numbers; /* of the key for each of those */
	uint64_t space_keys[RPROF_MAX_REGIONS]; /* of each region of the last space */
} known;

/* It is the same for every inspector, since rprofctl keeps it. */
static uint64_t key_of(const struct elf_file *elf)
{
	struct stat st = {};
	uint64_t key;

	fstat(elf->fd, &st);
	key = rprof_hash(rprof_hash(rprof_hash(0, st.st_dev), st.st_ino), st.st_size);
	return rprof_hash(rprof_hash(key, st.st_mtim.tv_sec), st.st_mtim.tv_nsec) | 1ULL << 63;
}

static uint32_t add_file(uint64_t key, const struct elf_file *elf)
{
	uint32_t count = known.keys.count;
	const uint32_t number = address_intern(&known.keys, key);

	if (number == count)
		array_append(known.files, count, ((struct code_file){ .key = key, .elf = elf }));
	return number;
}

/* NULL if it cannot be opened now. */
static const struct code_file *file_of(pid_t pid, const struct proc_mapping *mapping)
{
	const uint64_t inode = rprof_hash(rprof_hash(0, mapping->device), mapping->inode);
	uint32_t at = address_find(&known.inodes, inode), count = known.inodes.count;
	struct elf_file *elf;

	if (!mapping->inode && strcmp(mapping->path, "[vdso]"))
		return NULL;
	if (at == ADDRESS_UNKNOWN) {
		elf = mapping->inode ? elf_file_open(proc_open_mapping(pid, mapping)) :
				       elf_file_open_vdso();
		if (!elf)
			return NULL;
		at = address_intern(&known.inodes, inode);
		array_append(known.numbers, count,
			     add_file(mapping->inode ? key_of(elf) : VDSO_KEY, elf));
		if (known.files[known.numbers[at]].elf != elf)
			elf_file_close(elf);
	}
	return &known.files[known.numbers[at]];
}

static struct rprof_region region_of(pid_t pid, const struct proc_mapping *mapping)
{
	struct rprof_region region = { .range = { mapping->start, mapping->end - mapping->start } };
	const struct code_file *file = file_of(pid, mapping);
	uint64_t address;

	if (file && elf_file_code_address(file->elf, mapping->offset, &address)) {
		region.bias = mapping->start - address;
		region.table = file->key;
	}
	return region;
}

static bool is_wanted(const struct rprof_map *map, const struct proc_mapping *mapping, bool all)
{
	const struct rprof_range range = { mapping->start, mapping->end - mapping->start };

	if (!all)
		return map->jit.code.size &&
		       rprof_in_range(range, map->landmarks.interpreter[0].start);
	return mapping->end <= RPROF_USER_WORD_MASK &&
	       !rprof_in_range(map->jit.code, mapping->start);
}

struct rprof_map *chart_process(struct rprof_reader *r, const struct ruby *ruby,
				struct rprof_jit jit, bool all)
{
	struct rprof_map *map = xzalloc(RPROF_MAP_SIZE(RPROF_MAX_REGIONS));
	struct proc_maps maps;

	map->jit = jit;
	jit_find(r, ruby, 0, &map->jit);
	map->landmarks = ruby_landmarks(r, ruby);

	proc_maps(ruby->pid, &maps);
	/* The VM and the C library come first, and so lie highest. */
	for (size_t i = maps.count > RPROF_MAX_REGIONS && all ? maps.count - RPROF_MAX_REGIONS : 0;
	     i < maps.count; i++)
		if (is_wanted(map, &maps.list[i], all))
			map->regions[map->nr_regions++] = region_of(ruby->pid, &maps.list[i]);
	proc_maps_free(&maps);
	return map;
}

struct rprof_map *chart_binary(const struct binary *binary)
{
	struct rprof_map *map = xzalloc(RPROF_MAP_SIZE(1));

	map->regions[map->nr_regions++].table = key_of(binary->file);
	add_file(map->regions->table, binary->file);
	return map;
}

const struct rprof_table *chart_table(uint64_t key, size_t *size)
{
	const uint32_t number = address_find(&known.keys, key);
	struct code_file *file;

	*size = 0;
	if (number == ADDRESS_UNKNOWN)
		return NULL;
	file = &known.files[number];
	if (!file->built) {
		const struct table_rows own = rows_for_bare_code(file->elf);

		file->table = table_of_file(file->elf, own, &file->size);
		free(own.list);
	}
	file->built = true;
	*size = file->size;
	return file->table;
}

const struct rprof_space *chart_space(struct rprof_map *map)
{
	static const struct rprof_table *tables[RPROF_MAX_REGIONS];
	static struct rprof_space space;
	size_t size;

	free((void *)space.map);
	space = (struct rprof_space){ map, tables, rprof_map_salt(map, 0) };
	for (uint32_t i = 0; i < map->nr_regions; i++) {
		known.space_keys[i] = map->regions[i].table;
		tables[i] = chart_table(map->regions[i].table, &size);
		map->regions[i].table = tables[i] ? i + 1 : 0;
	}
	return &space;
}

uint64_t chart_link(const struct rprof_space *space, uint64_t ip)
{
	const struct rprof_region *region = rprof_map_region(space->map, ip);
	struct code_file *file;

	if (!region || !region->table ||
	    rprof_table_rule(space->tables[region->table - 1], ip - region->bias).kind !=
		    RPROF_RULE_LINK)
		return 0;
	file = &known.files[address_find(&known.keys, known.space_keys[region->table - 1])];
	if (file->leaf != ip - region->bias) {
		file->leaf = ip - region->bias;
		file->link = sole_return_address(file->elf, file->leaf);
	}
	return file->link ? file->link + region->bias : 0;
}
