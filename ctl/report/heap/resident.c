// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Shows where the resident size of a process goes, and names fragmentation. */
#include "report/heap/query.h"
#include "report/print/print.h"

/* Free memory is the cause if it is this share of the process, and worth doing something about. */
#define MIN_FRAGMENTED_PERCENT 25
#define MIN_FRAGMENTED_BYTES (8 << 20)

static const char *const part_names[NR_RESIDENT_PARTS] = {
	[RESIDENT_LIVE_SLOTS] = "live slots",
	[RESIDENT_FREE_SLOTS] = "free slots",
	[RESIDENT_HELD] = "held by objects, from malloc",
	[RESIDENT_MALLOC_USED] = "other use of malloc: the VM, C extensions, its own overhead",
	[RESIDENT_MALLOC_FREE] = "free inside malloc",
	[RESIDENT_JIT] = "JIT code",
	[RESIDENT_STACKS] = "stacks",
	[RESIDENT_FILES] = "files: programs, libraries and their data",
	[RESIDENT_REST] = "the rest",
};

static const struct {
	const char *name;
	const char *remedy;
} mallocs[NR_MALLOC_KINDS] = {
	[MALLOC_GLIBC] = { "glibc's malloc", "try MALLOC_ARENA_MAX=2, or jemalloc" },
	[MALLOC_MUSL] = { "musl's malloc", "try jemalloc" },
	[MALLOC_JEMALLOC] = { "jemalloc", "try MALLOC_CONF=background_thread:true,narenas:2" },
};

static bool is_cause(uint64_t bytes, uint64_t total)
{
	return bytes >= MIN_FRAGMENTED_BYTES && percent(bytes, total) >= MIN_FRAGMENTED_PERCENT;
}

static void show_causes(FILE *out, const struct resident *resident, uint64_t total)
{
	const uint64_t in_malloc = resident->parts[RESIDENT_MALLOC_FREE];
	const uint64_t in_slots = resident->parts[RESIDENT_FREE_SLOTS];

	if (resident->malloc_kind && is_cause(in_malloc, total))
		fprintf(out, "fragmentation: %s keeps %s that nothing uses; %s\n",
			mallocs[resident->malloc_kind].name, spell_bytes(in_malloc).text,
			mallocs[resident->malloc_kind].remedy);
	if (is_cause(in_slots, total))
		fprintf(out,
			"fragmentation: Ruby keeps %s of slots that no object uses; try GC.compact\n",
			spell_bytes(in_slots).text);
}

static void show_part(FILE *out, const struct resident *resident, enum resident_part part,
		      uint64_t total)
{
	const bool in_malloc = part == RESIDENT_MALLOC_USED || part == RESIDENT_MALLOC_FREE;

	if (in_malloc && !resident->malloc_kind)
		return;
	fprintf(out, "%15s %6.1f%%  %s%s\n", spell_count(resident->parts[part]).text,
		percent(resident->parts[part], total), part_names[part],
		part == RESIDENT_REST && !resident->malloc_kind ?
			", with what is free or used inside a malloc that rprof does not know" :
			"");
}

void show_resident(FILE *out, const struct graph *graph)
{
	const struct resident *resident = &graph->resident;
	uint64_t total = 0;

	for (int part = 0; part < NR_RESIDENT_PARTS; part++)
		total += resident->parts[part];
	if (!total || resident->malloc_kind >= NR_MALLOC_KINDS) {
		fputs("the resident size cannot be accounted for: the process's smaps or pagemap could not be read\n\n",
		      out);
		return;
	}
	fprintf(out, "pid %" PRIu32 " has %s resident", graph->pid, spell_bytes(total).text);
	if (resident->swapped)
		fprintf(out, ", and %s in swap", spell_bytes(resident->swapped).text);
	fprintf(out, "\n%s of that is shared with its parent or other forks, and %s as files\n",
		spell_bytes(resident->forked).text, spell_bytes(resident->shared_files).text);
	show_causes(out, resident, total);
	fprintf(out, "\n%15s %7s  %s\n", "resident", "share", "part");
	for (int part = 0; part < NR_RESIDENT_PARTS; part++)
		show_part(out, resident, part, total);
	fputc('\n', out);
}
