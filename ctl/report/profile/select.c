// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Applies --pid, --thread, --request, --from, --to and --focus. A thread or stack is judged once. */
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/array.h"
#include "lib/options.h"
#include "report/profile/profile.h"

bool selects_event(const struct selection *selection, struct capture_text name)
{
	for (uint32_t i = 0; i < selection->nr_events; i++) {
		if (capture_text_is(name, selection->events[i]))
			return true;
	}
	return !selection->nr_events;
}

bool selects_pid(const struct selection *selection, uint32_t pid)
{
	return !selection->pids.count || pid_is_listed(&selection->pids, pid);
}

bool thread_matches(const struct capture_thread *thread, const char *pattern)
{
	char tid[sizeof("4294967295")];

	snprintf(tid, sizeof(tid), "%u", thread->tid);
	return !strcmp(pattern, tid) || capture_text_is(thread->name, pattern) ||
	       (thread->name.data && !fnmatch(pattern, thread->name.data, 0));
}

static bool judge_thread(const struct selection *selection, const struct capture_thread *thread)
{
	bool matches = !selection->nr_threads;

	for (uint32_t i = 0; i < selection->nr_threads; i++)
		matches |= thread_matches(thread, selection->threads[i]);
	return matches && selects_pid(selection, thread->pid);
}

static bool judge_function(const struct selection *selection,
			   const struct capture_function *function)
{
	for (uint32_t i = 0; i < selection->nr_methods; i++) {
		if (method_matches(function, &selection->methods[i]))
			return true;
	}
	return false;
}

static bool selects_thread(struct profile *profile, uint32_t thread)
{
	struct selector *selector = &profile->selector;

	while (selector->nr_threads <= thread) {
		const bool verdict = judge_thread(&profile->selection,
						  &profile->capture.threads[selector->nr_threads]);

		array_append(selector->threads, selector->nr_threads, verdict);
	}
	return selector->threads[thread];
}

bool focuses_on(struct profile *profile, uint32_t function)
{
	const struct capture *capture = &profile->capture;
	struct selector *selector = &profile->selector;

	while (selector->nr_functions <= function) {
		const bool verdict = judge_function(&profile->selection,
						    &capture->functions[selector->nr_functions]);

		array_append(selector->functions, selector->nr_functions, verdict);
	}
	return selector->functions[function];
}

static bool selects_node(struct profile *profile, uint32_t node)
{
	const struct capture *capture = &profile->capture;
	struct selector *selector = &profile->selector;

	while (selector->nr_nodes <= node) {
		const struct pair next = capture->nodes.pairs[selector->nr_nodes];
		const bool verdict = selector->nr_nodes != CAPTURE_ROOT &&
				     (selector->nodes[next.first] ||
				      focuses_on(profile, capture->frames[next.second].function));

		array_append(selector->nodes, selector->nr_nodes, verdict);
	}
	return selector->nodes[node];
}

static uint64_t after(uint64_t time_ns, uint64_t ns)
{
	add_saturating(&time_ns, ns);
	return time_ns;
}

/* On the clock of the file that covers @whole. */
static uint64_t from_unix(const struct capture_span *whole, uint64_t unix_ns)
{
	if (unix_ns < whole->start_unix_ns)
		return whole->start_ns - MIN(whole->start_unix_ns - unix_ns, whole->start_ns);
	return after(whole->start_ns, unix_ns - whole->start_unix_ns);
}

/* --from and --to, for the file that covers @whole. They may lie outside it. */
static struct capture_span limits_of(struct profile *profile, const struct capture_span *whole)
{
	const struct selection *selection = &profile->selection;
	struct capture_span *clock = &profile->selector.clock;
	struct capture_span limits = {
		.start_ns = selection->from_ns ? after(whole->start_ns, selection->from_ns) : 0,
		.end_ns = selection->to_ns ? after(whole->start_ns, selection->to_ns) : UINT64_MAX,
	};

	if (!selects_by_clock(selection))
		return limits;
	if (!whole->start_unix_ns)
		return (struct capture_span){};
	if (!clock->end_ns)
		*clock = clock_range(&selection->from_clock, &selection->to_clock,
				     profile->capture.start_unix_ns);
	if (selection->from_clock.given)
		limits.start_ns = from_unix(whole, clock->start_ns);
	if (selection->to_clock.given)
		limits.end_ns = from_unix(whole, clock->end_ns);
	return limits;
}

struct capture_span select_span(struct profile *profile, const struct capture_span *whole)
{
	struct capture_span span = limits_of(profile, whole);

	span.end_ns = MAX(MIN(span.end_ns, whole->end_ns), whole->start_ns);
	span.start_ns = MIN(MAX(span.start_ns, whole->start_ns), span.end_ns);
	return span;
}

static bool select_time(struct profile *profile, const struct capture_span *whole,
			struct capture_entry *entry)
{
	const struct capture_span limits = limits_of(profile, whole);
	const uint64_t from = limits.start_ns, to = limits.end_ns;
	uint64_t begin;

	if (entry->lost || !capture_event_waits(&profile->capture.events[entry->event]))
		return entry->time_ns >= from && entry->time_ns < to;

	/* A thread may sleep through the whole range in one sample. */
	begin = entry->time_ns > entry->weight ? entry->time_ns - entry->weight : 0;
	if (begin >= to || entry->time_ns <= from || from >= to)
		return false;
	entry->time_ns = MIN(entry->time_ns, to);
	entry->weight = entry->time_ns - MAX(begin, from);
	return true;
}

static bool selects_request(struct profile *profile, const struct capture_entry *entry)
{
	const struct selection *selection = &profile->selection;
	struct selector *selector = &profile->selector;
	struct context_digits digits[2];
	const struct capture_text texts[] = {
		entry_request_name(&profile->capture, entry),
		entry_text(&profile->capture, entry, CONTEXT_REQUEST_ID, &digits[0]),
		entry_text(&profile->capture, entry, CONTEXT_TRACE_ID, &digits[1]),
	};
	bool selected = false;

	if (!selector->requests_met)
		selector->requests_met = xzalloc(selection->nr_requests);
	if (texts[0].data)
		address_intern(&selector->names, (uintptr_t)texts[0].data);
	for (uint32_t i = 0; i < selection->nr_requests; i++) {
		const struct capture_text wanted = capture_string(selection->requests[i]);

		for (size_t j = 0; j < ARRAY_SIZE(texts); j++) {
			if (capture_texts_equal(texts[j], wanted))
				selected = selector->requests_met[i] = true;
		}
	}
	return selected;
}

bool select_scope(struct profile *profile, const struct capture_span *span,
		  struct capture_entry *entry)
{
	const struct selection *selection = &profile->selection;

	if (selection->nr_requests && !entry->lost && !selects_request(profile, entry))
		return false;
	if (selects_by_time(selection) && !select_time(profile, span, entry))
		return false;
	/* Nothing tells whose samples were lost, so they may have been selected ones. */
	if (entry->lost)
		return true;
	if (selection->in_requests && !(entry->context && entry->context->request))
		return false;
	if (selection->idle == IDLE_DROPPED && is_idle(profile, entry))
		return false;
	return selects_thread(profile, entry->thread);
}

bool select_stack(struct profile *profile, uint32_t node)
{
	return !profile->selection.nr_methods || selects_node(profile, node);
}

static bool keeps_all(const struct selection *selection)
{
	return !(selects_by_time(selection) | selection->pids.count | selection->nr_threads |
		 selection->nr_methods | selection->nr_requests | selection->in_requests |
		 (selection->idle == IDLE_DROPPED));
}

bool select_entry(struct profile *profile, const struct capture_span *span,
		  struct capture_entry *entry)
{
	if (keeps_all(&profile->selection))
		return true;
	return select_scope(profile, span, entry) &&
	       (entry->lost || select_stack(profile, entry->node));
}

void selector_free(struct selector *selector)
{
	free(selector->threads);
	free(selector->functions);
	free(selector->nodes);
	free(selector->requests_met);
	address_table_free(&selector->names);
}
