// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Takes the module past each of its allocations, and prints a line for each request that was
 * refused for lack of memory and each loss that was counted. It asks again after a refusal, and
 * fails on any other error.
 */
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "impostor.h"

#define insist(request) \
	do {            \
	} while (is_refused(request, #request))

static struct link *session;

static bool is_refused(int answer, const char *request)
{
	if (answer && answer != -ENOMEM)
		errx(1, "%s: %s", request, strerror(-answer));
	if (answer)
		printf("refused %.*s\n", (int)strcspn(request, "("), request);
	return answer;
}

static int open_session(void)
{
	struct error error;
	u32 id;

	session = link_open(false, false, &id, &error);
	if (!session && !strstr(error.text, "no memory") && !strstr(error.text, strerror(ENOMEM)))
		errx(1, "%s", error.text);
	return session ? 0 : -ENOMEM;
}

static void arm(u32 id, const struct impostor_event *event)
{
	struct filter filter = impostor_program(event);

	insist(link_program(session, id, filter.program, filter.size));
	for (size_t i = 0; i < event->nr_sources; i++)
		insist(impostor_arm(session, getpid(), id, &event->sources[i]));
	filter_free(&filter);
}

static void fire_all(void)
{
	for (size_t i = 0; i < nr_impostor_events; i++)
		impostor_fire(&impostor_events[i]);
}

/* A child copies the set of tracked objects before it changes it, so leave one in there. */
static void leave_survivor(void)
{
	for (size_t i = 0; i < nr_impostor_events; i++)
		if (impostor_events[i].sleeps)
			impostor_fire(&impostor_events[i]);
}

/* The exec leaves a target that waits for a verdict, and so rings the doorbell. */
static void have_child(void)
{
	int status;

	fflush(stdout);
	if (!fork()) {
		fire_all();
		execl("/bin/busybox", "true", NULL);
		_exit(1);
	}
	if (wait(&status) < 0 || status)
		errx(1, "the child came to harm");
}

/* A session that ends looks for the threads that another still wants watched. */
static void share_watchpoint(void)
{
	struct link *first = session;

	insist(open_session());
	insist(impostor_attach(session, getpid(), &impostor.f->vm));
	for (size_t i = 0; i < nr_impostor_events; i++)
		if (impostor_events[i].sources[0].type == RPROF_SOURCE_GC)
			arm(i, &impostor_events[i]);
	link_close(session);
	session = first;
}

static void send_map(void)
{
	const struct {
		u32 nr_rules, nr_rows;
		struct rprof_rule rule;
		u32 start;
		u16 number;
	} __attribute__((__packed__)) table = { .nr_rules = 1, .nr_rows = 1 };
	static const struct rprof_map map;
	struct target_list list;

	insist(link_table(session, sizeof(table), &table, sizeof(table)));
	insist(link_targets(session, false, &list));
	insist(link_map(session, getpid(), list.targets->cookie, &map));
	free(list.targets);
}

/* A watchpoint takes memory for each thread. */
static void *idle(void *unused)
{
	pause();
	return NULL;
}

int main(void)
{
	struct rprof_counters counters;
	struct audit audit = {};
	pthread_t thread;
	u64 missed = 0;

	impostor_build();
	if (pthread_create(&thread, NULL, idle, NULL))
		errx(1, "cannot start a thread");
	insist(open_session());
	insist(impostor_attach(session, getpid(), &impostor.f->vm));
	send_map();
	for (size_t i = 0; i < nr_impostor_events; i++)
		if (impostor_events[i].sources[0].rate == 0)
			arm(i, &impostor_events[i]);
	fire_all();
	fire_all();
	leave_survivor();
	have_child();
	share_watchpoint();
	insist(audit_rings(session, &audit));

	/* Ticks are missed for other reasons too, so they come after the count. */
	insist(link_poll(session, &counters));
	for (size_t i = 0; i < RPROF_MAX_EVENTS; i++)
		missed += counters.events[i].missed;
	if (missed || counters.unfollowed)
		printf("counted %llu missed, %llu unfollowed\n", missed, counters.unfollowed);
	for (size_t i = 0; i < nr_impostor_events; i++)
		if (impostor_events[i].sources[0].rate)
			arm(i, &impostor_events[i]);

	link_close(session);
	if (audit.fault || !audit.values)
		errx(1, "%s", audit.fault ?: "nothing was recorded");
	return 0;
}
