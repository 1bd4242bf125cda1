// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The stacks format: each sample's thread, and its frames as Ruby prints a backtrace. */
#include <stdlib.h>

#include "report/export/export.h"
#include "report/print/backtrace.h"
#include "report/print/print.h"
#include "report/profile/value.h"

/* A snapshot's own fields read as a sentence. */
static void print_state(FILE *out, const struct profile *profile, const struct capture_entry *entry)
{
	const struct capture_value parts[] = { entry_field(&profile->capture, entry, "state"),
					       entry_field(&profile->capture, entry, "waits_for") };
	const struct capture_value fiber = entry_field(&profile->capture, entry, "fiber");

	if (fiber.kind == CAPTURE_ADDRESS)
		fprintf(out, ", fiber %#018llx", (unsigned long long)fiber.address);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char *text = value_plain(&parts[i]);

		if (parts[i].kind != CAPTURE_NIL)
			fprintf(out, "%s%s", i ? ", waits for " : ": ", text);
		free(text);
	}
}

static void print_heading(FILE *out, const struct profile *profile,
			  const struct capture_entry *entry)
{
	const struct capture_event *event = &profile->capture.events[entry->event];

	print_thread(out, &profile->capture.threads[entry->thread]);
	if (capture_event_is(event, "snapshot")) {
		print_state(out, profile, entry);
	} else if (entry->values || entry->context || entry->weight != event->weight) {
		fputs(": ", out);
		print_event(out, event, entry);
	}
	fputc('\n', out);
}

void export_stacks(const struct report *report)
{
	const struct capture *capture = &report->profile->capture;
	FILE *out = report->out;
	struct backtraces *backtraces = backtraces_new(capture, out, "", print_frame);

	for (size_t i = 0; i < report->profile->journal.count && !ferror(out); i++) {
		struct capture_context context;
		const struct capture_entry entry =
			journal_at(&report->profile->journal, i, &context);

		if (i)
			fputc('\n', out);
		if (entry.lost) {
			print_loss(out, capture, &entry);
			continue;
		}
		print_heading(out, report->profile, &entry);
		if (entry.node == CAPTURE_ROOT)
			fputs("    " NO_FRAMES "\n", out);
		backtrace_print(backtraces, entry.node, UINT32_MAX);
	}
	print_notices(out, report->profile);
	backtraces_free(backtraces);
}
