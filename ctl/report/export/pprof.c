// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The pprof format: columns for each event, and a labelled sample for each group. */
#include <stdlib.h>

#include "lib/array.h"
#include "report/export/columns.h"
#include "report/export/pprof.h"
#include "report/export/pprof_wire.h"
#include "report/print/print.h"
#include "report/profile/value.h"

#define MAX_COLUMNS (MAX_EVENT_COLUMNS * CAPTURE_MAX_EVENTS)
/* The pid, tid, thread and container. */
#define MAX_THREAD_LABELS 4
#define MAX_LABELS (MAX_SAMPLE_FIELDS + MAX_THREAD_LABELS)
/* Pyroscope refuses a whole profile for one label over 2,048 bytes; a cut character grows. */
#define MAX_SERIES_VALUE 2000

struct thread_labels {
	struct pprof_label labels[MAX_THREAD_LABELS];
	size_t count;
};

struct writer {
	struct group_sink sink; /* comes first */
	const struct profile *profile;
	const struct pprof_part *part;
	struct pprof_wire wire;
	struct column columns[MAX_COLUMNS];
	size_t nr_columns;
	struct thread_labels *threads; /* empty until a thread has had a sample */
	/* By the worker of loose groups, the first text of its ids, or 0. The others follow it. */
	uint32_t *first_ids;
	size_t nr_first_ids;

	/* Of the sample that is being made. */
	struct pprof_label labels[MAX_LABELS];
	size_t nr_labels;
	uint32_t ids[NR_CONTEXT_FIELDS]; /* their texts, if it is of a loose group */
};

static bool shows(const struct writer *writer, uint32_t event)
{
	return writer->part->series ? event == writer->part->event :
				      profile_shows(writer->profile, event);
}

static void choose_columns(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	const uint32_t nr_events = profile->capture.nr_events;
	uint32_t shown = 0;

	for (uint32_t event = 0; event < nr_events; event++)
		shown += shows(writer, event);
	for (uint32_t event = 0; event < nr_events; event++) {
		if (shows(writer, event))
			writer->nr_columns += event_columns(
				profile, event,
				writer->part->series ?: profile->capture.events[event].name.data,
				shown == 1, writer->columns + writer->nr_columns);
	}
	/* pprof refuses a profile without a column. */
	if (!shown)
		writer->columns[writer->nr_columns++] =
			(struct column){ CAPTURE_NONE, MEASURE_WEIGHT, "samples", "", "count" };
}

/* The weights of the first event that has samples, or else of the last. */
static struct column *main_column(struct writer *writer)
{
	struct column *column = writer->columns;

	while (column < writer->columns + writer->nr_columns - 1 &&
	       (column->measure == MEASURE_SAMPLES ||
		!writer->profile->totals[column->event].samples))
		column++;
	return column;
}

static void name_column(struct writer *writer, const struct column *column, Pprof__Column *named)
{
	char *name = xasprintf("%s%s", column->prefix, column->suffix);

	pprof__column__init(named);
	named->name_text = symbols_string(writer->wire.symbols, name);
	named->unit_text = symbols_string(writer->wire.symbols, column->unit);
	free(name);
}

static void put_head(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	const struct capture *capture = &profile->capture;
	struct column *main = main_column(writer);
	Pprof__Profile head = PPROF__PROFILE__INIT;
	Pprof__Column named[MAX_COLUMNS], *columns[MAX_COLUMNS];
	struct string_table notices = list_notices(profile);

	for (size_t i = 0; i < writer->nr_columns; i++) {
		columns[i] = &named[i];
		name_column(writer, &writer->columns[i], columns[i]);
	}
	head.columns = columns;
	head.n_columns = writer->nr_columns;
	head.period_column = &named[main - writer->columns];
	head.default_column_text = head.period_column->name_text;
	head.period = main->event == CAPTURE_NONE ? 0 :
						    as_signed(capture->events[main->event].weight);
	head.length_ns = as_signed(profile->length_ns);
	if (capture->start_unix_ns)
		head.start_unix_ns = profile_unix_ns(profile) + writer->part->offset_ns;
	for (uint32_t i = 0; i < notices.count; i++)
		array_append(head.comment_texts, head.n_comment_texts,
			     symbols_string(writer->wire.symbols, notices.strings[i]));

	pprof_put(&writer->wire, &head);
	free(head.comment_texts);
	string_table_free(&notices);
}

/* @name must last. */
static struct pprof_label *add_label(struct writer *writer, const char *name)
{
	struct pprof_label *label = &writer->labels[writer->nr_labels++];

	*label = (struct pprof_label){ .name = symbols_lasting(writer->wire.symbols,
							       capture_string(name)) };
	return label;
}

/* Without a unit, pprof drops a label whose number is 0. */
static void label_number(struct writer *writer, const char *name, int64_t number, const char *unit)
{
	struct pprof_label *label = add_label(writer, name);

	label->number = number;
	label->unit = symbols_lasting(writer->wire.symbols, capture_string(unit));
}

static void label_text(struct writer *writer, const char *name, struct capture_text text)
{
	if (text.len)
		add_label(writer, name)->text = symbols_text(writer->wire.symbols, text);
}

/* These are a sample's first labels, and the same in all of a thread's. */
static void label_thread(struct writer *writer, uint32_t id)
{
	const struct capture_thread *thread = &writer->profile->capture.threads[id];
	struct thread_labels *known = &writer->threads[id];

	if (known->count) {
		memcpy(writer->labels, known->labels, sizeof(known->labels));
		writer->nr_labels = known->count;
		return;
	}
	label_number(writer, "pid", thread->pid, "count");
	label_number(writer, "tid", thread->tid, "count");
	label_text(writer, "thread", thread->name);
	label_text(writer, "container",
		   capture_process_of(&writer->profile->capture, thread->pid)->container);

	known->count = writer->nr_labels;
	memcpy(known->labels, writer->labels, sizeof(known->labels));
}

static bool has_many_values(const struct capture_event *event, const char *field)
{
	if (capture_event_allocates(event))
		return !strcmp(field, "class") || !strcmp(field, "bytes");
	return capture_event_is(event, "raise") && !strcmp(field, "message");
}

static bool has_series(struct string_table *requests, struct capture_text name)
{
	if (requests->count < MAX_SERIES_REQUESTS && !capture_text_is(name, CAPTURE_OTHERS))
		intern_string(requests, name.data, name.len);
	return string_find(requests, name.data, name.len) != ADDRESS_UNKNOWN;
}

static void label_series(struct writer *writer, const char *name, const char *value)
{
	struct capture_text text = { value, strnlen(value, MAX_SERIES_VALUE) };

	if (context_field(name) == CONTEXT_REQUEST && !has_series(writer->part->requests, text))
		text = capture_string(CAPTURE_OTHERS);
	label_text(writer, name, text);
}

/* The text of a field that is spelled as it is. */
static uint32_t number_text(struct writer *writer, const struct group *group,
			    const struct group_fields *fields, size_t index)
{
	const struct capture_text text = fields->values[index].text;
	const size_t own = fields->count - fields->context.count;

	if (index < own || !(CONTEXT_IDS >> fields->context.fields[index - own] & 1))
		return symbols_lasting(writer->wire.symbols, text);
	return group->worker ? writer->ids[fields->context.fields[index - own]] :
			       symbols_text(writer->wire.symbols, text);
}

static void label_fields(struct writer *writer, const struct group *group)
{
	const struct capture_event *event = &writer->profile->capture.events[group->event];
	const bool series = writer->part->series;
	struct group_fields fields;

	group_fields(writer->profile, group, &fields);
	for (size_t i = 0; i < fields.count; i++) {
		const struct capture_value *value = &fields.values[i];
		const char *name = fields.names[i];
		char *text;

		if (series && has_many_values(event, name))
			continue;
		if (value->kind == CAPTURE_INTEGER) {
			if (!series)
				label_number(writer, name, value->integer,
					     strcmp(name, "bytes") ? "count" : "bytes");
			continue;
		}
		if (!series && is_bare_text(value)) {
			if (value->text.len)
				add_label(writer, name)->text =
					number_text(writer, group, &fields, i);
			continue;
		}
		text = value_plain(value);
		if (series)
			label_series(writer, name, text);
		else
			label_text(writer, name, capture_string(text));
		free(text);
	}
}

/* Its stack and labels have been set. */
static void put_sample(struct writer *writer, const struct group *group)
{
	int64_t values[MAX_COLUMNS];

	for (size_t i = 0; i < writer->nr_columns; i++)
		values[i] = column_value(&writer->columns[i], group);
	pprof_put_sample(&writer->wire, values, writer->nr_columns, writer->labels,
			 writer->nr_labels);
	writer->nr_labels = 0;
}

static void put_group(struct writer *writer, const struct group *group)
{
	symbols_stack(writer->wire.symbols, group->node);
	if (!writer->part->series)
		label_thread(writer, group->thread);
	label_fields(writer, group);
	put_sample(writer, group);
}

/* A table of a million requests' ids would outweigh all else, so each request writes its own. */
static void put_loose(struct group_sink *sink, const struct group *group)
{
	struct writer *writer = (struct writer *)sink;
	struct symbols *symbols = writer->wire.symbols;
	uint32_t next;

	while (writer->nr_first_ids <= group->worker)
		array_append(writer->first_ids, writer->nr_first_ids, 0);
	next = writer->first_ids[group->worker] ?: symbols->nr_texts;
	writer->first_ids[group->worker] = next;
	for (enum context_field id = CONTEXT_REQUEST_ID; id <= CONTEXT_SPAN_ID; id++) {
		struct context_digits digits;
		const struct capture_text text = context_text(group->context, id, &digits);

		if (!text.len)
			continue;
		if (next == symbols->nr_texts)
			symbols_fresh(symbols, text);
		writer->ids[id] = next++;
	}
	put_group(writer, group);
}

static void put_loss(struct writer *writer, uint32_t loss)
{
	struct group group;
	char *label = loss_group(writer->profile, loss, &group);

	symbols_placeholder(writer->wire.symbols, label);
	put_sample(writer, &group);
	free(label);
}

size_t pprof_write(const struct profile *profile, const struct pprof_part *part, FILE *out)
{
	const struct capture *capture = &profile->capture;
	const struct sums *losses = &profile->losses;
	struct writer *writer = xzalloc(sizeof(*writer));
	size_t size;

	writer->sink.take = put_loose;
	writer->profile = profile;
	writer->part = part;
	pprof_wire_begin(&writer->wire, capture, out);
	writer->threads = xzalloc((capture->nr_threads + 1) * sizeof(*writer->threads));

	choose_columns(writer);
	put_head(writer);
	for (size_t i = 0; i < part->nr_groups && !ferror(out); i++)
		put_group(writer, &part->groups[i]);
	if (!ferror(out))
		groups_replay(profile, &writer->sink);
	for (uint32_t i = 0; part->losses && i < losses->keys.count; i++) {
		if (shows(writer, losses->keys.pairs[i].first))
			put_loss(writer, i);
	}

	size = pprof_wire_finish(&writer->wire);
	free(writer->first_ids);
	free(writer->threads);
	free(writer);
	return size;
}

void export_pprof(const struct report *report)
{
	const struct profile *profile = report->profile;
	const struct pprof_part whole = { profile->groups, profile->nr_groups, .losses = true };

	pprof_write(profile, &whole, report->out);
}
