// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Serves the collector's queries, none of which can arm anything or get a target's memory. */
#include <string.h>

#include "control/event/queries.h"

/* As much of a command line or a list of cgroups as is looked at. */
#define MAX_READ 4096

static void name(struct targets *targets, const struct rprof_who *who, const char *tail,
		 size_t tail_size, struct parcel *reply)
{
	struct attached_vm *vm = who->vm - 1 < targets->nr_vms ? &targets->vms[who->vm - 1] : NULL;
	struct inquiry inquiry = {
		.type = RPROF_ASK_NAME,
		.question = { .pid = who->pid, .cookie = who->cookie, .vm.id = vm ? who->vm : 0 },
		.tail = tail,
		.tail_size = tail_size,
	};
	struct rprof_reply *head = (struct rprof_reply *)reply->head;
	struct error err;

	inquiry.question.flags = targets->rig->unloads ? RPROF_NAME_UNLOADS : 0;
	head->verdict = RPROF_LATER;
	if (!targets->rig->config->native || (who->pid && (!vm || vm->nameless)))
		return;
	if (!inspector_ask(&targets->rig->namer, &inquiry, &err)) {
		head->verdict = RPROF_YES;
		reply->tail = inquiry.text;
		reply->tail_size = inquiry.text_size;
		return;
	}
	head->verdict = RPROF_NO;
	fail(&targets->unnamed, "%s", err.text);
	if (vm)
		vm->nameless = true;
}

static void serve_member(struct recorder *recorder, struct member *member, uint32_t type,
			 const struct rprof_query *query, const char *tail, size_t tail_size,
			 struct parcel *reply)
{
	const struct event_type *event = recorder->event->type;
	const size_t nr_tids = tail_size / sizeof(uint32_t);
	static int fd;

	if (type == RPROF_QUERY_LOADING && event == &uprobe_event) {
		uprobe_loading(&member->visits[query->event], query->value);
	} else if (type == RPROF_QUERY_SLEEPERS && event == &wall_event &&
		   nr_tids <= RPROF_MAX_TIDS) {
		fd = wall_survey(recorder, member, tail, nr_tids);
		reply->fd = &fd;
	}
}

void queries_serve(void *data, uint32_t type, const struct rprof_query *query, const char *tail,
		   size_t tail_size, struct parcel *reply)
{
	struct targets *targets = data;
	struct member *member = roster_find(&targets->roster, query->who.cookie);
	struct rprof_reply *head = (struct rprof_reply *)reply->head;
	static char text[MAX_READ];

	if (type == RPROF_QUERY_RUNNING) {
		head->verdict = member ? RPROF_YES : RPROF_NO;
		return;
	}
	if (type == RPROF_QUERY_READ && (!strcmp(tail, "cmdline") || !strcmp(tail, "cgroup"))) {
		reply->tail = text;
		reply->tail_size = proc_read(query->who.pid, tail, text, sizeof(text));
		return;
	}

	/* The rest may wait for the inspector. */
	link_leave(targets->rig->link);
	if (type == RPROF_QUERY_WANTED)
		head->verdict = targets_wanted(targets, query->who.pid, query->who.cookie);
	else if (type == RPROF_QUERY_NAME)
		name(targets, &query->who, tail, tail_size, reply);
	else if (member && query->event < targets->roster.nr_recorders && !targets->rig->inspecting)
		serve_member(&targets->recorders[query->event], member, type, query, tail,
			     tail_size, reply);
	if (type == RPROF_QUERY_WANTED)
		head->starting_ns = targets_starting(targets, query->who.pid, query->who.cookie);
	link_return(targets->rig->link);
}
