// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A process that exits while it is attached costs no other its native names. */
#include <signal.h>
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

FIXTURE(names)
{
	char name[4096];
};

FIXTURE_SETUP(names)
{
	doomed = fork();
	ASSERT_LE(0, doomed);
	while (!doomed)
		where_time_goes();
}

FIXTURE_TEARDOWN(names)
{
	kill(doomed, SIGKILL);
	waitpid(doomed, NULL, 0);
}

/* Whether a sample of this process, which has the VM @vm, gets its function's name. */
static bool is_named(FIXTURE_DATA(names) * self, uint32_t vm)
{
	FILE *out = fmemopen(self->name, sizeof(self->name), "w");

	native_name((struct rprof_who){ getpid(), 0, vm }, (uintptr_t)where_time_goes,
		    &(struct rprof_found_name){}, out);
	fclose(out);
	return !strcmp(self->name, "where_time_goes");
}

TEST_F(names, the_next_process_opens_what_it_could_not)
{
	native_add_vm(1, doomed);
	native_add_vm(2, getpid());
	EXPECT_TRUE(is_named(self, 2));
}

TEST_F(names, so_does_a_fork_of_it)
{
	native_add_vm(1, doomed);
	EXPECT_TRUE(is_named(self, 1));
}

TEST_F(names, a_fork_has_its_mappings_if_it_had_none_left)
{
	make_zombie(doomed);
	native_add_vm(1, doomed);
	EXPECT_TRUE(is_named(self, 1));
}

TEST_HARNESS_MAIN
