// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A binary is the file that holds a Ruby's VM: a libruby, or a static interpreter. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arch.h"
#include "inspect/ruby/binary.h"
#include "inspect/ruby/series.h"
#include "lib/array.h"
#include "names/literals.h"

const char *const binary_symbol_names[NR_BINARY_SYMBOLS] = {
	[SYMBOL_RATIONAL] = "rb_cRational",
	[SYMBOL_OBJECT] = "rb_cObject",
	[SYMBOL_ERRINFO] = "rb_errinfo",
	[SYMBOL_THREAD_SELF] = "rb_nativethread_self",
	[SYMBOL_GC_COUNT] = "rb_gc_count",
	[SYMBOL_DURING_GC] = "rb_during_gc",
	[SYMBOL_SYMBOL_COUNT] = "rb_sym_immortal_count",
	[SYMBOL_SHAPE_BY_ID] = "rb_shape_get_shape_by_id",
	[SYMBOL_SHAPE_TREE] = "rb_shape_tree",
	[SYMBOL_NUMCMP] = "rb_st_numcmp",
	[SYMBOL_OLD_NUMCMP] = "st_numcmp",
	[SYMBOL_FREE_GENERIC] = "rb_free_generic_ivar",
};

static struct binary **binaries; /* by id */
static uint32_t nr_binaries;

static struct binary *find_open(const struct stat *st)
{
	for (uint32_t i = 0; i < nr_binaries; i++) {
		const struct stat *known = &binaries[i]->stat;

		if (known->st_dev == st->st_dev && known->st_ino == st->st_ino &&
		    known->st_size == st->st_size &&
		    !memcmp(&known->st_mtim, &st->st_mtim, sizeof(st->st_mtim)))
			return binaries[i];
	}
	return NULL;
}

static bool note_symbol(const char *name, const GElf_Sym *symbol, void *data)
{
	struct binary *binary = data;

	/* The full table starts with a file's name, and matters only if nothing is exported. */
	if (GELF_ST_TYPE(symbol->st_info) == STT_FILE && binary->symbols[SYMBOL_ERRINFO])
		return true;
	for (int i = 0; i < NR_BINARY_SYMBOLS; i++)
		if (symbol->st_shndx != SHN_UNDEF && !strcmp(name, binary_symbol_names[i]))
			binary->symbols[i] = symbol->st_value;
	return false;
}

/* Alpine names the C library libc.musl-ARCH.so.1, musl itself libc.so, and glibc libc.so.6. */
static bool is_on_musl(const struct elf_file *file)
{
	const char *libc = elf_file_dynamic(file, DT_NEEDED, "libc.");
	GElf_Sym symbol;

	return libc ? strncmp(libc, "libc.so.", 8) :
		      elf_file_symbol(file, "__stdio_write", &symbol);
}

static int read_binary(struct binary *binary, const char *path, struct error *err)
{
	const struct elf_file *file = binary->file;
	GElf_Sym version;

	if (!file || file->truncated)
		return fail(
			err,
			"maps %s, which is truncated or damaged; reinstall that Ruby and restart the process",
			path);
	if (!file->native)
		return fail(err, "is a %s; rprof reads " RPROF_ARCH_NAME " Rubies only",
			    file->is_32_bit ? "32-bit Ruby" : "Ruby for another architecture");

	errno = 0;
	if (elf_file_symbol(file, "ruby_version", &version))
		elf_file_read(file, version.st_value, binary->version, sizeof(binary->version) - 1);
	else if (errno == ENOMEM)
		return fail(
			err,
			"maps %s, whose tables do not fit in rprof-inspect's memory; strip it, or use another Ruby",
			path);
	binary->version_number = ruby_version_number(binary->version);
	if (!binary->version_number)
		return fail(
			err,
			"maps %s, which states no ruby_version, so it is an unsupported Ruby; use CRuby 2.6 or later",
			path);

	binary->on_musl = is_on_musl(file);
	binary->rodata = elf_file_segment(file, version.st_value);
	elf_file_symbols(file, note_symbol, binary);
	return 0;
}

struct rprof_found_binary binary_describe(const struct binary *binary)
{
	struct rprof_found_binary found = {
		.rodata = binary->rodata->p_offset,
		.hides_internals = series_of(binary->version_number).hides_internals,
	};

	memcpy(found.version, binary->version, sizeof(found.version));
	return found;
}

struct binary *binary_open(int fd, const char *path, struct error *err)
{
	struct binary new = {}, *binary;
	struct rprof_found_binary found;

	if (fd < 0 || fstat(fd, &new.stat)) {
		fail(err, "maps %s, which cannot be opened: %m; run rprofctl with sudo", path);
		return NULL;
	}
	binary = find_open(&new.stat);
	if (binary) {
		close(fd);
		return binary;
	}

	new.file = elf_file_open(fd);
	if (read_binary(&new, path, err)) {
		elf_file_close(new.file);
		return NULL;
	}
	new.id = nr_binaries;
	new.path = xstrdup(path);
	binary = xzalloc(sizeof(*binary));
	*binary = new;
	array_append(binaries, nr_binaries, binary);
	found = binary_describe(binary);
	literals_add(binary->id, fd, &found);
	return binary;
}
