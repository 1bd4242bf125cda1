// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes how many collections each process has finished, and when one that held objects ends. */
#include "report/collect/collector.h"
#include "report/event/collections.h"

static uint32_t define(struct collector *collector, const char *name, const char *type,
		       const char *const *fields, uint32_t nr_fields)
{
	const struct capture_event_spec spec = { name, type,   CAPTURE_UNIT_COUNT,
						 1,    fields, nr_fields };

	return capture_define_event(collector->writer, &spec);
}

static struct capture_sample sample_of(struct collector *collector, uint32_t event,
				       const struct note *note)
{
	return (struct capture_sample){
		.event = event,
		.thread = collector_thread(collector, note, (struct capture_text){}),
		.stack = collector_mark(collector, RPROF_MARK_NONE),
		.time_ns = note->time_ns,
		.weight = 1,
	};
}

static void write_with(struct collector *collector, struct capture_sample sample,
		       const struct capture_value *values, uint32_t nr_values)
{
	sample.values = values;
	sample.nr_values = nr_values;
	context_state(collector, sample.thread, NULL);
	capture_full_sample(collector->writer, &sample);
}

void collections_take(struct collections *collections, struct collector *collector,
		      const struct note *note)
{
	static const char *const fields[] = { "started", "finished" };
	const struct capture_value values[] = { capture_integer(note->key),
						capture_integer(note->weight) };

	if (!collections->count_event)
		collections->count_event = define(collector, "free:collected",
						  CAPTURE_TYPE_COLLECTED, fields,
						  ARRAY_SIZE(fields));
	write_with(collector, sample_of(collector, collections->count_event, note), values,
		   ARRAY_SIZE(values));
}

void collections_exit(struct collections *collections, struct collector *collector,
		      const struct note *note, struct ledger_will will)
{
	static const char *const fields[] = { "heir", "inherited", "last" };
	const struct capture_value values[] = { capture_integer(will.heir),
						capture_integer(will.last_inherited),
						capture_integer(0) };

	collections->last_exit.weight = 0;
	if (!will.has_objects)
		return;
	if (!collections->exit_event)
		collections->exit_event = define(collector, "free:exit", CAPTURE_TYPE_EXIT, fields,
						 ARRAY_SIZE(fields));
	collections->last_exit = sample_of(collector, collections->exit_event, note);
	write_with(collector, collections->last_exit, values, ARRAY_SIZE(values));
}

/* A process whose exit ends the session is what the user asked about, and no worker among others. */
void collections_finish(struct collections *collections, struct collector *collector)
{
	const struct capture_value values[] = { capture_integer(0), capture_integer(0),
						capture_integer(1) };
	if (collections->last_exit.weight && collector->step.flags & RPROF_STEP_DESERTED)
		write_with(collector, collections->last_exit, values, ARRAY_SIZE(values));
}
