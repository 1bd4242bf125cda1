// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads ELF files, which may be cut short or malformed, or change while they are open. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arch.h"
#include "inspect/elf/elf.h"
#include "lib/array.h"
#include "lib/intern.h"
#include "lib/proc.h"

#define BY_BUILD_ID "/usr/lib/debug/.build-id/%.2s/%s.debug"

/* The slots that the loader fills with functions of the file's own. */
struct elf_bindings {
	struct address_table slots;
	uint64_t *functions; /* by a slot's number */
	bool filled;
};

static void read_headers(struct elf_file *file, const GElf_Ehdr *header, uint64_t size)
{
	GElf_Phdr segment;

	file->is_32_bit = header->e_ident[EI_CLASS] == ELFCLASS32;
	file->native = !file->is_32_bit && header->e_machine == RPROF_ELF_MACHINE;
	file->truncated = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize > size;

	for (int i = 0; i < header->e_phnum && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD)
			continue;
		array_append(file->segments, file->nr_segments, segment);
		file->truncated |= segment.p_offset + segment.p_filesz > size;
	}
}

static struct elf_file *give_up(struct elf_file *file, int error)
{
	elf_file_close(file);
	errno = error;
	return NULL;
}

static struct elf_file *new_file(int fd)
{
	struct elf_file *file = xzalloc(sizeof(*file));

	elf_version(EV_CURRENT);
	file->fd = fd;
	file->home = getpid();
	file->bindings = xzalloc(sizeof(*file->bindings));
	file->index = xzalloc(sizeof(*file->index));
	return file;
}

static struct elf_file *finish_opening(struct elf_file *file, uint64_t size)
{
	GElf_Ehdr header;

	if (!file->elf || !gelf_getehdr(file->elf, &header))
		return give_up(file, ENOEXEC);
	read_headers(file, &header, size);
	return file;
}

struct elf_file *elf_file_open(int fd)
{
	struct elf_file *file;
	struct stat st;

	if (fd < 0)
		return NULL;

	file = new_file(fd);
	/* A file in /proc says that it is empty, and reading one may consume it. */
	if (fstat(fd, &st) || !st.st_size)
		return give_up(file, ENOEXEC);
	/* Read, not mapped: a mapping raises SIGBUS when the file shrinks. */
	file->elf = elf_begin(fd, ELF_C_READ, NULL);
	return finish_opening(file, st.st_size);
}

struct elf_file *elf_file_open_image(char *image, size_t size)
{
	struct elf_file *file = new_file(-1);

	file->image = image;
	file->image_size = size;
	file->elf = elf_memory(image, size);
	return finish_opening(file, size);
}

struct elf_file *elf_file_open_vdso(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size;

	if (!header)
		return NULL;
	/* The section headers come last. It is copied because libelf may write to an image. */
	size = header->e_shoff + header->e_shnum * header->e_shentsize;
	return elf_file_open_image(memcpy(xzalloc(size), header, size), size);
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	if (file->fd >= 0)
		close(file->fd);
	free(file->image);
	free(file->segments);
	address_table_free(&file->bindings->slots);
	free(file->bindings->functions);
	free(file->bindings);
	free(file->index->entries);
	free(file->index);
	free(file);
}

static bool spell_id(const unsigned char *bytes, ssize_t len, char id[BUILD_ID_SIZE])
{
	if (len < 2 || len > BUILD_ID_SIZE / 2)
		return false;
	for (ssize_t i = 0; i < len; i++)
		sprintf(id + 2 * i, "%02x", bytes[i]);
	return true;
}

bool elf_file_build_id(const struct elf_file *file, char id[BUILD_ID_SIZE])
{
	const void *bytes = NULL;
	const ssize_t len = dwelf_elf_gnu_build_id(file->elf, &bytes);

	return spell_id(bytes, len, id);
}

/* Frees @path. */
static struct elf_file *open_with_id(pid_t home, char *path, const char *id)
{
	struct elf_file *file = elf_file_open(proc_open_file(home, path));
	char its_id[BUILD_ID_SIZE];

	free(path);
	if (!file || !elf_file_build_id(file, its_id) || strcmp(id, its_id))
		return give_up(file, ENOENT);
	file->home = home;
	return file;
}

static struct elf_file *open_by_id(pid_t pid, const char *id)
{
	struct elf_file *file = open_with_id(pid, xasprintf(BY_BUILD_ID, id, id + 2), id);

	return file ?: open_with_id(getpid(), xasprintf(BY_BUILD_ID, id, id + 2), id);
}

struct elf_file *elf_file_open_debug(const struct elf_file *file, pid_t pid)
{
	char id[BUILD_ID_SIZE];

	return elf_file_build_id(file, id) ? open_by_id(pid, id) : NULL;
}

/* The caller frees this. */
static char *path_beside(const struct elf_file *file, const char *name)
{
	char path[PATH_MAX];

	if (name[0] == '/' || !proc_descriptor(getpid(), file->fd, path))
		return xstrdup(name);
	return xasprintf("%s/%s", dirname(path), name);
}

struct elf_file *elf_file_open_linked(const struct elf_file *file, const char *name,
				      const void *build_id, ssize_t len)
{
	char id[BUILD_ID_SIZE];

	if (!spell_id(build_id, len, id))
		return NULL;
	return open_by_id(file->home, id) ?: open_with_id(file->home, path_beside(file, name), id);
}

/* Without a NUL at a table's end, libelf would search all of it for each string. */
static bool strings_end(const struct elf_file *file, size_t index)
{
	GElf_Shdr header;

	return gelf_getshdr(elf_getscn(file->elf, index), &header) &&
	       elf_strptr(file->elf, index, header.sh_size - 1);
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) || !strings_end(file, names))
		return NULL;
	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(elf_strptr(file->elf, names, header->sh_name) ?: "", name))
			break;
	return section;
}

/* Of a type that links to a table of strings. */
static Elf_Data *find_section(const struct elf_file *file, uint32_t type, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(file->elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return strings_end(file, header->sh_link) ? elf_getdata(section, NULL) :
								    NULL;
	return NULL;
}

static bool visit_table(const struct elf_file *file, uint32_t type,
			bool (*visit)(const char *, const GElf_Sym *, void *), void *data)
{
	GElf_Shdr header;
	Elf_Data *table = find_section(file, type, &header);
	GElf_Sym symbol;

	for (int i = 1; table && gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);

		if (name && visit(name, &symbol, data))
			return true;
	}
	return false;
}

bool elf_file_symbols(const struct elf_file *file,
		      bool (*visit)(const char *name, const GElf_Sym *symbol, void *data),
		      void *data)
{
	return visit_table(file, SHT_DYNSYM, visit, data) ||
	       visit_table(file, SHT_SYMTAB, visit, data);
}

struct search {
	const char *name;
	GElf_Sym *found; /* NULL if an import will do */
};

static bool match_symbol(const char *name, const GElf_Sym *symbol, void *data)
{
	const struct search *search = data;

	if (strcmp(name, search->name) || (search->found && symbol->st_shndx == SHN_UNDEF))
		return false;
	if (search->found)
		*search->found = *symbol;
	return true;
}

bool elf_file_symbol(const struct elf_file *file, const char *name, GElf_Sym *symbol)
{
	return elf_file_symbols(file, match_symbol, &(struct search){ name, symbol });
}

bool elf_file_links(const struct elf_file *file, const char *name)
{
	const uint32_t table = elf_file_dynamic(file, DT_NEEDED, "") ? SHT_DYNSYM : SHT_SYMTAB;

	return visit_table(file, table, match_symbol, &(struct search){ name, NULL });
}

static void bind_slot(struct elf_bindings *bindings, uint64_t slot, uint64_t function)
{
	uint32_t count = bindings->slots.count;

	if (address_intern(&bindings->slots, slot) == count)
		array_append(bindings->functions, count, function);
}

static void read_bindings(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Data *symbols = find_section(file, SHT_DYNSYM, &header);
	Elf_Scn *section = NULL;
	GElf_Sym symbol;
	GElf_Rela entry;

	while (symbols && (section = elf_nextscn(file->elf, section))) {
		Elf_Data *table = NULL;

		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			table = elf_getdata(section, NULL);
		for (int i = 0; table && gelf_getrela(table, i, &entry); i++)
			if (gelf_getsym(symbols, GELF_R_SYM(entry.r_info), &symbol) &&
			    GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
			    symbol.st_shndx != SHN_UNDEF)
				bind_slot(file->bindings, entry.r_offset, symbol.st_value);
	}
	file->bindings->filled = true;
}

uint64_t elf_file_bound_function(const struct elf_file *file, uint64_t slot)
{
	uint32_t number;

	if (!file->bindings->filled)
		read_bindings(file);
	number = address_find(&file->bindings->slots, slot);
	return number == ADDRESS_UNKNOWN ? 0 : file->bindings->functions[number];
}

const char *elf_file_dynamic(const struct elf_file *file, int64_t tag, const char *prefix)
{
	GElf_Shdr header;
	Elf_Data *table = find_section(file, SHT_DYNAMIC, &header);
	GElf_Dyn entry;

	for (int i = 0; table && gelf_getdyn(table, i, &entry); i++) {
		const char *string;

		if (entry.d_tag != tag)
			continue;
		string = elf_strptr(file->elf, header.sh_link, entry.d_un.d_val);
		if (string && !strncmp(string, prefix, strlen(prefix)))
			return string;
	}
	return NULL;
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint64_t address)
{
	for (size_t i = 0; i < file->nr_segments; i++)
		if (address - file->segments[i].p_vaddr < file->segments[i].p_filesz)
			return &file->segments[i];
	return NULL;
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *segment = elf_file_segment(file, address);

	if (segment)
		*offset = address - segment->p_vaddr + segment->p_offset;
	return segment;
}

bool elf_file_code_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	const uint64_t page = sysconf(_SC_PAGESIZE);

	for (size_t i = 0; i < file->nr_segments; i++) {
		const GElf_Phdr *segment = &file->segments[i];

		/* A mapping begins at the page that the segment begins in. */
		if (segment->p_flags & PF_X && offset >= (segment->p_offset & -page) &&
		    offset < segment->p_offset + segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

static size_t read_image(const struct elf_file *file, uint64_t offset, void *to, size_t len)
{
	if (offset >= file->image_size)
		return 0;
	if (len > file->image_size - offset)
		len = file->image_size - offset;
	memcpy(to, file->image + offset, len);
	return len;
}

size_t elf_file_read(const struct elf_file *file, uint64_t address, void *to, size_t len)
{
	uint64_t offset;
	ssize_t got;

	if (!elf_file_offset(file, address, &offset))
		return 0;
	if (file->image)
		return read_image(file, offset, to, len);
	got = pread(file->fd, to, len, offset);
	return got < 0 ? 0 : got;
}
