// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Preloaded, it stands in for a bug that a file sets off in rprof-inspect. That crashes on a file with
 * the sticky bit, hangs on one that is setgid, and takes all memory on one that is setuid. With
 * RPROF_LIE, its answers are of a kind that it never gives.
 */
#include <dlfcn.h>
#include <errno.h>
#include <libelf.h>
#include <rprof/inspect.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>

Elf *elf_begin(int fd, Elf_Cmd command, Elf *reference)
{
	typeof(elf_begin) *real = dlsym(RTLD_NEXT, "elf_begin");
	struct stat st = {};

	fstat(fd, &st);
	if (st.st_mode & S_ISVTX)
		__builtin_trap();
	while (st.st_mode & S_ISGID)
		nanosleep(&(struct timespec){ .tv_sec = 1 }, NULL);
	/* Twice the limit. It is never touched. */
	if (st.st_mode & S_ISUID) {
		static void *hoard;

		hoard = malloc(2UL << 30);
		if (!hoard)
			exit(EXIT_FAILURE);
	}
	return real(fd, command, reference);
}

ssize_t sendmsg(int socket, const struct msghdr *message, int flags)
{
	typeof(sendmsg) *real = dlsym(RTLD_NEXT, "sendmsg");
	const char *lie =
		strcmp(program_invocation_short_name, "rprof-inspect") ? NULL : getenv("RPROF_LIE");
	struct iovec *parts = message->msg_iov;
	__u64 *type = parts[0].iov_base;

	if (!lie || *type != RPROF_ANSWER)
		return real(socket, message, flags);
	if (!strcmp(lie, "status"))
		((struct rprof_answer *)parts[1].iov_base)->status = 99;
	else if (!strcmp(lie, "short"))
		parts[1].iov_len = parts[2].iov_len = 0;
	else if (!strcmp(lie, "type"))
		*type = 99;
	else if (!strcmp(lie, "need"))
		*type = RPROF_NEED_OUTPUT;
	else if (parts[2].iov_len && *(char *)parts[2].iov_base == 'p')
		*(char *)parts[2].iov_base = '\033';
	return real(socket, message, flags);
}
