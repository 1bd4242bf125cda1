// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The folded format of flamegraph.pl: "outer;inner COUNT", one stack a line. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/calls.h"
#include "report/export.h"
#include "util/text.h"

/* The backslash goes too, so that undoing each \xNN gives back the very bytes. */
#define RESERVED ";\\"

static char *fold_name(struct capture_text label)
{
	char *name = text_without(label.data, label.len, RESERVED);
	char *space = strrchr(name, ' ');
	char *escaped;

	/* Readers take "name 42 7" for two counts, those of a differential graph. */
	if (!space || space[1 + strspn(space + 1, "0123456789.")])
		return name;
	*space = '\0';
	escaped = xasprintf("%s\\x20%s", name, space + 1);
	free(name);
	return escaped;
}

static void write_stacks(const struct report *report)
{
	const struct capture *capture = &report->profile->capture;
	const char **path = xreallocarray(NULL, CAPTURE_MAX_DEPTH, sizeof(*path));
	char **names = xzalloc(nr_call_functions(capture) * sizeof(*names));
	const bool ticks = profile_has_ticks(report->profile, report->event);
	const uint64_t unit = ticks ? capture->events[report->event].weight : 1;
	struct call *calls;
	uint32_t count;

	calls = calls_of_event(report->profile, report->event, MERGE_BY_LABEL, &count);
	for (const struct call *call = calls; call < calls + count && !ferror(report->out);
	     call++) {
		if (!names[call->function])
			names[call->function] =
				fold_name(call_function(capture, call->function)->label);
		path[call->depth] = names[call->function];
		if (!call->self)
			continue;
		for (uint32_t depth = 0; depth <= call->depth; depth++) {
			fputs_unlocked(path[depth], report->out);
			putc_unlocked(depth < call->depth ? ';' : ' ', report->out);
		}
		fprintf(report->out, "%" PRIu64 "\n", call->self / unit);
	}

	for (uint32_t i = 0; i < nr_call_functions(capture); i++)
		free(names[i]);
	free(names);
	free(path);
	free(calls);
}

/* The format has no comments, so loss is a stack of its own. */
static void write_losses(const struct report *report)
{
	const struct tally *losses = &report->profile->losses;

	for (uint32_t i = 0; i < losses->keys.count; i++) {
		const struct pair key = losses->keys.pairs[i];
		char *reason;

		if (key.first != report->event)
			continue;
		reason = fold_name(report->profile->capture.reasons[key.second]);
		fprintf(report->out, "(lost: %s) %" PRIu64 "\n", reason, losses->counts[i]);
		free(reason);
	}
}

void export_folded(const struct report *report)
{
	if (report->event == CAPTURE_NONE)
		return;
	write_stacks(report);
	write_losses(report);
}
