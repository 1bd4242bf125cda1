// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reaches the files of a process with the rights of this one. */
#include <errno.h>
#include <fcntl.h>
#include <rprof/netlink.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/place.h"
#include "lib/proc.h"
#include "lib/user.h"
#include "lib/view.h"

#define CACHE_DIR "/var/cache/rprof"

access_fn *process_access = access_directly;

struct proc_path {
	char text[96];
};

static struct proc_path in_proc(pid_t pid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%.64s", pid, name);
	return path;
}

/* Closes @fd. */
static int read_start(int fd, void *data, size_t size)
{
	const int len = fd < 0 ? -1 : read(fd, data, size);

	if (fd >= 0)
		close(fd);
	return len;
}

static int open_file(pid_t pid, const char *path)
{
	/* The last id on each line is the one for files. */
	const struct user user = { proc_status(pid, pid, "Uid"), proc_status(pid, pid, "Gid") };
	int root, fd;

	if (pid == getpid())
		return open_regular(path);
	root = open(in_proc(pid, "root").text, O_PATH | O_CLOEXEC);
	if (root < 0)
		return -1;
	fd = user.uid == (uid_t)-1 ? -1 : open_regular_as(user, root, path);
	close(root);
	return fd;
}

static int open_mapping(pid_t pid, const char *name)
{
	const int len = strspn(name, "0123456789abcdef-");
	const char *path = name + len + !!name[len];
	char *link = xasprintf("/proc/%d/map_files/%.*s", pid, len, name);
	int fd = open_regular(link);

	/* Only root may go through map_files. */
	if (fd < 0 && errno == EPERM) {
		free(link);
		link = xasprintf("/proc/%d/root/%s", pid, path);
		/* Any other user can read no process but their own, so has no rights to shed. */
		fd = geteuid() ? open_regular(link) : open_file(pid, path);
	}
	free(link);
	return fd;
}

static int read_view(pid_t pid, struct view *view)
{
	const long uid = proc_status(pid, pid, "Uid");
	struct stat root, mounts;

	if (uid < 0 || stat(in_proc(pid, "ns/mnt").text, &mounts) ||
	    stat(in_proc(pid, "root").text, &root))
		return -1;
	*view = (struct view){ root.st_dev, root.st_ino, mounts.st_ino, uid };
	return sizeof(*view);
}

static const char *cache_dir(void)
{
	return getenv("RPROF_CACHE_DIR") ?: CACHE_DIR;
}

/* The protocol's number changes with the structure. */
static int find_cached(struct place *place, const char *id)
{
	char *path = xasprintf("%s/%s.layout%d", cache_dir(), id, RPROF_PROTOCOL);
	const int ret = place_find(place, path);

	free(path);
	return ret;
}

static int read_cached(const char *id, void *data, size_t size)
{
	struct place place;
	int len = -1;

	if (!find_cached(&place, id) && S_ISREG(place.stat.st_mode) && place_is_trusted(&place))
		len = read_start(place_open(&place, O_RDONLY), data, size);
	place_close(&place);
	return len;
}

static int write_cached(const char *id, const void *data, size_t size)
{
	struct place place;
	int fd = place_open_directory(&place, cache_dir(), 0755);

	if (fd >= 0)
		close(fd);
	place_close(&place);
	fd = find_cached(&place, id) || place.via_link ? -1 : place_create(&place);
	if (fd >= 0) {
		if (write(fd, data, size) == (ssize_t)size && !fchmod(fd, 0644))
			place_publish(&place);
		close(fd);
	}
	place_close(&place);
	return 0;
}

int access_directly(enum access kind, pid_t pid, const char *name, void *data, size_t size)
{
	switch (kind) {
	case ACCESS_OPEN:
		return open(in_proc(pid, name).text, O_RDONLY | O_CLOEXEC);
	case ACCESS_MAPPING:
		return open_mapping(pid, name);
	case ACCESS_FILE:
		return open_file(pid, name);
	case ACCESS_KALLSYMS:
		return open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	case ACCESS_READ:
		return read_start(open(in_proc(pid, name).text, O_RDONLY | O_CLOEXEC), data, size);
	case ACCESS_LINK:
		return readlink(in_proc(pid, name).text, data, size);
	case ACCESS_VIEW:
		return read_view(pid, data);
	case ACCESS_CACHED:
		return read_cached(name, data, size);
	default:
		return write_cached(name, data, size);
	}
}
