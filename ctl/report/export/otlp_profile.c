// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes a sample for each group, with its thread, its fields and a link to its span. */
#include <stdlib.h>

#include "report/export/otlp_profile.h"
#include "report/print/print.h"
#include "report/profile/value.h"

/* A thread has an id and a name. */
#define MAX_ATTRIBUTES (MAX_SAMPLE_FIELDS + 2)

struct otlp_profile {
	struct dictionary *dictionary;
	const struct profile *profile;
	struct column column;
	bool pushed;
	struct packed packed;

	/* A sample must not have a name twice, and an exception's message can hold anybody's data. */
	uint64_t left_out; /* the set of the event's fields */
	int own[NR_CONTEXT_FIELDS]; /* the event's field that has that name, or -1 */
};

struct sample {
	Otlp__Sample message;
	int32_t attributes[MAX_ATTRIBUTES];
};

static void name_column(struct otlp_profile *writer, const struct column *column,
			Otlp__Column *named)
{
	char *name = xasprintf("%s%s", column->prefix, column->suffix);

	otlp__column__init(named);
	named->name_text = symbols_string(writer->dictionary->symbols, name);
	named->unit_text = symbols_string(writer->dictionary->symbols, column->unit);
	free(name);
}

/* 0 if there are none. The name is the one that OpenTelemetry has for pprof's comments. */
static int32_t notices_attribute(struct otlp_profile *writer)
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

static void put_head(struct otlp_profile *writer)
{
	const struct profile *profile = writer->profile;
	int32_t notices = notices_attribute(writer);
	Otlp__Profile head = OTLP__PROFILE__INIT;
	Otlp__Column column;
	uint64_t id[2];

	name_column(writer, &writer->column, &column);
	head.column = &column;
	if (writer->column.measure == MEASURE_WEIGHT) {
		head.period_column = &column;
		head.period = as_signed(profile->capture.events[writer->column.event].weight);
	}
	head.start_unix_ns = profile_unix_ns(profile);
	head.length_ns = profile->length_ns;
	head.attributes = &notices;
	head.n_attributes = !!notices;
	/* By this a server can tell that a profile whose answer was lost has come again. */
	if (writer->pushed) {
		id[0] = random_bits();
		id[1] = random_bits();
		head.id.len = sizeof(id);
		head.id.data = (uint8_t *)id;
	}
	packed_put(&writer->packed, &head.base);
}

static const struct capture_event *event_of(const struct otlp_profile *writer)
{
	return &writer->profile->capture.events[writer->column.event];
}

struct otlp_profile *otlp_profile_new(struct dictionary *dictionary, const struct profile *profile,
				      const struct column *column, bool pushed)
{
	struct otlp_profile *writer = xzalloc(sizeof(*writer));
	const struct capture_event *event;

	*writer = (struct otlp_profile){ dictionary, profile, *column, .pushed = pushed };
	event = event_of(writer);
	for (enum context_field field = 0; field < NR_CONTEXT_FIELDS; field++)
		writer->own[field] = capture_field(event, context_field_names[field]);
	for (int i = 0; i < (int)event->nr_fields; i++) {
		const char *name = event->fields[i].data;

		if (capture_field(event, name) != i || !strcmp(name, THREAD_ID_NAME) ||
		    !strcmp(name, THREAD_NAME_NAME) ||
		    (pushed && capture_event_is(event, "raise") && !strcmp(name, "message")))
			writer->left_out |= 1ULL << i;
	}
	return writer;
}

static void add_attribute(struct sample *sample, int32_t index)
{
	if (index)
		sample->attributes[sample->message.n_attributes++] = index;
}

static int32_t field_attribute(struct dictionary *dictionary, const char *name,
			       const struct capture_value *field)
{
	Otlp__Value value = OTLP__VALUE__INIT;
	char *text = NULL;
	int32_t index;

	if (is_bare_text(field))
		return dictionary_lasting_text(dictionary, name, field->text);
	if (field->kind == CAPTURE_INTEGER) {
		value = otlp_number(field->integer);
	} else if (field->kind == CAPTURE_TRUE || field->kind == CAPTURE_FALSE) {
		value.kind_case = OTLP__VALUE__KIND_TRUTH;
		value.truth = field->kind == CAPTURE_TRUE;
	} else if (field->kind == CAPTURE_FLOAT) {
		value.kind_case = OTLP__VALUE__KIND_REAL;
		value.real = field->real;
	} else {
		text = value_plain(field);
		value = otlp_text(text);
	}
	index = dictionary_attribute(
		dictionary, name, value,
		field->kind == CAPTURE_INTEGER && !strcmp(name, "bytes") ? "By" : "");
	free(text);
	return index;
}

static struct capture_text id_of(const struct otlp_profile *writer, const struct group *group,
				 enum context_field id)
{
	struct capture_value value;

	if (writer->own[id] < 0)
		return context_text(group->context, id, NULL);
	value = capture_value_at(group->values, writer->own[id]);
	return value.kind == CAPTURE_STRING ? value.text : (struct capture_text){};
}

static int32_t link_of(struct otlp_profile *writer, const struct group *group,
		       struct thread_items *items)
{
	const bool of_context = writer->own[CONTEXT_TRACE_ID] < 0 &&
				writer->own[CONTEXT_SPAN_ID] < 0;
	int32_t link;

	if (of_context && (!group->context || items->link >= 0))
		return group->context ? items->link : 0;
	link = dictionary_link(writer->dictionary, id_of(writer, group, CONTEXT_TRACE_ID),
			       id_of(writer, group, CONTEXT_SPAN_ID));
	if (of_context)
		items->link = link;
	return link;
}

static void add_fields(struct otlp_profile *writer, struct sample *sample,
		       const struct group *group)
{
	struct capture_value values[CAPTURE_MAX_FIELDS];
	const int count = capture_values(group->values, values);

	for (int i = 0; i < count; i++) {
		const bool is_id = i == writer->own[CONTEXT_TRACE_ID] ||
				   i == writer->own[CONTEXT_SPAN_ID];

		if (values[i].kind != CAPTURE_NIL && !(writer->left_out >> i & 1) &&
		    !(is_id && sample->message.link))
			add_attribute(sample, field_attribute(writer->dictionary,
							      event_of(writer)->fields[i].data,
							      &values[i]));
	}
}

/* Ids that make no link stay attributes. */
static void add_context(struct otlp_profile *writer, struct sample *sample,
			const struct capture_context *context, struct thread_items *items)
{
	struct dictionary *dictionary = writer->dictionary;
	struct context_digits digits;

	for (enum context_field field = 0; field < NR_CONTEXT_FIELDS; field++) {
		const struct capture_text text = context_text(context, field, &digits);
		const char *name = context_field_names[field];

		if (!text.data || writer->own[field] >= 0)
			continue;
		if (field == CONTEXT_REQUEST_ID && items->request_id < 0)
			items->request_id = dictionary_text(dictionary, name, text);
		if (field == CONTEXT_REQUEST_ID)
			add_attribute(sample, items->request_id);
		else if (field == CONTEXT_REQUEST || field == CONTEXT_SQL)
			add_attribute(sample, dictionary_lasting_text(dictionary, name, text));
		else if (!sample->message.link)
			add_attribute(sample, dictionary_text(dictionary, name, text));
	}
}

static void put_sample(struct otlp_profile *writer, Otlp__Sample sample, const struct group *group)
{
	int64_t value = column_value(&writer->column, group);
	Otlp__Profile piece = OTLP__PROFILE__INIT;
	Otlp__Sample *list = &sample;

	sample.values = &value;
	sample.n_values = 1;
	piece.samples = &list;
	piece.n_samples = 1;
	packed_put(&writer->packed, &piece.base);
}

void otlp_profile_add(struct otlp_profile *writer, const struct group *group)
{
	struct thread_items *items =
		dictionary_thread(writer->dictionary, group->thread, group->context);
	struct sample sample;

	otlp__sample__init(&sample.message);
	sample.message.attributes = sample.attributes;
	sample.message.stack = dictionary_stack(writer->dictionary, group->node);
	sample.message.link = link_of(writer, group, items);
	add_attribute(&sample, items->tid);
	add_attribute(&sample, items->name);
	add_fields(writer, &sample, group);
	if (group->context)
		add_context(writer, &sample, group->context, items);
	put_sample(writer, sample.message, group);
}

void otlp_profile_add_losses(struct otlp_profile *writer)
{
	for (uint32_t loss = 0; loss < writer->profile->losses.keys.count; loss++) {
		Otlp__Sample sample = OTLP__SAMPLE__INIT;
		struct group group;
		char *label = loss_group(writer->profile, loss, &group);

		if (group.event == writer->column.event) {
			sample.stack = dictionary_placeholder(writer->dictionary, label);
			put_sample(writer, sample, &group);
		}
		free(label);
	}
}

/* The head comes last, as only then are the profile's length and notices known. */
ProtobufCBinaryData otlp_profile_finish(struct otlp_profile *writer)
{
	ProtobufCBinaryData bytes;

	put_head(writer);
	bytes = writer->packed.bytes;
	free(writer);
	return bytes;
}

void otlp_profile_free(struct otlp_profile *writer)
{
	free(writer->packed.bytes.data);
	free(writer);
}
