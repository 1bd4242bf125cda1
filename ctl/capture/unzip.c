// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Puts zlib's reader, which passes plain files through, behind a stdio stream. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#include "capture/unzip.h"
#include "lib/base.h"

struct unzip {
	gzFile file;
	int error; /* zlib remembers that a read failed, but not its errno */
};

static ssize_t read_some(void *cookie, char *bytes, size_t len)
{
	struct unzip *unzip = cookie;
	const int got = gzread(unzip->file, bytes, MIN(len, INT_MAX));
	int code;

	if (got > 0)
		return got;
	gzerror(unzip->file, &code);
	if (code == Z_OK)
		return 0;
	if (code == Z_DATA_ERROR)
		errno = UNZIP_CORRUPT;
	else if (code == Z_BUF_ERROR)
		errno = UNZIP_CUT;
	unzip->error = unzip->error ?: errno;
	errno = unzip->error;
	return -1;
}

static int close_file(void *cookie)
{
	struct unzip *unzip = cookie;

	gzclose(unzip->file);
	free(unzip);
	return 0;
}

FILE *unzip_open(int fd)
{
	static const cookie_io_functions_t calls = { .read = read_some, .close = close_file };
	gzFile file = gzdopen(fd, "r");
	struct unzip *unzip;
	FILE *stream;

	if (!file) {
		if (fd >= 0)
			close(fd);
		return NULL;
	}
	unzip = xzalloc(sizeof(*unzip));
	unzip->file = file;
	stream = fopencookie(unzip, "r", calls);
	if (!stream)
		close_file(unzip);
	return stream;
}

const char *unzip_failure(int error)
{
	if (error == UNZIP_CUT)
		return "its gzip data was cut short";
	return error == UNZIP_CORRUPT ? "its gzip data is corrupt" : strerror(error);
}
