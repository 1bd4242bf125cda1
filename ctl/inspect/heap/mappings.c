// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads a process's maps, smaps and pagemap. */
#include <stdlib.h>
#include <unistd.h>

#include "inspect/heap/mappings.h"
#include "lib/array.h"
#include "lib/proc.h"

#define MODES_SIZE 4

static const char *next_field(const char *at)
{
	at = strchrnul(at, ' ');
	return at + strspn(at, " ");
}

/* As in "7f00-7f10 rw-p 00000000 00:00 0 [heap]". A pause lasts while this runs, so no scanf(). */
static bool parse_mapping(const char *line, struct mapping *mapping)
{
	const char *modes = next_field(line), *inode = next_field(next_field(next_field(modes)));
	const char *path = next_field(inode);
	char *dash;

	*mapping = (struct mapping){ .range.start = strtoull(line, &dash, 16) };
	if (*dash != '-' || strnlen(modes, MODES_SIZE) < MODES_SIZE)
		return false;
	mapping->range.end = strtoull(dash + 1, NULL, 16);
	mapping->writable = modes[1] == 'w' && modes[3] == 'p';
	mapping->executable = modes[2] == 'x';
	mapping->shut = !strncmp(modes, "---", strlen("---"));
	if (!strcmp(path, "[heap]\n"))
		mapping->kind = MAPPING_BRK;
	else if (!strcmp(path, "[stack]\n"))
		mapping->kind = MAPPING_MAIN_STACK;
	else if (*inode != '0' || !strncmp(path, "[v", strlen("[v"))) /* as [vdso] */
		mapping->kind = MAPPING_FILE;
	return true;
}

static void parse_size(const char *line, struct mapping *mapping)
{
	const struct {
		const char *key;
		u64 *bytes;
	} sizes[] = {
		{ "Rss:", &mapping->resident },
		{ "Shared_Clean:", &mapping->shared_clean },
		{ "Shared_Dirty:", &mapping->shared_dirty },
		{ "Anonymous:", &mapping->anonymous },
		{ "Swap:", &mapping->swapped },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		if (*line == *sizes[i].key && !strncmp(line, sizes[i].key, strlen(sizes[i].key)))
			*sizes[i].bytes = strtoull(line + strlen(sizes[i].key), NULL, 10) << 10;
}

struct mappings mappings_read(pid_t pid, const char *file)
{
	const int fd = proc_open(pid, file);
	FILE *in = fd < 0 ? NULL : fdopen(fd, "r");
	struct mappings mappings = {};
	struct mapping mapping;
	char *line = NULL;
	size_t room = 0;
	u64 end = 0;

	while (in && getline(&line, &room, in) > 0) {
		if (*line >= 'A' && *line <= 'Z') {
			if (mappings.count)
				parse_size(line, &mappings.list[mappings.count - 1]);
		} else if (parse_mapping(line, &mapping) && mapping.range.end > end) {
			/* One that changes meanwhile can come twice. */
			mapping.range.start = max_t(u64, mapping.range.start, end);
			end = mapping.range.end;
			array_append(mappings.list, mappings.count, mapping);
		}
	}
	free(line);
	if (in)
		fclose(in);
	return mappings;
}

size_t pagemap_read(int fd, struct range range, u64 entries[PAGEMAP_BATCH])
{
	const size_t count = min_t(u64, (range.end - range.start) / PAGE_BYTES, PAGEMAP_BATCH);
	const ssize_t len = pread(fd, entries, count * sizeof(*entries),
				  range.start / PAGE_BYTES * sizeof(*entries));

	return len > 0 ? len / sizeof(*entries) : 0;
}

enum page_state {
	PAGE_UNTOUCHED,
	PAGE_OWN,
	PAGE_SHARED,
};

static void add_run(struct memory_runs *runs, struct range range, enum page_state state)
{
	struct memory_run *last = runs->count ? &runs->list[runs->count - 1] : NULL;
	const bool untouched = state == PAGE_UNTOUCHED;
	const struct memory_run run = { range, untouched ? RUN_OF_ZEROS : 0, state == PAGE_SHARED };

	if (last && last->range.end == range.start && last->offset == run.offset &&
	    last->shared == run.shared)
		last->range.end = range.end;
	else
		array_append(runs->list, runs->count, run);
	runs->bytes += untouched ? 0 : range.end - range.start;
}

static enum page_state state_of(u64 entry, bool by_sharing)
{
	if (!(entry & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED)))
		return PAGE_UNTOUCHED;
	return by_sharing && !(entry & PAGEMAP_EXCLUSIVE) ? PAGE_SHARED : PAGE_OWN;
}

/* An untouched page of a file is not zeros, so it is in no run. */
void runs_add(struct memory_runs *runs, const struct mapping *mapping, u64 start,
	      const u64 *entries, size_t count, bool by_sharing)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		const enum page_state state = state_of(entries[first], by_sharing);

		while (end < count && state_of(entries[end], by_sharing) == state)
			end++;
		if (state != PAGE_UNTOUCHED || mapping->kind != MAPPING_FILE)
			add_run(runs,
				(struct range){ start + first * PAGE_BYTES,
						start + end * PAGE_BYTES },
				state);
	}
}

void runs_add_untouched(struct memory_runs *runs, const struct mapping *mapping)
{
	add_run(runs, mapping->range, PAGE_UNTOUCHED);
}

static bool add_mapping(struct memory_runs *runs, int pagemap, const struct mapping *mapping,
			bool for_copy)
{
	u64 entries[PAGEMAP_BATCH];

	for (struct range left = mapping->range; left.start < left.end;) {
		const size_t count = pagemap_read(pagemap, left, entries);

		if (!count)
			return false;
		runs_add(runs, mapping, left.start, entries, count, for_copy);
		left.start += count * PAGE_BYTES;
	}
	return true;
}

struct memory_runs runs_find(pid_t pid, const struct mappings *mappings, bool for_copy)
{
	const int pagemap = proc_open(pid, "pagemap");
	struct memory_runs runs = {};
	bool ok = pagemap >= 0;

	for (size_t i = 0; i < mappings->count && ok; i++)
		if (for_copy ? mappings->list[i].writable : is_read_ahead(&mappings->list[i]))
			ok = add_mapping(&runs, pagemap, &mappings->list[i], for_copy);
	if (pagemap >= 0)
		close(pagemap);
	if (ok)
		return runs;
	free(runs.list);
	return (struct memory_runs){};
}
