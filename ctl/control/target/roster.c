// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The attached processes, for their maps and for the events that have to look after each one. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "control/target/roster.h"

/* Where no event looks after them, those that are gone are forgotten after this many have come. */
#define MAX_UNCHECKED 64

void roster_init(struct roster *roster, struct recorder *recorders, uint32_t count)
{
	*roster = (struct roster){ .recorders = recorders, .nr_recorders = count };
	for (uint32_t i = 0; i < count; i++)
		roster->needed |= !!recorders[i].event->type->tend;
}

struct member *roster_find(const struct roster *roster, uint32_t cookie)
{
	struct member *member;

	HASH_FIND(hh, roster->members, &cookie, sizeof(cookie), member);
	return member;
}

static struct member *add(struct roster *roster, const struct ruby *ruby, uint32_t cookie,
			  const struct member *relative)
{
	struct member *member =
		xzalloc(sizeof(*member) + roster->nr_recorders * sizeof(*member->visits));

	member->cookie = cookie;
	member->ruby = *ruby;
	member->chart = chart_new(relative ? relative->chart : NULL);
	member->census.next_ns = roster->recorders->rig->config->no_requests ? NEVER : 0;
	for (uint32_t i = 0; i < roster->nr_recorders; i++) {
		const struct event_type *type = roster->recorders[i].event->type;
		struct visit *visit = &member->visits[i];

		visit->next_ns = type->tend ? 0 : NEVER;
		visit->state = type->visit_size ? xzalloc(type->visit_size) : NULL;
		if (relative && visit->state)
			memcpy(visit->state, relative->visits[i].state, type->visit_size);
	}
	HASH_ADD(hh, roster->members, cookie, sizeof(cookie), member);
	return member;
}

void roster_add(struct roster *roster, const struct ruby *ruby, uint32_t cookie)
{
	struct member *member = add(roster, ruby, cookie, NULL);

	roster->nr_added++;
	if (roster->recorders->rig->config->native || ruby->generates)
		member->chart->next_ns = 0;
}

static void drop(struct roster *roster, struct member *member)
{
	HASH_DEL(roster->members, member);
	for (uint32_t i = 0; i < roster->nr_recorders; i++)
		free(member->visits[i].state);
	chart_free(member->chart);
	free(member);
}

void roster_free(struct roster *roster)
{
	while (roster->members)
		drop(roster, roster->members);
}

/* A forked child has the VM of the process that was attached, whose entry is the oldest. */
static struct member *add_child(struct roster *roster, const struct rprof_target_info *target)
{
	const struct member *relative = roster->members;
	struct member *child;

	while (relative && relative->ruby.vm.id != target->vm)
		relative = relative->hh.next;
	if (!relative)
		return NULL;
	child = add(roster, &relative->ruby, target->cookie, relative);
	child->ruby.pid = target->pid;
	return child;
}

static void note_parking(const struct roster *roster, struct member *member)
{
	member->parks = true;
	for (uint32_t i = 0; i < roster->nr_recorders; i++)
		if (roster->recorders[i].event->type == &wall_event)
			member->visits[i].next_ns = 0;
}

static void take_news(struct roster *roster, struct member *member,
		      const struct rprof_target_info *target)
{
	member->listed = true;
	chart_want(member->chart, target->wants_map);
	if (target->hints != member->census.hints)
		member->census.next_ns = member->census.rested_ns;
	member->census.hints = target->hints;
	if (target->parking == RPROF_PARKING_SEEN && !member->parks)
		note_parking(roster, member);
	if (target->stirs == member->stirs)
		return;
	member->stirs = target->stirs;
	member->stirred_ns = now_ns();
	for (uint32_t i = 0; i < roster->nr_recorders; i++)
		if (roster->recorders[i].event->type == &method_event &&
		    member->visits[i].next_ns != NEVER)
			member->visits[i].next_ns = 0;
}

static void refresh(struct roster *roster)
{
	struct member *member, *next;
	struct target_list list = {};

	roster->unseen_since_ns = roster->refreshed_ns;
	roster->refreshed_ns = now_ns();
	roster->nr_added = 0;
	if (!roster->members || link_targets(roster->recorders->rig->link, false, &list)) {
		free(list.targets);
		return;
	}
	for (size_t i = 0; i < list.count; i++) {
		if (!list.targets[i].vm)
			continue;
		member = roster_find(roster, list.targets[i].cookie) ?:
				 add_child(roster, &list.targets[i]);
		if (member)
			take_news(roster, member, &list.targets[i]);
	}
	free(list.targets);

	HASH_ITER(hh, roster->members, member, next) {
		if (member->listed)
			member->listed = false;
		else
			drop(roster, member);
	}
}

void roster_refresh(struct roster *roster)
{
	if (roster->needed || roster->nr_added > MAX_UNCHECKED)
		refresh(roster);
}

void roster_hear(struct roster *roster, uint64_t news)
{
	if (news != roster->news)
		refresh(roster);
	roster->news = news;
}

static void tend_chart(struct roster *roster, struct member *member, uint64_t by)
{
	struct recorder *recorder = roster->recorders;
	struct error err, gone;

	if (member->chart->next_ns > by || roster->finishing)
		return;
	if (chart_make(recorder->rig, member, &err)) {
		if (proc_is_gone(member->ruby.pid, &gone))
			member->chart->next_ns = NEVER;
		else
			recorder_notice(recorder, "some native frames or lines are missing: %s",
					err.text);
	}
	if (member->chart->replaced)
		recorder_notice(
			recorder,
			"pid %d loaded a library where it had unloaded another; native frames from around then may have the other's names",
			member->ruby.pid);
}

void roster_chart(struct roster *roster)
{
	for (struct member *member = roster->members; member; member = member->hh.next) {
		frameworks_tend(roster->recorders, member, now_ns());
		tend_chart(roster, member, now_ns());
	}
}

/* A process that has just ended is no failure. */
static int visit(struct recorder *recorder, struct member *member, struct error *err)
{
	struct visit *visit = &member->visits[recorder->event->index];
	const uint64_t now = now_ns();
	struct error gone;
	int ret;

	visit->next_ns = NEVER;
	ret = recorder->event->type->tend(recorder, member, visit, err);
	visit->count++;
	visit->last_ns = now;
	return ret && !proc_is_gone(member->ruby.pid, &gone) ? -1 : 0;
}

static int start_event(struct roster *roster, struct recorder *recorder, struct error *err)
{
	struct member *member, *next;
	struct error why;
	bool any = !roster->members;

	err->text[0] = '\0';
	HASH_ITER(hh, roster->members, member, next) {
		if (!visit(recorder, member, &why))
			any = true;
		else if (!err->text[0])
			*err = why;
	}
	return any ? 0 : -1;
}

int roster_start(struct roster *roster, bool strict, struct error *err)
{
	struct error why;

	roster_refresh(roster);
	for (uint32_t i = 0; i < roster->nr_recorders; i++) {
		struct recorder *recorder = &roster->recorders[i];

		if (!recorder->event->type->tend)
			continue;
		if (start_event(roster, recorder, &why) && strict)
			return fail(err, "%s: %s", recorder->event->spec, why.text);
		if (why.text[0])
			recorder_notice(recorder, "%s", why.text);
	}
	roster->started_ns = now_ns();
	return 0;
}

uint64_t roster_due(const struct roster *roster)
{
	uint64_t soonest = NEVER;

	for (const struct member *member = roster->members; member; member = member->hh.next) {
		soonest = MIN(soonest, MIN(member->census.next_ns, member->chart->next_ns));
		for (uint32_t i = 0; i < roster->nr_recorders; i++)
			soonest = MIN(soonest, member->visits[i].next_ns);
	}
	return soonest;
}

uint64_t roster_tend(struct roster *roster, uint64_t by)
{
	const uint64_t soonest = roster_due(roster);
	struct member *member, *next;
	struct error err;

	if (soonest > by)
		return soonest;
	HASH_ITER(hh, roster->members, member, next) {
		frameworks_tend(roster->recorders, member, by);
		for (uint32_t i = 0; i < roster->nr_recorders; i++)
			if (member->visits[i].next_ns <= by &&
			    visit(&roster->recorders[i], member, &err))
				recorder_notice(&roster->recorders[i], "%s", err.text);
		tend_chart(roster, member, by);
	}
	return roster_due(roster);
}

void roster_finish(struct roster *roster)
{
	roster->finishing = true;
	roster_refresh(roster);
	roster_tend(roster, NEVER - 1);
}

void roster_recall(struct roster *roster, const struct recorder *recorder)
{
	struct member *member, *next;

	HASH_ITER(hh, roster->members, member, next)
		member->visits[recorder->event->index].next_ns = 0;
}
