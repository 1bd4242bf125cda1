// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of event types. */
#include <stdio.h>
#include <string.h>

#include "control/target/config.h"

static const struct event_type *const types[] = {
	&cpu_event,    &wall_event, &gc_event,	   &raise_event,  &alloc_event,
	&malloc_event, &free_event, &method_event, &uprobe_event, &kprobe_event,
};

const struct event *event_of_type(const struct config *config, const struct event_type *type)
{
	for (uint32_t i = 0; i < config->nr_events; i++)
		if (config->events[i].type == type)
			return &config->events[i];
	return NULL;
}

static int refuse(const char *spec, struct error *err)
{
	char list[256] = "";
	size_t len = 0;

	for (size_t i = 0; i < ARRAY_SIZE(types) && len < sizeof(list); i++)
		len += snprintf(list + len, sizeof(list) - len, "%s%s%s%s", len ? ", " : "",
				types[i]->name, types[i]->argument ? ":" : "",
				types[i]->argument ?: "");
	return fail(err, "unknown event '%s'; use one of: %s", spec, list);
}

static bool starts_event(const char *text)
{
	const size_t len = strcspn(text += strspn(text, " "), ":, ");

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (!strncmp(text, types[i]->name, len) && !types[i]->name[len])
			return true;
	return false;
}

size_t event_length(const char *list)
{
	size_t len = strcspn(list, ",");

	while (list[len] && memchr(list, '/', len) && !starts_event(list + len + 1))
		len += 1 + strcspn(list + len + 1, ",");
	return len;
}

int event_parse(const char *spec, struct event *event, struct error *err)
{
	const size_t len = strcspn(spec, ":");

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		const struct event_type *type = types[i];

		if (strncmp(spec, type->name, len) || type->name[len] ||
		    (spec[len] && !type->argument))
			continue;
		if (type->argument && (!spec[len] || spec[strlen(spec) - 1] == ':'))
			return fail(err, "the event '%s' names nothing to probe; use %s:%s", spec,
				    type->name, type->argument);
		*event = (struct event){
			.type = type,
			.spec = spec,
			.argument = spec + len + !!spec[len],
			.name = spec,
		};
		return type->check ? type->check(event->argument, err) : 0;
	}
	return refuse(spec, err);
}

int event_compile(struct event *event, FILE *explain, struct error *err)
{
	const struct event_type *type = event->type;
	const struct filter_source source = {
		.fields = type->fields,
		.nr_fields = type->nr_fields,
		.has_args = type->has_args,
		.args_are_objects = type->args_are_objects,
		.has_labels = event->has_labels,
		.conditions = event->conditions,
		.nr_conditions = event->nr_conditions,
		.captures = event->captures,
		.nr_captures = event->nr_captures,
	};

	if (event->slower_than_ns && type->untimed)
		return fail(err, "--slower-than does not work with %s: %s", event->spec,
			    type->untimed);
	if (filter_compile(&event->filter, &source, err))
		return -1;

	for (size_t i = 0; event->slower_than_ns && i < event->filter.nr_outputs; i++)
		if (!strcmp(event->filter.outputs[i], DURATION_FIELD))
			return fail(
				err,
				"--slower-than adds the field %s; give the capture another name",
				DURATION_FIELD);
	for (size_t i = 0; type->serial && i < event->filter.nr_outputs; i++)
		if (!strcmp(event->filter.outputs[i], type->serial))
			return fail(err, "%s has a field %s; give the capture another name",
				    event->spec, type->serial);
	if (explain) {
		fprintf(explain, "%s:\n", event->name);
		filter_explain(&event->filter, &source, explain);
	}
	return 0;
}
