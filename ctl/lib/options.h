/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What both programs share in reading their arguments. */
#ifndef RPROF_LIB_OPTIONS_H
#define RPROF_LIB_OPTIONS_H

#include <getopt.h>

#include "lib/log.h"
#include "lib/proc.h"

/* More than any command has. */
#define MAX_OPTIONS 64

/* The options that have been given. A zeroed one has none. */
struct once {
	const char *values[MAX_OPTIONS]; /* by the option's first row in the table */
};

/* The first row for what getopt_long() has found; the empty last one if that is a mistake. */
const struct option *option_row(const struct option *options, int option);

bool pid_is_listed(const struct pid_list *pids, pid_t pid);

bool is_pid_list(const char *word);

/* Takes a time from 0 up: a number of seconds, or numbers with units, as in 1m30s. */
bool read_time(const char *text, uint64_t *ns);

/* The rest return an exit status, and print why. */

/* Refuses a second value for an option that holds one, unless it is the same. */
int once_take(struct once *once, const struct option *options, int option, const char *value);

/* For getopt_long()'s '?' and ':'. The command's name is argv[0]. */
int refuse_option(int option, char **argv);
int refuse_argument(const char *argument, char **argv);

int parse_number(const char *what, const char *text, uint32_t max, uint32_t *value);
/* The same, but @unit or the start of it may follow. */
int parse_amount(const char *what, const char *text, const char *unit, uint32_t max,
		 uint32_t *value);
/* A size such as 500M or 1.5GiB, in units of @unit bytes, which a bare number is in too. */
int parse_size(const char *text, uint64_t unit, uint32_t max, uint32_t *value);
int parse_pids(const char *text, struct pid_list *pids);
/* Takes getopt()'s value and the further words that -p $(pgrep puma) comes to. */
int take_pids(char **argv, struct pid_list *pids);
int parse_duration(const char *text, uint64_t *ns);
/* The same, from a nanosecond up. */
int parse_threshold(const char *text, uint64_t *ns);

/* The options that rprofctl's dump and diff hand to rprof-report unread. */
enum report_option {
	REPORT_THREAD = 256,
	REPORT_FROM,
	REPORT_TO,
	REPORT_FOCUS,
	REPORT_LIVE,
	REPORT_BYTES,
	REPORT_LINES,
	REPORT_FOLD_GEMS,
	REPORT_VM_FRAMES,
	REPORT_GROUP_BY,
	REPORT_ANNOTATE,
	REPORT_SOURCE,
	REPORT_NORMALISE,
	REPORT_REQUEST,
	REPORT_REQUESTS,
	REPORT_SLOWEST,
	REPORT_IDLE,
	REPORT_NO_IDLE,
	REPORT_APP,
	REPORT_SORT,
	REPORT_CALLERS,
	REPORT_CALLEES,
	NR_REPORT_OPTIONS
};

#define REPORT_LETTERS ":f:o:e:p:n:"

static const struct option report_options[] = {
	{ "format", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{ "file", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, 'e' },
	{ "pid", required_argument, NULL, 'p' },
	{ "thread", required_argument, NULL, REPORT_THREAD },
	{ "from", required_argument, NULL, REPORT_FROM },
	{ "to", required_argument, NULL, REPORT_TO },
	{ "focus", required_argument, NULL, REPORT_FOCUS },
	{ "live", no_argument, NULL, REPORT_LIVE },
	{ "bytes", no_argument, NULL, REPORT_BYTES },
	{ "lines", no_argument, NULL, REPORT_LINES },
	{ "fold-gems", no_argument, NULL, REPORT_FOLD_GEMS },
	{ "vm-frames", no_argument, NULL, REPORT_VM_FRAMES },
	{ "group-by", required_argument, NULL, REPORT_GROUP_BY },
	{ "annotate", required_argument, NULL, REPORT_ANNOTATE },
	{ "source", required_argument, NULL, REPORT_SOURCE },
	{ "normalise", required_argument, NULL, REPORT_NORMALISE },
	{ "normalize", required_argument, NULL, REPORT_NORMALISE },
	{ "request", required_argument, NULL, REPORT_REQUEST },
	{ "requests", no_argument, NULL, REPORT_REQUESTS },
	{ "slowest", required_argument, NULL, REPORT_SLOWEST },
	{ "idle", no_argument, NULL, REPORT_IDLE },
	{ "no-idle", no_argument, NULL, REPORT_NO_IDLE },
	{ "app", no_argument, NULL, REPORT_APP },
	{ "sort", required_argument, NULL, REPORT_SORT },
	{ "rows", required_argument, NULL, 'n' },
	{ "callers", required_argument, NULL, REPORT_CALLERS },
	{ "callees", required_argument, NULL, REPORT_CALLEES },
	{},
};

#define SELECTION_HELP                                                                                \
	"      --app               charge each sample to your code, and name the gem it called\n"     \
	"      --sort ORDER        rank methods by self or by total\n"                                \
	"  -n, --rows N            show this many rows of each table\n"                               \
	"  -e, --event EVENT       only these events, as in cpu,wall\n"                               \
	"  -p, --pid PID[,PID...]  only these processes\n"                                            \
	"      --thread THREAD     only this thread: a tid, a name or a pattern, as 'puma*'\n"        \
	"      --from TIME         leave out the first 30s or 2m, or all before 14:05\n"              \
	"      --to TIME           leave out what comes later, counted the same way\n"                \
	"      --focus METHOD      only the stacks that pass through METHOD, as 'Cart#*'\n"           \
	"      --request NAME|ID   only these requests: a name, an id or a trace id\n"                \
	"      --no-idle           leave out wall's waits for work, which text sets apart\n"          \
	"      --idle              count them like any other wait\n"                                  \
	"      --live              alloc's unfreed objects: those that outlived a collection first\n" \
	"      --bytes             weigh alloc by bytes, and not by objects\n"                        \
	"      --lines             tell the lines of a method apart\n"                                \
	"      --fold-gems         show each gem as one frame\n"                                      \
	"      --vm-frames         keep the interpreter's own frames in native stacks\n"              \
	"      --group-by FIELD    split by file, gem, request, sql, pid, thread, gvl-holder\n"       \
	"                          or any field; may be repeated\n"

#endif
