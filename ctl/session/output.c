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

static int refuse_if_live(const char *path, struct error *err)
{
	const int fd = open_regular(path);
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

static int cannot_write(const char *path, struct error *err)
{
	return fail(err, "cannot write %s: %m; name another file with -o", path);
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
	file->temporary = xasprintf("%s.XXXXXX", file->path);
	file->fd = mkostemp(file->temporary, O_CLOEXEC);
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
	struct stat st;

	*file = (struct capture_file){ .fd = -1, .path = absolute(path) };
	if (lstat(path, &st) || S_ISREG(st.st_mode)) {
		if (refuse_if_live(path, err))
			return -1;
		return create_temporary(file) ? cannot_write(path, err) : 0;
	}

	/* Root does not write where a link points, nor rename a device such as /dev/null. */
	if (!S_ISCHR(st.st_mode))
		return fail(err, "cannot write %s: it is %s; name a regular file with -o", path,
			    S_ISDIR(st.st_mode) ? "a directory" :
			    S_ISLNK(st.st_mode) ? "a symbolic link" :
						  "a special file");
	file->fd = open(path, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	return file->fd < 0 ? cannot_write(path, err) : 0;
}

int capture_file_publish(struct capture_file *file, struct error *err)
{
	char *old;
	int ret = 0;

	if (!file->temporary)
		return 0;
	if (refuse_if_live(file->path, err))
		return -1;

	old = xasprintf("%s.old", file->path);
	if (refuse_if_live(old, err))
		ret = -1;
	else if (rename(file->path, old) && errno != ENOENT)
		ret = cannot_write(old, err);
	else if (rename(file->temporary, file->path))
		ret = cannot_write(file->path, err);
	free(old);

	if (!ret) {
		free(file->temporary);
		file->temporary = NULL;
	}
	return ret;
}

void capture_file_close(struct capture_file *file)
{
	if (file->fd >= 0) {
		if (file->temporary)
			unlink(file->temporary);
		close(file->fd);
	}
	free(file->temporary);
	free(file->path);
	*file = (struct capture_file){ .fd = -1 };
}

int export_file_check(const char *path, struct error *err)
{
	char *copy = xstrdup(path);
	struct stat st;
	int ret = 0;

	errno = EISDIR;
	if ((!stat(path, &st) && S_ISDIR(st.st_mode)) || caller_access(dirname(copy), W_OK | X_OK))
		ret = cannot_write(path, err);
	free(copy);
	return ret;
}
