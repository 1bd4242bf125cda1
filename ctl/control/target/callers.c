// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells the user of a method that within() has asked for, and has never found on a stack.
 *
 * Only a live process knows the nearest names, and a command is gone when its session ends. So the
 * inspector is asked on the way, each time that the session's age has doubled.
 */
#include <stdlib.h>

#include "control/target/callers.h"
#include "control/target/roster.h"
#include "lib/method_name.h"

/* One that has the method settles the matter, but a whole machine's processes take too long. */
#define MAX_ASKED 8

static void ask(struct recorder *recorder, const char *label, char **advice)
{
	const struct member *member = recorder->roster->members;
	int status = METHOD_MISSING;
	struct error err;

	if (method_check_name(label, &err))
		return;
	for (int i = 0; member && i < MAX_ASKED && status > METHOD_FOUND;
	     i++, member = member->hh.next) {
		struct inquiry inquiry = inquiry_about(&member->ruby, RPROF_ASK_METHOD, label);

		status = inspector_ask(&recorder->rig->inspector, &inquiry, &err);
		if (status < 0 || status >= METHOD_UNREADABLE)
			continue;
		free(*advice);
		if (status != METHOD_FOUND)
			*advice = xasprintf("in pid %d, %s", member->ruby.pid, inquiry.text);
		else if (inquiry.text[0])
			*advice = xasprintf("a stack shows it under its owner; name %s instead",
					    inquiry.text);
		else
			*advice = xstrdup(
				"it is defined, but was not running at any event, or is an alias");
	}
}

void callers_review(struct recorder *recorder, bool last)
{
	const struct rprof_program *program = recorder->event->filter.program;
	const uint64_t missed = (recorder->losses.sought | recorder->sought) &
				~(recorder->losses.found | recorder->found);
	const uint64_t now = now_ns();

	if (!missed || recorder->rig->inspecting || (!last && now < recorder->review_ns))
		return;
	recorder->review_ns = now + (now - (recorder->roster->started_ns ?: now));

	for (uint32_t i = 0; program && i < program->nr_callers; i++) {
		const char *label = (const char *)program + program->ops[program->callers[i]].at;

		if (!(missed >> i & 1))
			continue;
		ask(recorder, label, &recorder->advice[i]);
		if (last)
			recorder_notice(recorder, "within(\"%s\") never matched: %s", label,
					recorder->advice[i] ?: "spell it as a stack shows it");
	}
}
