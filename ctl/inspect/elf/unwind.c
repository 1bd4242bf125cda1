// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The bounds of a file's functions, from the unwind tables that stripping leaves, or its symbols. */
#include <dwarf.h>
#include <stdlib.h>

#include "inspect/elf/unwind.h"

/* .eh_frame_hdr, in the one encoding that linkers write; see the LSB's "Exception Frames". */
struct index_header {
	uint8_t version, frames_encoding, count_encoding, table_encoding;
	int32_t frames;
	uint32_t count;
};

/* Both count from the header. The entries are sorted. */
struct index_entry {
	int32_t function, fde;
};

struct fde {
	uint32_t length, cie;
	int32_t function; /* from this member */
	uint32_t function_size;
};

#define READ(file, address, object) \
	(elf_file_read(file, address, object, sizeof(*(object))) == sizeof(*(object)))

/* Returns its address, or 0. */
static uint64_t find_index(const struct elf_file *file, struct index_header *header)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_GNU_EH_FRAME && READ(file, segment.p_vaddr, header) &&
		    header->count_encoding == DW_EH_PE_udata4 &&
		    header->table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4))
			return segment.p_vaddr;
	return 0;
}

uint64_t *unwind_starts(const struct elf_file *file, size_t max, size_t *count)
{
	struct index_header header = {};
	const uint64_t index = find_index(file, &header);
	const size_t stated = index && header.count <= max ? header.count : 0;
	struct index_entry *entries = xreallocarray(NULL, stated + 1, sizeof(*entries));
	uint64_t *starts = xreallocarray(NULL, stated + 1, sizeof(*starts));

	*count = elf_file_read(file, index + sizeof(header), entries, stated * sizeof(*entries)) /
		 sizeof(*entries);
	for (size_t i = 0; i < *count; i++)
		starts[i] = index + entries[i].function;
	free(entries);
	return starts;
}

static bool find_in_tables(const struct elf_file *file, uint64_t address, struct code_range *range)
{
	struct index_header header;
	const uint64_t index = find_index(file, &header);
	uint64_t found = 0;
	struct fde fde;

	if (!index)
		return false;
	for (uint64_t low = 0, high = header.count; low < high;) {
		const uint64_t middle = (low + high) / 2;
		struct index_entry entry;

		if (!READ(file, index + sizeof(header) + middle * sizeof(entry), &entry))
			return false;
		if (index + entry.function <= address) {
			range->start = index + entry.function;
			found = index + entry.fde;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	if (!found || !READ(file, found, &fde))
		return false;
	range->end = range->start + fde.function_size;
	return found + offsetof(struct fde, function) + fde.function == range->start &&
	       address < range->end;
}

struct query {
	uint64_t address;
	struct code_range range;
};

static bool note_holder(const char *name, const GElf_Sym *symbol, void *data)
{
	struct query *query = data;

	if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
	    query->address - symbol->st_value < symbol->st_size)
		query->range =
			(struct code_range){ symbol->st_value, symbol->st_value + symbol->st_size };
	return query->range.end;
}

/* musl is built without unwind tables. */
bool unwind_function(const struct elf_file *file, uint64_t address, struct code_range *range)
{
	struct query query = { .address = address };

	if (find_in_tables(file, address, range))
		return true;
	elf_file_symbols(file, note_holder, &query);
	*range = query.range;
	return range->end > address;
}
