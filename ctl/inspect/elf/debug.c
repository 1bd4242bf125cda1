// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the symbols and the DWARF that stripping took out of a file. */
#include <limits.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inspect/elf/debug.h"
#include "inspect/elf/room.h"
#include "lib/proc.h"

/* Summing this much takes a fraction of a second. */
#define MAX_SUMMED (256 << 20)
/* Half a million symbols of C++. */
#define MAX_MINI (64 << 20)
/* xz -9 needs 65 MiB to decode. */
#define MAX_DECODER (80 << 20)

/* A section that names another file. */
struct link {
	const char *name;
	const char *proof; /* what follows the name, and tells the right file from a wrong one */
	size_t proof_size;
};

static Elf_Data *read_section(const struct elf_file *file, const char *name, size_t max_size)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);

	if (!section || !header.sh_size || header.sh_size > max_size)
		return NULL;
	return elf_rawdata(section, NULL);
}

static bool read_link(const struct elf_file *file, const char *section, struct link *link)
{
	const Elf_Data *data = read_section(file, section, PATH_MAX);
	const char *end = data ? memchr(data->d_buf, '\0', data->d_size) : NULL;

	if (!end)
		return false;
	link->name = data->d_buf;
	link->proof = end + 1;
	link->proof_size = data->d_size - (link->proof - link->name);
	return true;
}

static bool has_crc(const struct elf_file *file, const struct link *link)
{
	uint8_t bytes[1 << 16];
	uint32_t crc = 0;
	ssize_t got;

	if (link->proof_size < sizeof(crc) || lseek(file->fd, 0, SEEK_END) > MAX_SUMMED)
		return false;
	for (off_t at = 0; at < MAX_SUMMED && (got = pread(file->fd, bytes, sizeof(bytes), at)) > 0;
	     at += got)
		crc = lzma_crc32(bytes, got, crc);
	return !memcmp(&crc, link->proof + link->proof_size - sizeof(crc), sizeof(crc));
}

static bool belongs_to(const struct elf_file *debug, const struct elf_file *file,
		       const struct link *link)
{
	char id[BUILD_ID_SIZE], its_id[BUILD_ID_SIZE];

	if (!elf_file_build_id(file, id))
		return has_crc(debug, link);
	return elf_file_build_id(debug, its_id) && !strcmp(id, its_id);
}

/* See "Separate Debug Files" in gdb's manual. */
static struct elf_file *open_by_link(const struct elf_file *file, pid_t pid, const char *path)
{
	static const struct {
		const char *before, *after; /* the file's directory */
	} places[] = { { "", "" }, { "", ".debug/" }, { "/usr/lib/debug", "" } };
	const int directory = basename(path) - path;
	struct link link;

	if (!read_link(file, ".gnu_debuglink", &link) || strchr(link.name, '/'))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		char *place = xasprintf("%s%.*s%s%s", places[i].before, directory, path,
					places[i].after, link.name);
		struct elf_file *debug =
			strcmp(place, path) ? elf_file_open(proc_open_file(pid, place)) : NULL;

		free(place);
		if (debug && belongs_to(debug, file, &link)) {
			debug->home = pid;
			return debug;
		}
		elf_file_close(debug);
	}
	return NULL;
}

struct elf_file *debug_open_separate(const struct elf_file *file, pid_t pid, const char *path)
{
	return elf_file_open_debug(file, pid) ?: open_by_link(file, pid, path);
}

struct elf_file *debug_open_mini(const struct elf_file *file)
{
	const Elf_Data *packed = read_section(file, ".gnu_debugdata", MAX_MINI);
	uint64_t decoder = MAX_DECODER;
	size_t used = 0, size = 0;
	uint8_t *image;

	if (!packed || !room_for_names(MAX_MINI))
		return NULL;
	/* Only the pages that it fills cost anything. */
	image = xreallocarray(NULL, MAX_MINI, 1);
	if (lzma_stream_buffer_decode(&decoder, 0, NULL, packed->d_buf, &used, packed->d_size,
				      image, &size, MAX_MINI) != LZMA_OK ||
	    !size) {
		free(image);
		return NULL;
	}
	return elf_file_open_image(xreallocarray(image, size, 1), size);
}

struct elf_file *debug_open_shared(const struct elf_file *file)
{
	struct link link;

	if (!read_link(file, ".gnu_debugaltlink", &link))
		return NULL;
	return elf_file_open_linked(file, link.name, link.proof, link.proof_size);
}
