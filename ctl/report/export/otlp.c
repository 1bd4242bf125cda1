// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* OpenTelemetry's format: a resource for each process, with a profile for each of its events. */
#include <stdlib.h>

#include "lib/command.h"
#include "lib/text.h"
#include "report/export/otlp.h"
#include "report/export/otlp_profile.h"

#define PID_NAME "process.pid"

/* Of one event in one process. */
struct writers {
	struct otlp_profile *list[MAX_EVENT_COLUMNS];
	size_t count;
};

struct message {
	struct group_sink sink; /* comes first */
	const struct profile *profile;
	struct dictionary dictionary;
	struct pieces *pieces;
	Otlp__Scoped scoped; /* the profiles of the resource that is being made */
	struct pair_table keys; /* (pid, event) */
	struct writers *writers;
};

static void add_property(struct otlp_resource *resource, struct string_table *values,
			 const char *name, struct capture_text value)
{
	char *shown = text_for_terminal(value.data ?: "", value.len);
	const uint32_t number = intern_text(values, shown);

	resource->names[resource->count] = name;
	resource->values[resource->count++] = values->strings[number];
	free(shown);
}

struct otlp_resource otlp_process(const struct capture *capture, uint32_t pid,
				  struct string_table *values)
{
	const struct capture_process *process = capture_process_of(capture, pid);
	char *program = pid ? command_program(process->command.data ?: "") : xstrdup("rprof");
	char number[sizeof("4294967295")];
	struct otlp_resource resource = {};

	snprintf(number, sizeof(number), "%u", pid);
	add_property(&resource, values, "service.name", capture_string(program));
	if (pid) {
		add_property(&resource, values, "process.title", capture_string(program));
		add_property(&resource, values, PID_NAME, capture_string(number));
		add_property(&resource, values, "process.runtime.name", capture_string("ruby"));
		add_property(&resource, values, "process.runtime.version", process->ruby_version);
		add_property(&resource, values, "container.id", process->container);
	}
	free(program);
	return resource;
}

static void message_begin(struct message *message, const struct profile *profile)
{
	message->profile = profile;
	dictionary_begin(&message->dictionary, &profile->capture);
	otlp__scoped__init(&message->scoped);
}

static size_t message_finish(struct message *message)
{
	dictionary_finish(&message->dictionary, message->pieces);
	return pieces_finish(message->pieces);
}

/* A profile has one column, so counts of samples beside their times would double the size. */
static void writers_begin(struct writers *writers, struct message *message, uint32_t event,
			  bool pushed)
{
	const struct profile *profile = message->profile;
	const char *name = profile->capture.events[event].name.data;
	struct column columns[MAX_EVENT_COLUMNS];
	const size_t count = event_columns(profile, event, name, false, columns);

	for (size_t i = 0; i < count; i++) {
		if (columns[i].measure != MEASURE_SAMPLES)
			writers->list[writers->count++] = otlp_profile_new(
				&message->dictionary, profile, &columns[i], pushed);
	}
}

static void writers_finish(struct writers *writers, struct message *message)
{
	for (size_t i = 0; i < writers->count; i++)
		array_append(message->scoped.profiles, message->scoped.n_profiles,
			     otlp_profile_finish(writers->list[i]));
	writers->count = 0;
}

static void add_profiles(struct message *message, const struct otlp_part *part)
{
	struct writers writers = {};

	writers_begin(&writers, message, part->event, part->pushed);
	for (size_t i = 0; i < writers.count; i++) {
		for (size_t group = 0; group < part->nr_groups; group++)
			otlp_profile_add(writers.list[i], &part->groups[group]);
		if (part->losses)
			otlp_profile_add_losses(writers.list[i]);
	}
	writers_finish(&writers, message);
}

/* The conventions have the pid as a number. --label may have put anything in its place. */
static Otlp__Value property_value(const char *name, const char *text)
{
	if (!strcmp(name, PID_NAME) && !text[strspn(text, "0123456789")])
		return otlp_number(strtoll(text, NULL, 10));
	return otlp_text(text);
}

/* Writes the profiles that have been added, if any, as those of @resource. */
static void put_resource(struct message *message, const struct otlp_resource *resource)
{
	Otlp__Property properties[OTLP_MAX_PROPERTIES], *list[OTLP_MAX_PROPERTIES];
	Otlp__Source source = OTLP__SOURCE__INIT, *sources = &source;
	Otlp__Resource described = OTLP__RESOURCE__INIT;
	Otlp__Value values[OTLP_MAX_PROPERTIES];
	Otlp__Scoped *scoped = &message->scoped;
	Otlp__Scope scope = OTLP__SCOPE__INIT;
	Otlp__Data data = OTLP__DATA__INIT;

	for (size_t i = 0; i < resource->count; i++) {
		values[i] = property_value(resource->names[i], resource->values[i]);
		otlp__property__init(&properties[i]);
		properties[i].name = (char *)resource->names[i];
		properties[i].value = &values[i];
		if (*resource->values[i])
			list[described.n_properties++] = &properties[i];
	}
	described.properties = list;
	scope.name = (char *)"rprof";
	scoped->scope = &scope;
	source.resource = &described;
	source.scoped = &scoped;
	source.n_scoped = 1;
	data.sources = &sources;
	data.n_sources = !!scoped->n_profiles;
	pieces_put(message->pieces, &data.base);

	for (size_t i = 0; i < scoped->n_profiles; i++)
		free(scoped->profiles[i].data);
	free(scoped->profiles);
	otlp__scoped__init(scoped);
}

size_t otlp_write(const struct profile *profile, const struct otlp_resource *resource,
		  const struct otlp_part *part, FILE *out)
{
	struct message message = { .pieces = pieces_new(out, true) };
	size_t size;

	message_begin(&message, profile);
	add_profiles(&message, part);
	put_resource(&message, resource);
	size = message_finish(&message);
	dictionary_free(&message.dictionary);
	return size;
}

static void put_process(struct message *message, uint32_t pid)
{
	struct string_table values = {};
	const struct otlp_resource resource =
		otlp_process(&message->profile->capture, pid, &values);

	put_resource(message, &resource);
	string_table_free(&values);
}

static void take_group(struct group_sink *sink, const struct group *group)
{
	struct message *message = (struct message *)sink;
	const uint32_t pid = message->profile->capture.threads[group->thread].pid;
	struct writers *writers = pair_item(&message->keys, message->writers, pid, group->event);

	if (!writers->count)
		writers_begin(writers, message, group->event, false);
	for (size_t i = 0; i < writers->count; i++)
		otlp_profile_add(writers->list[i], group);
}

static int by_pid_and_event(const void *left, const void *right, void *keys)
{
	const struct pair a = ((const struct pair *)keys)[*(const uint32_t *)left];
	const struct pair b = ((const struct pair *)keys)[*(const uint32_t *)right];

	return compare(a.first, b.first) ?: compare(a.second, b.second);
}

static void put_samples(struct message *message)
{
	const uint32_t count = message->keys.count;
	struct pair *keys = message->keys.pairs;
	uint32_t *order = xreallocarray(NULL, count + 1, sizeof(*order));

	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), by_pid_and_event, keys);
	for (uint32_t i = 0; i < count; i++) {
		writers_finish(&message->writers[order[i]], message);
		if (i + 1 == count || keys[order[i + 1]].first != keys[order[i]].first)
			put_process(message, keys[order[i]].first);
	}
	free(order);
}

/* Nothing tells whose records were lost, so they are rprof's. */
static void put_losses(struct message *message)
{
	const struct profile *profile = message->profile;

	for (uint32_t event = 0; event < profile->capture.nr_events; event++) {
		if (profile->totals[event].lost && profile_shows(profile, event))
			add_profiles(message, &(struct otlp_part){ event, .losses = true });
	}
	put_process(message, 0);
}

static void free_message(struct group_sink *sink)
{
	struct message *message = (struct message *)sink;

	for (uint32_t i = 0; i < message->keys.count; i++) {
		for (size_t j = 0; j < message->writers[i].count; j++)
			otlp_profile_free(message->writers[i].list[j]);
	}
	pair_table_free(&message->keys);
	free(message->writers);
	dictionary_free(&message->dictionary);
	free(message);
}

struct group_sink *otlp_sink(const struct profile *profile)
{
	struct message *message = xzalloc(sizeof(*message));

	message_begin(message, profile);
	message->dictionary.symbols->early = true;
	message->sink = (struct group_sink){ take_group, free_message };
	return &message->sink;
}

void export_otlp(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct message *message = (struct message *)profile->sink;

	message->dictionary.symbols->early = false;
	for (uint32_t i = 0; i < profile->nr_groups; i++)
		take_group(profile->sink, &profile->groups[i]);
	message->pieces = pieces_new(report->out, false);
	put_samples(message);
	put_losses(message);
	message_finish(message);
}
