// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells the capture what each record's thread was working on.
 *
 * Middleware runs before its request is routed. Its records are held until a later one brings the
 * name, or until it is clear that none will.
 */
#include <stdlib.h>
#include <string.h>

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

/* In place of a copy of labels that say no more than their request does. */
static struct rprof_labels plain;

static uint32_t scrub(struct collector *collector, const struct rprof_labels *labels)
{
	struct contexts *contexts = &collector->contexts;
	const char *sql = labels->text + labels->name_len + labels->id_len;
	const size_t len = labels->sql_len;
	struct scrubbed *known;
	uint64_t hash, word;
	size_t at;

	contexts->seed = contexts->seed ?: random_bits();
	hash = contexts->seed + 2 * len + labels->sql_cut;
#pragma GCC unroll 4
	for (at = 0; at + sizeof(word) < len; at += sizeof(word)) {
		memcpy(&word, sql + at, sizeof(word));
		hash = (hash ^ word) * GOLDEN_RATIO_64;
		hash = hash << 31 | hash >> 33;
	}
	/* Before a short one lies the rest of the labels, which only makes it seem new. */
	memcpy(&word, sql + len - sizeof(word), sizeof(word));
	hash = rprof_hash(hash, word);

	known = &contexts->scrubbed[hash >> (64 - SCRUBBED_BITS)];
	if (known->hash != hash || !known->label) {
		char *text = sql_scrub(sql, len, labels->sql_cut);

		known->hash = hash;
		known->label = capture_sql_label(collector->writer, capture_string(text));
		free(text);
	}
	return known->label;
}

static inline struct capture_text text_or_none(const char *data, size_t len)
{
	return len && *data ? (struct capture_text){ data, len } : (struct capture_text){};
}

static inline uint32_t label_of_name(struct collector *collector, struct capture_text name)
{
	struct recent_name *recent;
	uint64_t first, last;

	if (name.len < sizeof(first) || name.len > sizeof(recent->text))
		return capture_name_label(collector->writer,
					  name.len ? name : capture_string(CAPTURE_UNROUTED));
	memcpy(&first, name.data, sizeof(first));
	memcpy(&last, name.data + name.len - sizeof(last), sizeof(last));
	recent = &collector->contexts
			  .names[(first + 3 * last) * GOLDEN_RATIO_64 >> (64 - NAME_BITS)];
	if (recent->len != name.len || memcmp(recent->text, name.data, name.len)) {
		recent->label = capture_name_label(collector->writer, name);
		recent->len = name.len;
		memcpy(recent->text, name.data, name.len);
	}
	return recent->label;
}

void context_state(struct collector *collector, uint32_t thread, const struct note *note)
{
	const struct rprof_labels *labels = note ? note->labels : NULL;
	struct contexts *contexts = &collector->contexts;
	struct numbered *request = labels ? note->request : NULL;
	struct capture_setting setting = {};

	if (request) {
		if (!request->label)
			request->label = label_of_name(collector, request->name);
		setting.request = request->number;
		setting.name = request->label;
		setting.id = text_or_none(request->id.data, request->id.len);
	}
	if (labels) {
		if (*labels->trace_id) {
			setting.trace_id = text_or_none(labels->trace_id, RPROF_TRACE_ID_LEN);
			setting.span_id = text_or_none(labels->span_id, RPROF_SPAN_ID_LEN);
		}
		if (labels->sql_len)
			setting.sql = scrub(collector, labels);
		contexts->used = true;
	}
	contexts->in_statement = setting.sql;
	contexts->edition = request && request->named ? note->edition : 0;
	contexts->thread = thread;
	capture_setting(collector->writer, thread, &setting);
}

void context_restate(struct collector *collector, const struct note *note)
{
	const uint32_t sql = note->labels->sql_len ? scrub(collector, note->labels) : 0;

	collector->contexts.in_statement = sql;
	capture_restate(collector->writer, note->thread, sql);
}

bool context_hold(struct track *track, const struct note *note, uint64_t time_ns, uint64_t weight)
{
	struct contexts *contexts = &track->collector->contexts;
	struct held_record *held;

	if (note->request->over || contexts->nr_held == MAX_HELD)
		return false;
	contexts->held = contexts->held ?: xzalloc(MAX_HELD * sizeof(*held));
	held = &contexts->held[contexts->nr_held++];
	held->track = track;
	held->time_ns = time_ns;
	held->weight = weight;
	if (note->values_size || note->labels->sql_len || *note->labels->trace_id) {
		note_clone(&held->note, note);
		return true;
	}
	held->note = *note;
	held->note.labels = &plain;
	numbered_get(note->request);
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
			if (held->note.labels == &plain)
				numbered_put(held->note.request);
			else
				note_release(&held->note);
			continue;
		}
		if (held->time_ns <= whole_ns)
			whole_ns = held->time_ns - 1;
		contexts->held[kept++] = *held;
	}
	contexts->nr_held = kept;
	return whole_ns;
}
