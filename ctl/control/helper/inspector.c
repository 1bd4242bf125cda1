// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Puts questions to rprof-inspect, and holds it to its limits. */
#include <poll.h>
#include <string.h>

#include "control/helper/grant.h"
#include "lib/proc.h"

/* A libruby with its DWARF takes under a tenth of this. */
#define MEMORY_MIB 1024
/* A heap takes about a hundredth of its own size. */
#define HEAP_MEMORY_MIB 8192
#define SLICE_NS (100 * NSEC_PER_MSEC)
/* No more time counts at once, so that little passes while Ctrl-Z stops us both. */
#define MAX_STEP_NS NSEC_PER_SEC

static const struct {
	uint8_t nr_statuses;
	bool final; /* it builds on earlier ones, so another inspector cannot take over */
	uint32_t seconds; /* if the usual time will not do */
} rules[RPROF_NR_QUESTIONS] = {
	[RPROF_ASK_FIND] = { RUBY_GONE + 1 },
	[RPROF_ASK_PREDICT] = { RUBY_GONE + 1 },
	[RPROF_ASK_SITES] = { RPROF_SITES_NO_ELF + 1 },
	[RPROF_ASK_NOTE_MAPS] = { 1 },
	[RPROF_ASK_NAME] = { 1 },
	[RPROF_ASK_SNAPSHOT] = { 2, true, 600 },
	[RPROF_ASK_FRAMEWORKS] = { EXIT_USAGE + 1 },
	[RPROF_ASK_EXAMINE] = { RUBY_GONE + 1 },
	[RPROF_ASK_LINKS] = { 1 },
	[RPROF_ASK_DESCRIBE] = { 1, true, 60 },
	[RPROF_ASK_MAP] = { 2 },
	[RPROF_ASK_TABLE] = { 1, false, 60 },
	[RPROF_ASK_GC] = { 2 },
	[RPROF_ASK_METHOD] = { METHOD_NO_TABLES + 1 },
	[RPROF_ASK_LOADED] = { 2 },
	[RPROF_ASK_SLEEPERS] = { 2, true, 60 },
	[RPROF_ASK_COPY] = { 2, true, 600 },
	[RPROF_ASK_HEAP] = { 2, true, 600 },
	[RPROF_ASK_VALID] = { EXIT_NO + 1, true, 60 },
	/* Its reader may be a pager. */
	[RPROF_ASK_DUMP] = { 2, true, 86400 },
};

/* Reading a Ruby's DWARF, the slowest of the rest, takes a fraction of a second. */
#define USUAL_SECONDS 15

enum outcome {
	ANSWERED,
	DIED,
	LATE,
	GARBLED,
};

static struct message message;

int inspector_start(struct inspector *inspector, struct error *err)
{
	const rlim_t mib = inspector->for_heap ? HEAP_MEMORY_MIB : MEMORY_MIB;

	if (inspector->process.pid)
		return 0;
	inspector->used = false;
	return companion_start(&inspector->process, (char *[]){ "rprof-inspect", NULL },
			       (mib << 20) + inspector->copy_bytes, err);
}

void inspector_stop(struct inspector *inspector)
{
	companion_stop(&inspector->process, true);
}

void inspector_trim(struct inspector *inspector)
{
	const pid_t pid = inspector->process.pid;

	if (pid && proc_status(pid, pid, "VmSize") >> 10 > MEMORY_MIB / 2)
		inspector_stop(inspector);
}

static uint32_t seconds_for(const struct inquiry *inquiry)
{
	return rules[inquiry->type].seconds ?: USUAL_SECONDS;
}

static enum outcome take_answer(struct inquiry *inquiry)
{
	inquiry->text = message_open(&message, &inquiry->answer, sizeof(inquiry->answer));
	if (!inquiry->text || inquiry->answer.status >= rules[inquiry->type].nr_statuses)
		return GARBLED;
	inquiry->text_size = message_tail_size(&message, inquiry->text);
	return ANSWERED;
}

static enum outcome converse(const struct inspector *inspector, struct inquiry *inquiry)
{
	const struct companion *process = &inspector->process;
	struct pollfd socket = { process->socket, POLLIN, 0 };
	uint64_t spent_ns = 0, last_ns = now_ns(), slices = 0;

	if (message_send(socket.fd, &(struct parcel){ inquiry->type, HEAD(&inquiry->question),
						      inquiry->tail, inquiry->tail_size }))
		return DIED;
	while (spent_ns < seconds_for(inquiry) * NSEC_PER_SEC) {
		const bool ready = poll(&socket, 1, SLICE_NS / NSEC_PER_MSEC) > 0;
		const uint64_t passed_ns = now_ns() - last_ns;

		spent_ns += passed_ns < MAX_STEP_NS ? passed_ns : MAX_STEP_NS;
		last_ns += passed_ns;
		if (inspector->meanwhile && spent_ns / SLICE_NS > slices) {
			slices = spent_ns / SLICE_NS;
			inspector->meanwhile(inspector->data);
		}
		if (!ready)
			continue;
		if (message_receive(socket.fd, &message, NULL))
			return DIED;
		if (message.type == RPROF_ANSWER)
			return take_answer(inquiry);
		if (grant(process, inquiry, &message))
			return GARBLED;
	}
	return LATE;
}

static int give_up(const struct inquiry *inquiry, enum outcome outcome, const char *end,
		   struct error *err)
{
	struct error what, why;

	if (inquiry->question.pid)
		fail(&what, "pid %d", inquiry->question.pid);
	else if (inquiry->type == RPROF_ASK_NAME)
		fail(&what, "the kernel's names");
	else if (inquiry->type == RPROF_ASK_FRAMEWORKS)
		fail(&what, "the frameworks");
	else
		fail(&what, "%s",
		     inquiry->path			 ?:
			     (const char *)inquiry->tail ?:
							   "what it was asked for");
	if (outcome == LATE)
		fail(&why, "took over %u s", seconds_for(inquiry));
	else if (outcome == GARBLED)
		fail(&why, "gave an answer that makes no sense");
	else
		fail(&why, "ended early (%s)", end);
	return fail(
		err,
		"cannot read %s: rprof-inspect %s; if its files are sound, report this as a bug",
		what.text, why.text);
}

int inspector_ask(struct inspector *inspector, struct inquiry *inquiry, struct error *err)
{
	for (;;) {
		enum outcome outcome;
		const char *end;

		if (inspector_start(inspector, err))
			return -1;
		outcome = converse(inspector, inquiry);
		if (outcome == ANSWERED)
			break;
		end = companion_stop(&inspector->process, true);
		/* What it had read before may be to blame. */
		if (outcome == LATE || !inspector->used || rules[inquiry->type].final)
			return give_up(inquiry, outcome, end, err);
	}
	/* Those files are not a target's, so it is as good as new. */
	inspector->used |= inquiry->type != RPROF_ASK_FRAMEWORKS;
	if (inquiry->answer.status)
		fail(err, "%s", inquiry->text);
	return inquiry->answer.status;
}
