// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The folded format of flamegraph.pl: "outer;inner COUNT", one stack a line. */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/text.h"
#include "report/export/export.h"

/* The backslash goes too, so that undoing each \xNN gives back the very bytes. */
#define RESERVED ";\\"
/* Holds some thousands of usual frames. A longer stack, which may have gigabytes, is not held. */
#define TEXT_SIZE (256 << 10)

/* The current stack. */
struct stack {
	const struct capture_text *names[CAPTURE_MAX_DEPTH];
	size_t starts[CAPTURE_MAX_DEPTH + 1]; /* where each depth starts in its text */
	char text[TEXT_SIZE]; /* as far as it fits */
};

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

static void set_name(struct stack *stack, uint32_t depth, const struct capture_text *name)
{
	stack->names[depth] = name;
	stack->starts[depth + 1] = stack->starts[depth] + name->len + 1;
	if (stack->starts[depth + 1] <= TEXT_SIZE)
		*(char *)mempcpy(stack->text + stack->starts[depth], name->data, name->len) = ';';
}

static void write_stack(FILE *out, const struct stack *stack, uint32_t depth)
{
	if (stack->starts[depth + 1] <= TEXT_SIZE) {
		fwrite_unlocked(stack->text, 1, stack->starts[depth + 1] - 1, out);
		return;
	}
	for (uint32_t i = 0; i <= depth && !ferror(out); i++) {
		if (i)
			putc_unlocked(';', out);
		fwrite_unlocked(stack->names[i]->data, 1, stack->names[i]->len, out);
	}
}

void fold_calls(FILE *out, const struct capture *capture, const struct call *calls, uint32_t count,
		void (*write_counts)(FILE *out, const struct call *call, const void *context),
		const void *context)
{
	struct capture_text *names = xzalloc(nr_call_functions(capture) * sizeof(*names));
	struct stack *stack = xzalloc(sizeof(*stack));

	for (const struct call *call = calls; call < calls + count && !ferror(out); call++) {
		struct capture_text *name = &names[call->function];

		if (!name->data) {
			name->data = fold_name(call_function(capture, call->function)->label);
			name->len = strlen(name->data);
		}
		set_name(stack, call->depth, name);
		if (!call->self)
			continue;
		write_stack(out, stack, call->depth);
		putc_unlocked(' ', out);
		write_counts(out, call, context);
		putc_unlocked('\n', out);
	}

	for (uint32_t i = 0; i < nr_call_functions(capture); i++)
		free((void *)names[i].data);
	free(names);
	free(stack);
}

static void write_count(FILE *out, const struct call *call, const void *unit)
{
	fprintf(out, "%" PRIu64, call->self / *(const uint64_t *)unit);
}

/* The format has no comments, so loss is a stack of its own. */
static void write_losses(const struct report *report)
{
	const struct sums *losses = &report->profile->losses;

	for (uint32_t i = 0; i < losses->keys.count; i++) {
		const struct pair key = losses->keys.pairs[i];
		char *reason;

		if (key.first != report->event)
			continue;
		reason = fold_name(report->profile->capture.reasons[key.second]);
		fprintf(report->out, "(lost: %s) %" PRIu64 "\n", reason,
			losses->amounts[i].samples);
		free(reason);
	}
}

void export_folded(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct call *calls;
	uint64_t unit = 1;
	uint32_t count;

	if (report->event == CAPTURE_NONE)
		return;
	if (profile_has_ticks(profile, report->event))
		unit = profile->capture.events[report->event].weight;
	calls = calls_of_event(profile, report->event, CAPTURE_NONE, MERGE_BY_LABEL, &count);
	fold_calls(report->out, &profile->capture, calls, count, write_count, &unit);
	free(calls);
	write_losses(report);
}
