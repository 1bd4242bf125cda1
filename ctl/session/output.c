// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The capture's file. */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "session/output.h"
#include "util/file.h"
#include "util/user.h"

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
