// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads how much memory is left on the machine, and in each cgroup above this process. */
#include <stdlib.h>
#include <string.h>

#include "lib/base.h"
#include "lib/spare.h"

#define UNKNOWN UINT64_MAX

static const struct hierarchy {
	const char *mark; /* in /proc/self/cgroup, before the path */
	const char *mount, *limit, *usage;
	const char *cache; /* in memory.stat: the part of the usage that is soonest given back */
} hierarchies[] = {
	{ "0::", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file " },
	{ ":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
	  "total_inactive_file " },
};

/* The rest of the first line that has @key, or NULL. The caller frees it. */
static char *text_after(const char *directory, const char *file, const char *key)
{
	char *path = xasprintf("%s/%s", directory, file), *line = NULL, *text = NULL;
	FILE *in = fopen(path, "re");
	size_t room = 0;

	while (in && !text && getline(&line, &room, in) > 0) {
		const char *found = strstr(line, key);

		line[strcspn(line, "\n")] = '\0';
		text = found ? xstrdup(found + strlen(key)) : NULL;
	}
	if (in)
		fclose(in);
	free(line);
	free(path);
	return text;
}

static uint64_t number_after(const char *directory, const char *file, const char *key)
{
	char *text = text_after(directory, file, key), *end = text;
	uint64_t number = text ? strtoull(text, &end, 10) : 0;

	if (end == text)
		number = UNKNOWN;
	free(text);
	return number;
}

static uint64_t left_in(const struct hierarchy *h, const char *cgroup)
{
	const uint64_t limit = number_after(cgroup, h->limit, "");
	const uint64_t cache = number_after(cgroup, "memory.stat", h->cache);
	uint64_t used = number_after(cgroup, h->usage, "");

	if (limit == UNKNOWN || used == UNKNOWN)
		return UNKNOWN;
	used -= cache < used ? cache : 0;
	return used < limit ? limit - used : 0;
}

/* A container may see its own cgroup at the top, under none of the names on its path. */
static uint64_t least_above(const struct hierarchy *h, uint64_t least)
{
	char *own = text_after("/proc/self", "cgroup", h->mark);
	char *path = xasprintf("%s%s", h->mount, own ?: "");

	for (; own && strlen(path) >= strlen(h->mount); *strrchr(path, '/') = '\0') {
		const uint64_t left = left_in(h, path);

		least = left < least ? left : least;
	}
	free(path);
	free(own);
	return least;
}

uint64_t spare_memory(void)
{
	const uint64_t kib = number_after("/proc", "meminfo", "MemAvailable:");
	uint64_t least = kib == UNKNOWN ? 0 : kib << 10;

	for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++)
		least = least_above(&hierarchies[i], least);
	return least;
}
