// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* --trace: prints each event of a growing capture as soon as its place in time is certain. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "lib/format.h"
#include "report/cmd/slow.h"
#include "report/export/export.h"
#include "report/job/job.h"
#include "report/print/backtrace.h"
#include "report/print/print.h"
#include "report/profile/order.h"

struct trace {
	struct profile *profile;
	const struct capture_span *span;
	FILE *out;
	struct jsonl *jsonl; /* NULL for text */
	uint32_t max_frames;
	uint32_t next_notice;
	struct backtraces *backtraces;
	struct order order;
	struct slow *slow; /* for --requests */
};

/* The time of day, to compare with a log; failing that, the seconds since the start. */
static void print_time(const struct trace *trace, uint64_t time_ns)
{
	const struct capture *capture = &trace->profile->capture;
	const uint64_t unix_ns = capture->start_unix_ns + time_ns - capture->start_ns;
	const time_t seconds = unix_ns / NSEC_PER_SEC;
	struct tm day;

	if (capture->start_unix_ns && localtime_r(&seconds, &day))
		fprintf(trace->out, "%02d:%02d:%02d.%06" PRIu64 " ", day.tm_hour, day.tm_min,
			day.tm_sec, (uint64_t)(unix_ns % NSEC_PER_SEC / 1000));
	else
		fprintf(trace->out, "%.6f ",
			(double)(int64_t)(time_ns - trace->span->start_ns) / NSEC_PER_SEC);
}

static void print_sample(struct trace *trace, const struct capture_entry *entry)
{
	const struct capture *capture = &trace->profile->capture;
	const struct capture_thread *thread = &capture->threads[entry->thread];
	FILE *out = trace->out;

	fprintf(out, "%u/%u ", thread->pid, thread->tid);
	if (thread->name.len) {
		fputc('"', out);
		print_text(out, thread->name);
		fputs("\" ", out);
	}
	print_event(out, &capture->events[entry->event], entry);
	fputc('\n', out);
	backtrace_print(trace->backtraces, entry->node, trace->max_frames);
	backtrace_print_site(trace->backtraces, entry->node, trace->max_frames, "    ...\n");
}

static void print_entry(struct trace *trace, const struct capture_entry *entry)
{
	if (trace->jsonl) {
		jsonl_entry(trace->jsonl, entry);
		return;
	}
	print_time(trace, entry->time_ns);
	if (entry->lost)
		print_loss(trace->out, &trace->profile->capture, entry);
	else
		print_sample(trace, entry);
}

static void print_request(void *data, const struct explainer *explainer,
			  const struct explanation *what)
{
	struct trace *trace = data;

	if (trace->jsonl) {
		jsonl_request(trace->jsonl, what->served);
		return;
	}
	print_time(trace, what->served->timing.last_ns);
	explain(trace->out, explainer, what);
	fputc('\n', trace->out);
}

static void take_entry(struct trace *trace, struct capture_entry *entry)
{
	struct profile *profile = trace->profile;

	if (trace->slow && slow_take(trace->slow, entry))
		return;
	if (!profile_shows(profile, entry->event) || !select_entry(profile, trace->span, entry))
		return;
	if (!entry->lost)
		entry->node = reshape(profile, entry, NULL);
	print_entry(trace, entry);
}

static void take_sync(struct trace *trace, uint64_t time_ns)
{
	if (trace->slow)
		slow_sync(trace->slow, time_ns);
	fflush(trace->out);
}

static void print_new_notices(struct trace *trace, uint64_t until_ns)
{
	const struct capture *capture = &trace->profile->capture;

	for (; trace->next_notice < capture->nr_notices; trace->next_notice++) {
		const struct capture_notice *notice = &capture->notices[trace->next_notice];
		char *text;

		if (notice->time_ns > until_ns)
			return;
		if (!profile_shows_notice(trace->profile, notice))
			continue;
		text = describe_notice(capture, notice);
		if (trace->jsonl) {
			say("%s", text);
		} else {
			print_time(trace, notice->time_ns);
			fprintf(trace->out, "note: %s\n", text);
		}
		free(text);
	}
}

static enum capture_status follow(struct trace *trace, struct source *source)
{
	enum capture_status status;
	struct capture_entry entry;

	source->reader->reports_syncs = true;
	while ((status = order_read(&trace->order, &entry, &source->err)) <= CAPTURE_SYNC) {
		print_new_notices(trace, entry.time_ns);
		if (status == CAPTURE_SYNC)
			take_sync(trace, entry.time_ns);
		else
			take_entry(trace, &entry);
		/* Leaving closes the pipe, which ends the session: trace | head does not hang. */
		if (ferror(trace->out))
			break;
	}
	print_new_notices(trace, UINT64_MAX);
	return status;
}

int run_trace(struct job *job)
{
	const struct request *request = job->request;
	const char *format = format_wanted(request->format, request->output);
	struct source *source = job->sources;
	struct trace trace;
	int status;

	if (strcmp(format, "text") && strcmp(format, "jsonl"))
		return complain(EXIT_USAGE, "a trace has no format '%s'; use text or jsonl",
				format);
	if (job_is_abandoned(job))
		return EXIT_FAILED;
	job->profile.capture.naming = NAME_FOR_BACKTRACES;
	status = job_begin(job, source) ?: job_open_log(job);
	if (status)
		return status;
	job_outlast_interrupt(job);
	job->profile.shape.vm_frames |= exporter_of(format)->vm_frames;

	trace = (struct trace){
		.profile = &job->profile,
		.span = &source->reader->span,
		.out = job->output.stream,
		.max_frames = request->frames,
		.order.reader = source->reader,
		.backtraces =
			backtraces_new(&job->profile.capture, job->output.stream, "", print_frame),
	};
	if (!strcmp(format, "jsonl"))
		trace.jsonl = jsonl_new(&job->profile.capture, trace.out);
	if (request->requests)
		trace.slow = slow_new(job, &trace.order, print_request, &trace);
	tzset();

	source->ending = follow(&trace, source);
	if (trace.slow)
		status = slow_finish(trace.slow);
	order_free(&trace.order);
	jsonl_free(trace.jsonl);
	backtraces_free(trace.backtraces);
	return status;
}
