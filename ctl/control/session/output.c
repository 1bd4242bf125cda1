// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The capture's file. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/writer.h"
#include "control/session/output.h"
#include "lib/file.h"
#include "lib/user.h"

/* Where a capture goes that has no other place left. It outlasts a reboot. */
#define LAST_RESORT "/var/tmp"

bool capture_file_is_live(int fd)
{
	if (flock(fd, LOCK_SH | LOCK_NB))
		return errno == EWOULDBLOCK;
	flock(fd, LOCK_UN);
	return false;
}

static int refuse_if_live(const struct capture_file *file, const char *name, const char *path,
			  struct error *err)
{
	const int fd = open_regular_in(file->place.directory, name);
	const bool live = fd >= 0 && capture_file_is_live(fd);

	if (fd >= 0)
		close(fd);
	if (live)
		return fail(
			err,
			"a session is still writing %s; name another file with -o, or end it with: rprofctl stop",
			path);
	return 0;
}

static int cannot_write(const struct place *place, const char *path, struct error *err)
{
	return fail(err, "cannot write %s: %s; name another file with -o", path,
		    place_failure(place));
}

/* status and stop show the name, and may be run in any directory. */
static char *absolute(const char *path)
{
	char *directory = path[0] == '/' ? NULL : get_current_dir_name();
	char *whole = directory ? xasprintf("%s/%s", directory[1] ? directory : "", path) :
				  xstrdup(path);

	free(directory);
	return whole;
}

static int create_temporary(struct capture_file *file)
{
	const struct user owner = caller();

	file->is_regular = true;
	file->fd = place_create(&file->place);
	if (file->fd < 0)
		return -1;
	/* Some file systems have no owners, and the capture is private either way. */
	if (fchown(file->fd, owner.uid, owner.gid) && errno != EPERM && errno != EOPNOTSUPP)
		return -1;
	flock(file->fd, LOCK_EX | LOCK_NB);
	return 0;
}

int capture_file_create(struct capture_file *file, const char *path, struct error *err)
{
	const struct place *place = &file->place;

	*file = (struct capture_file){ .fd = -1, .path = absolute(path) };
	if (place_find(&file->place, path))
		return cannot_write(place, path, err);

	/* Root does not write where a link points, nor rename a device such as /dev/null. */
	if (!place->via_link && (!place->exists || S_ISREG(place->stat.st_mode))) {
		if (refuse_if_live(file, place->name, path, err))
			return -1;
		return create_temporary(file) ? cannot_write(place, path, err) : 0;
	}
	if (place->via_link || !S_ISCHR(place->stat.st_mode))
		return fail(err, "cannot write %s: it is %s; name a regular file with -o", path,
			    place->via_link		 ? "a symbolic link" :
			    S_ISDIR(place->stat.st_mode) ? "a directory" :
							   "a special file");
	file->fd = place_open(place, O_WRONLY);
	return file->fd < 0 ? cannot_write(place, path, err) : 0;
}

static int keep_old(const struct capture_file *file, struct error *err)
{
	const struct place *place = &file->place;
	char *name = xasprintf("%s.old", place->name), *path = xasprintf("%s.old", file->path);
	int ret = refuse_if_live(file, name, path, err);

	if (!ret && renameat(place->directory, place->name, place->directory, name) &&
	    errno != ENOENT)
		ret = cannot_write(place, path, err);
	free(path);
	free(name);
	return ret;
}

int capture_file_publish(struct capture_file *file, struct error *err)
{
	if (!file->place.temporary[0])
		return 0;
	if (refuse_if_live(file, file->place.name, file->path, err) || keep_old(file, err))
		return -1;
	return place_publish(&file->place) ? cannot_write(&file->place, file->path, err) : 0;
}

int capture_file_check(const struct capture_file *file, uint32_t session, struct error *err)
{
	if (!file->is_regular || (capture_session(file->fd) == session &&
				  (off_t)capture_file_size(file) == lseek(file->fd, 0, SEEK_CUR)))
		return 0;
	return fail(
		err,
		"another program has truncated or overwritten %s, so the capture is lost; record to a file that nothing else writes",
		file->path);
}

static bool is_at(const struct capture_file *file, const char *path)
{
	struct stat ours, there;

	return !fstat(file->fd, &ours) && !stat(path, &there) && ours.st_dev == there.st_dev &&
	       ours.st_ino == there.st_ino;
}

/* Takes over @path. No file is replaced, and @file keeps its descriptor's number. */
static int save_as(struct capture_file *file, char *path)
{
	struct capture_file copy = { .fd = -1, .path = path };
	struct place *place = &copy.place;
	int ret = -1;

	if (!place_find(place, path) && !place->exists && !place->via_link &&
	    !create_temporary(&copy) && !copy_file(file->fd, copy.fd) && !place_publish(place) &&
	    dup3(copy.fd, file->fd, O_CLOEXEC) >= 0) {
		copy.path = file->path;
		file->path = path;
		ret = 0;
	}
	capture_file_close(&copy);
	return ret;
}

int capture_file_locate(struct capture_file *file, uint32_t session, struct error *err)
{
	char link[32], now[PATH_MAX] = "";

	if (!file->is_regular || is_at(file, file->path))
		return 0;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", file->fd);
	if (readlink(link, now, sizeof(now) - 1) > 0 && is_at(file, now)) {
		file->mishap = xasprintf("%s was renamed while it was recorded", file->path);
		free(file->path);
		file->path = xstrdup(now);
		return 0;
	}

	file->mishap = xasprintf(
		"%s was deleted or replaced while it was recorded, and is saved anew", file->path);
	if (!save_as(file, xstrdup(file->path)) ||
	    !save_as(file, xasprintf("%s.%u", file->path, session)) ||
	    !save_as(file, xasprintf(LAST_RESORT "/rprof-%016" PRIx64 ".data", random_bits())))
		return 0;
	return fail(
		err,
		"%s was deleted or replaced while it was recorded, and cannot be saved there or in " LAST_RESORT
		": %m; record again",
		file->path);
}

uint64_t capture_file_size(const struct capture_file *file)
{
	struct stat st;

	return file->is_regular && !fstat(file->fd, &st) ? st.st_size : 0;
}

void capture_file_close(struct capture_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	place_close(&file->place);
	free(file->path);
	free(file->mishap);
	*file = (struct capture_file){ .fd = -1 };
}

int export_file_check(const char *path, struct error *err)
{
	char *copy = xstrdup(path);
	struct place place;
	int ret = place_find(&place, path);

	if (!ret && place.exists && S_ISDIR(place.stat.st_mode)) {
		errno = EISDIR;
		ret = -1;
	}
	/* Anything but a regular file is written in place. */
	if (!ret && !place.in_proc && (!place.exists || S_ISREG(place.stat.st_mode)))
		ret = caller_access(dirname(copy), W_OK | X_OK);
	if (ret)
		cannot_write(&place, path, err);
	place_close(&place);
	free(copy);
	return ret;
}
