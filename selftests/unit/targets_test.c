// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Going past the limit on processes is counted and said. The module's hooks and table, and the
 * collector's side of them, are compiled as they are. The processes, the kernel beneath and the
 * netlink between are stand-ins, so the table fills without a fork.
 */
#include <rprof/netlink.h>
#include <unistd.h>

/* Room for the limit, and for a real pid modulo the limit above that. */
#define XA_ENTRIES (3 * RPROF_MAX_TARGETS)
#include "kernel.h"
#include "hit/target.h"

/* What follow.c needs of hit/sampler.h and of the scheduler. */
#define RPROF_HIT_SAMPLER_H
#define PF_KTHREAD 1
#define task_tgid_nr_ns(task, ns) ((task)->tgid)
#define ktime_get_ns() 0
#define rprof_sampler_ring(sampler) ((void)0)
#define on_exit on_task_exit

struct linux_binprm;

struct rprof_sampler {
	struct rprof_targets targets;
	bool all;
};

#include "lib/base.h"

#define link_follow fake_follow
#define link_targets fake_targets
#define proc_processes fake_processes
#define ask_await fake_find
#define ask_find fake_find

#include "race/kernel.c"
#include "follow.c"
#include "control/session/status.c"
#include "control/target/targets.c"
#include "hit/target.c"

#include <kselftest_harness.h>

static struct rprof_sampler module;
static struct config config;
static struct session session = { .config = &config,
				  .rig.config = &config,
				  .targets.rig = &session.rig };

static struct task_struct *task(pid_t tgid)
{
	static struct signal_struct alive = { { 1 } };
	static struct task_struct tasks[2];
	static int turn;

	turn = !turn;
	tasks[turn] = (struct task_struct){ .tgid = tgid, .mm = (void *)&alive, .signal = &alive };
	return &tasks[turn];
}

int rprof_hooks_add(const struct rprof_hook *list, size_t count, void *data)
{
	abort();
}

void rprof_hooks_remove(const struct rprof_hook *list, size_t count, void *data)
{
	abort();
}

int fake_follow(struct link *link, pid_t pid)
{
	return rprof_follow(&module, task(2 * RPROF_MAX_TARGETS + pid % RPROF_MAX_TARGETS));
}

int fake_targets(struct link *link, bool pending_only, struct target_list *list)
{
	*list = (struct target_list){};
	return 0;
}

/* The machine's one Ruby is the harness, which outlives each test. */
struct pid_list fake_processes(void)
{
	struct pid_list list = {};

	array_append(list.pids, list.count, getppid());
	return list;
}

enum ruby_status fake_find(struct inspector *inspector, pid_t pid, struct ruby *ruby,
			   struct error *err)
{
	return RUBY_OK;
}

/* Process 1 is followed, and forks until there have been @count. */
static void grow_family(pid_t count)
{
	config.background = true;
	session.stopper = -1;
	config.capture = DEFAULT_CAPTURE;
	rprof_targets_init(&module.targets);
	assert(!rprof_follow(&module, task(1)));
	for (pid_t child = 2; child <= count; child++)
		on_fork(&module, task(1), task(child));
	rprof_targets_count(&module.targets, &session.counters);
}

/* Frees @text. */
static bool says(char *text, const char *words)
{
	const bool found = strstr(text, words);

	free(text);
	return found;
}

TEST(the_limit_can_be_reached)
{
	grow_family(65536);
	EXPECT_EQ(65536, session.counters.targets);
	EXPECT_EQ(0, session.counters.unfollowed);
	EXPECT_FALSE(says(status_conclude(&session, false), "followed"));
}

TEST(forks_past_it_are_counted_and_said)
{
	grow_family(65536 + 7);
	EXPECT_EQ(65536, session.counters.targets);
	EXPECT_TRUE(says(status_describe(&session, true), "\"unfollowed\":7,"));
	EXPECT_TRUE(says(status_describe(&session, false), " 7 processes could not be followed"));
	EXPECT_TRUE(says(status_conclude(&session, false), "7 processes could not be followed"));
}

TEST(with_all_a_new_program_is_counted_until_an_exit_makes_room)
{
	struct task_struct dead = { .tgid = 2, .signal = &(struct signal_struct){} };

	module.all = true;
	grow_family(65536);
	on_exec(&module, task(3), 3, NULL);
	EXPECT_EQ(0, module.targets.unfollowed);
	on_exec(&module, task(70000), 70000, NULL);
	EXPECT_EQ(1, module.targets.unfollowed);

	on_exit(&module, &dead);
	on_exec(&module, task(70001), 70001, NULL);
	EXPECT_EQ(1, module.targets.unfollowed);
	EXPECT_NE(NULL, rprof_target_of(&module.targets, task(70001)));
}

TEST(with_all_a_running_ruby_is_listed_as_skipped)
{
	struct error err;

	config.all = true;
	grow_family(65536);
	ASSERT_EQ(0, targets_follow(&session.targets, &err));
	ASSERT_EQ(1, session.targets.nr_skipped);
	EXPECT_EQ(getppid(), session.targets.skipped[0].pid);
	EXPECT_TRUE(says(status_conclude(&session, false), "holds 65536 processes"));
}

TEST(a_named_ruby_is_refused)
{
	struct error err;

	config.pids = fake_processes();
	grow_family(65536);
	ASSERT_EQ(-1, targets_follow(&session.targets, &err));
	EXPECT_NE(NULL, strstr(err.text, "holds 65536 processes"));
}

TEST_HARNESS_MAIN
