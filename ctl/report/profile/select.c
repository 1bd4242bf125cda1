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

static bool label_matches(struct capture_text label, const char *name)
{
	const size_t len = strlen(name);

	if (label.len < len || memcmp(label.data + label.len - len, name, len))
		return false;
	return label.len == len || memchr(" #.:", label.data[label.len - len - 1], 4);
}

/* The "Parser::parse" of "Parser::parse(void (*)(int)) const". */
static struct capture_text without_parameters(struct capture_text label)
{
	const char *last = memrchr(label.data, ')', label.len);
	size_t depth = 0;

	for (size_t at = last ? last - label.data : 0; at; at--) {
		depth += label.data[at] == ')';
		if (label.data[at] == '(' && !--depth)
			return (struct capture_text){ label.data, at };
	}
	return label;
}

bool method_matches(const struct capture_function *function, const char *name)
{
	return label_matches(function->label, name) ||
	       (function->kind == CAPTURE_NATIVE &&
		label_matches(without_parameters(function->label), name));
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
		if (method_matches(function, selection->methods[i]))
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

struct capture_span select_span(const struct selection *selection, const struct capture_span *whole)
{
	struct capture_span span = { after(whole->start_ns, selection->from_ns), whole->end_ns };

	if (selection->to_ns && after(whole->start_ns, selection->to_ns) < span.end_ns)
		span.end_ns = whole->start_ns + selection->to_ns;
	span.start_ns = MIN(span.start_ns, span.end_ns);
	return span;
}

static bool select_time(const struct profile *profile, uint64_t start_ns,
			struct capture_entry *entry)
{
	const struct selection *selection = &profile->selection;
	const uint64_t from = selection->from_ns ? after(start_ns, selection->from_ns) : 0;
	const uint64_t to = selection->to_ns ? after(start_ns, selection->to_ns) : UINT64_MAX;
	uint64_t begin;

	if (entry->lost || !capture_event_is(&profile->capture.events[entry->event], "wall"))
		return entry->time_ns >= from && entry->time_ns < to;

	/* A thread may sleep through the whole range in one sample. */
	begin = entry->time_ns > entry->weight ? entry->time_ns - entry->weight : 0;
	if (begin >= to || entry->time_ns <= from)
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
	if ((selection->from_ns || selection->to_ns) &&
	    !select_time(profile, span->start_ns, entry))
		return false;
	/* Nothing tells whose samples were lost, so they may have been selected ones. */
	if (entry->lost)
		return true;
	if (selection->in_requests && !(entry->context && entry->context->request))
		return false;
	return selects_thread(profile, entry->thread);
}

bool select_stack(struct profile *profile, uint32_t node)
{
	return !profile->selection.nr_methods || selects_node(profile, node);
}

static bool keeps_all(const struct selection *selection)
{
	return !(selection->from_ns | selection->to_ns | selection->pids.count |
		 selection->nr_threads | selection->nr_methods | selection->nr_requests |
		 selection->in_requests);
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
