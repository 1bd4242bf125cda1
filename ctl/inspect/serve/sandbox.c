// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes from this process all but the descriptors that it has, and those that it is given. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inspect/serve/sandbox.h"
#include "lib/user.h"

static const int allowed[] = {
	SCMP_SYS(read),
	SCMP_SYS(pread64),
	SCMP_SYS(write),
	SCMP_SYS(lseek),
	SCMP_SYS(getdents64),
	SCMP_SYS(fstat),
	SCMP_SYS(close),
	SCMP_SYS(recvmsg),
	SCMP_SYS(brk),
	SCMP_SYS(munmap),
	SCMP_SYS(mremap),
	SCMP_SYS(madvise),
	SCMP_SYS(futex),
	SCMP_SYS(getpid),
	SCMP_SYS(getrandom),
	SCMP_SYS(sysinfo),
	SCMP_SYS(clock_gettime),
	SCMP_SYS(clock_getres),
	SCMP_SYS(clock_nanosleep),
	SCMP_SYS(restart_syscall),
	SCMP_SYS(exit_group),
};

/* Any other call fails. It does not kill, as the C library tries some that it can do without. */
static int filter_calls(int socket)
{
	const struct {
		int call;
		struct scmp_arg_cmp test;
	} limited[] = {
		{ SCMP_SYS(sendmsg), SCMP_A0(SCMP_CMP_EQ, socket) },
		{ SCMP_SYS(mmap), SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0) },
		/* glibc's fstat(). Given a path, it tells no more than stat() does to nobody. */
		{ SCMP_SYS(newfstatat), SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH) },
		/* Not F_SETOWN, which sends signals. */
		{ SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_LE, F_GETFL) },
		{ SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_EQ, F_DUPFD_CLOEXEC) },
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int ret = filter ? 0 : -ENOMEM;

	for (size_t i = 0; i < ARRAY_SIZE(allowed) && !ret; i++)
		ret = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	for (size_t i = 0; i < ARRAY_SIZE(limited) && !ret; i++)
		ret = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, limited[i].call, 1,
					     &limited[i].test);
	ret = ret ?: seccomp_load(filter);
	seccomp_release(filter);
	return ret;
}

/* A user namespace may have no other user, and then root goes on without its capabilities. */
static int drop_privilege(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	if (!geteuid() && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)) &&
	    errno != EINVAL && errno != EPERM)
		return -1;
	return syscall(SYS_capset, &header, none);
}

int sandbox_enter(int socket)
{
	/* A core would hold what was read of the targets. A change of user clears the signal. */
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){}) || drop_privilege() ||
	    prctl(PR_SET_PDEATHSIG, SIGKILL))
		return -errno;
	return filter_calls(socket);
}
