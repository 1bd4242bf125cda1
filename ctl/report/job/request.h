/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What rprof-report has been asked to do. */
#ifndef RPROF_REPORT_JOB_REQUEST_H
#define RPROF_REPORT_JOB_REQUEST_H

#include "report/print/table.h"
#include "report/profile/profile.h"

enum mode {
	MODE_DUMP,
	MODE_SUMMARY,
	MODE_TRACE,
	MODE_TOP,
	MODE_DIFF,
	MODE_HELP,
};

/* The inputs of a diff. */
enum side {
	BEFORE,
	AFTER,
	NR_SIDES
};

struct input {
	const char *name; /* for messages */
	char *path; /* NULL if @fd is open already */
	int fd;
	bool growing; /* so that no end record is expected */
};

/* Its texts point into argv, but for the paths of its inputs. */
struct request {
	enum mode mode;
	struct input *inputs;
	uint32_t nr_inputs;
	const char *format;
	const char *output;
	struct selection selection;
	struct shape shape;
	struct pattern annotate, callers, callees;
	uint32_t rows; /* of -n, or 0 */
	enum sort sort;
	const char *source;
	const char *normalise;
	bool requests; /* their table; in a trace, each one as it ends */
	uint32_t slowest;
	const char *requests_from; /* the wall event of such a trace; NULL for the first */
	uint64_t slower_than_ns;
	uint64_t settle_ns; /* how often its session writes the waits that are under way, or 0 */
	uint32_t frames; /* that a trace prints of each stack */
};

/* The option that asks for callers or callees, or NULL. */
static inline const char *relatives_option(const struct request *request)
{
	return request->callers.text ? "--callers" : request->callees.text ? "--callees" : NULL;
}

extern const char request_usage[];

/* Returns an exit status, and has printed any error. */
int request_parse(int argc, char **argv, struct request *request);
void request_free(struct request *request);

#endif
