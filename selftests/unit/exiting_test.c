// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A process that exits while it is attached costs no other its native names. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "lib/proc.h"

#include "harness.h"

static pid_t doomed;

static void make_zombie(pid_t pid)
{
	kill(pid, SIGKILL);
	waitid(P_PID, pid, &(siginfo_t){}, WEXITED | WNOWAIT);
}

/* The doomed process dies after its mappings have been listed, and before one is opened. */
static int open_too_late(pid_t pid, const struct proc_mapping *mapping)
{
	if (pid == doomed)
		make_zombie(pid);
	return proc_open_mapping(pid, mapping);
}

#define proc_open_mapping open_too_late
#include "inspect/stack/native.c"

static __attribute__((noinline)) void where_time_goes(void)
{
	pause();
}

FIXTURE(native)
{
	int fd;
	struct capture_writer *writer;
	struct native *native;
};

FIXTURE_SETUP(native)
{
	doomed = fork();
	ASSERT_LE(0, doomed);
	while (!doomed)
		where_time_goes();
	self->fd = memfd_create("capture", 0);
	self->writer = capture_writer_new(self->fd, 1);
	self->native = native_new(self->writer);
}

FIXTURE_TEARDOWN(native)
{
	kill(doomed, SIGKILL);
	waitpid(doomed, NULL, 0);
	native_free(self->native);
	capture_writer_free(self->writer);
	close(self->fd);
}

/* Whether a sample of this process, which has the VM @vm, gets its function's name. */
static bool is_named(FIXTURE_DATA(native) * self, uint32_t vm)
{
	const struct rprof_sample sample = { .pid = getpid(), .vm = vm, .nr_native = 1 };
	const __u64 address = (uintptr_t)where_time_goes;
	char bytes[4096];
	uint32_t frame;
	ssize_t len;

	native_frames(self->native, &sample, &address, &frame);
	capture_flush(self->writer);
	len = pread(self->fd, bytes, sizeof(bytes), 0);
	return len > 0 && memmem(bytes, len, "where_time_goes", strlen("where_time_goes"));
}

TEST_F(native, the_next_process_opens_what_it_could_not)
{
	native_add_vm(self->native, 1, doomed);
	native_add_vm(self->native, 2, getpid());
	EXPECT_TRUE(is_named(self, 2));
}

TEST_F(native, so_does_a_fork_of_it)
{
	native_add_vm(self->native, 1, doomed);
	EXPECT_TRUE(is_named(self, 1));
}

TEST_F(native, a_fork_has_its_mappings_if_it_had_none_left)
{
	make_zombie(doomed);
	native_add_vm(self->native, 1, doomed);
	EXPECT_TRUE(is_named(self, 1));
}

TEST_HARNESS_MAIN
