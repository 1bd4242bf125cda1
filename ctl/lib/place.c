// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Resolves an output's path a part at a time, and looks at the owner of each link on the way. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "lib/place.h"
#include "lib/user.h"

/* The kernel's MAXSYMLINKS. */
#define MAX_LINKS 40

static int refuse(int error)
{
	errno = error;
	return -1;
}

bool place_is_trusted(const struct place *place)
{
	return !place->stat.st_uid || place->stat.st_uid == caller().uid;
}

static void forget(struct place *place)
{
	if (place->exists)
		close(place->handle);
	place->exists = place->in_proc = false;
}

static int look(struct place *place, int flags)
{
	forget(place);
	place->handle = openat(place->directory, place->name, O_PATH | O_CLOEXEC | flags);
	place->exists = place->handle >= 0;
	return place->exists ? fstat(place->handle, &place->stat) : -1;
}

static int enter(struct place *place, int directory)
{
	if (directory < 0)
		return -1;
	if (place->directory != AT_FDCWD)
		close(place->directory);
	place->directory = directory;
	return 0;
}

static bool is_in_proc(const struct place *place)
{
	struct statfs fs;

	return !fstatfs(place->handle, &fs) && fs.f_type == PROC_SUPER_MAGIC;
}

static int walk(struct place *place, const char *path, int *links);

/* Goes from the link that @place is at to what that leads to. */
static int follow(struct place *place, int *links)
{
	const bool in_proc = is_in_proc(place);
	char text[PATH_MAX];
	ssize_t len;

	/* In a user namespace, /proc/self belongs to a root that has no id there. */
	if (!place_is_trusted(place) && !(in_proc && !strcmp(place->name, "self")))
		return refuse(EACCES);
	if (++*links > MAX_LINKS)
		return refuse(ELOOP);

	/* Such a link may lead to a pipe, or into another root, and its text does not. */
	if (in_proc) {
		if (look(place, 0))
			return -1;
		place->in_proc = true;
		return 0;
	}
	len = readlinkat(place->handle, "", text, sizeof(text) - 1);
	if (len < 0)
		return -1;
	text[len] = '\0';
	return walk(place, text, links);
}

/* Leaves @place at the last part of @path, which alone may be missing. */
static int walk(struct place *place, const char *path, int *links)
{
	if (*path == '/' && enter(place, open("/", O_PATH | O_CLOEXEC)))
		return -1;
	for (;;) {
		const char *part = path + strspn(path, "/");
		const int len = strcspn(part, "/");

		free(place->name);
		place->name = len ? xasprintf("%.*s", len, part) : xstrdup(".");
		place->via_link = false;
		path = part + len;

		/* Only O_DIRECTORY sets off an automount. */
		if (look(place, O_NOFOLLOW | O_DIRECTORY) &&
		    (errno != ENOTDIR || look(place, O_NOFOLLOW)))
			return errno == ENOENT && !*path ? 0 : -1;
		if (S_ISLNK(place->stat.st_mode)) {
			if (follow(place, links))
				return -1;
			place->via_link = true;
		}
		if (!*path)
			return 0;
		if (!place->exists)
			return refuse(ENOENT);
		place->exists = false;
		enter(place, place->handle);
	}
}

int place_find(struct place *place, const char *path)
{
	int links = 0;

	*place = (struct place){ .directory = AT_FDCWD, .name = xstrdup("") };
	if (*path != '/' && enter(place, open(".", O_PATH | O_CLOEXEC)))
		return -1;
	return *path ? walk(place, path, &links) : refuse(ENOENT);
}

void place_close(struct place *place)
{
	const int error = errno;

	if (!place->name)
		return;
	place_discard(place);
	forget(place);
	if (place->directory != AT_FDCWD)
		close(place->directory);
	free(place->name);
	*place = (struct place){};
	errno = error;
}

const char *place_failure(const struct place *place)
{
	static struct error why;

	if (!place->exists || !S_ISLNK(place->stat.st_mode) || place_is_trusted(place))
		return strerror(errno);
	fail(&why, "%s is a symbolic link of another user (uid %u)", place->name,
	     place->stat.st_uid);
	return why.text;
}

int place_open(const struct place *place, int flags)
{
	return place->exists ? reopen(place->handle, flags) : refuse(ENOENT);
}

int place_open_directory(struct place *place, const char *path, mode_t mode)
{
	size_t len = strlen(path);
	char *trimmed;
	int ret;

	while (len > 1 && path[len - 1] == '/')
		len--;
	trimmed = xasprintf("%.*s", (int)len, path);
	ret = place_find(place, trimmed);
	free(trimmed);

	if (!ret && !place->exists)
		ret = mkdirat(place->directory, place->name, mode) && errno != EEXIST ?
			      -1 :
			      look(place, O_NOFOLLOW | O_DIRECTORY);
	return ret ?: place_open(place, O_RDONLY | O_DIRECTORY);
}

int place_create(struct place *place)
{
	const unsigned long long random = random_bits();
	int fd;

	snprintf(place->temporary, sizeof(place->temporary), ".rprof-%016llx", random);
	fd = openat(place->directory, place->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
		    0600);
	if (fd < 0)
		place->temporary[0] = '\0';
	return fd;
}

int place_publish(struct place *place)
{
	if (renameat(place->directory, place->temporary, place->directory, place->name))
		return -1;
	place->temporary[0] = '\0';
	return 0;
}

void place_discard(struct place *place)
{
	if (place->temporary[0])
		unlinkat(place->directory, place->temporary, 0);
	place->temporary[0] = '\0';
}
