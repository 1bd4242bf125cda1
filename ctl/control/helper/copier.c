// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The inspector could read /proc/PID/mem itself, but that copies each page twice, one at a time. */
#include <errno.h>
#include <rprof/inspect.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "control/helper/copier.h"

static char *room;
static size_t room_size;

void copier_close(void)
{
	if (room_size)
		munmap(room, room_size);
	room_size = 0;
}

int copier_open(uint64_t bytes)
{
	const int fd = memfd_create("rprof-copy", MFD_CLOEXEC);
	int error;

	copier_close();
	if (fd < 0)
		return -errno;
	signal(SIGXFSZ, SIG_IGN);
	/* The page faults cost more than the copying, so they are taken now. */
	room = ftruncate(fd, bytes) ?
		       MAP_FAILED :
		       mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (room != MAP_FAILED) {
		room_size = bytes;
		return fd;
	}
	error = errno;
	close(fd);
	return -error;
}

int copier_copy(pid_t pid, uint64_t offset, const void *ranges, size_t size)
{
	struct iovec to;
	ssize_t len;

	if (offset >= room_size)
		return -EINVAL;
	to = (struct iovec){ room + offset, MIN(room_size - offset, RPROF_MAX_COPY_STEP) };
	len = process_vm_readv(pid, &to, 1, ranges, size / sizeof(struct iovec), 0);
	return len < 0 ? -errno : len;
}
