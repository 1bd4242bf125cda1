// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells the module which processes to follow, and what each of them runs. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/target/targets.h"
#include "lib/array.h"
#include "lib/hash.h"
#include "lib/options.h"

/*
 * A starting Ruby is looked at every millisecond, because its script may begin a few milliseconds
 * after its VM does. One that takes long is looked at less and less often.
 *
 * Nothing holds the script back. It can get ahead if rprofctl is short of CPU, or the first time
 * that DWARF must be read for a Ruby that a wrapper starts.
 */
#define MIN_WAIT_NS NSEC_PER_MSEC
#define MAX_WAIT_NS NSEC_PER_SEC
#define AGE_PER_WAIT 64

/* A Ruby that is seen to be starting is taken to go on so until the next look, or the attach. */
#define LEAST_START_NS (2 * NSEC_PER_MSEC)

/* Time for a Ruby to start on a slow machine. */
#define OVERDUE_NS (10 * NSEC_PER_SEC)

/* After this long, the rest of a crowd of new processes waits for a drain. */
#define MAX_ROUND_NS (100 * NSEC_PER_MSEC)

/* How long a verdict is kept for records that are still in a ring. */
#define MEMORY_NS (5 * NSEC_PER_SEC)

struct process {
	uint32_t cookie;
	enum ruby_status status;
	struct ruby ruby;
	bool is_ruby, armed, lacks_event, overdue;
	uint64_t since, next_look, last_seen;
	uint64_t starting_ns; /* as targets_starting() */
	UT_hash_handle hh;
};

static void skip(struct targets *targets, pid_t pid, const char *reason)
{
	struct skipped *entry = &targets->skipped[targets->nr_skipped++ % MAX_SKIPPED];

	free(entry->reason);
	*entry = (struct skipped){ pid, xstrdup(reason) };
	if (!targets->rig->config->background)
		say("%s", reason);
}

/* The module follows forks from here on, so a child is either listed below or followed there. */
static int follow_tree(struct targets *targets, pid_t root)
{
	struct pid_list queue = {};
	int ret = 0;

	array_append(queue.pids, queue.count, root);
	for (size_t i = 0; i < queue.count && !ret; i++) {
		struct pid_list children;

		if (queue.pids[i] == getpid())
			continue;
		ret = link_follow(targets->rig->link, queue.pids[i]);
		if (ret == -ESRCH && i)
			ret = 0;
		children = proc_children(queue.pids[i]);
		for (size_t j = 0; j < children.count; j++)
			array_append(queue.pids, queue.count, children.pids[j]);
		free(children.pids);
	}
	free(queue.pids);
	return ret;
}

static int follow_ruby(struct targets *targets, pid_t pid, struct error *err)
{
	const int ret = follow_tree(targets, pid);

	if (!ret)
		return 0;
	if (proc_is_gone(pid, err))
		return -1;
	if (ret == -ENOSPC)
		return fail(
			err,
			"cannot follow pid %d or a descendant: a session holds %d processes; profile fewer",
			pid, RPROF_MAX_TARGETS);
	return fail(err, "cannot follow pid %d: %s; profile fewer processes", pid,
		    link_why(targets->rig->link, ret));
}

static int follow_pid(struct targets *targets, pid_t pid, struct error *err)
{
	const long process = proc_status(pid, pid, "Tgid");
	struct ruby ruby;

	if (process > 0 && process != pid)
		return fail(err, "%d is a thread, not a process; use -p %ld", pid, process);
	return ask_await(&targets->rig->inspector, pid, &ruby, err) == RUBY_OK ?
		       follow_ruby(targets, pid, err) :
		       -1;
}

static void follow_if_ruby(struct targets *targets, pid_t pid)
{
	enum ruby_status status;
	struct proc_stat stat;
	struct error err;
	struct ruby ruby;

	if (proc_stat(pid, &stat) || stat.kernel_thread)
		return;
	status = ask_find(&targets->rig->inspector, pid, &ruby, &err);

	/* Of a zombie, only the name is left. */
	if (status == RUBY_GONE && strstr(stat.comm, "ruby"))
		skip(targets, pid, err.text);
	else if (status != RUBY_GONE && status != RUBY_NONE && follow_ruby(targets, pid, &err))
		skip(targets, pid, err.text);
}

void targets_define_events(struct targets *targets)
{
	const struct config *config = targets->rig->config;

	for (uint32_t i = 0; i < config->nr_events; i++)
		recorder_init(&targets->recorders[i], &config->events[i], targets->rig,
			      &targets->roster);
	roster_init(&targets->roster, targets->recorders, config->nr_events);
}

int targets_follow(struct targets *targets, struct error *err)
{
	const struct config *config = targets->rig->config;

	for (size_t i = 0; i < config->pids.count; i++)
		if (follow_pid(targets, config->pids.pids[i], err))
			return -1;

	if (config->all) {
		struct pid_list all = proc_processes();

		for (size_t i = 0; i < all.count; i++)
			follow_if_ruby(targets, all.pids[i]);
		free(all.pids);
	}
	return 0;
}

void targets_inherit(struct targets *targets, const struct targets *old)
{
	struct target_list list = {};

	if (!targets->rig->config->all)
		link_targets(old->rig->link, false, &list);
	for (size_t i = 0; i < list.count; i++)
		follow_tree(targets, list.targets[i].pid);
	free(list.targets);
}

/* Arms what it can, and reports the last failure. The module ignores a probe that it has. */
static int arm_ruby(struct targets *targets, const struct ruby *ruby, struct error *err)
{
	int ret = 0;

	for (uint32_t i = 0; i < targets->rig->config->nr_events; i++) {
		const struct event *event = &targets->rig->config->events[i];
		struct error why;

		if (event->type->arm_ruby &&
		    event->type->arm_ruby(&targets->recorders[i], ruby, &why))
			ret = fail(err, "%s", why.text);
	}
	return ret;
}

/* Refuses what the user could not have meant, before anything is recorded. */
static int arm_named_rubies(struct targets *targets, struct error *err)
{
	const struct config *config = targets->rig->config;
	enum ruby_status status;
	struct ruby ruby;

	for (size_t i = 0; i < config->pids.count; i++)
		if (ask_find(&targets->rig->inspector, config->pids.pids[i], &ruby, err) !=
			    RUBY_OK ||
		    arm_ruby(targets, &ruby, err))
			return -1;

	if (!config->command)
		return 0;
	status = ask_predict(&targets->rig->inspector, config->command[0], &ruby, err);
	if (status != RUBY_OK)
		return status == RUBY_NONE ? 0 : -1;
	if (config->native)
		chart_prepare(targets->rig, &ruby);
	return arm_ruby(targets, &ruby, err);
}

static struct process *process_of(struct targets *targets, pid_t pid, uint32_t cookie)
{
	struct process *process;

	HASH_FIND(hh, targets->processes, &cookie, sizeof(cookie), process);
	if (!process) {
		process = xzalloc(sizeof(*process));
		process->cookie = cookie;
		process->status = RUBY_NOT_YET;
		process->ruby.pid = pid;
		process->since = now_ns();
		HASH_ADD(hh, targets->processes, cookie, sizeof(cookie), process);
	}
	process->last_seen = now_ns();
	return process;
}

static enum ruby_status find(struct targets *targets, struct process *process, struct error *err)
{
	enum ruby_status status = RUBY_OK;

	if (!process->ruby.binary) {
		const uint64_t asked_ns = now_ns();

		status = ask_find(&targets->rig->inspector, process->ruby.pid, &process->ruby, err);
		if (status == RUBY_NOT_YET)
			process->starting_ns = asked_ns + LEAST_START_NS;
		if (status == RUBY_OK)
			process->since = now_ns();
	}
	process->is_ruby |= status == RUBY_OK || status == RUBY_NOT_YET;
	targets->saw_ruby |= process->is_ruby;
	return status;
}

static void arm_process(struct targets *targets, struct process *process)
{
	struct error why, err;

	if (process->armed || !targets->armed)
		return;
	process->armed = true;
	if (!arm_ruby(targets, &process->ruby, &why) || proc_is_gone(process->ruby.pid, &err))
		return;

	process->lacks_event = true;
	fail(&err, "pid %d: %s", process->ruby.pid, why.text);
	skip(targets, process->ruby.pid, err.text);
}

static void add_vm(struct targets *targets, const struct ruby *ruby)
{
	const struct binary *binary = ruby->binary;
	struct inquiry inquiry = inquiry_about(ruby, RPROF_ASK_NOTE_MAPS, NULL);
	struct rig *rig = targets->rig;
	const bool nameless = rig->config->native &&
			      inspector_ask(&rig->namer, &inquiry, &targets->unnamed);

	array_append(targets->vms, targets->nr_vms, ((struct attached_vm){ binary, nameless }));
	feed_order(&rig->feed, RPROF_ORDER_VM,
		   &(struct rprof_order){ .binary = { binary->id, binary->found } }, NULL,
		   binary->fd);
}

static void attach(struct targets *targets, struct process *process)
{
	struct ruby *ruby = &process->ruby;
	struct error err;
	int ret;

	ruby->vm.id = targets->nr_vms + 1;
	ret = link_attach(targets->rig->link, ruby->pid, process->cookie, &ruby->vm);
	if (ret && ret != -ESTALE && ret != -ESRCH && !process->overdue) {
		process->overdue = true;
		fail(&err,
		     "the module refuses the layout of pid %d: %s; build it and rprofctl from one tree",
		     ruby->pid, link_why(targets->rig->link, ret));
		skip(targets, ruby->pid, err.text);
	}
	if (ret) {
		ruby->vm.id = 0;
		return;
	}
	add_vm(targets, ruby);
	targets->ready |= targets->armed && !process->lacks_event;
	roster_add(&targets->roster, ruby, process->cookie);
}

static void look_at(struct targets *targets, struct process *process)
{
	const pid_t pid = process->ruby.pid;
	struct error err;

	process->status = find(targets, process, &err);
	if (process->status == RUBY_OK) {
		arm_process(targets, process);
		process->status = ask_examine(&targets->rig->inspector, &process->ruby, &err);
		if (process->ruby.vm.starting_ns)
			process->starting_ns = process->ruby.vm.starting_ns + LEAST_START_NS;
	}
	/* It may yet be attached, so it is only listed. */
	if (process->status == RUBY_NOT_YET && !process->overdue &&
	    now_ns() - process->since > OVERDUE_NS) {
		process->overdue = true;
		skip(targets, pid, err.text);
	}

	if (process->status == RUBY_OK) {
		attach(targets, process);
	} else if (process->status != RUBY_NOT_YET) {
		/* The module refuses if the process has exec'd since, and then the verdict is void. */
		const bool current = link_attach(targets->rig->link, pid, process->cookie, NULL) !=
				     -ESTALE;

		if (process->status == RUBY_GONE ? process->is_ruby && targets->rig->config->all :
						   process->status == RUBY_REFUSED && current)
			skip(targets, pid, err.text);
	}
}

static void forget_old(struct targets *targets, uint64_t before)
{
	struct process *process, *next;

	HASH_ITER(hh, targets->processes, process, next) {
		if (process->last_seen < before) {
			HASH_DEL(targets->processes, process);
			free(process);
		}
	}
}

static uint64_t next_wait(const struct process *process)
{
	const uint64_t wait = (now_ns() - process->since) / AGE_PER_WAIT;

	return wait < MIN_WAIT_NS ? MIN_WAIT_NS : wait > MAX_WAIT_NS ? MAX_WAIT_NS : wait;
}

/* A round that ran out of time goes on where it stopped, so no process is passed over for good. */
static uint64_t tend_pending(struct targets *targets, bool any_pending)
{
	const uint64_t until = targets->armed ? now_ns() + MAX_ROUND_NS : NEVER;
	const size_t first = targets->resume_at;
	struct target_list list = {};
	uint64_t next = UINT64_MAX;

	if (any_pending)
		link_targets(targets->rig->link, true, &list);

	targets->resume_at = 0;
	for (size_t i = 0; i < list.count; i++) {
		const size_t at = (first + i) % list.count;
		struct process *process =
			process_of(targets, list.targets[at].pid, list.targets[at].cookie);

		if (process->next_look <= now_ns() && now_ns() < until) {
			look_at(targets, process);
			process->next_look = now_ns() + next_wait(process);
			targets->resume_at = now_ns() < until ? 0 : at + 1;
		}
		if (process->next_look < next)
			next = process->next_look;
	}
	free(list.targets);

	if (targets->processes && now_ns() > MEMORY_NS)
		forget_old(targets, now_ns() - MEMORY_NS);
	return next;
}

uint64_t targets_tend(struct targets *targets, bool any_pending)
{
	const uint64_t look = tend_pending(targets, any_pending);
	const uint64_t visit = roster_tend(&targets->roster, now_ns());

	return look < visit ? look : visit;
}

static int send_programs(struct targets *targets, struct error *err)
{
	for (uint32_t i = 0; i < targets->rig->config->nr_events; i++) {
		const struct event *event = &targets->rig->config->events[i];
		const struct filter *filter = &event->filter;
		const int ret = filter->program ? link_program(targets->rig->link, i,
							       filter->program, filter->size) :
						  0;

		if (ret)
			return fail(err, "%s: the module refuses its expressions: %s; shorten them",
				    event->spec, link_why(targets->rig->link, ret));
	}
	return 0;
}

/* Under -a, a symbol that none of the running Rubies has is taken for a slip. */
static int refuse_if_in_none(struct targets *targets, struct error *err)
{
	struct process *process, *next;
	int ret = 0;

	HASH_ITER(hh, targets->processes, process, next) {
		if (!process->ruby.vm.id)
			continue;
		ret = arm_ruby(targets, &process->ruby, err);
		if (!ret)
			break;
	}
	return ret;
}

static bool awaits_named(const struct targets *targets, uint64_t seen_since)
{
	for (const struct process *each = targets->processes; each; each = each->hh.next)
		if (each->status == RUBY_NOT_YET && !each->overdue &&
		    each->last_seen >= seen_since &&
		    pid_is_listed(&targets->rig->config->pids, each->ruby.pid))
			return true;
	return false;
}

/* A named Ruby has been examined once, but may be in a compaction by now. */
static void attach_running(struct targets *targets)
{
	for (;;) {
		const uint64_t start = now_ns();

		tend_pending(targets, true);
		if (!awaits_named(targets, start))
			return;
		usleep(MIN_WAIT_NS / 1000);
	}
}

int targets_arm(struct targets *targets, struct error *err)
{
	const struct config *config = targets->rig->config;
	struct process *process, *next;

	/* Attached first, so that no record has to go without its stack. */
	attach_running(targets);
	roster_chart(&targets->roster);
	if (send_programs(targets, err) || arm_named_rubies(targets, err) ||
	    (config->all && refuse_if_in_none(targets, err)))
		return -1;
	targets->armed = true;
	HASH_ITER(hh, targets->processes, process, next) {
		if (!process->ruby.vm.id)
			continue;
		arm_process(targets, process);
		targets->ready |= !process->lacks_event;
	}

	for (uint32_t i = 0; i < config->nr_events; i++) {
		const struct event_type *type = config->events[i].type;

		if (type->arm && type->arm(&targets->recorders[i], err))
			return -1;
	}
	return roster_start(&targets->roster, config->pids.count, err);
}

enum rprof_verdict targets_wanted(struct targets *targets, pid_t pid, uint32_t cookie)
{
	struct process *process = process_of(targets, pid, cookie);
	struct error err;

	if (process->status == RUBY_NOT_YET && !process->is_ruby) {
		if (targets->rig->inspecting)
			return RPROF_LATER;
		process->status = find(targets, process, &err);
	}
	if (process->status == RUBY_NONE || process->status == RUBY_REFUSED || process->overdue)
		return RPROF_NO;
	/* One that left before it could be looked at is the user's concern, unless they said -a. */
	return process->is_ruby || !targets->rig->config->all ? RPROF_YES : RPROF_NO;
}

uint64_t targets_starting(struct targets *targets, pid_t pid, uint32_t cookie)
{
	return process_of(targets, pid, cookie)->starting_ns;
}

const char *targets_ruby_version(const struct targets *targets, uint32_t vm)
{
	return vm && vm <= targets->nr_vms ? targets->vms[vm - 1].binary->found.version : NULL;
}

void targets_free(struct targets *targets)
{
	forget_old(targets, UINT64_MAX);
	roster_free(&targets->roster);
	for (size_t i = 0; i < RPROF_MAX_EVENTS; i++)
		recorder_free(&targets->recorders[i]);
	for (size_t i = 0; i < MAX_SKIPPED; i++)
		free(targets->skipped[i].reason);
	free(targets->vms);
	address_table_free(&targets->rig->tables.keys);
	free(targets->rig->tables.numbers);
}
