// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event free, and the records of the moves that come with it. */
#include <stdlib.h>
#include <string.h>

#include "control/collect/ledger.h"
#include "control/event/alloc.h"
#include "control/event/collections.h"
#include "inspect/stack/stacks.h"

#define MOVE_EVENT "move"

#define NO_SWEEP "this build's sweeper is not compiled in a form that rprof knows"
#define NO_MOVE "an object that GC.compact moves is taken for dead in this build"

static const struct filter_field fields[] = { { .name = "address" } };

struct fates {
	struct ledger ledger;
	struct recorder *recorder;
	const struct note *note; /* that is being taken */
};

/* The free event's own, since all alloc events write to it. */
struct state {
	uint32_t no_stack;
	uint32_t move_event; /* 0 until an object has moved */
	struct collections collections;
};

static const char *free_obstacle(const struct allocator *allocator)
{
	return alloc_obstacle(allocator) ?:
		       (allocator->points.found[RPROF_POINT_SWEPT] ? NULL : NO_SWEEP);
}

static void write_fate(const struct fates *fates, uint32_t event, uint64_t weight, uint64_t address,
		       uint64_t id)
{
	const struct capture_value values[] = { capture_address(address), capture_integer(id) };
	struct collector *collector = fates->recorder->collector;
	const struct state *state = fates->recorder->state;
	const struct capture_sample sample = {
		.event = event,
		.thread = collector_thread(collector, fates->note, (struct capture_text){}),
		.stack = state->no_stack,
		.time_ns = fates->note->time_ns,
		.weight = weight,
		.values = values,
		.nr_values = ARRAY_SIZE(values),
	};

	capture_full_sample(collector->writer, &sample);
}

static void died(struct ledger *ledger, const struct ledger_object *object)
{
	const struct fates *fates = (struct fates *)ledger;

	write_fate(fates, fates->recorder->event->index, object->weight, object->birthplace,
		   object->id);
	fates->recorder->records++;
}

static void moved(struct ledger *ledger, const struct ledger_object *object)
{
	static const char *const names[] = { "address", ID_FIELD };
	static const struct capture_event_spec spec = {
		.name = MOVE_EVENT,
		.type = MOVE_EVENT,
		.unit = CAPTURE_UNIT_COUNT,
		.weight = 1,
		.fields = names,
		.nr_fields = ARRAY_SIZE(names),
	};
	const struct fates *fates = (struct fates *)ledger;
	struct state *state = fates->recorder->state;

	if (!state->move_event)
		state->move_event = capture_define_event(fates->recorder->collector->writer, &spec);
	write_fate(fates, state->move_event, 1, object->address, object->id);
}

struct fates *fates_new(struct recorder *free_recorder)
{
	struct fates *fates = xzalloc(sizeof(*fates));

	if (!free_recorder->state) {
		struct state *state = xzalloc(sizeof(*state));

		state->no_stack = stacks_id(free_recorder->collector->stacks, NULL, 0, NULL, 0);
		free_recorder->state = state;
	}
	fates->ledger = (struct ledger){ .died = died, .moved = moved };
	fates->recorder = free_recorder;
	return fates;
}

void fates_free(struct fates *fates)
{
	if (fates)
		ledger_free(&fates->ledger);
	free(fates);
}

void fates_take(struct fates *fates, const struct note *note)
{
	struct collector *collector = fates->recorder->collector;
	struct state *state = fates->recorder->state;
	struct ledger *ledger = &fates->ledger;

	fates->note = note;
	if (!note->bare)
		ledger_birth(ledger, note->pid, note->serial, note->key, note->weight);
	else if (note->sequence == RPROF_NOTE_DIED)
		ledger_death(ledger, note->pid, note->key);
	else if (note->sequence == RPROF_NOTE_MOVED)
		ledger_move(ledger, note->pid, note->key, note->weight);
	else if (note->sequence == RPROF_NOTE_FORKED)
		ledger_fork(ledger, note->pid, note->key);
	else if (note->sequence == RPROF_NOTE_EXECED)
		collections_exit(&state->collections, collector, note,
				 ledger_exec(ledger, note->pid));
	else if (note->sequence == RPROF_NOTE_EXITED)
		collections_exit(&state->collections, collector, note,
				 ledger_exit(ledger, note->pid));
}

static int fits(const struct event *event, const struct config *config, struct error *err)
{
	if (!event_of_type(config, &alloc_event))
		return fail(err, "free tells of the objects that alloc records; add -e alloc");
	if (event_of_type(config, &free_event) != event)
		return fail(err, "one -e free serves every -e alloc; drop the others");
	if (event->nr_conditions || event->nr_captures)
		return fail(
			err,
			"a dead object has nothing to read; put --if and --capture after -e alloc");
	for (uint32_t i = 0; i < config->nr_events; i++)
		if (!strcmp(config->events[i].name, MOVE_EVENT))
			return fail(err,
				    "-e free adds records named %s; choose another name for --as",
				    MOVE_EVENT);
	return 0;
}

static bool misses_moves(const struct allocator *allocator)
{
	return allocator->compacts && !allocator->points.found[RPROF_POINT_MOVE];
}

static int arm_ruby(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	const struct allocator *allocator = allocator_of(ruby->binary);

	if (free_obstacle(allocator))
		return fail(err, "%s: %s; compare two heap dumps instead", recorder->event->spec,
			    free_obstacle(allocator));
	if (misses_moves(allocator))
		recorder_notice(recorder, NO_MOVE);
	return 0;
}

static void take(struct recorder *recorder, struct note *note)
{
	struct state *state = recorder->state;

	if (state)
		collections_take(&state->collections, recorder->collector, note);
}

static void settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	struct state *state = recorder->state;

	if (last && state)
		collections_finish(&state->collections, recorder->collector);
	if (last && (recorder->losses.missed || recorder->losses.ring_full))
		recorder_notice(recorder,
				"some deaths were not seen, so --live shows too much; raise -c");
}

static void release(struct recorder *recorder)
{
	free(recorder->state);
}

static const char *support(const struct ruby *ruby)
{
	const struct allocator *allocator = allocator_of(ruby->binary);

	if (alloc_obstacle(allocator))
		return "no: it needs alloc";
	if (free_obstacle(allocator))
		return "no: " NO_SWEEP;
	return misses_moves(allocator) ? "works, but " NO_MOVE : "works";
}

const struct event_type free_event = {
	.name = "free",
	.untimed = "a death has no length; put --slower-than after the -e that it is for",
	.serial = ID_FIELD,
	.missed = "times there was no memory to track objects in",
	EVENT_FIELDS(fields),
	.fits = fits,
	.arm_ruby = arm_ruby,
	.tend = collections_look,
	.visit_size = sizeof(struct collections_seen),
	.take = take,
	.settle = settle,
	.release = release,
	.support = support,
};
