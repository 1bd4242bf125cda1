// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes a report to a temporary file and renames it, or straight to what is no regular file. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "capture/format.h"
#include "report/output.h"

#define BUFFER_SIZE 65536

/* Global, so that a signal or an exit on the way can remove it. */
static char temporary[PATH_MAX];
static atomic_bool have_temporary;

static void remove_temporary(void)
{
	if (have_temporary)
		unlink(temporary);
	have_temporary = false;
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

static int cannot_write(const struct output *output, int error, struct error *err)
{
	const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;

	return fail(err, "cannot write %s: %s; %s another file with -o", output->name,
		    strerror(error), full ? "make room, or choose" : "choose");
}

/* @old is the file that the new one will replace, or NULL. */
static int open_temporary(struct output *output, const struct stat *old, struct error *err)
{
	const char *slash = strrchr(output->destination, '/');
	const int directory_len = slash ? slash + 1 - output->destination : 0;
	const mode_t mask = umask(0);

	umask(mask);
	if (snprintf(temporary, sizeof(temporary), "%.*s.rprof-XXXXXX", directory_len,
		     output->destination) >= (int)sizeof(temporary))
		return cannot_write(output, ENAMETOOLONG, err);

	clean_up_on_death();
	output->fd = mkostemp(temporary, O_CLOEXEC);
	if (output->fd < 0)
		return cannot_write(output, errno, err);
	have_temporary = true;

	/* Only root may give a file away, and some filesystems have no modes: neither is fatal. */
	if (old && fchown(output->fd, old->st_uid, old->st_gid))
		errno = 0;
	fchmod(output->fd, old ? old->st_mode & ACCESSPERMS : DEFFILEMODE & ~mask);
	return 0;
}

static int open_replacement(struct output *output, const struct stat *old, struct error *err)
{
	/* Opening it for writing respects a read-only file, which rename() alone would not. */
	const int fd = open(output->name, O_RDWR | O_CLOEXEC);
	struct capture_header header;
	bool is_capture;

	if (fd < 0)
		return cannot_write(output, errno, err);
	is_capture = capture_peek(fd, &header);
	close(fd);
	if (is_capture)
		return fail(err, "%s is a capture, and would be lost; choose another file with -o",
			    output->name);

	/* A symbolic link stays one. */
	output->destination = realpath(output->name, NULL);
	if (!output->destination)
		return cannot_write(output, errno, err);
	return open_temporary(output, old, err);
}

static int open_new(struct output *output, struct error *err)
{
	struct stat link;

	if (!lstat(output->name, &link))
		return fail(err,
			    "%s is a link to nothing; remove it, or choose another file with -o",
			    output->name);
	output->destination = xstrdup(output->name);
	return open_temporary(output, NULL, err);
}

int output_check(const char *path, const int *input_fds, size_t count, struct error *err)
{
	const bool is_stdout = !path || !strcmp(path, "-");
	struct stat file;

	if ((is_stdout ? fstat(STDOUT_FILENO, &file) : stat(path, &file)) || !S_ISREG(file.st_mode))
		return 0;
	for (size_t i = 0; i < count; i++) {
		if (is_open_as(&file, input_fds[i]))
			return fail(err,
				    "%s is the capture being read; choose another file with -o",
				    is_stdout ? "the standard output" : path);
	}
	return 0;
}

static int open_fd(struct output *output, const char *path, struct error *err)
{
	struct stat file;

	if (path ? stat(path, &file) : fstat(STDOUT_FILENO, &file)) {
		if (errno == ENOENT && path && *path)
			return open_new(output, err);
		return cannot_write(output, errno, err);
	}

	/* /dev/stdout may lead to a regular file, which the caller has opened its own way. */
	if (is_open_as(&file, STDOUT_FILENO))
		output->fd = dup(STDOUT_FILENO);
	else if (is_open_as(&file, STDERR_FILENO))
		output->fd = dup(STDERR_FILENO);
	else if (!S_ISREG(file.st_mode))
		output->fd = open(output->name, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	else
		return open_replacement(output, &file, err);
	return output->fd < 0 ? cannot_write(output, errno, err) : 0;
}

/* stdio remembers that a write failed, but not why. */
static ssize_t write_all(void *cookie, const char *bytes, size_t len)
{
	struct output *output = cookie;
	size_t done = 0;

	while (done < len && !output->error) {
		const ssize_t written = write(output->fd, bytes + done, len - done);

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			output->error = written ? errno : EIO;
	}
	return done;
}

int output_open(struct output *output, const char *path, int input_fd, struct error *err)
{
	static char buffer[BUFFER_SIZE];

	if (path && !strcmp(path, "-"))
		path = NULL;
	*output = (struct output){ .fd = -1, .name = path ?: "the standard output" };
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);

	if (!output_check(path, &input_fd, 1, err) && !open_fd(output, path, err)) {
		output->stream =
			fopencookie(output, "w", (cookie_io_functions_t){ .write = write_all });
		if (output->stream) {
			setvbuf(output->stream, buffer, _IOFBF, sizeof(buffer));
			return 0;
		}
		cannot_write(output, errno, err);
	}
	output_discard(output);
	return -1;
}

void output_publish(struct output *output)
{
	if (!output->destination || output->error)
		return;
	if (fsync(output->fd) || rename(temporary, output->destination))
		output->error = errno;
	else
		have_temporary = false;
	free(output->destination);
	output->destination = NULL;
}

int output_commit(struct output *output, struct error *err)
{
	fflush(output->stream);
	output_publish(output);
	output_discard(output);
	return output->error && output->error != EPIPE ? cannot_write(output, output->error, err) :
							 0;
}

void output_discard(struct output *output)
{
	if (output->stream)
		fclose(output->stream);
	if (output->fd >= 0)
		close(output->fd);
	remove_temporary();
	free(output->destination);
}
