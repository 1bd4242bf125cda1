// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps what the product prints, and checks its form. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "fuzz.h"
#include "lib/text.h"

/* Inputs have a few thousand bytes, and a report may repeat a name for each frame of each sample. */
#define MAX_OUTPUT (256 * MB)

static const u8 *written, *said;

int file_of(struct bytes bytes)
{
	const int fd = memfd_create("input", MFD_CLOEXEC);

	require(pwrite(fd, bytes.data, bytes.len, 0) == (ssize_t)bytes.len);
	return fd;
}

static const u8 *map(int fd)
{
	const u8 *start = mmap(NULL, MAX_OUTPUT, PROT_READ, MAP_SHARED, fd, 0);

	require(start != MAP_FAILED);
	return start;
}

/* Descriptor 2 stays as it is, for the sanitizers. */
void output_divert(void)
{
	require(dup2(memfd_create("stdout", MFD_CLOEXEC), STDOUT_FILENO) == STDOUT_FILENO);
	written = map(STDOUT_FILENO);
	stderr = fdopen(memfd_create("stderr", MFD_CLOEXEC), "w");
	said = map(fileno(stderr));
}

static struct bytes contents(FILE *stream, const u8 *start)
{
	off_t len;

	fflush(stream);
	len = lseek(fileno(stream), 0, SEEK_CUR);
	require(len <= (off_t)MAX_OUTPUT);
	return (struct bytes){ start, len };
}

void output_clear(void)
{
	rewind(stdout);
	rewind(stderr);
	lseek(STDOUT_FILENO, 0, SEEK_SET);
}

struct bytes output_written(void)
{
	return contents(stdout, written);
}

static bool is_text(struct bytes bytes)
{
	for (size_t at = 0, size; at < bytes.len; at += size) {
		u32 character = bytes.data[at];

		size = 1;
		if ((character >= ' ' && character <= '~') || character == '\n' ||
		    character == '\t')
			continue;
		size = text_decode((const char *)bytes.data + at, bytes.len - at, &character);
		if (!size || text_is_control(character))
			return false;
	}
	return true;
}

static bool is_json(struct bytes bytes)
{
	yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
	bool sound;

	yajl_config(parser, yajl_allow_multiple_values, 1);
	sound = yajl_parse(parser, bytes.data, bytes.len) == yajl_status_ok &&
		yajl_complete_parse(parser) == yajl_status_ok;
	yajl_free(parser);
	return sound;
}

void output_judge(int status, enum output_form form)
{
	const struct bytes out = output_written(), messages = contents(stderr, said);

	require(status >= EXIT_DONE && status <= EXIT_NO);
	require(status == EXIT_DONE || status == EXIT_NO || messages.len);
	require(is_text(messages));
	require(form == OUTPUT_BINARY || is_text(out));
	require(form != OUTPUT_JSON || !out.len || is_json(out));
}
