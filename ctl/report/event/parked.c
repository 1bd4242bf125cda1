// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Makes an event of its own from wall's notes of parked fibers and M:N threads.
 *
 * A thousand fibers can wait on one thread, so their time must stay out of that thread's. The event
 * is defined at its first record, and the capture of a program that parks nothing has none.
 */
#include <rprof/wait.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "lib/hash.h"
#include "report/collect/collector.h"
#include "report/collect/query.h"
#include "report/event/parked.h"

#define FIBER_FIELD "fiber"

/* Some 500 bytes each. A wait beyond this many is counted as lost. */
#define MAX_WAITING (1 << 20)
/* Those that do not wait are kept for their numbers, and forgotten when there are this many. */
#define MAX_IDLE (1 << 16)

/* A fiber or an M:N thread. */
struct waiter {
	uint64_t key[2]; /* its cookie, and the key of its notes */
	uint32_t number; /* 0 until it has a record */
	UT_hash_handle hh;

	/* Of the wait under way, if it has a host. */
	struct host *host;
	struct waiter *prev, *next;
	struct note wait, if_queued;
	uint32_t gaps;
	uint64_t began_ns, since_ns; /* the time before the second has been written */
};

/* The native thread that a waiter cannot outlive: its own or, if it roams, the process's first. */
struct host {
	uint32_t key[2]; /* cookie and tid */
	struct waiter *waiters;
	UT_hash_handle hh;
};

void parked_init(struct parked *parked, struct track *wall, const char *name,
		 const char *const *fields, uint32_t count)
{
	parked->wall = wall;
	parked->name = strcmp(name, "wall") ? xasprintf("%s:" CAPTURE_TYPE_PARKED, name) :
					      CAPTURE_TYPE_PARKED;

	/* The last field may be a duration already, and the user may have taken the name. */
	parked->numbers = !wall->plan.slower_than_ns;
	for (uint32_t i = 0; i < count; i++) {
		parked->fields[parked->nr_fields++] = xstrdup(fields[i]);
		parked->numbers &= !!strcmp(fields[i], FIBER_FIELD);
	}
	if (parked->numbers)
		parked->fields[parked->nr_fields++] = FIBER_FIELD;
}

static struct track *own_track(struct parked *parked)
{
	const struct capture_event_spec spec = {
		.name = parked->name,
		.type = CAPTURE_TYPE_PARKED,
		.unit = CAPTURE_UNIT_NS,
		.weight = 1,
		.fields = parked->fields,
		.nr_fields = parked->nr_fields,
	};
	struct collector *collector = parked->wall->collector;
	struct track *own = &parked->own;

	if (own->collector)
		return own;
	*own = (struct track){ .plan = parked->wall->plan, .collector = collector };
	own->index = capture_define_event(collector->writer, &spec);
	if (own->plan.has_conditions || own->plan.slower_than_ns)
		capture_filter(collector->writer, own->index);
	capture_recording(collector->writer, own->index, collector->step.started_ns, 0);
	return own;
}

static void end_wait(struct parked *parked, struct waiter *waiter)
{
	if (!waiter->host)
		return;
	DL_DELETE(waiter->host->waiters, waiter);
	waiter->host = NULL;
	note_free(&waiter->wait);
	note_free(&waiter->if_queued);
	parked->nr_waiting--;
}

/* Writes the wait up to @time_ns. If notes were lost meanwhile, its end may be among them. */
static void advance(struct parked *parked, struct waiter *waiter, uint64_t time_ns)
{
	if (!waiter->host)
		return;
	if (waiter->gaps != parked->gaps) {
		parked->unfinished++;
		end_wait(parked, waiter);
		return;
	}
	if (time_ns <= waiter->since_ns ||
	    time_ns - waiter->began_ns < parked->wall->plan.slower_than_ns)
		return;
	if (!waiter->wait.bare) {
		struct track *own = own_track(parked);

		waiter->number = waiter->number ?: ++parked->nr_numbered;
		waiter->wait.serial = parked->numbers ? waiter->number : 0;
		track_write(own, &waiter->wait, time_ns, time_ns - waiter->since_ns);
	}
	waiter->since_ns = time_ns;
}

static void finish_wait(struct parked *parked, struct waiter *waiter, uint64_t time_ns)
{
	advance(parked, waiter, time_ns);
	end_wait(parked, waiter);
}

static struct host *find_host(const struct parked *parked, uint32_t cookie, uint32_t tid)
{
	const uint32_t key[2] = { cookie, tid };
	struct host *host;

	HASH_FIND(hh, parked->hosts, key, sizeof(key), host);
	return host;
}

static void begin_wait(struct parked *parked, struct waiter *waiter, const struct note *note)
{
	const uint32_t tid = note->weight == RPROF_PARKED_ROAMS ? note->pid : note->tid;
	struct host *host = find_host(parked, note->cookie, tid);

	parked->unfinished += !!waiter->host;
	end_wait(parked, waiter);
	if (parked->nr_waiting == MAX_WAITING) {
		parked->unfinished++;
		return;
	}
	if (!host) {
		host = xzalloc(sizeof(*host));
		*host = (struct host){ .key = { note->cookie, tid } };
		HASH_ADD(hh, parked->hosts, key, sizeof(host->key), host);
	}
	DL_APPEND(host->waiters, waiter);
	waiter->host = host;
	note_copy(&waiter->wait, note);
	waiter->gaps = parked->gaps;
	waiter->began_ns = note->time_ns;
	waiter->since_ns = note->time_ns;
	parked->nr_waiting++;
}

static void join_queue(struct parked *parked, struct waiter *waiter, uint64_t time_ns)
{
	advance(parked, waiter, time_ns);
	if (!waiter->host)
		return;
	note_copy(&waiter->wait, &waiter->if_queued);
	note_free(&waiter->if_queued);
	waiter->began_ns = MAX(time_ns, waiter->since_ns);
	waiter->since_ns = waiter->began_ns;
}

static void forget_idle(struct parked *parked)
{
	struct waiter *waiter, *next;

	HASH_ITER(hh, parked->waiters, waiter, next) {
		if (!waiter->host) {
			HASH_DEL(parked->waiters, waiter);
			free(waiter);
		}
	}
}

static struct waiter *add_waiter(struct parked *parked, const struct note *note)
{
	struct waiter *waiter = xzalloc(sizeof(*waiter));

	if (HASH_COUNT(parked->waiters) - parked->nr_waiting >= MAX_IDLE)
		forget_idle(parked);
	waiter->key[0] = note->cookie;
	waiter->key[1] = note->key;
	HASH_ADD(hh, parked->waiters, key, sizeof(waiter->key), waiter);
	return waiter;
}

void parked_take(struct parked *parked, const struct note *note)
{
	const uint64_t key[2] = { note->cookie, note->key };
	struct waiter *waiter;

	HASH_FIND(hh, parked->waiters, key, sizeof(key), waiter);
	if (note->role == RPROF_ROLE_QUEUED) {
		if (waiter && waiter->if_queued.role == RPROF_ROLE_PARK_IF_QUEUED)
			join_queue(parked, waiter, note->time_ns);
		return;
	}
	/* A thread on another CPU may have read the count just before it changed. */
	if (!note->surveyed)
		parked->gaps = MAX(parked->gaps, note->sequence);

	/* What the module has seen is never replaced by what a look from outside has. */
	if (note->role == RPROF_ROLE_UNPARK)
		finish_wait(parked, waiter ?: add_waiter(parked, note), note->time_ns);
	else if (note->role == RPROF_ROLE_PARK && !(waiter && note->surveyed))
		begin_wait(parked, waiter ?: add_waiter(parked, note), note);
	else if (note->role == RPROF_ROLE_PARK_IF_QUEUED && waiter && waiter->host &&
		 waiter->wait.surveyed == note->surveyed)
		note_copy(&waiter->if_queued, note);
}

static void drop_host(struct parked *parked, struct host *host, uint64_t time_ns)
{
	while (host->waiters)
		finish_wait(parked, host->waiters, time_ns);
	HASH_DEL(parked->hosts, host);
	free(host);
}

void parked_leave(struct parked *parked, uint32_t cookie, uint32_t tid, uint64_t time_ns)
{
	struct host *host = find_host(parked, cookie, tid);

	if (host)
		drop_host(parked, host, time_ns);
}

static void settle_host(struct parked *parked, struct host *host, uint64_t time_ns)
{
	struct waiter *waiter, *next;
	const bool running = query_about(RPROF_QUERY_RUNNING, 0, host->key[0]);

	for (waiter = host->waiters; waiter; waiter = next) {
		next = waiter->next;
		if (running)
			advance(parked, waiter, time_ns);
		else
			parked->unfinished++;
	}
	if (!running)
		drop_host(parked, host, 0);
}

void parked_settle(struct parked *parked, uint64_t time_ns, bool last)
{
	struct collector *collector = parked->wall->collector;
	struct host *host, *next;

	HASH_ITER(hh, parked->hosts, host, next)
		settle_host(parked, host, time_ns);
	if (last && parked->unfinished)
		capture_lost(collector->writer, own_track(parked)->index, time_ns,
			     parked->unfinished, "the end of the wait was not seen");
	if (last && parked->own.collector)
		capture_recording(collector->writer, parked->own.index, collector->step.started_ns,
				  time_ns);
}
