/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What every mode does: open its captures and its output, and say how they ended. */
#ifndef RPROF_REPORT_JOB_JOB_H
#define RPROF_REPORT_JOB_JOB_H

#include "report/job/output.h"
#include "report/job/request.h"

struct source {
	const struct input *input;
	int fd;
	FILE *stream; /* what that holds, unzipped; NULL once job_read() is through */
	struct capture_reader *reader; /* until it has been read */
	enum capture_status ending;
	struct error err; /* if that is CAPTURE_DAMAGED */
};

/* Its functions return an exit status, and have printed any error. */
struct job {
	const struct request *request;
	struct source *sources;
	struct profile profile;
	char *name;
	struct output output;
};

/* Opens the files, and reads nothing yet. job_close() follows, whatever it returns. */
int job_open(struct job *job, const struct request *request);

/* Checks a capture's header, and gives it a reader. */
int job_begin(struct job *job, struct source *source);
/* Opens the output. It comes before the reading, which may be long. */
int job_open_output(struct job *job);
/* The same, for a file that is read while it grows, and that keeps what it has if we fail. */
int job_open_log(struct job *job);
/* Adds the whole of a capture to the profile. */
int job_read(struct job *job, struct source *source);

/* For tables, once the output is open. */
struct style job_style(const struct job *job);
/* Refuses -n and --sort, unless @format has tables. */
int job_check_tables(const struct job *job, const char *format);

/* Whether the input is a pipe that trace or top shows as it fills. It is read without zlib. */
bool job_follows_pipe(const struct job *job);

/* Whether the input is a pipe that closes empty: its session could not start, and says why. */
bool job_is_abandoned(const struct job *job);

/* Ctrl-C reaches the session that feeds a pipe too, which still has its last events to send. */
void job_outlast_interrupt(const struct job *job);

/* Keeps the output if @status is 0, and returns the final status. */
int job_close(struct job *job, int status);

/* The modes. */
int run_dump(struct job *job);
int run_trace(struct job *job);
int run_top(struct job *job);
int run_diff(struct job *job);

#endif
