// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The bounds of a file's functions, from the unwind tables that stripping leaves, or its symbols. */
#include <dwarf.h>
#include <stdlib.h>

#include "inspect/elf/unwind.h"

/* Ten times the functions of LLVM. Their index takes 16 MiB. */
#define MAX_ENTRIES (1 << 21)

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

static const struct elf_index *index_of(const struct elf_file *file)
{
	struct elf_index *index = file->index;
	struct index_header header = {};
	size_t size;

	if (index->filled)
		return index;
	index->filled = true;
	index->address = find_index(file, &header);
	size = header.count * sizeof(*index->entries);
	if (!index->address || !size || header.count > MAX_ENTRIES)
		return index;
	index->entries = xreallocarray(NULL, size, 1);
	index->count = elf_file_read(file, index->address + sizeof(header), index->entries, size) /
		       sizeof(*index->entries);
	return index;
}

uint64_t *unwind_starts(const struct elf_file *file, size_t max, size_t *count)
{
	const struct elf_index *index = index_of(file);
	uint64_t *starts;

	*count = index->count <= max ? index->count : 0;
	starts = xreallocarray(NULL, *count + 1, sizeof(*starts));
	for (size_t i = 0; i < *count; i++)
		starts[i] = index->address + index->entries[i].function;
	return starts;
}

static bool find_in_tables(const struct elf_file *file, uint64_t address, struct code_range *range)
{
	const struct elf_index *index = index_of(file);
	uint64_t found = 0;
	struct fde fde;

	for (size_t low = 0, high = index->count; low < high;) {
		const size_t middle = (low + high) / 2;
		const struct index_entry entry = index->entries[middle];

		if (index->address + entry.function <= address) {
			range->start = index->address + entry.function;
			found = index->address + entry.fde;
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
