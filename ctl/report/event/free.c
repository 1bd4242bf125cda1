// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event free, and the records of the moves that come with it. */
#include "report/event/collections.h"
#include "report/event/ledger.h"
#include "report/event/treatments.h"

/* Of one alloc or malloc event. */
struct fates {
	struct ledger ledger;
	struct track *track;
	uint32_t event; /* of its deaths */
	const struct note *note; /* that is being taken */
};

/* The free event's own, since all alloc events write to it. */
struct state {
	struct fates fates[RPROF_MAX_EVENTS];
	uint32_t move_event; /* 0 until an object has moved */
	uint32_t block_event; /* 0 until malloc has needed one of its own */
	struct collections collections;
};

static const char *const fate_fields[] = { "address", RPROF_ID_FIELD };

static void write_fate(const struct fates *fates, uint32_t event, uint64_t weight, uint64_t address,
		       uint64_t id)
{
	const struct capture_value values[] = { capture_address(address), capture_integer(id) };
	struct collector *collector = fates->track->collector;
	const struct capture_sample sample = {
		.event = event,
		.thread = collector_thread(collector, fates->note, (struct capture_text){}),
		.stack = collector_mark(collector, RPROF_MARK_NONE),
		.time_ns = fates->note->time_ns,
		.weight = weight,
		.values = values,
		.nr_values = ARRAY_SIZE(values),
	};

	context_state(collector, sample.thread, NULL);
	capture_full_sample(collector->writer, &sample);
}

static void died(struct ledger *ledger, const struct ledger_object *object)
{
	const struct fates *fates = (struct fates *)ledger;

	write_fate(fates, fates->event, object->weight, object->birthplace, object->id);
	fates->track->records++;
}

static void moved(struct ledger *ledger, const struct ledger_object *object)
{
	static const struct capture_event_spec spec = {
		.name = RPROF_MOVE_EVENT,
		.type = RPROF_MOVE_EVENT,
		.unit = CAPTURE_UNIT_COUNT,
		.weight = 1,
		.fields = fate_fields,
		.nr_fields = ARRAY_SIZE(fate_fields),
	};
	const struct fates *fates = (struct fates *)ledger;
	struct state *state = fates->track->state;

	if (!state->move_event)
		state->move_event = capture_define_event(fates->track->collector->writer, &spec);
	write_fate(fates, state->move_event, 1, object->address, object->id);
}

/* Bytes and objects cannot be added up, so they do not share an event. */
static uint32_t event_for_deaths(struct track *free_track, const struct track *alloc)
{
	static const struct capture_event_spec spec = {
		.name = "free:malloc",
		.type = "free",
		.unit = CAPTURE_UNIT_BYTES,
		.weight = 1,
		.fields = fate_fields,
		.nr_fields = ARRAY_SIZE(fate_fields),
	};
	struct state *state = free_track->state;

	if (alloc->plan.weighs_bytes == free_track->plan.weighs_bytes)
		return free_track->index;
	if (!state->block_event)
		state->block_event = capture_define_event(free_track->collector->writer, &spec);
	return state->block_event;
}

void fates_take(struct track *free_track, const struct track *alloc, const struct note *note)
{
	struct collector *collector = free_track->collector;
	struct state *state = free_track->state;
	struct fates *fates = &state->fates[alloc->index];
	struct ledger *ledger = &fates->ledger;

	if (!fates->track)
		*fates = (struct fates){ { .died = died, .moved = moved },
					 free_track,
					 .event = event_for_deaths(free_track, alloc) };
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

static void take(struct track *track, struct note *note)
{
	struct state *state = track->state;

	collections_take(&state->collections, track->collector, note);
}

static void settle(struct track *track, uint64_t time_ns, bool last)
{
	struct state *state = track->state;

	if (last)
		collections_finish(&state->collections, track->collector);
}

const struct treatment free_treatment = { sizeof(struct state), take, .settle = settle };
