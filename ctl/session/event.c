// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of event types, and the two that the module arms without help. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "session/event.h"

static const char *always(const struct ruby *ruby)
{
	return "works";
}

static int arm_cpu(const struct event *event, struct link *link, struct error *err)
{
	const int ret = link_arm_cpu(link, event->index, event->rate);

	return ret ? fail(err, "cannot start the tick: %s; see dmesg", strerror(-ret)) : 0;
}

static int arm_kprobe(const struct event *event, struct link *link, struct error *err)
{
	const int ret = link_arm_kprobe(link, event->index, event->argument);

	if (ret == -ENOENT)
		return fail(
			err,
			"%s: the kernel has no such symbol; pick a function from /proc/kallsyms",
			event->spec);
	if (ret)
		return fail(
			err,
			"%s: the kernel allows no probe there (%s); pick a function from /sys/kernel/tracing/available_filter_functions",
			event->spec, strerror(-ret));
	return 0;
}

static const struct event_type cpu_event = {
	.name = "cpu",
	.timed = true,
	.arm = arm_cpu,
	.support = always,
};

static const struct event_type kprobe_event = {
	.name = "kprobe",
	.argument = "SYMBOL",
	.arm = arm_kprobe,
	.support = always,
};

const struct event_type *const event_types[] = { &cpu_event, &uprobe_event, &kprobe_event, NULL };

static int refuse(const char *spec, struct error *err)
{
	char list[256] = "";
	size_t len = 0;

	for (const struct event_type *const *type = event_types; *type && len < sizeof(list);
	     type++)
		len += snprintf(list + len, sizeof(list) - len, "%s%s%s%s", len ? ", " : "",
				(*type)->name, (*type)->argument ? ":" : "",
				(*type)->argument ?: "");
	return fail(err, "unknown event '%s'; use one of: %s", spec, list);
}

int event_parse(const char *spec, struct event *event, struct error *err)
{
	const size_t len = strcspn(spec, ":");

	for (const struct event_type *const *each = event_types; *each; each++) {
		const struct event_type *type = *each;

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
		return 0;
	}
	return refuse(spec, err);
}
