// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps the definitions of a capture, and answers questions about them. */
#include <stdlib.h>

#include "capture/capture.h"
#include "lib/array.h"

uint32_t capture_backtrace(const struct capture *capture, uint32_t node,
			   struct capture_location *out)
{
	uint32_t caller = CAPTURE_NONE;
	uint32_t depth = 0;

	for (; node != CAPTURE_ROOT; node = capture->nodes.pairs[node].first)
		out[depth++].frame = capture->nodes.pairs[node].second;

	/* A C method is shown where it was called, as in Ruby's own backtraces. */
	for (uint32_t i = depth; i--;) {
		const uint32_t frame = out[i].frame;
		const enum capture_kind kind = capture_function_of(capture, frame)->kind;

		if (kind == CAPTURE_RUBY)
			caller = frame;
		else if (kind == CAPTURE_UNKNOWN)
			caller = CAPTURE_NONE; /* the true caller may be this very frame */
		out[i].place = kind == CAPTURE_CFUNC && caller != CAPTURE_NONE ? caller : frame;
	}
	return depth;
}

const struct capture_process *capture_process_of(const struct capture *capture, uint32_t pid)
{
	static const struct capture_process unknown;
	const uint32_t at = address_find(&capture->pids, pid);

	return at == ADDRESS_UNKNOWN ? &unknown : &capture->processes[capture->last_processes[at]];
}

const char *capture_kind_name(enum capture_kind kind)
{
	static const char *const names[] = {
		[CAPTURE_RUBY] = "ruby",     [CAPTURE_CFUNC] = "cfunc",
		[CAPTURE_NATIVE] = "native", [CAPTURE_KERNEL] = "kernel",
		[CAPTURE_GC] = "gc",	     [CAPTURE_UNKNOWN] = "unknown",
		[CAPTURE_GROUP] = "group",
	};

	return names[kind];
}

int capture_field(const struct capture_event *event, const char *name)
{
	for (uint32_t i = 0; i < event->nr_fields; i++) {
		if (capture_text_is(event->fields[i], name))
			return i;
	}
	return -1;
}

struct capture_text capture_text_copy(struct capture_text text)
{
	if (text.data)
		text.data = memcpy(xzalloc(text.len + 1), text.data, text.len);
	return text;
}

/* Numbers the distinct triples of a number and two texts. */
static uint32_t intern_texts(struct string_table *table, uint64_t number, struct capture_text a,
			     struct capture_text b)
{
	const uint64_t head[] = { number, a.len << 2 | !a.data << 1 | !b.data };
	char *key = xreallocarray(NULL, sizeof(head) + a.len + b.len, 1);
	char *end = mempcpy(key, head, sizeof(head));
	uint32_t id;

	end = mempcpy(end, a.data ?: "", a.len);
	end = mempcpy(end, b.data ?: "", b.len);
	id = intern_string(table, key, end - key);
	free(key);
	return id;
}

uint32_t capture_add_thread(struct capture *capture, const struct capture_thread *thread)
{
	struct capture_thread kept = *thread;
	/* Threads that have no native thread may be alike in all, and still be several. */
	const struct capture_text serial = { (const char *)&capture->nr_threads,
					     thread->tid ? 0 : sizeof(capture->nr_threads) };
	const uint32_t id = intern_texts(&capture->thread_keys,
					 (uint64_t)thread->pid << 32 | thread->tid, thread->name,
					 serial);

	if (id == capture->nr_threads) {
		kept.name = capture_text_copy(kept.name);
		array_append(capture->threads, capture->nr_threads, kept);
	}
	return id;
}

uint32_t capture_add_function(struct capture *capture, const struct capture_function *function)
{
	struct capture_function kept = *function;
	const uint32_t id = intern_texts(&capture->function_keys, kept.kind, kept.label, kept.path);

	if (id == capture->nr_functions) {
		kept.label = capture_text_copy(kept.label);
		kept.path = capture_text_copy(kept.path);
		array_append(capture->functions, capture->nr_functions, kept);
	}
	return id;
}

uint32_t capture_add_frame(struct capture *capture, uint32_t function, int32_t line)
{
	const struct capture_frame frame = { function, line };
	const uint32_t id = intern_pair(&capture->frame_keys, function, line);

	if (id == capture->nr_frames)
		array_append(capture->frames, capture->nr_frames, frame);
	return id;
}

uint32_t capture_add_reason(struct capture *capture, struct capture_text reason)
{
	const uint32_t id = intern_string(&capture->reason_keys, reason.data, reason.len);

	if (id == capture->nr_reasons)
		array_append(capture->reasons, capture->nr_reasons, capture_text_copy(reason));
	return id;
}

static bool same_text(struct capture_text a, struct capture_text b)
{
	return a.len == b.len && !memcmp(a.data, b.data, a.len);
}

/* Whether two events differ in nothing but their rate. */
static bool events_match(const struct capture_event *a, const struct capture_event *b)
{
	if (!same_text(a->name, b->name) || !same_text(a->type, b->type) ||
	    (a->unit == CAPTURE_UNIT_NS) != (b->unit == CAPTURE_UNIT_NS) ||
	    a->nr_fields != b->nr_fields)
		return false;
	for (uint32_t i = 0; i < a->nr_fields; i++) {
		if (!same_text(a->fields[i], b->fields[i]))
			return false;
	}
	return true;
}

uint32_t capture_add_event(struct capture *capture, const struct capture_event *event,
			   uint32_t candidates)
{
	struct capture_event kept = *event;

	for (uint32_t id = 0; id < candidates; id++) {
		if (events_match(&capture->events[id], event))
			return id;
	}
	kept.name = capture_text_copy(event->name);
	kept.type = capture_text_copy(event->type);
	kept.fields = xreallocarray(NULL, event->nr_fields + 1, sizeof(*kept.fields));
	for (uint32_t i = 0; i < event->nr_fields; i++)
		kept.fields[i] = capture_text_copy(event->fields[i]);
	array_append(capture->events, capture->nr_events, kept);
	return capture->nr_events - 1;
}

void capture_add_notice(struct capture *capture, uint32_t event, uint64_t time_ns,
			struct capture_text text)
{
	const struct capture_notice notice = { time_ns, event, capture_text_copy(text) };

	array_append(capture->notices, capture->nr_notices, notice);
}

static void free_text(struct capture_text text)
{
	free((void *)text.data);
}

static void free_event(struct capture_event *event)
{
	free_text(event->name);
	free_text(event->type);
	for (uint32_t i = 0; i < event->nr_fields; i++)
		free_text(event->fields[i]);
	free(event->fields);
}

void capture_free(struct capture *capture)
{
	for (uint32_t i = 0; i < capture->nr_events; i++)
		free_event(&capture->events[i]);
	for (uint32_t i = 0; i < capture->nr_threads; i++)
		free_text(capture->threads[i].name);
	for (uint32_t i = 0; i < capture->nr_functions; i++) {
		free_text(capture->functions[i].label);
		free_text(capture->functions[i].path);
	}
	for (uint32_t i = 0; i < capture->nr_processes; i++) {
		free_text(capture->processes[i].command);
		free_text(capture->processes[i].ruby_version);
		free_text(capture->processes[i].container);
	}
	for (uint32_t i = 0; i < capture->nr_reasons; i++)
		free_text(capture->reasons[i]);
	for (uint32_t i = 0; i < capture->nr_notices; i++)
		free_text(capture->notices[i].text);
	free(capture->notices);
	free(capture->events);
	free(capture->threads);
	free(capture->functions);
	free(capture->frames);
	free(capture->processes);
	free(capture->reasons);
	pair_table_free(&capture->nodes);
	string_table_free(&capture->thread_keys);
	string_table_free(&capture->function_keys);
	string_table_free(&capture->reason_keys);
	pair_table_free(&capture->frame_keys);
	address_table_free(&capture->pids);
	free(capture->last_processes);
	*capture = (struct capture){};
}
