// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprof-report: turns captures into reports. rprofctl runs it, as the calling user. */
#include <locale.h>

#include "report/cmd/collect.h"
#include "report/heap/heap.h"
#include "report/job/job.h"
#include "report/push/push.h"

static int run(const struct request *request)
{
	static int (*const modes[])(struct job *) = {
		[MODE_DUMP] = run_dump, [MODE_SUMMARY] = run_dump, [MODE_TRACE] = run_trace,
		[MODE_TOP] = run_top,	[MODE_DIFF] = run_diff,
	};
	static struct job job;

	if (request->mode == MODE_HELP)
		return fputs(request_usage, stdout) == EOF ? EXIT_FAILED : EXIT_DONE;
	return job_close(&job, job_open(&job, request) ?: modes[request->mode](&job));
}

int main(int argc, char **argv)
{
	struct request request;
	int status;

	/* The output is UTF-8 in every locale, and wcwidth() has to know. */
	setlocale(LC_CTYPE, "C.UTF-8");

	if (argc > 1 && !strcmp(argv[1], "--fleet"))
		return fleet_main(argc - 1, argv + 1);
	if (argc == 2 && !strcmp(argv[1], "--collect"))
		return collect_main();
	if (argc > 1 && !strcmp(argv[1], "heap"))
		return heap_main(argc - 1, argv + 1);
	status = request_parse(argc, argv, &request) ?: run(&request);
	request_free(&request);
	return status;
}
