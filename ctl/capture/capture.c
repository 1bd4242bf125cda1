// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers questions about a capture that has been read. */
#include <stdlib.h>

#include "capture/capture.h"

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

const char *capture_kind_name(enum capture_kind kind)
{
	static const char *const names[] = {
		[CAPTURE_RUBY] = "ruby",     [CAPTURE_CFUNC] = "cfunc",
		[CAPTURE_NATIVE] = "native", [CAPTURE_KERNEL] = "kernel",
		[CAPTURE_GC] = "gc",	     [CAPTURE_UNKNOWN] = "unknown",
	};

	return names[kind];
}

static void free_text(struct capture_text text)
{
	free((void *)text.data);
}

void capture_free(struct capture *capture)
{
	for (uint32_t i = 0; i < capture->nr_events; i++)
		free_text(capture->events[i].name);
	for (uint32_t i = 0; i < capture->nr_threads; i++)
		free_text(capture->threads[i].name);
	for (uint32_t i = 0; i < capture->nr_functions; i++) {
		free_text(capture->functions[i].label);
		free_text(capture->functions[i].path);
	}
	for (uint32_t i = 0; i < capture->nr_processes; i++) {
		free_text(capture->processes[i].command);
		free_text(capture->processes[i].ruby_version);
	}
	for (uint32_t i = 0; i < capture->nr_reasons; i++)
		free_text(capture->reasons[i]);
	free(capture->events);
	free(capture->threads);
	free(capture->functions);
	free(capture->frames);
	free(capture->processes);
	free(capture->reasons);
	pair_table_free(&capture->nodes);
	*capture = (struct capture){};
}
