// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opens files whose names a target chose. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/file.h"

int open_regular(const char *path)
{
	int handle = open(path, O_PATH | O_CLOEXEC);
	int fd = -1, error = EINVAL;
	struct stat st;
	char self[32];

	if (handle < 0)
		return -1;
	if (!fstat(handle, &st) && S_ISREG(st.st_mode)) {
		snprintf(self, sizeof(self), "/proc/self/fd/%d", handle);
		fd = open(self, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		error = errno;
	}
	close(handle);
	errno = error;
	return fd;
}
