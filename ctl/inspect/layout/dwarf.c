// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Derives a layout from DWARF: a Ruby's own, or that of its compiled headers. */
#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>

#include "inspect/layout/dwarf.h"
#include "inspect/layout/fields.h"

/* Bounds the imports of units and the nesting of unnamed members, which a file could loop. */
#define MAX_DEPTH 8
#define MAX_VISITS 1000000

#define NR_SOURCES ARRAY_SIZE(fields[0].sources)

/* Between them these use every type that we need, and they are a tenth of the whole. */
static const char *const units[] = {
	"vm.c",	   "iseq.c",  "class.c",  "variable.c", "string.c",
	"array.c", "shape.c", "thread.c", "hash.c",	"proc.c",
};

struct scan {
	__u32 values[NR_FIELDS][NR_SOURCES];
	unsigned int visits;
};

static bool is_named(Dwarf_Die *die, const char *name, size_t len)
{
	const char *own = dwarf_diename(die);

	return own && !strncmp(own, name, len) && !own[len];
}

static bool number(Dwarf_Die *die, unsigned int attribute, Dwarf_Word *value)
{
	Dwarf_Attribute attr;

	return dwarf_attr(die, attribute, &attr) && !dwarf_formudata(&attr, value);
}

static bool type_of(Dwarf_Die *member, Dwarf_Die *type)
{
	Dwarf_Attribute attr;

	return dwarf_attr(member, DW_AT_type, &attr) && dwarf_formref_die(&attr, type) &&
	       !dwarf_peel_type(type, type);
}

static Dwarf_Word bit_offset(Dwarf_Die *member)
{
	Dwarf_Word bytes = 0, bits;

	if (number(member, DW_AT_data_bit_offset, &bits))
		return bits;
	number(member, DW_AT_data_member_location, &bytes);
	/* Before DWARF 5, a bit field counts from the top of its storage unit. */
	if (number(member, DW_AT_bit_offset, &bits))
		return 8 * (bytes + dwarf_bytesize(member)) - bits - dwarf_bitsize(member);
	return 8 * bytes;
}

/* Adds the offset of "member.member" in @type to @bits. */
static bool find_member(struct scan *scan, Dwarf_Die *type, const char *path, int depth,
			Dwarf_Word *bits)
{
	const size_t len = strcspn(path, ".");
	Dwarf_Die member, inner;

	if (depth > MAX_DEPTH || dwarf_child(type, &member))
		return false;
	do {
		const char *rest = path;

		if (dwarf_tag(&member) != DW_TAG_member)
			continue;
		if (is_named(&member, path, len))
			rest = path[len] ? path + len + 1 : NULL;
		else if (dwarf_diename(&member))
			continue;

		if (!rest || (type_of(&member, &inner) &&
			      find_member(scan, &inner, rest, depth + 1, bits))) {
			*bits += bit_offset(&member);
			return true;
		}
	} while (++scan->visits < MAX_VISITS && !dwarf_siblingof(&member, &member));
	return false;
}

/* What @die, a structure or an enumerator, says about one source of @field. */
static __u32 measure(struct scan *scan, Dwarf_Die *die, const struct field *field,
		     const char *source)
{
	const size_t len = strcspn(source, ".");
	Dwarf_Word value = 0;

	switch (field->kind) {
	case FIELD_ENUMERATOR:
		return number(die, DW_AT_const_value, &value) ? value : RPROF_ABSENT;
	case FIELD_SIZE:
		return number(die, DW_AT_byte_size, &value) ? value : RPROF_ABSENT;
	default:
		if (!find_member(scan, die, source + len + 1, 0, &value))
			return RPROF_ABSENT;
		return field->kind == FIELD_BIT ? value : value / 8;
	}
}

static void match(struct scan *scan, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	const size_t len = name ? strlen(name) : 0;

	for (size_t i = 0; len && i < NR_FIELDS; i++) {
		for (size_t j = 0; j < NR_SOURCES; j++) {
			const char *source = fields[i].sources[j];

			if (source && scan->values[i][j] == RPROF_ABSENT &&
			    !strncmp(source, name, len) && (!source[len] || source[len] == '.'))
				scan->values[i][j] = measure(scan, die, &fields[i], source);
		}
	}
}

static void scan_children(struct scan *scan, Dwarf_Die *parent, int depth)
{
	Dwarf_Attribute attr;
	Dwarf_Die die, unit;

	if (depth > MAX_DEPTH || dwarf_child(parent, &die))
		return;
	do {
		switch (dwarf_tag(&die)) {
		case DW_TAG_structure_type:
		case DW_TAG_enumerator:
			match(scan, &die);
			break;
		case DW_TAG_enumeration_type:
			scan_children(scan, &die, depth + 1);
			break;
		case DW_TAG_imported_unit:
			/* Distributions move shared types into partial units, with dwz. */
			if (dwarf_attr(&die, DW_AT_import, &attr) &&
			    dwarf_formref_die(&attr, &unit))
				scan_children(scan, &unit, depth + 1);
			break;
		}
	} while (++scan->visits < MAX_VISITS && !dwarf_siblingof(&die, &die));
}

static bool is_wanted(Dwarf_Die *unit)
{
	const char *path = dwarf_diename(unit);

	for (size_t i = 0; path && i < ARRAY_SIZE(units); i++)
		if (!strcmp(basename(path), units[i]))
			return true;
	return false;
}

static void scan_units(struct scan *scan, Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	memset(scan->values, 0xff, sizeof(scan->values));
	while (++scan->visits < MAX_VISITS &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (is_wanted(&die))
			scan_children(scan, &die, 0);
}

/*
 * dwz moves what several files share into one, which they name. Left to itself, libdw would open
 * that name in our root, with our rights, and wait on a FIFO.
 */
static int scan_with_shared(struct scan *scan, const struct elf_file *file, Dwarf *dwarf,
			    struct error *err)
{
	const char *name;
	const void *id;
	const ssize_t len = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id);
	struct elf_file *linked = len > 0 ? elf_file_open_linked(file, name, id, len) : NULL;
	Dwarf *shared = linked ? dwarf_begin_elf(linked->elf, DWARF_C_READ, NULL) : NULL;
	int ret = 0;

	if (len > 0 && (!shared || dwelf_dwarf_gnu_debugaltlink(shared, &name, &id) > 0)) {
		ret = fail(err, "its DWARF goes on in %s, which cannot be read", name);
	} else {
		dwarf_setalt(dwarf, shared);
		scan_units(scan, dwarf);
	}
	dwarf_end(shared);
	elf_file_close(linked);
	return ret;
}

int dwarf_layout(const struct elf_file *file, struct rprof_layout *layout, struct error *err)
{
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	struct scan scan = {};
	const int ret = dwarf ? scan_with_shared(&scan, file, dwarf, err) :
				fail(err, "it has no DWARF that can be read");

	dwarf_end(dwarf);
	if (ret)
		return ret;

	for (size_t i = 0; i < NR_FIELDS; i++) {
		const __u32 *values = scan.values[i];
		__u32 value = values[0] != RPROF_ABSENT ? values[0] : values[1];

		if (value == RPROF_ABSENT && !fields[i].optional)
			return fail(err, "its DWARF lacks %s", fields[i].sources[0]);
		*field_in(layout, &fields[i]) = value;
	}
	return 0;
}
