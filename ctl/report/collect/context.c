// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells the capture what each record's thread was working on.
 *
 * Middleware runs before its request is routed. Its records are held until a later one brings the
 * name, or until it is clear that none will.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "report/collect/collector.h"
#include "report/collect/sql.h"

/* Slower middleware keeps the fallback. A collector that is killed loses what it holds. */
#define HOLD_NS (2 * NSEC_PER_SEC)
/* Some ten megabytes, unless the records have long values. */
#define MAX_HELD 32768

struct held_record {
	struct track *track;
	struct note note;
	uint64_t time_ns, weight;
};

static struct capture_text scrub(struct contexts *contexts, const struct rprof_labels *labels)
{
	const char *sql = labels->text + labels->name_len + labels->id_len;
	const size_t len = labels->sql_len;
	struct scrubbed *known;
	uint64_t hash, word;
	size_t at;

	contexts->seed = contexts->seed ?: random_bits();
	hash = contexts->seed + 2 * len + labels->sql_cut;
	for (at = 0; at + sizeof(word) <= len; at += sizeof(word)) {
		memcpy(&word, sql + at, sizeof(word));
		hash = rprof_hash(hash, word);
	}
	for (word = 0; at < len; at++)
		word = word << 8 | (unsigned char)sql[at];
	hash = rprof_hash(hash, word);

	known = &contexts->scrubbed[hash >> (64 - SCRUBBED_BITS)];
	if (known->hash != hash || !known->text.data) {
		free((char *)known->text.data);
		*known = (struct scrubbed){ hash,
					    capture_string(sql_scrub(sql, len, labels->sql_cut)) };
	}
	return known->text;
}

static struct capture_text text_or_none(const char *data, size_t len)
{
	return len && *data ? (struct capture_text){ data, len } : (struct capture_text){};
}

void context_state(struct collector *collector, uint32_t thread, const struct note *note)
{
	const struct rprof_labels *labels = note ? note->labels : NULL;
	struct contexts *contexts = &collector->contexts;
	struct capture_context context = {};

	if (labels && note->request) {
		const struct numbered *request = note->request;

		context.request = request->number;
		context.name = request->name.len ? request->name : capture_string(CAPTURE_UNROUTED);
		context.id = text_or_none(request->id.data, request->id.len);
	}
	if (labels) {
		context.trace_id = text_or_none(labels->trace_id, RPROF_TRACE_ID_LEN);
		context.span_id = text_or_none(labels->span_id, RPROF_SPAN_ID_LEN);
		if (labels->sql_len)
			context.sql = scrub(contexts, labels);
		contexts->used = true;
	}
	capture_context(collector->writer, thread, labels ? &context : NULL);
}

bool context_hold(struct track *track, const struct note *note, uint64_t time_ns, uint64_t weight)
{
	struct contexts *contexts = &track->collector->contexts;
	struct held_record held = { track, .time_ns = time_ns, .weight = weight };

	if (note->request->over || contexts->nr_held == MAX_HELD)
		return false;
	note_copy(&held.note, note);
	array_append(contexts->held, contexts->nr_held, held);
	return true;
}

uint64_t contexts_catch_up(struct contexts *contexts, uint64_t time_ns, bool all)
{
	uint64_t whole_ns = time_ns;
	size_t kept = 0;

	numbering_sweep(&contexts->numbering, time_ns);
	for (size_t i = 0; i < contexts->nr_held; i++) {
		struct held_record *held = &contexts->held[i];
		const struct numbered *request = held->note.request;

		if (all || request->named || request->over || held->time_ns + HOLD_NS < time_ns) {
			track_put(held->track, &held->note, held->time_ns, held->weight);
			note_free(&held->note);
			continue;
		}
		if (held->time_ns <= whole_ns)
			whole_ns = held->time_ns - 1;
		contexts->held[kept++] = *held;
	}
	contexts->nr_held = kept;
	return whole_ns;
}
