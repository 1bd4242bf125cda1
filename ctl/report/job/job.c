// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opens and closes the inputs and the output of one run. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

#include "capture/unzip.h"
#include "lib/format.h"
#include "report/job/job.h"
#include "report/print/print.h"

bool job_follows_pipe(const struct job *job)
{
	const enum mode mode = job->request->mode;

	return (mode == MODE_TRACE || mode == MODE_TOP) && lseek(job->sources->fd, 0, SEEK_CUR) < 0;
}

static int open_source(const struct job *job, struct source *source)
{
	const struct input *input = source->input;

	source->fd = input->path ? open(input->path, O_RDONLY | O_CLOEXEC) : input->fd;
	if (source->fd >= 0)
		source->stream = job_follows_pipe(job) ? fdopen(source->fd, "r") :
							 unzip_open(source->fd);
	if (!source->stream)
		return complain(EXIT_FAILED, "cannot open %s: %m; name a capture that you can read",
				input->name);
	if (isatty(source->fd))
		return complain(EXIT_USAGE,
				"no capture to read; name one, or see: rprof-report --help");
	return EXIT_DONE;
}

int job_open(struct job *job, const struct request *request)
{
	int status = EXIT_DONE;

	*job = (struct job){
		.request = request,
		.sources = xzalloc(request->nr_inputs * sizeof(*job->sources)),
		.profile = { .selection = request->selection,
			     .shape = request->shape,
			     .capture.naming = NAME_FOR_SUMS },
	};
	for (uint32_t i = 0; i < request->nr_inputs && !status; i++) {
		job->sources[i].input = &request->inputs[i];
		status = open_source(job, &job->sources[i]);
	}
	job->name = request->nr_inputs == 1 ? xstrdup(request->inputs[0].name) :
					      xasprintf("%s and %u more", request->inputs[0].name,
							request->nr_inputs - 1);
	job->profile.name = job->name;
	return status;
}

int job_begin(struct job *job, struct source *source)
{
	source->reader = capture_reader_new(source->stream, source->input->name,
					    &job->profile.capture, &source->err);
	return source->reader ? EXIT_DONE : complain(EXIT_FAILED, "%s", source->err.text);
}

/* With -f, the user has said what the file is to hold. */
static int check_name(const struct request *request)
{
	const bool only_text = request->mode == MODE_TOP || request->mode == MODE_SUMMARY;

	if (request->format)
		return EXIT_DONE;
	return check_output_name(request->output,
				 only_text ? "text" : format_wanted(NULL, request->output));
}

int job_open_output(struct job *job)
{
	struct error err;
	int failed = 0;

	for (uint32_t i = 0; i < job->request->nr_inputs && !failed; i++)
		failed = output_check(job->request->output, job->sources[i].fd, &err);
	failed = failed ?: output_open(&job->output, job->request->output, -1, &err);
	if (failed)
		job->output.stream = NULL;
	return failed ? complain(EXIT_FAILED, "%s", err.text) : check_name(job->request);
}

int job_read(struct job *job, struct source *source)
{
	const int status = job_begin(job, source);

	if (status)
		return status;
	source->ending = profile_read(&job->profile, source->reader, &source->err);
	capture_reader_free(source->reader);
	source->reader = NULL;
	/* A day of intervals is thousands of files, and each stream has its buffers. */
	fclose(source->stream);
	source->stream = NULL;
	return EXIT_DONE;
}

struct style job_style(const struct job *job)
{
	return style_for(job->output.fd, job->request->rows, job->request->sort);
}

int job_check_tables(const struct job *job, const char *format)
{
	const struct request *request = job->request;

	if (!strcmp(format, "text") || (!request->rows && !request->sort))
		return EXIT_DONE;
	return complain(EXIT_USAGE, "%s is for the tables of text, which %s has not; leave it out",
			request->rows ? "-n" : "--sort", format);
}

bool job_is_abandoned(const struct job *job)
{
	struct pollfd input = { job->sources->fd, POLLIN, 0 };

	return poll(&input, 1, -1) > 0 && input.revents == POLLHUP;
}

int job_open_log(struct job *job)
{
	const int status = job_open_output(job);

	if (!status)
		output_publish(&job->output);
	return status;
}

void job_outlast_interrupt(const struct job *job)
{
	if (job_follows_pipe(job))
		signal(SIGINT, SIG_IGN);
}

/* Damage may be why a selection found nothing, so it is told whatever else failed. */
static int close_source(struct source *source, int status)
{
	if (source->ending == CAPTURE_DAMAGED)
		status = complain(EXIT_FAILED, "%s", source->err.text);
	else if (source->ending == CAPTURE_UNFINISHED && !source->input->growing && !status)
		say("%s has no end record: it was cut short, or is still being written; all its whole records are shown",
		    source->input->name);
	if (source->reader)
		capture_reader_free(source->reader);
	if (source->stream)
		fclose(source->stream);
	return status;
}

int job_close(struct job *job, int status)
{
	struct error err;

	if (job->output.stream && status)
		output_discard(&job->output);
	else if (job->output.stream && output_commit(&job->output, &err))
		status = complain(EXIT_FAILED, "%s", err.text);

	for (uint32_t i = 0; i < job->request->nr_inputs; i++)
		status = close_source(&job->sources[i], status);
	profile_free(&job->profile);
	free(job->sources);
	free(job->name);
	return status;
}
