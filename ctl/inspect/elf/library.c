// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names the addresses of one library or program, from all that is known of it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "inspect/elf/debug.h"
#include "inspect/elf/interpreter.h"
#include "inspect/elf/library.h"
#include "inspect/elf/spans.h"
#include "inspect/elf/symbols.h"

static const char *const plt_sections[] = { ".plt", ".plt.sec", ".plt.got" };

struct library {
	struct elf_file *file;
	struct elf_file *debug, *mini, *shared; /* NULL where there is none */

	/* Most libraries are never sampled, so the rest waits for the first question. */
	bool loaded;
	struct symbols symbols;
	struct lines *lines; /* may be NULL */
	struct code_range plts[ARRAY_SIZE(plt_sections)];
	bool holds_vm;
};

struct library *library_open(struct elf_file *file)
{
	struct library *library = file ? xzalloc(sizeof(*library)) : NULL;

	if (library)
		library->file = file;
	return library;
}

const struct elf_file *library_file(const struct library *library)
{
	return library->file;
}

static struct elf_file *dwarf_holder(const struct library *library)
{
	if (library->debug && elf_file_section(library->debug, ".debug_info", &(GElf_Shdr){}))
		return library->debug;
	return library->file;
}

static void unload(struct library *library)
{
	if (!library->loaded)
		return;
	free(library->symbols.list);
	lines_close(library->lines);
	library->loaded = false;
}

bool library_find_debug(struct library *library, pid_t pid, const char *path)
{
	library->file->home = pid;
	library->debug = debug_open_separate(library->file, pid, path);
	if (library->debug) {
		unload(library);
		elf_file_close(library->shared);
		library->shared = NULL;
	}
	if (!library->shared) {
		library->shared = debug_open_shared(dwarf_holder(library));
		if (library->shared)
			unload(library);
	}
	return library->debug;
}

static void load(struct library *library)
{
	struct symbols *symbols = &library->symbols;
	GElf_Shdr header;

	library->mini = library->mini ?: debug_open_mini(library->file);
	*symbols = symbols_of_files(
		(struct elf_file *[]){ library->file, library->debug, library->mini }, 3);
	for (size_t i = 0; i < symbols->count; i++)
		library->holds_vm |= !strcmp(symbols->list[i].name, "ruby_init");

	for (size_t i = 0; i < ARRAY_SIZE(plt_sections); i++)
		if (elf_file_section(library->file, plt_sections[i], &header))
			library->plts[i] = (struct code_range){ header.sh_addr,
								header.sh_addr + header.sh_size };
	library->lines = lines_open(dwarf_holder(library), library->shared);
	library->loaded = true;
}

/* Only some linkers give the stubs bounds. Narrows @alike to addresses with the same result. */
static bool is_in_plt(const struct library *library, uint64_t address, struct code_range *alike)
{
	for (size_t i = 0; i < ARRAY_SIZE(library->plts); i++) {
		const struct code_range *plt = &library->plts[i];

		if (address < plt->start) {
			range_narrow(alike, 0, plt->start);
		} else if (address >= plt->end) {
			range_narrow(alike, plt->end, UINT64_MAX);
		} else {
			range_narrow(alike, plt->start, plt->end);
			return true;
		}
	}
	return false;
}

/* False if @address is in no function. */
static bool name_function(struct library *library, const char *base_name, uint64_t address,
			  struct code_name *name)
{
	const char *symbol = symbols_find(&library->symbols, address, &name->alike);
	struct code_range bounds;

	if (symbol) {
		name->function = label_of_symbol(symbol, name->label) ? 0 : name->alike.start;
		if (library->holds_vm && is_interpreter_function(name->label))
			name->part = CAPTURE_PART_INTERPRETER;
		return true;
	}
	if (is_in_plt(library, address, &name->alike)) {
		snprintf(name->label, sizeof(name->label), "%s+plt", base_name);
		return false;
	}
	if (unwind_function(library->file, address, &bounds)) {
		snprintf(name->label, sizeof(name->label), "%s+0x%" PRIx64, base_name,
			 bounds.start);
		range_narrow(&name->alike, bounds.start, bounds.end);
		name->function = bounds.start;
		return true;
	}
	snprintf(name->label, sizeof(name->label), "[%s]", base_name);
	/* The very next address may have bounds. */
	name->alike = (struct code_range){ address, address + 1 };
	return false;
}

void library_name(struct library *library, const char *base_name, uint64_t address,
		  struct code_name *name)
{
	if (!library->loaded)
		load(library);
	name->function = 0;
	name->part = library->holds_vm ? CAPTURE_PART_VM : CAPTURE_PART_OTHER;
	if (!name_function(library, base_name, address, name) || !library->lines ||
	    !lines_find(library->lines, address, &name->alike, &name->source))
		name->source.line = 0;
}
