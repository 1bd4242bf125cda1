// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* OpenTelemetry's format: a resource for each process, with a profile for each of its events. */
#include <stdlib.h>

#include "lib/command.h"
#include "lib/text.h"
#include "report/export/otlp_profile.h"

#define PID_NAME "process.pid"

struct message {
	const struct profile *profile;
	struct dictionary dictionary;
	struct pieces *pieces;
	Otlp__Scoped scoped; /* the profiles of the resource that is being made */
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

static void message_begin(struct message *message, const struct profile *profile, FILE *out,
			  bool gzip)
{
	message->profile = profile;
	message->pieces = pieces_new(out, gzip);
	dictionary_begin(&message->dictionary, &profile->capture);
	otlp__scoped__init(&message->scoped);
}

static size_t message_finish(struct message *message)
{
	dictionary_finish(&message->dictionary, message->pieces);
	return pieces_finish(message->pieces);
}

/* A profile has one column, so counts of samples beside their times would double the size. */
static void add_profiles(struct message *message, const struct otlp_part *part)
{
	const struct profile *profile = message->profile;
	const char *name = profile->capture.events[part->event].name.data;
	struct column columns[MAX_EVENT_COLUMNS];
	const size_t count = event_columns(profile, part->event, name, false, columns);

	for (size_t i = 0; i < count; i++) {
		if (columns[i].measure != MEASURE_SAMPLES)
			array_append(message->scoped.profiles, message->scoped.n_profiles,
				     otlp_profile(&message->dictionary, profile, part,
						  &columns[i]));
	}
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
	struct message message;

	message_begin(&message, profile, out, true);
	add_profiles(&message, part);
	put_resource(&message, resource);
	return message_finish(&message);
}

static void put_process(struct message *message, uint32_t pid)
{
	struct string_table values = {};
	const struct otlp_resource resource =
		otlp_process(&message->profile->capture, pid, &values);

	put_resource(message, &resource);
	string_table_free(&values);
}

static int by_profile(const struct group *a, const struct group *b,
		      const struct capture_thread *threads)
{
	return compare(threads[a->thread].pid, threads[b->thread].pid) ?:
									 compare(a->event, b->event);
}

static int by_profile_and_stack(const void *left, const void *right, void *threads)
{
	const struct group *a = left, *b = right;

	return by_profile(a, b, threads) ?: compare(a->node, b->node);
}

static void put_samples(struct message *message, FILE *out)
{
	const struct profile *profile = message->profile;
	struct group *groups = xreallocarray(NULL, profile->nr_groups, sizeof(*groups));
	const struct group *end = groups + profile->nr_groups, *next;
	struct capture_thread *threads = profile->capture.threads;

	memcpy(groups, profile->groups, profile->nr_groups * sizeof(*groups));
	qsort_r(groups, profile->nr_groups, sizeof(*groups), by_profile_and_stack, threads);
	for (const struct group *first = groups; first < end && !ferror(out); first = next) {
		const uint32_t pid = threads[first->thread].pid;

		for (next = first; next < end && !by_profile(first, next, threads);)
			next++;
		add_profiles(message,
			     &(struct otlp_part){ first->event, first, .nr_groups = next - first });
		if (next == end || threads[next->thread].pid != pid || ferror(out))
			put_process(message, pid);
	}
	free(groups);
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

void export_otlp(const struct report *report)
{
	struct message message;

	message_begin(&message, report->profile, report->out, false);
	if (report->profile->nr_groups)
		put_samples(&message, report->out);
	put_losses(&message);
	message_finish(&message);
}
