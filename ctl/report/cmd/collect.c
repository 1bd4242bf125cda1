// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* --collect: carries out the orders of a session, whose capture this program writes. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/array.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/message.h"
#include "report/cmd/collect.h"
#include "report/collect/collector.h"
#include "report/collect/native.h"
#include "report/collect/query.h"
#include "report/event/treatments.h"

static const struct treatment *const treatments[RPROF_NR_TREATMENTS] = {
	[RPROF_TREAT_PLAIN] = &(struct treatment){}, [RPROF_TREAT_CALLS] = &calls_treatment,
	[RPROF_TREAT_WALL] = &wall_treatment,	     [RPROF_TREAT_ALLOC] = &alloc_treatment,
	[RPROF_TREAT_FREE] = &free_treatment,
};

static struct collector collector;
static struct rprof_tally tally;
static const char *window;
static int output;
static const char *fields[CAPTURE_MAX_FIELDS]; /* of the next event */
static uint32_t nr_fields;

static enum capture_unit unit_of(const struct rprof_event_plan *plan)
{
	if (plan->weighs_bytes)
		return CAPTURE_UNIT_BYTES;
	return plan->lasts ? CAPTURE_UNIT_NS : CAPTURE_UNIT_COUNT;
}

static void add_track(const struct rprof_event_plan *plan, const char *name)
{
	struct track *track = &collector.tracks[collector.nr_tracks];
	const struct treatment *treatment = treatments[plan->treatment];

	*track = (struct track){ *plan, treatment, collector.nr_tracks++, &collector,
				 .state = xzalloc(treatment->state_size) };
	capture_define_event(collector.writer, &(struct capture_event_spec){
						       name, plan->type, unit_of(plan),
						       track_weight(track), fields, nr_fields });
	if (plan->has_conditions || plan->slower_than_ns)
		capture_filter(collector.writer, track->index);
	if (treatment == &wall_treatment)
		wall_define(track, name, fields, nr_fields);
	while (nr_fields)
		free((char *)fields[--nr_fields]);
}

static void add_vm(const struct rprof_order *order, int fd)
{
	if (literals_of(order->binary.id))
		close(fd);
	else
		literals_add(order->binary.id, fd, &order->binary.found);
	array_append(collector.vms, collector.nr_vms, order->binary.id);
}

static void note_collections(const struct rprof_order *order)
{
	note_order_add(&collector.order, &(struct note){
						 .time_ns = order->time_ns,
						 .key = order->gc.started,
						 .weight = order->gc.finished,
						 .pid = order->who.pid,
						 .tid = order->who.pid,
						 .cookie = order->who.cookie,
						 .vm = order->who.vm,
						 .event = order->event,
						 .bare = true,
					 });
}

static void flush(void)
{
	tally.write_error = -capture_flush(collector.writer);
}

static void obey(enum rprof_order_type type, const struct rprof_order *order, const char *tail,
		 int fd)
{
	switch (type) {
	case RPROF_ORDER_WINDOW:
		window = mmap(NULL, order->count, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
		if (window == MAP_FAILED)
			exit(EXIT_FAILED);
		close(fd);
		break;
	case RPROF_ORDER_BEGIN:
		output = fd;
		collector_begin(&collector, &order->plan, fd);
		break;
	case RPROF_ORDER_FIELD:
		fields[nr_fields++] = xstrdup(tail);
		break;
	case RPROF_ORDER_EVENT:
		add_track(&order->event_plan, tail);
		break;
	case RPROF_ORDER_VM:
		add_vm(order, fd);
		break;
	case RPROF_ORDER_NOTICE:
		capture_notice(collector.writer, order->event, order->time_ns, tail);
		break;
	case RPROF_ORDER_LOST:
		capture_lost(collector.writer, order->event, order->time_ns, order->count, tail);
		break;
	case RPROF_ORDER_GC:
		note_collections(order);
		break;
	case RPROF_ORDER_RENAME:
		native_doubt();
		break;
	case RPROF_ORDER_SLEEPERS:
		collector_survey(&collector.tracks[order->event], order->who, fd, false);
		break;
	case RPROF_ORDER_BYTES:
	case RPROF_ORDER_STEP:
		collector.step = order->step;
		collector_take(&collector, window, order->count);
		if (type == RPROF_ORDER_STEP) {
			collector_step(&collector, order->time_ns);
			flush();
		}
		break;
	case RPROF_ORDER_END:
		capture_end(collector.writer, order->time_ns);
		flush();
		break;
	case RPROF_ORDER_SALVAGE:
		tally.salvaged.noted = salvage_capture(&collector, output, order->time_ns,
						       (const __u64 *)tail, &tally);
		break;
	case RPROF_ORDER_OUTPUT:
		/* If the reader has gone, the next write finds that out. */
		copy_file(output, fd);
		dup2(fd, output);
		close(fd);
		break;
	default:
		flush();
	}
}

int collect_main(void)
{
	static struct message message;
	struct rprof_order order;
	int fd;

	/* The rings hold addresses in the kernel and in other users' processes. */
	prctl(PR_SET_DUMPABLE, 0);
	/* Each binary stays open. */
	allow_many_files();
	process_access = access_by_query;

	while (!message_receive(MESSAGE_SOCKET, &message, &fd)) {
		const char *tail = message_open(&message, &order, sizeof(order));

		obey(message.type, &order, tail, fd);
		query_forget();
		tally.garbled = collector.garbled;
		for (const struct track *t = collector.tracks;
		     t < collector.tracks + collector.nr_tracks; t++)
			tally.events[t->index] = (struct rprof_event_tally){ t->records,
									     t->unfinished,
									     t->oldest_call_ns };
		message_send(MESSAGE_SOCKET, &(struct parcel){ RPROF_TALLY, HEAD(&tally) });
	}
	return EXIT_DONE;
}
