// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes a report to a temporary file and renames it, or straight to what is no regular file. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "capture/format.h"
#include "capture/unzip.h"
#include "lib/file.h"
#include "lib/place.h"
#include "report/job/output.h"

#define BUFFER_SIZE 65536

/* Global, so that a signal or an exit on the way can remove its temporary file. */
static struct place place;

static void remove_temporary(void)
{
	place_discard(&place);
}

static void die_of(int signo)
{
	remove_temporary();
	signal(signo, SIG_DFL);
	raise(signo);
}

static void clean_up_on_death(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGTERM };
	static bool registered;

	/* With --every, one process writes reports for months. */
	if (!registered)
		atexit(remove_temporary);
	registered = true;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		if (signal(signals[i], die_of) == SIG_IGN)
			signal(signals[i], SIG_IGN);
	}
}

static bool is_open_as(const struct stat *file, int fd)
{
	struct stat other;

	return !fstat(fd, &other) && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static int cannot_write(const struct output *output, struct error *err)
{
	const bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;

	return fail(err, "cannot write %s: %s; %s another file with -o", output->name,
		    place_failure(&place), full ? "make room, or choose" : "choose");
}

/* An output may hold secrets, so it is private, whatever the mode of the file that it replaces. */
static int open_temporary(struct output *output, struct error *err)
{
	clean_up_on_death();
	output->fd = place_create(&place);
	return output->fd < 0 ? cannot_write(output, err) : 0;
}

/* Closes @fd. */
static bool holds_capture(int fd)
{
	FILE *in = unzip_open(fd);
	char magic[CAPTURE_MAGIC_SIZE];
	const bool found = in && fread(magic, sizeof(magic), 1, in) &&
			   !memcmp(magic, CAPTURE_MAGIC, sizeof(magic));

	if (in)
		fclose(in);
	return found;
}

static int open_replacement(struct output *output, struct error *err)
{
	/* Opening it for writing respects a read-only file, which rename() alone would not. */
	const int fd = place_open(&place, O_RDWR);

	if (fd < 0)
		return cannot_write(output, err);
	if (holds_capture(fd))
		return fail(err, "%s is a capture, and would be lost; choose another file with -o",
			    output->name);
	if (!place.in_proc)
		return open_temporary(output, err);
	output->fd = place_open(&place, O_WRONLY | O_TRUNC);
	return output->fd < 0 ? cannot_write(output, err) : 0;
}

int output_check(const char *path, int input_fd, struct error *err)
{
	const bool is_stdout = !path || !strcmp(path, "-");
	struct stat file;

	if ((is_stdout ? fstat(STDOUT_FILENO, &file) : stat(path, &file)) ||
	    !S_ISREG(file.st_mode) || !is_open_as(&file, input_fd))
		return 0;
	return fail(err, "%s is the capture being read; choose another file with -o",
		    is_stdout ? "the standard output" : path);
}

static int open_fd(struct output *output, const char *path, struct error *err)
{
	if (path && place_find(&place, path))
		return cannot_write(output, err);
	if (path && !place.exists && place.via_link)
		return fail(err,
			    "%s is a link to nothing; remove it, or choose another file with -o",
			    output->name);
	if (path && !place.exists)
		return open_temporary(output, err);

	/* /dev/stdout may lead to a regular file, which the caller has opened its own way. */
	if (!path || is_open_as(&place.stat, STDOUT_FILENO))
		output->fd = dup(STDOUT_FILENO);
	else if (is_open_as(&place.stat, STDERR_FILENO))
		output->fd = dup(STDERR_FILENO);
	else if (S_ISREG(place.stat.st_mode))
		return open_replacement(output, err);
	else if (S_ISFIFO(place.stat.st_mode) && !place.in_proc && !place_is_trusted(&place))
		return fail(err, "%s is a FIFO of another user; choose another file with -o",
			    output->name);
	else
		output->fd = place_open(&place, O_WRONLY);
	return output->fd < 0 ? cannot_write(output, err) : 0;
}

/* stdio remembers that a write failed, but not why. */
static ssize_t write_out(void *cookie, const char *bytes, size_t len)
{
	struct output *output = cookie;

	output->error = output->error ?: write_all(output->fd, bytes, len);
	return output->error ? 0 : len;
}

int output_open(struct output *output, const char *path, int input_fd, struct error *err)
{
	static char buffer[BUFFER_SIZE];

	if (path && !strcmp(path, "-"))
		path = NULL;
	*output = (struct output){ .fd = -1, .name = path ?: "the standard output" };
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	if (!output_check(path, input_fd, err) && !open_fd(output, path, err)) {
		output->stream =
			fopencookie(output, "w", (cookie_io_functions_t){ .write = write_out });
		if (output->stream) {
			setvbuf(output->stream, buffer, _IOFBF, sizeof(buffer));
			return 0;
		}
		cannot_write(output, err);
	}
	output_discard(output);
	return -1;
}

void output_publish(struct output *output)
{
	if (place.temporary[0] && !output->error && (fsync(output->fd) || place_publish(&place)))
		output->error = errno;
}

int output_commit(struct output *output, struct error *err)
{
	fflush(output->stream);
	output_publish(output);
	output_discard(output);
	errno = output->error;
	return errno && errno != EPIPE ? cannot_write(output, err) : 0;
}

void output_discard(struct output *output)
{
	if (output->stream)
		fclose(output->stream);
	if (output->fd >= 0)
		close(output->fd);
	place_close(&place);
}
