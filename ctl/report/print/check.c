// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Compares each selector with what the capture has, and names the alternatives. */
#include <stdlib.h>

#include "lib/nearest.h"
#include "report/print/check.h"
#include "report/print/print.h"

/* More would not fit the line. */
#define MAX_CHOICES 8
/* Those of wall, of a request, and of any sample. */
#define MAX_FIELD_CHOICES 16

struct choices {
	struct string_table seen;
	char *list;
	uint32_t most; /* 0 for MAX_CHOICES */
};

static void offer(struct choices *choices, const char *choice)
{
	const uint32_t known = choices->seen.count, most = choices->most ?: MAX_CHOICES;

	if (known <= most && intern_text(&choices->seen, choice) == known)
		choices->list = list_append(choices->list, known < most ? choice : "...");
}

static void offer_number(struct choices *choices, uint32_t number)
{
	char text[sizeof("4294967295")];

	snprintf(text, sizeof(text), "%u", number);
	offer(choices, text);
}

static int withdraw(struct choices *choices, bool found)
{
	string_table_free(&choices->seen);
	free(choices->list);
	return found ? EXIT_DONE : EXIT_USAGE;
}

/* Frees @choices. */
static int verdict(const struct profile *profile, bool found, const char *what, const char *name,
		   const char *option, struct choices *choices)
{
	if (!found && choices->list)
		say("%s has no %s '%s'; use %s with one of: %s", profile->name, what, name, option,
		    choices->list);
	else if (!found)
		say("%s has no %s '%s'; it has none, so leave out %s", profile->name, what, name,
		    option);
	return withdraw(choices, found);
}

char *event_names(const struct profile *profile)
{
	const struct capture *capture = &profile->capture;
	char *names = NULL;

	for (uint32_t event = 0; event < capture->nr_events; event++) {
		if (profile_offers(profile, event))
			names = list_append(names, capture->events[event].name.data);
	}
	return names;
}

static int check_event(const struct profile *profile, const char *name)
{
	const struct capture *capture = &profile->capture;
	struct choices choices = { .list = event_names(profile) };
	bool found = false;

	for (uint32_t i = 0; i < capture->nr_events; i++)
		found |= profile_offers(profile, i) &&
			 capture_text_is(capture->events[i].name, name);
	return verdict(profile, found, "event", name, "-e", &choices);
}

static int check_pid(const struct profile *profile, uint32_t pid)
{
	const struct capture *capture = &profile->capture;
	char name[sizeof("4294967295")];
	struct choices choices = {};
	bool found = false;

	for (uint32_t i = 0; i < capture->nr_threads + capture->nr_processes; i++) {
		const uint32_t known = i < capture->nr_threads ?
					       capture->threads[i].pid :
					       capture->processes[i - capture->nr_threads].pid;

		found |= known == pid;
		offer_number(&choices, known);
	}
	snprintf(name, sizeof(name), "%u", pid);
	return verdict(profile, found, "pid", name, "-p", &choices);
}

static int check_thread(const struct profile *profile, const char *pattern)
{
	struct choices choices = {};
	bool found = false;

	for (uint32_t i = 0; i < profile->capture.nr_threads; i++) {
		const struct capture_thread *thread = &profile->capture.threads[i];

		found |= thread_matches(thread, pattern);
		if (thread->name.len)
			offer(&choices, thread->name.data);
		else
			offer_number(&choices, thread->tid);
	}
	return verdict(profile, found, "thread", pattern, "--thread", &choices);
}

/* What follows the class: a wrong class, or a # for a dot, is the likely slip. */
static const char *bare_name(const char *name)
{
	const char *separator = strrchr(name, '#') ?: strrchr(name, '.');

	return separator ? separator + 1 : name;
}

int check_method(const struct profile *profile, const struct pattern *pattern)
{
	const char *name = pattern->text;
	struct choices choices = {};
	bool found = false;

	for (uint32_t i = 0; i < profile->capture.nr_functions; i++) {
		const struct capture_text label = profile->capture.functions[i].label;

		found |= method_matches(&profile->capture.functions[i], pattern);
		if (strcasestr(label.data, bare_name(name)))
			offer(&choices, label.data);
	}
	if (!found)
		say("%s has no samples of a method '%s'; %s%s", profile->name, name,
		    choices.list ? "did you mean: " : "rprofctl dump lists those that it has",
		    choices.list ?: "");
	return withdraw(&choices, found);
}

/* The nearest names if any is near, and otherwise the first few. */
static int check_request(const struct profile *profile, uint32_t index)
{
	const struct selector *selector = &profile->selector;
	const char *name = profile->selection.requests[index];
	struct nearest nearest = { .wanted = name, .len = strlen(name) };
	struct choices choices = {};
	char *near;

	if (selector->requests_met && selector->requests_met[index])
		return EXIT_DONE;
	for (uint32_t i = 0; i < selector->names.count; i++) {
		const char *known = (const char *)(uintptr_t)selector->names.addresses[i];

		nearest_offer(&nearest, known);
		offer(&choices, known);
	}
	near = nearest_list(&nearest);
	if (near)
		say("%s has no request '%s'; did you mean: %s", profile->name, name, near);
	else
		return verdict(profile, false, "request", name, "--request", &choices);
	free(near);
	return withdraw(&choices, false);
}

int check_requests(const struct profile *profile, const char *name, const char *option)
{
	const struct capture *capture = &profile->capture;
	bool filtered = false;

	for (uint32_t event = 0; event < capture->nr_events; event++)
		filtered |= capture->events[event].filtered &&
			    capture_event_is(&capture->events[event], "wall");
	if (!profile->requests.has_wall)
		return complain(
			EXIT_USAGE, "%s needs all of each request's time, and %s has %s", option,
			name,
			filtered ? "only some; record with -e wall, without --if or --slower-than" :
				   "no wall; record with: -e wall");
	if (!profile->requests.count)
		return complain(
			EXIT_FAILED,
			"%s has no requests; record while a known framework serves some, and without --no-requests",
			name);
	return EXIT_DONE;
}

static int check_field(const struct profile *profile, const char *name)
{
	struct choices choices = { .most = MAX_FIELD_CHOICES };
	bool found = false, has_wall = false;

	for (uint32_t event = 0; event < profile->capture.nr_events; event++) {
		const struct capture_event *definition = &profile->capture.events[event];

		if (!profile_shows(profile, event))
			continue;
		found |= capture_field(definition, name) >= 0;
		has_wall |= capture_event_is(definition, "wall");
		for (uint32_t i = 0; i < definition->nr_fields; i++)
			offer(&choices, definition->fields[i].data);
	}
	for (int field = 0; profile->capture.has_contexts && field < NR_CONTEXT_FIELDS; field++) {
		found |= !strcmp(name, context_field_names[field]);
		offer(&choices, context_field_names[field]);
	}
	if (!strcmp(name, HOLDER_FIELD) && !has_wall) {
		say("--group-by %s is about wall, and %s shows none; record and select -e wall",
		    name, profile->name);
		return withdraw(&choices, false);
	}
	found |= !strcmp(name, HOLDER_FIELD);
	for (const char *const *field = derived_fields; *field; field++) {
		found |= !strcmp(name, *field);
		offer(&choices, *field);
	}
	if (has_wall)
		offer(&choices, HOLDER_FIELD);
	return verdict(profile, found, "field", name, "--group-by", &choices);
}

static int check_allocations(const struct profile *profile)
{
	bool has_alloc = false, has_free = false, shows_alloc = false;

	for (uint32_t event = 0; event < profile->capture.nr_events; event++) {
		const bool is_alloc = capture_event_allocates(&profile->capture.events[event]);

		has_alloc |= is_alloc;
		shows_alloc |= is_alloc && profile_shows(profile, event);
		has_free |= capture_event_is(&profile->capture.events[event], "free");
	}
	if (profile->selection.live && !(has_alloc && has_free))
		return complain(
			EXIT_USAGE,
			"--live needs alloc and free, and %s has no %s; record with: -e alloc -e free",
			profile->name, has_alloc ? "free" : "alloc");
	if (profile->shape.bytes && !has_alloc)
		return complain(EXIT_USAGE,
				"--bytes weighs alloc, which %s has not; record with: -e alloc",
				profile->name);
	if ((profile->selection.live || profile->shape.bytes) && !shows_alloc)
		return complain(EXIT_USAGE, "%s is about alloc, not about %s; leave out -e",
				profile->selection.live ? "--live" : "--bytes",
				profile->selection.events[0]);
	return EXIT_DONE;
}

static int check_times(const struct profile *profile)
{
	const struct capture_span *range = &profile->selector.clock;

	if (!selects_by_clock(&profile->selection)) {
		if (profile->selection.from_ns && !profile->length_ns)
			say("--from lies past the end of %s, so nothing is left; give an earlier time",
			    profile->name);
		return EXIT_DONE;
	}
	if (profile->undated)
		return complain(
			EXIT_USAGE,
			"%s does not say when it was recorded; count from its start, as in --from 30s",
			profile->name);
	if (range->start_ns >= range->end_ns)
		return complain(EXIT_USAGE, "--from, %s, is not before --to, %s; swap them",
				spell_clock(range->start_ns).text, spell_clock(range->end_ns).text);
	if (!profile->length_ns)
		return complain(
			EXIT_USAGE,
			"%s has nothing at that time; it runs from %s to %s, so give a time in between",
			profile->name, spell_clock(profile->unix_span.start_ns).text,
			spell_clock(profile->unix_span.end_ns).text);
	return EXIT_DONE;
}

int check_selection(const struct profile *profile)
{
	const struct selection *selection = &profile->selection;
	int status = EXIT_DONE;

	for (uint32_t i = 0; i < selection->nr_events; i++)
		status = status ?: check_event(profile, selection->events[i]);
	status = status ?: check_allocations(profile);
	for (uint32_t i = 0; i < selection->pids.count; i++)
		status = status ?: check_pid(profile, selection->pids.pids[i]);
	for (uint32_t i = 0; i < selection->nr_threads; i++)
		status = status ?: check_thread(profile, selection->threads[i]);
	for (uint32_t i = 0; i < selection->nr_methods; i++)
		status = status ?: check_method(profile, &selection->methods[i]);
	for (uint32_t i = 0; i < selection->nr_requests; i++)
		status = status ?: check_request(profile, i);
	for (uint32_t i = 0; i < profile->shape.nr_group_by; i++)
		status = status ?: check_field(profile, profile->shape.group_by[i]);
	return status ?: check_times(profile);
}
