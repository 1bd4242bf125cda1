// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opens files whose names a target chose, and as many as it brings. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/file.h"

/* The kernel gives up on a ".." if anything on the machine was renamed meanwhile. */
#define MAX_TRIES 32

int reopen(int fd, int flags)
{
	char self[32];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);
	return open(self, flags | O_NOCTTY | O_CLOEXEC);
}

/* Closes @handle. O_NONBLOCK is for a file on which its owner holds a lease. */
static int read_if_regular(int handle)
{
	int fd = -1, error = EINVAL;
	struct stat st;

	if (handle < 0)
		return -1;
	if (!fstat(handle, &st) && S_ISREG(st.st_mode)) {
		fd = reopen(handle, O_RDONLY | O_NONBLOCK);
		error = errno;
	}
	close(handle);
	errno = error;
	return fd;
}

int open_regular(const char *path)
{
	return read_if_regular(open(path, O_PATH | O_CLOEXEC));
}

int open_regular_in(int root, const char *path)
{
	const struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = (root == AT_FDCWD ? 0 : RESOLVE_IN_ROOT) | RESOLVE_NO_MAGICLINKS,
	};
	int handle, tries = MAX_TRIES;

	do
		handle = syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (handle < 0 && errno == EAGAIN && --tries);
	return read_if_regular(handle);
}

int write_all(int fd, const void *bytes, size_t len)
{
	for (size_t done = 0; done < len;) {
		const ssize_t written = write(fd, bytes + done, len - done);

		if (written > 0)
			done += written;
		else if (!written || errno != EINTR)
			return written ? errno : EIO;
	}
	return 0;
}

int copy_file(int from, int to)
{
	off_t at = 0;
	ssize_t len;

	do
		len = sendfile(to, from, &at, INT_MAX);
	while (len > 0 || (len < 0 && errno == EINTR));
	return len;
}

void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}
