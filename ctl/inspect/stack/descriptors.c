// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names the descriptors that a blocking system call waits for. */
#include <limits.h>
#include <poll.h>
#include <sys/syscall.h>

#include "inspect/stack/descriptors.h"

/* A server may select on thousands. */
#define MAX_NAMED 4
#define MAX_SCANNED 65536

struct listing {
	FILE *out;
	pid_t pid;
	unsigned int count;
	bool is_set; /* Ruby adds an eventfd of its own to a set, for signals */
};

static void add(struct listing *list, int fd)
{
	char target[PATH_MAX] = "";

	if (fd < 0 || (list->count < MAX_NAMED && !proc_descriptor(list->pid, fd, target)) ||
	    (list->is_set && list->count && !strcmp(target, "anon_inode:[eventfd]")))
		return;
	if (list->count++ < MAX_NAMED)
		fprintf(list->out, "%sdescriptor %d (%s)", list->count > 1 ? ", " : "", fd, target);
}

static void add_polled(struct listing *list, struct rprof_reader *r, const struct proc_call *call)
{
	list->is_set = true;
	for (u64 i = 0; i < call->args[1] && i < MAX_SCANNED; i++) {
		const int fd = rprof_int(r, call->args[0] + i * sizeof(struct pollfd));

		if (!r->failure)
			add(list, fd);
	}
}

static void add_selected(struct listing *list, struct rprof_reader *r, const struct proc_call *call)
{
	list->is_set = true;
	for (u32 fd = 0; fd < call->args[0] && fd < MAX_SCANNED; fd++) {
		u64 bits = 0;

		for (int set = 1; set <= 3; set++)
			bits |= call->args[set] ? rprof_word(r, call->args[set] + fd / 64 * 8) : 0;
		if (bits >> fd % 64 & 1)
			add(list, fd);
	}
}

void descriptors_put(FILE *out, struct rprof_reader *r, pid_t pid, const struct proc_call *call)
{
	struct listing list = { .out = out, .pid = pid };

	switch (RPROF_GENERIC_CALL(call->nr)) {
	case SYS_read:
	case SYS_readv:
	case SYS_pread64:
	case SYS_write:
	case SYS_writev:
	case SYS_pwrite64:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendfile:
	case SYS_accept:
	case SYS_accept4:
	case SYS_connect:
	case SYS_flock:
	case SYS_fcntl:
	case SYS_ioctl:
	case SYS_fsync:
	case SYS_fdatasync:
	case SYS_epoll_pwait:
		add(&list, call->args[0]);
		break;
	case SYS_ppoll:
		add_polled(&list, r, call);
		break;
	case SYS_pselect6:
		add_selected(&list, r, call);
		break;
	case SYS_wait4:
	case SYS_waitid:
		fputs("a child process", out);
		return;
	}

	if (list.count > MAX_NAMED)
		fprintf(out, " and %u more", list.count - MAX_NAMED);
	else if (!list.count && call->nr >= 0)
		fprintf(out, "system call %ld", call->nr);
	else if (!list.count)
		fputs("the kernel, outside a system call", out);
}
