// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprof-inspect can open no path, socket or process, and rprofctl gives it only its target. */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "control/helper/grant.h"
#include "inspect/serve/sandbox.h"
#include "lib/access.h"
#include "lib/proc.h"
#include "lib/user.h"

#include "harness.h"

static pid_t outside;
static int ends[2], directory;

/* The errno of a system call in a child, which may be in the sandbox. */
static int error_of(bool sandboxed, long call, long a, long b, long c, long d, long e)
{
	const pid_t child = fork();

	if (child)
		return wait_for(child);
	if (sandboxed && sandbox_enter(ends[0]))
		syscall(SYS_exit_group, 255);
	errno = syscall(call, a, b, c, d, e, 0) < 0 ? errno : 0;
	return syscall(SYS_exit_group, errno);
}

#define ERROR_OF(sandboxed, call, a, b, c, d, e, ...) \
	error_of(sandboxed, SYS_##call, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))
#define EXPAND(...) ERROR_OF(__VA_ARGS__)
#define INSIDE(...) EXPAND(true, __VA_ARGS__, 0, 0, 0, 0, 0)
/* It works outside, so the sandbox is why it does not inside. */
#define IS_BARRED(...) (!EXPAND(false, __VA_ARGS__, 0, 0, 0, 0, 0) && INSIDE(__VA_ARGS__) == EPERM)

static void prepare(void)
{
	outside = getpid();
	directory = open("/", O_RDONLY | O_DIRECTORY);
	socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends);
}

TEST(it_opens_no_path_even_from_a_directory_that_it_has)
{
	const char *const args[] = { "true", NULL };
	const struct open_how how = {};

	prepare();
	EXPECT_TRUE(IS_BARRED(openat, AT_FDCWD, "/dev/null"));
	EXPECT_TRUE(IS_BARRED(openat, directory, "dev/null"));
	EXPECT_TRUE(IS_BARRED(openat2, directory, "dev/null", &how, sizeof(how)));
	EXPECT_TRUE(IS_BARRED(execve, "/bin/true", args));
}

TEST(it_opens_no_socket_and_sends_on_only_its_own)
{
	const struct msghdr empty = {};
	int pair[2];

	prepare();
	EXPECT_TRUE(IS_BARRED(socket, AF_INET, SOCK_STREAM));
	EXPECT_TRUE(IS_BARRED(socket, AF_UNIX, SOCK_STREAM));
	EXPECT_TRUE(IS_BARRED(socket, AF_NETLINK, SOCK_RAW));
	EXPECT_TRUE(IS_BARRED(socketpair, AF_UNIX, SOCK_STREAM, 0, pair));
	EXPECT_TRUE(IS_BARRED(sendmsg, ends[1], &empty));
	EXPECT_EQ(0, INSIDE(sendmsg, ends[0], &empty));
}

TEST(it_reaches_no_other_process_and_makes_none)
{
	prepare();
	EXPECT_TRUE(IS_BARRED(kill, outside));
	EXPECT_TRUE(IS_BARRED(pidfd_open, outside));
	EXPECT_TRUE(IS_BARRED(process_vm_readv, outside));
	EXPECT_TRUE(IS_BARRED(fcntl, ends[0], F_SETOWN, outside));
	EXPECT_TRUE(IS_BARRED(clone, SIGCHLD));
	EXPECT_EQ(EPERM, INSIDE(ptrace, PTRACE_SEIZE, outside));
}

TEST(it_makes_no_code_and_raises_no_limit)
{
	prepare();
	EXPECT_TRUE(IS_BARRED(mmap, NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1));
	EXPECT_EQ(0, INSIDE(mmap, NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
	EXPECT_TRUE(IS_BARRED(mprotect, NULL, 0, PROT_EXEC));
	EXPECT_TRUE(IS_BARRED(prlimit64, 0, RLIMIT_AS));
}

/* The inspector's pid, which no process has. */
#define ITSELF 0x7ffffff0

/* Whether a need is granted during a question about this process. */
static bool is_granted(enum rprof_question_type type, enum access kind, pid_t pid, const char *name)
{
	const struct inquiry inquiry = { type, .question.pid = getpid() };
	const struct rprof_need need = { .pid = pid };
	static struct message message;
	struct rprof_grant reply;
	int fd;

	if (message_send(ends[0], &(struct parcel){ kind, HEAD(&need), TEXT_TAIL(name) }) ||
	    message_receive(ends[1], &message, NULL) ||
	    grant(&(struct companion){ ITSELF, ends[1] }, &inquiry, &message) ||
	    message_receive(ends[0], &message, &fd))
		abort();
	message_open(&message, &reply, sizeof(reply));
	return fd >= 0 || reply.result >= 0;
}

TEST(it_is_given_some_files_of_its_target_and_of_no_other_process)
{
	const pid_t target = getpid();

	prepare();
	EXPECT_TRUE(is_granted(RPROF_ASK_FIND, ACCESS_OPEN, target, "mem"));
	EXPECT_TRUE(is_granted(RPROF_ASK_FIND, ACCESS_READ, target, "stat"));
	EXPECT_FALSE(is_granted(RPROF_ASK_FIND, ACCESS_OPEN, getppid(), "mem"));
	EXPECT_FALSE(is_granted(RPROF_ASK_FIND, ACCESS_FILE, getppid(), "/bin/true"));
	EXPECT_FALSE(is_granted(RPROF_ASK_FIND, ACCESS_READ, target, "environ"));
	EXPECT_FALSE(is_granted(RPROF_ASK_FIND, ACCESS_OPEN, target, "root"));
	EXPECT_FALSE(is_granted(RPROF_ASK_FIND, ACCESS_OPEN, target, "task/../../self/mem"));
	EXPECT_FALSE(is_granted(RPROF_ASK_FIND, ACCESS_MAPPING, target, "../environ"));
	EXPECT_FALSE(is_granted(RPROF_ASK_FIND, ACCESS_KALLSYMS, 0, ""));
	EXPECT_FALSE(is_granted(RPROF_ASK_EXAMINE, ACCESS_CACHE, 0, "../id"));
}

TEST(the_one_that_places_uprobes_is_given_no_memory)
{
	prepare();
	EXPECT_TRUE(is_granted(RPROF_ASK_SITES, ACCESS_FILE, getpid(), "/bin/true"));
	EXPECT_FALSE(is_granted(RPROF_ASK_SITES, ACCESS_OPEN, getpid(), "mem"));
}

TEST(in_our_root_it_is_given_only_what_anybody_may_read)
{
	char path[] = "/tmp/rprof-sandbox-XXXXXX";
	const int fd = geteuid() ? -1 : mkstemp(path);

	if (fd < 0)
		SKIP(return, "playing other users needs root");
	prepare();
	EXPECT_FALSE(is_granted(RPROF_ASK_EXAMINE, ACCESS_FILE, ITSELF, path));
	fchmod(fd, 0644);
	EXPECT_TRUE(is_granted(RPROF_ASK_EXAMINE, ACCESS_FILE, ITSELF, path));
	unlink(path);
}

TEST_HARNESS_MAIN
