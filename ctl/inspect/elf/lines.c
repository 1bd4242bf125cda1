// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the line of source that an address is in, from DWARF.
 *
 * A unit is indexed when its first address is asked for. DWARF that takes too much time or memory is
 * given up, as an inspector that dies of it would take the names with it.
 */
#include <dwarf.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "inspect/elf/lines.h"
#include "inspect/elf/room.h"
#include "inspect/elf/spans.h"
#include "lib/hash.h"

/* libdw inflates all of it at once, which takes a second or two. */
#define MAX_DWARF (256 << 20)
/* For one address; a third of what rprofctl allows for a question. */
#define MAX_NS (5 * NSEC_PER_SEC)
/* Between looks at the clock and at the memory that is left. */
#define STEPS_UNCHECKED 1024
/* Of namespaces, types, functions and blocks. */
#define MAX_DEPTH 64

struct unit {
	Dwarf_Off offset;
	Dwarf_Lines *rows;
	size_t nr_rows;
	struct spans functions;
	struct spans calls; /* those that are inlined, but not into another of them */
	UT_hash_handle hh;
};

/* It has an Elf of its own, so that closing it frees the sections. */
struct dwarf_file {
	Elf *elf;
	Dwarf *dwarf;
};

struct lines {
	struct dwarf_file own, shared;
	struct spans spans; /* of the units */
	bool has_spans;
	struct unit *units; /* those that are indexed */
};

/* A file as a unit names it, and a line in it. */
struct place {
	const char *directory, *file;
	int line;
};

/* Of the lookup that is under way. libdw gives its handler no argument. */
static struct {
	jmp_buf exceeded;
	uint64_t deadline;
	unsigned int steps;
} budget;

static __attribute__((noreturn)) void give_up(void)
{
	longjmp(budget.exceeded, 1);
}

static void check_budget(void)
{
	if (now_ns() > budget.deadline || !room_for_lines(0))
		give_up();
}

static void step(void)
{
	if (!(++budget.steps % STEPS_UNCHECKED))
		check_budget();
}

static bool dwarf_fits(Elf *elf)
{
	Elf_Scn *section = NULL;
	uint64_t bytes = 0;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	while (bytes <= MAX_DWARF && (section = elf_nextscn(elf, section))) {
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(elf, names, header.sh_name) :
					   NULL;

		/* The header of this obsolete kind of compression is not libelf's to tell. */
		if (!name || !strncmp(name, ".zdebug", strlen(".zdebug")))
			return false;
		if (strstr(name, ".debug_"))
			bytes += room_of_section(section);
	}
	return bytes <= MAX_DWARF && room_for_lines(bytes);
}

static bool open_dwarf(struct dwarf_file *opened, const struct elf_file *file)
{
	opened->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (opened->elf && dwarf_fits(opened->elf))
		opened->dwarf = dwarf_begin_elf(opened->elf, DWARF_C_READ, NULL);
	if (opened->dwarf)
		dwarf_new_oom_handler(opened->dwarf, give_up);
	return opened->dwarf;
}

static void close_dwarf(struct dwarf_file *opened)
{
	dwarf_end(opened->dwarf);
	elf_end(opened->elf);
}

/* Leaves @lines as those of a file that has none. */
static void forget(struct lines *lines)
{
	struct unit *unit, *next;

	HASH_ITER(hh, lines->units, unit, next) {
		HASH_DEL(lines->units, unit);
		free(unit->functions.list);
		free(unit->calls.list);
		free(unit);
	}
	free(lines->spans.list);
	close_dwarf(&lines->own);
	close_dwarf(&lines->shared);
	*lines = (struct lines){ .has_spans = true };
}

void lines_close(struct lines *lines)
{
	if (lines)
		forget(lines);
	free(lines);
}

static bool has_section(const struct elf_file *file, const char *name)
{
	return elf_file_section(file, name, &(GElf_Shdr){});
}

struct lines *lines_open(const struct elf_file *file, const struct elf_file *shared)
{
	const struct elf_file *last = shared ?: file;
	struct lines *lines;

	/* libdw would look for a missing dwz file by itself. */
	if (!has_section(file, ".debug_info") || has_section(last, ".gnu_debugaltlink"))
		return NULL;
	lines = xzalloc(sizeof(*lines));
	if (!open_dwarf(&lines->own, file) || (shared && !open_dwarf(&lines->shared, shared))) {
		lines_close(lines);
		return NULL;
	}
	if (shared)
		dwarf_setalt(lines->own.dwarf, lines->shared.dwarf);
	return lines;
}

static void add_spans(struct spans *spans, Dwarf_Die *die)
{
	if (!spans_add(spans, die))
		give_up();
}

/* Not from .debug_aranges, which clang does not write. */
static void index_file(struct lines *lines)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (!dwarf_get_units(lines->own.dwarf, unit, &unit, NULL, &type, &die, NULL)) {
		step();
		if (type == DW_UT_compile)
			add_spans(&lines->spans, &die);
	}
	spans_sort(&lines->spans);
	lines->has_spans = true;
}

static void index_children(struct unit *unit, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_DEPTH || dwarf_child(parent, &die))
		return;
	do {
		step();
		switch (dwarf_tag(&die)) {
		case DW_TAG_inlined_subroutine:
			add_spans(&unit->calls, &die);
			break;
		case DW_TAG_subprogram:
			add_spans(&unit->functions, &die);
			index_children(unit, &die, depth + 1);
			break;
		case DW_TAG_lexical_block:
		case DW_TAG_namespace:
		case DW_TAG_module:
		case DW_TAG_class_type:
		case DW_TAG_structure_type:
		case DW_TAG_union_type:
		case DW_TAG_enumeration_type:
			index_children(unit, &die, depth + 1);
			break;
		}
	} while (!dwarf_siblingof(&die, &die));
}

static struct unit *unit_at(struct lines *lines, Dwarf_Off offset)
{
	struct unit *unit;
	Dwarf_Die die;

	HASH_FIND(hh, lines->units, &offset, sizeof(offset), unit);
	if (unit)
		return unit;
	unit = xzalloc(sizeof(*unit));
	unit->offset = offset;
	HASH_ADD(hh, lines->units, offset, sizeof(offset), unit);

	if (!dwarf_offdie(lines->own.dwarf, offset, &die) ||
	    dwarf_getsrclines(&die, &unit->rows, &unit->nr_rows)) {
		unit->nr_rows = 0;
		return unit;
	}
	check_budget();
	index_children(unit, &die, 0);
	spans_sort(&unit->functions);
	spans_sort(&unit->calls);
	return unit;
}

static struct place place_in(Dwarf_Files *files, size_t index, int line)
{
	struct place place = { .file = dwarf_filesrc(files, index, NULL, NULL), .line = line };
	const char *const *directories;
	size_t count;

	/* The first is where the compiler ran. Debian makes it relative, and then it adds nothing. */
	if (place.file && place.file[0] != '/' && !dwarf_getsrcdirs(files, &directories, &count) &&
	    count && directories[0] && directories[0][0] == '/')
		place.directory = directories[0];
	return place;
}

/* With dwz or LTO, the attributes may be those of another unit, which has its own files. */
static struct place place_of_die(struct lines *lines, Dwarf_Off offset, unsigned int file_name,
				 unsigned int line_name)
{
	Dwarf_Word index, line;
	Dwarf_Attribute attr;
	Dwarf_Die die, unit;
	Dwarf_Files *files;

	if (!dwarf_offdie(lines->own.dwarf, offset, &die) ||
	    dwarf_formudata(dwarf_attr_integrate(&die, line_name, &attr), &line) ||
	    dwarf_formudata(dwarf_attr_integrate(&die, file_name, &attr), &index) ||
	    !dwarf_cu_die(attr.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return (struct place){};
	return place_in(files, index, line);
}

static Dwarf_Addr row_address(const struct unit *unit, size_t index)
{
	Dwarf_Addr address = UINT64_MAX;

	if (index < unit->nr_rows)
		dwarf_lineaddr(dwarf_onesrcline(unit->rows, index), &address);
	return address;
}

static struct place place_of_row(const struct unit *unit, uint64_t address,
				 struct code_range *alike)
{
	size_t low = 0, high = unit->nr_rows, index;
	Dwarf_Files *files;
	Dwarf_Line *row;
	bool is_end;
	int line;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (row_address(unit, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	range_narrow(alike, low ? row_address(unit, low - 1) : 0, row_address(unit, low));
	row = low ? dwarf_onesrcline(unit->rows, low - 1) : NULL;
	if (!row || dwarf_lineendsequence(row, &is_end) || is_end || dwarf_lineno(row, &line) ||
	    dwarf_line_file(row, &files, &index))
		return (struct place){};
	return place_in(files, index, line);
}

static void spell(struct place place, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s%s%s", place.directory ?: "", place.directory ? "/" : "",
		 place.file);
}

struct function {
	struct lines *lines;
	const struct unit *unit;
	struct code_range bounds;
	struct place head;
	const char *path;
};

static bool is_in_file(const struct function *function, struct place place)
{
	char path[PATH_MAX];

	if (!place.file || place.file == function->head.file)
		return place.file;
	spell(place, path);
	return !strcmp(path, function->path);
}

/* Sets @piece to some of the addresses around @address that have the same line. */
static int line_at(const struct function *function, uint64_t address, struct code_range *piece)
{
	const struct span *call;
	struct place place;

	step();
	*piece = function->bounds;
	call = spans_find(&function->unit->calls, address, piece);
	place = call ? place_of_die(function->lines, call->die, DW_AT_call_file, DW_AT_call_line) :
		       place_of_row(function->unit, address, piece);
	return place.line > 0 && is_in_file(function, place) ? place.line : function->head.line;
}

static int widest_line_at(const struct function *function, uint64_t address,
			  struct code_range *alike)
{
	const int line = line_at(function, address, alike);
	struct code_range piece;

	while (alike->start > function->bounds.start &&
	       line_at(function, alike->start - 1, &piece) == line)
		alike->start = piece.start;
	while (alike->end < function->bounds.end && line_at(function, alike->end, &piece) == line)
		alike->end = piece.end;
	return line;
}

static bool find(struct lines *lines, uint64_t address, struct code_range *alike,
		 struct source_line *found)
{
	struct function function = { .lines = lines, .path = found->path };
	const struct span *span;

	if (!lines->has_spans)
		index_file(lines);
	span = spans_find(&lines->spans, address, alike);
	if (!span)
		return false;
	function.unit = unit_at(lines, span->die);
	span = spans_find(&function.unit->functions, address, alike);
	function.bounds = *alike;
	if (span)
		function.head = place_of_die(lines, span->die, DW_AT_decl_file, DW_AT_decl_line);
	/* An assembler declares nothing. */
	if (!function.head.file || function.head.line <= 0)
		function.head = place_of_row(function.unit, alike->start, &(struct code_range){});
	if (!function.head.file || function.head.line <= 0)
		return false;
	spell(function.head, found->path);
	found->line = widest_line_at(&function, address, alike);
	return true;
}

bool lines_find(struct lines *lines, uint64_t address, struct code_range *alike,
		struct source_line *found)
{
	const struct code_range bounds = *alike;

	budget.deadline = now_ns() + MAX_NS;
	if (!setjmp(budget.exceeded))
		return find(lines, address, alike, found);
	forget(lines);
	*alike = bounds;
	return false;
}
