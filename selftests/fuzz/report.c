// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs rprof-report in this process, as its main() would. */
#include <fcntl.h>
#include <getopt.h>

#include "fuzz.h"
#include "report/heap/heap.h"

#define MAX_WORDS 64

static int split(char *line, char **words)
{
	int count = 0;

	while ((words[count] = strtok(count ? NULL : line, " ")))
		require(++count < MAX_WORDS);
	optind = 0;
	return count;
}

static int first_free_descriptor(void)
{
	int fd = 0;

	while (fcntl(fd, F_GETFD) >= 0)
		fd++;
	return fd;
}

int run_report(const char *options, const struct bytes *inputs, size_t nr_inputs)
{
	static int (*const modes[])(struct job *) = {
		[MODE_DUMP] = run_dump, [MODE_SUMMARY] = run_dump, [MODE_TRACE] = run_trace,
		[MODE_TOP] = run_top,	[MODE_DIFF] = run_diff,
	};
	static struct job job;
	const int first_free = first_free_descriptor();
	struct text_stream line;
	char *words[MAX_WORDS];
	struct request request;
	int status;

	text_stream_open(&line);
	fprintf(line.out, "rprof-report %s", options);
	for (size_t i = 0; i < nr_inputs; i++)
		fprintf(line.out, " --fd %d:input%zu", file_of(inputs[i]), i);

	/* The fuzzers give only options that go together. */
	require(!request_parse(split(text_stream_close(&line), words), words, &request));
	status = job_close(&job, job_open(&job, &request) ?: modes[request.mode](&job));
	request_free(&request);
	free(line.text);
	require(first_free_descriptor() == first_free);
	return status;
}

int run_query(const char *options, struct bytes dump, struct bytes capture)
{
	const int first_free = first_free_descriptor();
	struct text_stream line;
	char *words[MAX_WORDS];
	int status;

	text_stream_open(&line);
	fprintf(line.out, "heap --input=%d:dump ", file_of(dump));
	if (capture.len)
		fprintf(line.out, "--capture=%d:capture ", file_of(capture));
	fputs(options, line.out);

	status = heap_main(split(text_stream_close(&line), words), words);
	free(line.text);
	require(first_free_descriptor() == first_free);
	return status;
}
