// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes a sample for each group, with its thread, its fields and a link to its span. */
#include <stdlib.h>

#include "report/export/otlp_profile.h"
#include "report/print/print.h"
#include "report/profile/value.h"

/* A thread has an id and a name. */
#define MAX_ATTRIBUTES (MAX_SAMPLE_FIELDS + 2)

struct writer {
	struct dictionary *dictionary;
	const struct profile *profile;
	const struct otlp_part *part;
	const struct column *column;
	struct pieces *pieces;

	/* The sample that is being made. */
	Otlp__Sample sample;
	int32_t attributes[MAX_ATTRIBUTES];
	const char *names[MAX_ATTRIBUTES];
};

static void name_column(struct writer *writer, const struct column *column, Otlp__Column *named)
{
	char *name = xasprintf("%s%s", column->prefix, column->suffix);

	otlp__column__init(named);
	named->name_text = symbols_string(writer->dictionary->symbols, name);
	named->unit_text = symbols_string(writer->dictionary->symbols, column->unit);
	free(name);
}

/* 0 if there are none. The name is the one that OpenTelemetry has for pprof's comments. */
static int32_t notices_attribute(struct writer *writer)
{
	struct string_table notices = list_notices(writer->profile);
	Otlp__Value *texts, value = OTLP__VALUE__INIT;
	Otlp__List list = OTLP__LIST__INIT;
	int32_t index;

	if (!notices.count)
		return 0;
	texts = xreallocarray(NULL, notices.count, sizeof(*texts));
	for (uint32_t i = 0; i < notices.count; i++) {
		texts[i] = otlp_text(notices.strings[i]);
		array_append(list.values, list.n_values, &texts[i]);
	}
	value.kind_case = OTLP__VALUE__KIND_LIST;
	value.list = &list;
	index = dictionary_attribute(writer->dictionary, "pprof.profile.comment", value, "");
	free(list.values);
	free(texts);
	string_table_free(&notices);
	return index;
}

static void put_head(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	int32_t notices = notices_attribute(writer);
	Otlp__Profile head = OTLP__PROFILE__INIT;
	Otlp__Column column;
	uint64_t id[2];

	name_column(writer, writer->column, &column);
	head.column = &column;
	if (writer->column->measure == MEASURE_WEIGHT) {
		head.period_column = &column;
		head.period = as_signed(profile->capture.events[writer->column->event].weight);
	}
	head.start_unix_ns = profile_unix_ns(profile);
	head.length_ns = profile->length_ns;
	head.attributes = &notices;
	head.n_attributes = !!notices;
	/* By this a server can tell that a profile whose answer was lost has come again. */
	if (writer->part->pushed) {
		id[0] = random_bits();
		id[1] = random_bits();
		head.id.len = sizeof(id);
		head.id.data = (uint8_t *)id;
	}
	pieces_put(writer->pieces, &head.base);
}

/* A sample must not have a name twice. */
static void add_attribute(struct writer *writer, const char *name, Otlp__Value value,
			  const char *unit)
{
	const size_t count = writer->sample.n_attributes;

	for (size_t i = 0; i < count; i++) {
		if (!strcmp(writer->names[i], name))
			return;
	}
	writer->names[count] = name;
	writer->attributes[count] = dictionary_attribute(writer->dictionary, name, value, unit);
	writer->sample.n_attributes++;
}

static void add_thread(struct writer *writer, const struct capture_thread *thread)
{
	if (thread->tid)
		add_attribute(writer, "thread.id", otlp_number(thread->tid), "");
	if (thread->name.len) {
		char *name = text_for_terminal(thread->name.data, thread->name.len);

		add_attribute(writer, "thread.name", otlp_text(name), "");
		free(name);
	}
}

static void add_field(struct writer *writer, const char *name, const struct capture_value *field)
{
	Otlp__Value value = OTLP__VALUE__INIT;
	char *text = NULL;

	if (field->kind == CAPTURE_INTEGER) {
		value = otlp_number(field->integer);
	} else if (field->kind == CAPTURE_TRUE || field->kind == CAPTURE_FALSE) {
		value.kind_case = OTLP__VALUE__KIND_TRUTH;
		value.truth = field->kind == CAPTURE_TRUE;
	} else if (field->kind == CAPTURE_FLOAT) {
		value.kind_case = OTLP__VALUE__KIND_REAL;
		value.real = field->real;
	} else {
		text = is_bare_text(field) ? text_for_terminal(field->text.data, field->text.len) :
					     value_plain(field);
		value = otlp_text(text);
	}
	add_attribute(writer, name, value,
		      field->kind == CAPTURE_INTEGER && !strcmp(name, "bytes") ? "By" : "");
	free(text);
}

static struct capture_text id_of(const struct group_fields *fields, enum context_field id)
{
	for (size_t i = 0; i < fields->count; i++) {
		if (fields->values[i].kind == CAPTURE_STRING &&
		    !strcmp(fields->names[i], context_field_names[id]))
			return fields->values[i].text;
	}
	return (struct capture_text){};
}

/* Ids that make no link stay attributes. An exception's message can hold anybody's data. */
static bool is_attribute(const struct writer *writer, const char *name)
{
	const struct capture_event *event = &writer->profile->capture.events[writer->column->event];
	const int field = context_field(name);

	if (field == CONTEXT_TRACE_ID || field == CONTEXT_SPAN_ID)
		return !writer->sample.link;
	return !(writer->part->pushed && capture_event_is(event, "raise") &&
		 !strcmp(name, "message"));
}

/* Its stack, link and attributes have been set. */
static void put_sample(struct writer *writer, const struct group *group)
{
	int64_t value = column_value(writer->column, group);
	Otlp__Profile piece = OTLP__PROFILE__INIT;
	Otlp__Sample *sample = &writer->sample;

	sample->attributes = writer->attributes;
	sample->values = &value;
	sample->n_values = 1;
	piece.samples = &sample;
	piece.n_samples = 1;
	pieces_put(writer->pieces, &piece.base);
	sample->n_attributes = 0;
	sample->link = 0;
}

static void put_group(struct writer *writer, const struct group *group)
{
	struct group_fields fields;

	/* The groups of one stack come together. */
	if (group == writer->part->groups || group->node != group[-1].node) {
		symbols_stack(writer->dictionary->symbols, group->node);
		writer->sample.stack = dictionary_stack(writer->dictionary);
	}
	group_fields(writer->profile, group, &fields);
	writer->sample.link = dictionary_link(writer->dictionary, id_of(&fields, CONTEXT_TRACE_ID),
					      id_of(&fields, CONTEXT_SPAN_ID));
	add_thread(writer, &writer->profile->capture.threads[group->thread]);
	for (size_t i = 0; i < fields.count; i++) {
		if (is_attribute(writer, fields.names[i]))
			add_field(writer, fields.names[i], &fields.values[i]);
	}
	put_sample(writer, group);
}

static void put_loss(struct writer *writer, uint32_t loss)
{
	struct group group;
	char *label = loss_group(writer->profile, loss, &group);

	if (group.event == writer->column->event) {
		symbols_placeholder(writer->dictionary->symbols, label);
		writer->sample.stack = dictionary_stack(writer->dictionary);
		put_sample(writer, &group);
	}
	free(label);
}

ProtobufCBinaryData otlp_profile(struct dictionary *dictionary, const struct profile *profile,
				 const struct otlp_part *part, const struct column *column)
{
	struct writer writer = { dictionary, profile, part, column, .sample = OTLP__SAMPLE__INIT };
	struct text_stream bytes;
	size_t size;

	text_stream_open(&bytes);
	writer.pieces = pieces_new(bytes.out, false);
	put_head(&writer);
	for (size_t i = 0; i < part->nr_groups; i++)
		put_group(&writer, &part->groups[i]);
	for (uint32_t i = 0; part->losses && i < profile->losses.keys.count; i++)
		put_loss(&writer, i);
	size = pieces_finish(writer.pieces);
	return (ProtobufCBinaryData){ size, (uint8_t *)text_stream_close(&bytes) };
}
