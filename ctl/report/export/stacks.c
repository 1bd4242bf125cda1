// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The stacks format: each sample's thread, and its frames as Ruby prints a backtrace. */
#include <stdlib.h>

#include "report/export.h"
#include "report/print.h"

static void print_thread(FILE *out, const struct capture_thread *thread)
{
	fprintf(out, "pid %u, ", thread->pid);
	if (thread->tid)
		fprintf(out, "tid %u", thread->tid);
	else
		fputs("no native thread", out);
	if (thread->name.len) {
		fputs(", \"", out);
		print_text(out, thread->name);
		fputc('"', out);
	}
	fputc('\n', out);
}

static void print_frame(FILE *out, const struct capture *capture, struct capture_location location)
{
	const struct capture_text path = capture_function_of(capture, location.place)->path;
	const int32_t line = capture->frames[location.place].line;

	fputs("    ", out);
	if (path.len) {
		print_text(out, path);
		if (line)
			fprintf(out, ":%d", line);
		fputc(':', out);
	}
	fputs("in '", out);
	print_text(out, capture_function_of(capture, location.frame)->label);
	fputs("'\n", out);
}

static void print_loss(FILE *out, const struct capture *capture, const struct capture_entry *entry)
{
	fprintf(out, "lost %s of ", spell_samples(entry->count).text);
	print_text(out, capture->events[entry->event].name);
	fputs(": ", out);
	print_text(out, capture->reasons[entry->reason]);
	fputc('\n', out);
}

void export_stacks(const struct report *report)
{
	struct capture_location *frames = xreallocarray(NULL, CAPTURE_MAX_DEPTH, sizeof(*frames));
	const struct capture *capture = &report->profile->capture;
	FILE *out = report->out;

	for (size_t i = 0; i < report->profile->nr_entries && !ferror(out); i++) {
		const struct capture_entry *entry = &report->profile->entries[i].entry;
		uint32_t depth;

		if (i)
			fputc('\n', out);
		if (entry->lost) {
			print_loss(out, capture, entry);
			continue;
		}
		print_thread(out, &capture->threads[entry->thread]);
		depth = capture_backtrace(capture, entry->node, frames);
		if (!depth)
			fputs("    " NO_FRAMES "\n", out);
		for (uint32_t frame = 0; frame < depth; frame++)
			print_frame(out, capture, frames[frame]);
	}
	free(frames);
}
