// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds where to probe an allocator, by the names that it exports. */
#include <fnmatch.h>

#include "inspect/arch/disasm.h"
#include "inspect/arch/site.h"
#include "inspect/code/function.h"
#include "inspect/code/malloc.h"

/* jemalloc has about fifty. */
#define MAX_SITES 256
/* musl's jumps lead to some 200 places. */
#define MAX_LEADS 2048
/* The bytes that are read at once where a function has no bounds. */
#define MAX_RUN 512

/* reallocarray() and strdup() call these. jemalloc has its own new and delete, which do not. */
static const struct {
	const char *name;
	enum rprof_call call;
} functions[] = {
	{ "malloc", RPROF_CALL_MALLOC },
	{ "calloc", RPROF_CALL_CALLOC },
	{ "realloc", RPROF_CALL_REALLOC },
	{ "rallocx", RPROF_CALL_REALLOC },
	{ "memalign", RPROF_CALL_MEMALIGN },
	{ "aligned_alloc", RPROF_CALL_MEMALIGN },
	{ "posix_memalign", RPROF_CALL_POSIX_MEMALIGN },
	{ "valloc", RPROF_CALL_NEW },
	{ "pvalloc", RPROF_CALL_NEW },
	{ "mallocx", RPROF_CALL_NEW },
	{ "_Znwm*", RPROF_CALL_NEW },
	{ "_Znam*", RPROF_CALL_NEW },
	{ "free", RPROF_CALL_FREE },
	{ "free_sized", RPROF_CALL_FREE },
	{ "free_aligned_sized", RPROF_CALL_FREE },
	{ "dallocx", RPROF_CALL_FREE },
	{ "sdallocx", RPROF_CALL_FREE },
	{ "_ZdlPv*", RPROF_CALL_FREE },
	{ "_ZdaPv*", RPROF_CALL_FREE },
};

struct search {
	const struct elf_file *file;
	struct rprof_site sites[MAX_SITES];
	size_t count, nr_entries; /* the entries come first */
	bool has_malloc;

	uint64_t memset, memcpy;
	uint64_t leads[MAX_LEADS];
	struct code_range read[MAX_LEADS];
	size_t nr_leads, nr_read;
	bool bounded; /* the last of those is a whole function */
};

/* Several names may share their code. Returns whether the list is full. */
static bool add_site(struct search *search, uint64_t address, enum rprof_call call)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->sites[i].address == address)
			return false;
	if (search->count < MAX_SITES)
		search->sites[search->count++] = (struct rprof_site){ address, .point.kind = call };
	return search->count == MAX_SITES;
}

static bool note_entry(const char *name, const GElf_Sym *symbol, void *data)
{
	struct search *search = data;
	const GElf_Phdr *segment;

	if (symbol->st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol->st_info) != STT_FUNC ||
	    GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (fnmatch(functions[i].name, name, 0))
			continue;
		/* A breakpoint in data would corrupt it. */
		segment = elf_file_segment(search->file, symbol->st_value);
		if (!segment || !(segment->p_flags & PF_X))
			return false;
		search->has_malloc |= functions[i].call == RPROF_CALL_MALLOC;
		return add_site(search, symbol->st_value, functions[i].call);
	}
	return false;
}

static bool is_fate(const struct rprof_site *site)
{
	return site->point.kind >= RPROF_CALL_FREE;
}

static void add_lead(struct search *search, uint64_t address)
{
	if (search->nr_leads < MAX_LEADS)
		search->leads[search->nr_leads++] = address;
}

static bool was_read(const struct search *search, uint64_t address)
{
	for (size_t i = 0; i < search->nr_read; i++)
		if (address >= search->read[i].start && address < search->read[i].end)
			return true;
	return false;
}

static bool is_entry(const struct search *search, uint64_t address)
{
	for (size_t i = 0; i < search->nr_entries; i++)
		if (search->sites[i].address == address)
			return true;
	return false;
}

/* calloc() may end in memset(), whose own returns are far too busy to probe. */
static void note_jump(struct search *search, const struct insn *insn)
{
	const uint64_t to = disasm_destination(search->file, insn);

	if (!insn->target && !insn->data)
		return;
	if (to && (is_entry(search, to) ||
		   (to == insn->target && to != search->memset && to != search->memcpy)))
		add_lead(search, to);
	else if (insn->last)
		add_site(search, insn->address, RPROF_CALL_FILL);
}

static bool note_exit(const struct insn *insn, void *data)
{
	struct search *search = data;
	struct code_range *piece = &search->read[search->nr_read - 1];

	if (!search->bounded) {
		if (insn->address - piece->start > MAX_RUN) {
			piece->end = insn->address;
			add_lead(search, insn->address);
			return true;
		}
		piece->end = insn->address + 1;
	}
	if (insn->kind == INSN_RETURN)
		add_site(search, insn->address, RPROF_CALL_RETURN);
	else if (insn->kind == INSN_JUMP && !was_read(search, insn->target))
		note_jump(search, insn);
	return insn->last && !search->bounded;
}

/*
 * Reads all the code that can run on an allocating function's frame. musl does not say where its
 * functions end, so there each run of instructions is followed to its last.
 */
static void find_exits(struct search *search)
{
	GElf_Sym symbol;

	search->memset = elf_file_symbol(search->file, "memset", &symbol) ? symbol.st_value : 0;
	search->memcpy = elf_file_symbol(search->file, "memcpy", &symbol) ? symbol.st_value : 0;
	for (size_t i = 0; i < search->nr_entries; i++)
		if (!is_fate(&search->sites[i]))
			add_lead(search, search->sites[i].address);

	for (size_t i = 0; i < search->nr_leads; i++) {
		const uint64_t lead = search->leads[i];
		struct code_range range;

		if (was_read(search, lead))
			continue;
		search->bounded = unwind_function(search->file, lead, &range);
		if (!search->bounded)
			range = (struct code_range){ lead, lead + 2 * MAX_RUN };
		search->read[search->nr_read++] = range;
		disasm_range(search->file, range, note_exit, search);
	}
}

void malloc_put_sites(FILE *out, const struct elf_file *file, bool tracks)
{
	struct search search = { .file = file };

	elf_file_symbols(file, note_entry, &search);
	if (!search.has_malloc)
		return;
	search.nr_entries = search.count;
	if (tracks)
		find_exits(&search);
	for (struct rprof_site *site = search.sites; site < search.sites + search.nr_entries;
	     site++)
		if (tracks || !is_fate(site))
			site->address = site_of_hot_entry(file, site->address) ?: site->address;

	/* Whatever can become of a block is probed before any is picked. */
	for (size_t i = 0; tracks && i < search.count; i++)
		if (is_fate(&search.sites[i]))
			site_put(out, file, search.sites[i]);
	for (size_t i = 0; i < search.count; i++)
		if (!is_fate(&search.sites[i]))
			site_put(out, file, search.sites[i]);
}
