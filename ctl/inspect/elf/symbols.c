// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tables from addresses to the names of functions, for an ELF file and for the kernel. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "inspect/elf/room.h"
#include "inspect/elf/symbols.h"
#include "lib/access.h"
#include "lib/array.h"

/* No alias has more before its name. */
#define MAX_UNDERSCORES 8
/* Ten times what LLVM has. Their list takes 64 MiB. */
#define MAX_FUNCTIONS (1 << 21)

static void add(struct symbols *symbols, uint64_t address, uint64_t size, const char *name)
{
	const struct symbol symbol = {
		.address = address,
		.size = size,
		.name = name,
		.order = symbols->count,
	};

	array_append(symbols->list, symbols->count, symbol);
}

static int underscores(const char *name)
{
	int count = 0;

	while (count < MAX_UNDERSCORES && name[count] == '_')
		count++;
	return count;
}

/* Among aliases the best known comes last, where symbols_find() looks: "read", not "__read". */
static int by_address(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	if (x->address != y->address)
		return x->address < y->address ? -1 : 1;
	return underscores(y->name) - underscores(x->name) ?: (int)(y->order - x->order);
}

static struct symbols sorted(struct symbols symbols)
{
	if (symbols.count)
		qsort(symbols.list, symbols.count, sizeof(*symbols.list), by_address);
	return symbols;
}

static bool add_function(const char *name, const GElf_Sym *symbol, void *data)
{
	struct symbols *symbols = data;

	if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_size &&
	    symbol->st_shndx != SHN_UNDEF && name[0])
		add(symbols, symbol->st_value, symbol->st_size, name);
	return symbols->count >= MAX_FUNCTIONS;
}

static bool tables_fit(const struct elf_file *file)
{
	Elf_Scn *section = NULL;
	uint64_t bytes = 0;
	GElf_Shdr header;

	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ||
		     header.sh_type == SHT_STRTAB))
			bytes += room_of_section(section);
	return room_for_names(bytes);
}

struct symbols symbols_of_files(struct elf_file *const *files, size_t count)
{
	struct symbols symbols = {};

	for (size_t i = 0; i < count; i++)
		if (files[i] && tables_fit(files[i]))
			elf_file_symbols(files[i], add_function, &symbols);
	return sorted(symbols);
}

struct symbols symbols_of_kernel(void)
{
	FILE *kallsyms = fdopen(process_access(ACCESS_KALLSYMS, 0, "", NULL, 0), "r");
	struct symbols symbols = {};
	char line[1024], *rest;

	/* "ffffffff81000000 T name\t[module]", with an address of 0 where kptr_restrict hides it. */
	while (kallsyms && fgets(line, sizeof(line), kallsyms)) {
		const uint64_t address = strtoull(line, &rest, 16);

		if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
			continue;
		rest += 3;
		rest[strcspn(rest, "\t\n")] = '\0';
		add(&symbols, address, UINT64_MAX, xstrdup(rest));
	}
	if (kallsyms)
		fclose(kallsyms);
	return sorted(symbols);
}

const char *symbols_find(const struct symbols *symbols, uint64_t address, struct code_range *alike)
{
	size_t low = 0, high = symbols->count;
	const struct symbol *symbol;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (symbols->list[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	*alike = (struct code_range){ 0, low < symbols->count ? symbols->list[low].address :
								UINT64_MAX };
	if (!low)
		return NULL;
	symbol = &symbols->list[low - 1];
	if (address - symbol->address >= symbol->size) {
		alike->start = symbol->address + symbol->size;
		return NULL;
	}
	alike->start = symbol->address;
	if (symbol->size < alike->end - alike->start)
		alike->end = alike->start + symbol->size;
	return symbol->name;
}
