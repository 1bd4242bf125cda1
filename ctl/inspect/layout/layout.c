// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Where layouts come from: the built-in tables, DWARF, and a cache of what DWARF gave. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arch.h"
#include "inspect/layout/dwarf.h"
#include "inspect/layout/layout.h"
#include "lib/access.h"
#include "lib/compare.h"

#define QUOTED(text) #text
/* clang-format off */
#define TABLES_OF(arch) QUOTED(inspect/layout/tables/arch/all.inc)
/* clang-format on */

static const struct layout_table tables[] = {
#include TABLES_OF(RPROF_ARCH)
};

unsigned int ruby_version_number(const char *text)
{
	unsigned int major, minor, patch = 0;

	if (sscanf(text, "%3u.%3u.%3u", &major, &minor, &patch) < 2)
		return 0;
	return RUBY_VERSION(major, minor, patch);
}

/* RPROF_OMIT_LAYOUTS=3.1,3.4 or =all shows how rprofctl fares on a Ruby that it does not know. */
static bool is_omitted(unsigned int version)
{
	const char *list = getenv("RPROF_OMIT_LAYOUTS");

	while (list) {
		if (!strcmp(list, "all") ||
		    RUBY_SERIES(ruby_version_number(list)) == RUBY_SERIES(version))
			return true;
		list = strchr(list, ',');
		list += !!list;
	}
	return false;
}

/* The same series comes first. A table holds from its release on, so older beats newer. */
static uint64_t distance(unsigned int table, unsigned int version)
{
	const uint64_t series = abs((int)RUBY_SERIES(table) - (int)RUBY_SERIES(version));

	return series << 33 | (uint64_t)(table > version) << 32 | abs((int)table - (int)version);
}

static int by_distance(const void *a, const void *b, void *version)
{
	const struct layout_table *const *left = a, *const *right = b;
	uint64_t x = distance(ruby_version_number((*left)->version), *(unsigned int *)version);
	uint64_t y = distance(ruby_version_number((*right)->version), *(unsigned int *)version);

	return compare(x, y);
}

const struct layout_table *layout_nearest(unsigned int version, size_t rank)
{
	const struct layout_table *sorted[ARRAY_SIZE(tables)];
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (!is_omitted(ruby_version_number(tables[i].version)))
			sorted[count++] = &tables[i];
	qsort_r(sorted, count, sizeof(*sorted), by_distance, &version);
	return rank < count ? sorted[rank] : NULL;
}

bool layout_cached(const struct elf_file *file, struct rprof_layout *layout)
{
	char id[BUILD_ID_SIZE];

	return elf_file_build_id(file, id) &&
	       process_access(ACCESS_CACHED, 0, id, layout, sizeof(*layout)) == sizeof(*layout);
}

/* Failure costs only time, and whatever is read back is checked like any other layout. */
void layout_cache(const struct elf_file *file, const struct rprof_layout *layout)
{
	char id[BUILD_ID_SIZE];

	if (elf_file_build_id(file, id))
		process_access(ACCESS_CACHE, 0, id, (void *)layout, sizeof(*layout));
}

int layout_derive(const struct elf_file *file, pid_t pid, struct rprof_layout *layout,
		  struct error *err)
{
	/* A handle of its own, so that the sections are freed afterwards. */
	struct elf_file *own = elf_file_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0));
	struct elf_file *debug = NULL;
	int ret;

	if (own)
		own->home = pid;
	ret = own ? dwarf_layout(own, layout, err) : fail(err, "it cannot be read");
	if (ret)
		debug = elf_file_open_debug(file, pid);
	if (debug)
		ret = dwarf_layout(debug, layout, err);
	elf_file_close(debug);
	elf_file_close(own);
	return ret;
}
