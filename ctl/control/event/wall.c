// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event wall. The module notes each tick and each context switch, and the collector adds them up. */
#include <rprof/wait.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "control/event/probe.h"
#include "control/event/queries.h"

#define LATE \
	"a fiber scheduler or M:N threads started during the session, so parked lacks their first moments"

static const struct filter_field fields[RPROF_NR_WAIT_FIELDS] = { { .name = "state" },
								  { .name = "wait" } };

static int arm(struct recorder *recorder, struct error *err)
{
	const struct source tick = { RPROF_SOURCE_WALL_TICK, .rate = recorder->event->rate };
	const int ret = recorder_arm(recorder, &(struct source){ .type = RPROF_SOURCE_SWITCH }) ?:
				recorder_arm(recorder, &tick);

	return ret ? fail(err, "wall: cannot hook the scheduler: %s", recorder_why(recorder, ret)) :
		     0;
}

/*
 * @inquiry comes with its flags. Even after a failure the file is for the collector: it may have
 * names that come only once.
 */
static int survey(struct recorder *recorder, const struct member *member, struct inquiry *inquiry,
		  const void *tids, size_t nr_tids, const int *output, struct error *err)
{
	const struct filter *filter = &recorder->event->filter;
	const size_t program_at = 8 * RPROF_WORDS(nr_tids * sizeof(uint32_t));
	const char *frameworks = recorder->rig->config->frameworks;
	const size_t size = program_at + filter->size + strlen(frameworks);
	const uint32_t flags = inquiry->question.flags;
	char *tail = xzalloc(size + 1);
	int status;

	if (nr_tids)
		memcpy(tail, tids, nr_tids * sizeof(uint32_t));
	strcpy(mempcpy(tail + program_at, filter->program, filter->size), frameworks);
	*inquiry = inquiry_about(&member->ruby, RPROF_ASK_SLEEPERS, NULL);
	inquiry->question.cookie = member->cookie;
	inquiry->question.flags = flags | (recorder->rig->config->native ? RPROF_WITH_NATIVE : 0);
	inquiry->question.jit = member->chart->map->jit;
	inquiry->question.loaded = member->chart->map->loaded;
	inquiry->question.nr_tids = nr_tids;
	inquiry->tail = tail;
	inquiry->tail_size = size;
	inquiry->output = output;
	status = inspector_ask(&recorder->rig->inspector, inquiry, err);
	inquiry->tail = NULL;
	free(tail);

	if (!status && inquiry->answer.sleepers.unreadable) {
		recorder->unreadable += inquiry->answer.sleepers.unreadable;
		recorder->why = inquiry->answer.sleepers.why;
	}
	if (!status) {
		recorder->sought |= inquiry->answer.sleepers.sought;
		recorder->found |= inquiry->answer.sleepers.found;
	}
	return status ? -1 : 0;
}

int wall_survey(struct recorder *recorder, const struct member *member, const void *tids,
		size_t nr_tids)
{
	const int fd = memfd_create("rprof-sleepers", MFD_CLOEXEC);
	struct inquiry inquiry = {};
	struct error ignored;

	survey(recorder, member, &inquiry, tids, nr_tids, &fd, &ignored);
	return fd;
}

static int feed_survey(struct recorder *recorder, const struct member *member, uint32_t flags,
		       bool *parks, struct error *err)
{
	const int fd = memfd_create("rprof-sleepers", MFD_CLOEXEC);
	struct inquiry inquiry = { .question.flags = flags };
	const int ret = survey(recorder, member, &inquiry, NULL, 0, &fd, err);

	feed_order(&recorder->rig->feed, RPROF_ORDER_SLEEPERS,
		   &(struct rprof_order){ recorder->event->index, .who = member_who(member) }, NULL,
		   fd);
	close(fd);
	*parks |= !ret && inquiry.answer.sleepers.parks;
	return ret;
}

static int probe_switches(const struct recorder *recorder, const struct ruby *ruby,
			  struct error *err)
{
	const struct image image = ruby_image(ruby);
	const struct sites *sites = sites_of(recorder, &image, RPROF_SITES_SWITCH, "");

	if (!sites->count)
		return fail(err, "%s", sites->why ?: "its Ruby does not export coroutine_transfer");
	return probe_arm(recorder, &image, sites->list,
			 (struct source){ .type = RPROF_SOURCE_PARK }, err);
}

/* No context switch shows the threads that are asleep all along, and no probe what is parked so. */
static int tend(struct recorder *recorder, const struct member *member, struct visit *visit,
		struct error *err)
{
	bool parks = member->parks;
	struct error why;

	if (!visit->count && feed_survey(recorder, member, 0, &parks, err))
		return -1;
	if (!parks)
		return 0;
	if (visit->count)
		recorder_notice(recorder, "%s", LATE);
	if (probe_switches(recorder, &member->ruby, &why))
		fail(err,
		     "the waits of the fibers or M:N threads of pid %d are not seen: %s; snapshot shows them",
		     member->ruby.pid, why.text);
	else if (!feed_survey(recorder, member, RPROF_SLEEPERS_PARKED, &parks, err))
		return 0;

	/* The threads' own time is whole, so this is no reason to refuse the session. */
	if (!proc_is_gone(member->ruby.pid, &why))
		recorder_notice(recorder, "%s", err->text);
	return 0;
}

const struct event_type wall_event = {
	.name = "wall",
	.treatment = RPROF_TREAT_WALL,
	.ticks = true,
	.lasts = true,
	EVENT_FIELDS(fields),
	.arm = arm,
	.tend = tend,
};
