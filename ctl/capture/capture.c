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

struct capture_text capture_keep(struct capture *capture, struct capture_text text)
{
	if (text.data) {
		const uint32_t number = intern_string(&capture->texts, text.data, text.len);

		text.data = capture->texts.strings[number];
	}
	return text;
}

uint32_t capture_add_thread(struct capture *capture, struct capture_thread thread)
{
	const struct capture_text name = capture_keep(capture, thread.name);
	/* Threads that have no native thread may be alike in all, and still be several. */
	const uint32_t serial = thread.tid ? 0 : capture->nr_threads;
	const uint64_t key[] = { thread.pid, thread.tid, (uintptr_t)name.data, serial };
	const uint32_t id = intern_string(&capture->thread_keys, key, sizeof(key));

	thread.name = name;
	if (id == capture->nr_threads)
		array_append(capture->threads, capture->nr_threads, thread);
	return id;
}

uint32_t capture_add_function(struct capture *capture, struct capture_function function)
{
	const struct capture_function kept = { function.kind, function.part,
					       capture_keep(capture, function.label),
					       capture_keep(capture, function.path),
					       capture_keep(capture, function.ruby_label) };
	const char *own = capture->naming == NAME_FOR_SUMS ? NULL : kept.ruby_label.data;
	const uint64_t key[] = { (uint64_t)kept.part << 32 | kept.kind, (uintptr_t)kept.label.data,
				 (uintptr_t)kept.path.data, (uintptr_t)own };
	const uint32_t id = intern_string(&capture->function_keys, key, sizeof(key));

	if (id == capture->nr_functions)
		array_append(capture->functions, capture->nr_functions, kept);
	capture->has_native |= capture_is_native(&kept);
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
		array_append(capture->reasons, capture->nr_reasons, capture_keep(capture, reason));
	return id;
}

/* Whether two events, whose texts have been kept, differ in nothing but their rate. */
static bool events_match(const struct capture_event *a, const struct capture_event *b)
{
	return a->name.data == b->name.data && a->type.data == b->type.data &&
	       (a->unit == CAPTURE_UNIT_NS) == (b->unit == CAPTURE_UNIT_NS) &&
	       a->nr_fields == b->nr_fields &&
	       !memcmp(a->fields, b->fields, a->nr_fields * sizeof(*a->fields));
}

uint32_t capture_add_event(struct capture *capture, const struct capture_event *event,
			   uint32_t candidates)
{
	struct capture_event kept = *event;

	kept.name = capture_keep(capture, event->name);
	kept.type = capture_keep(capture, event->type);
	kept.fields = xreallocarray(NULL, event->nr_fields + 1, sizeof(*kept.fields));
	for (uint32_t i = 0; i < event->nr_fields; i++)
		kept.fields[i] = capture_keep(capture, event->fields[i]);
	for (uint32_t id = 0; id < candidates; id++) {
		if (events_match(&capture->events[id], &kept)) {
			free(kept.fields);
			return id;
		}
	}
	array_append(capture->events, capture->nr_events, kept);
	return capture->nr_events - 1;
}

void capture_add_notice(struct capture *capture, uint32_t event, uint64_t time_ns,
			struct capture_text text)
{
	const struct capture_notice notice = { time_ns, event, capture_keep(capture, text) };

	array_append(capture->notices, capture->nr_notices, notice);
}

void capture_free(struct capture *capture)
{
	for (uint32_t i = 0; i < capture->nr_events; i++)
		free(capture->events[i].fields);
	free(capture->notices);
	free(capture->events);
	free(capture->threads);
	free(capture->functions);
	free(capture->frames);
	free(capture->processes);
	free(capture->reasons);
	pair_table_free(&capture->nodes);
	string_table_free(&capture->texts);
	string_table_free(&capture->thread_keys);
	string_table_free(&capture->function_keys);
	string_table_free(&capture->reason_keys);
	pair_table_free(&capture->frame_keys);
	string_table_free(&capture->numberings);
	string_table_free(&capture->intervals);
	address_table_free(&capture->pids);
	free(capture->last_processes);
	*capture = (struct capture){};
}
