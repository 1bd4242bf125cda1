// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes an event's records. */
#include <stdlib.h>
#include <string.h>

#include "names/literals.h"
#include "report/collect/collector.h"
#include "report/collect/decode.h"

static void *duplicate(const void *bytes, size_t size)
{
	return memcpy(xreallocarray(NULL, size, 1), bytes, size);
}

void note_unlabel(struct note *note)
{
	if (!note->labels)
		return;
	free(note->labels);
	numbered_put(note->request);
	note->labels = NULL;
	note->edition = 0;
	note->request = NULL;
}

void note_own_parts(struct note *note)
{
	note->values = note->values_size ? duplicate(note->values, note->values_size) : NULL;
	if (note->labels)
		note->labels = duplicate(note->labels, rprof_labels_size(note->labels));
	numbered_get(note->request);
}

void note_free_parts(struct note *note)
{
	free(note->values);
	note_unlabel(note);
}

void note_copy(struct note *to, const struct note *from)
{
	struct note old = *to;

	note_clone(to, from);
	note_release(&old);
}

void note_free(struct note *note)
{
	note_release(note);
	*note = (struct note){ .bare = true };
}

/* Holds the literals of one record. */
struct held_literals {
	const struct literals *from;
	char *texts[RPROF_MAX_OUTPUTS];
	size_t count;
};

static const char *read_literal(void *data, uint32_t offset, size_t len)
{
	struct held_literals *held = data;
	char *text;

	if (!held->from || held->count == ARRAY_SIZE(held->texts))
		return NULL;
	text = xzalloc(len + 1);
	held->texts[held->count++] = text;
	return literals_read(held->from, offset, text, len) ? text : NULL;
}

static __attribute__((noinline)) void put_with_values(struct track *track, const struct note *note,
						      uint64_t time_ns, uint64_t weight)
{
	struct capture_sample sample = { track->index, note->thread, note->stack, time_ns,
					 .weight = weight ?: track_weight(track) };
	struct held_literals held = { .from = collector_binary(track->collector, note->vm) };
	struct capture_value values[RPROF_MAX_OUTPUTS + 1];
	struct filter_values decoded;

	filter_decode(&decoded, note->values, note->values_size, read_literal, &held);
	memcpy(values, decoded.values, decoded.count * sizeof(*values));
	sample.values = values;
	sample.nr_values = decoded.count;
	if (track->plan.slower_than_ns && decoded.count == track->plan.nr_outputs)
		values[sample.nr_values++] = capture_integer(sample.weight);
	else if (note->serial && decoded.count == track->plan.nr_outputs)
		values[sample.nr_values++] = capture_integer(note->serial);
	capture_full_sample(track->collector->writer, &sample);

	filter_values_free(&decoded);
	while (held.count)
		free(held.texts[--held.count]);
}

static inline void put_record(struct track *track, const struct note *note, uint64_t time_ns,
			      uint64_t weight)
{
	struct capture_writer *writer = track->collector->writer;

	if (note->values_size || (weight && !track->usual.size))
		put_with_values(track, note, time_ns, weight);
	else if (weight)
		capture_form_sample(writer, &track->usual, time_ns, note->thread, note->stack,
				    weight);
	else
		capture_sample(writer, track->index, time_ns, note->thread, note->stack);
}

void track_put(struct track *track, const struct note *note, uint64_t time_ns, uint64_t weight)
{
	context_state(track->collector, note->thread, note);
	put_record(track, note, time_ns, weight);
}

void track_write(struct track *track, const struct note *note, uint64_t time_ns, uint64_t weight)
{
	struct collector *collector = track->collector;
	const struct contexts *contexts = &collector->contexts;

	track->records++;
	if (context_is_stated(contexts, note)) {
		if (note->labels->sql_len || contexts->in_statement)
			context_restate(collector, note);
	} else if (note->labels || contexts->used) {
		if (note->request && !note->request->named &&
		    context_hold(track, note, time_ns, weight))
			return;
		context_state(collector, note->thread, note);
	}
	put_record(track, note, time_ns, weight);
}
