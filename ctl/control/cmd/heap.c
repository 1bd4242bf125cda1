// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl heap: dumps the heap of a running process, and has rprof-report answer from a dump. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "control/cmd/cmd.h"
#include "control/cmd/options.h"
#include "control/cmd/relay.h"
#include "control/helper/copier.h"
#include "control/helper/pause.h"
#include "control/session/output.h"
#include "control/session/report.h"
#include "lib/progress.h"
#include "lib/scratch.h"
#include "lib/spare.h"
#include "lib/text.h"

#define QUERIES "dump, summary, diff, roots, refs, why or valid"
#define SEE_HELP "; see: rprofctl heap --help"
#define MAX_ROWS 1000000
/* What getopt gives for an argument that is no option, when it keeps them in order. */
#define WORD 1

enum subject {
	NO_SUBJECT,
	DUMPS,
	KIND_OR_NONE,
	ADDRESS,
	ADDRESS_OR_CLASS,
};

struct query {
	const char *name;
	enum subject subject;
	const char *letters; /* of the options that only some queries have */
};

static const struct query queries[] = {
	{ "dump", NO_SUBJECT, "c" },
	{ "summary", NO_SUBJECT, "cn" },
	{ "roots", KIND_OR_NONE, "cn" },
	{ "refs", ADDRESS, "cnt" },
	{ "why", ADDRESS_OR_CLASS, "cn" },
	{ "valid", ADDRESS, "" },
	{ "diff", DUMPS, "n" },
};

struct task {
	const struct query *query;
	const char *subject;
	uint64_t address;
	uint32_t pid, top;
	const char *before; /* the earlier dump of a diff */
	const char *input, *output, *capture;
	bool pause, incoming;
	int capture_fd, before_fd;
};

static bool is_query(const struct task *task, const char *name)
{
	return !strcmp(task->query->name, name);
}

static int take_dump(struct task *task, const char *path)
{
	if (task->before)
		return complain(EXIT_USAGE, "'%s' is one dump too many" SEE_HELP, path);
	task->before = task->input;
	task->input = path;
	return EXIT_DONE;
}

static int take_word(struct task *task, const char *word, char **argv)
{
	if (task->query && task->query->subject == DUMPS)
		return take_dump(task, word);
	if (task->query && (task->query->subject == NO_SUBJECT || task->subject))
		return refuse_argument(word, argv);
	if (task->query) {
		task->subject = word;
		return EXIT_DONE;
	}
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
		if (!strcmp(word, queries[i].name))
			task->query = &queries[i];
	return task->query ? EXIT_DONE :
			     complain(EXIT_USAGE, "heap has no '%s'; use " QUERIES, word);
}

static int parse_options(int argc, char **argv, struct task *task)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "input", required_argument, NULL, 'i' },
		{ "output", required_argument, NULL, 'o' },
		{ "capture", required_argument, NULL, 'c' },
		{ "top", required_argument, NULL, 'n' },
		{ "pause", no_argument, NULL, 'P' },
		{ "to", no_argument, NULL, 't' },
		{},
	};
	int option, status = EXIT_DONE;
	struct once once = {};

	while (!status && (option = getopt_long(argc, argv, "-:p:i:o:n:", options, NULL)) != -1) {
		if (option == WORD)
			status = take_word(task, optarg, argv);
		else if (option == 'i')
			status = take_dump(task, optarg);
		else if (once_take(&once, options, option, optarg))
			status = EXIT_USAGE;
		else if (option == 'p')
			status = parse_number("pid", optarg, INT_MAX, &task->pid);
		else if (option == 'n')
			status = parse_number("number of rows", optarg, MAX_ROWS, &task->top);
		else if (option == 'o')
			task->output = optarg;
		else if (option == 'c')
			task->capture = optarg;
		else if (option == 'P')
			task->pause = true;
		else if (option == 't')
			task->incoming = true;
		else
			status = refuse_option(option, argv);
	}
	while (!status && optind < argc)
		status = take_word(task, argv[optind++], argv);
	return status;
}

static int check_subject(struct task *task)
{
	const enum subject kind = task->query->subject;
	const char *subject = task->subject;

	if (kind < ADDRESS)
		return EXIT_DONE;
	if (!subject || !*subject)
		return complain(EXIT_USAGE, "heap %s needs an address%s" SEE_HELP,
				task->query->name, kind == ADDRESS ? "" : " or a class");
	if (kind == ADDRESS_OR_CLASS && !isdigit((unsigned char)*subject))
		return EXIT_DONE;
	if (!address_parse(subject, strlen(subject), &task->address))
		return complain(
			EXIT_USAGE,
			"'%s' is not an address; give one in hexadecimal, as 0x7f3a2c0b1e28",
			subject);
	return EXIT_DONE;
}

static const char *misplaced_option(const struct task *task)
{
	const char *letters = task->query->letters;

	if (task->capture && !strchr(letters, 'c'))
		return "--capture";
	if (task->top && !strchr(letters, 'n'))
		return "-n";
	return task->incoming && !strchr(letters, 't') ? "--to" : NULL;
}

/* A process is the later side of a diff. */
static int check_dumps(struct task *task)
{
	if (task->query->subject != DUMPS && task->before && strcmp(task->before, task->input))
		return complain(
			EXIT_USAGE,
			"--input is given twice, and holds one value; to compare two dumps, use heap diff");
	if (task->query->subject != DUMPS) {
		task->before = NULL;
		return EXIT_DONE;
	}
	if (!!task->before + !!task->input + !!task->pid != 2)
		return complain(
			EXIT_USAGE,
			"heap diff compares two heaps; give BEFORE AFTER, or BEFORE -p PID");
	if (task->pid) {
		task->before = task->input;
		task->input = NULL;
	} else if (!strcmp(task->before, "-") && !strcmp(task->input, "-")) {
		return complain(EXIT_USAGE, "the standard input can be only one of the dumps");
	}
	return EXIT_DONE;
}

static int parse(int argc, char **argv, struct task *task)
{
	if (parse_options(argc, argv, task))
		return EXIT_USAGE;
	if (!task->query)
		return complain(EXIT_USAGE, "heap needs one of " QUERIES SEE_HELP);
	if (misplaced_option(task))
		return complain(EXIT_USAGE, "heap %s has no %s" SEE_HELP, task->query->name,
				misplaced_option(task));
	if (check_dumps(task))
		return EXIT_USAGE;
	if (!task->pid == !task->input)
		return complain(EXIT_USAGE, "%s; give either -p PID or -i DUMP",
				task->pid ? "two heaps to look at" : "no heap to look at");
	if (task->pause && task->input)
		return complain(EXIT_USAGE, "a dump cannot be paused; leave out --pause");
	return check_subject(task);
}

static const char *dump_name(const char *path)
{
	return !path ? "the heap" : strcmp(path, "-") ? path : "the standard input";
}

/* rprof-report reads the dump from @fd, which it inherits, or else from the stream. */
static int start_report(const struct task *task, int fd, struct report_stream *stream)
{
	struct report_args args = {};
	int status;

	report_arg(&args, "heap");
	if (fd >= 0)
		report_arg(&args, "--input=%d:%s", fd, dump_name(task->input));
	if (task->before)
		report_arg(&args, "--before=%d:%s", task->before_fd, dump_name(task->before));
	if (task->capture)
		report_arg(&args, "--capture=%d:%s", task->capture_fd, task->capture);
	report_option(&args, "output", task->output);
	if (task->pid)
		report_arg(&args, "--live");
	if (task->pid && !is_query(task, "dump"))
		report_arg(&args, "--packed");
	if (task->incoming)
		report_arg(&args, "--to");
	report_arg(&args, "--top=%u", task->top);
	report_arg(&args, "%s", task->query->name);
	report_arg(&args, "--");
	if (task->subject)
		report_arg(&args, "%s", task->subject);

	status = report_stream_open(stream, &args);
	report_args_free(&args);
	return status;
}

static int report_on_file(const struct task *task, int fd)
{
	struct report_stream stream;

	return start_report(task, fd, &stream) ?: report_stream_close(&stream);
}

static int open_dump(const char *path)
{
	const int fd = strcmp(path, "-") ? open(path, O_RDONLY) : dup(STDIN_FILENO);

	if (fd < 0)
		say("cannot open %s: %m; %s", path,
		    errno == EACCES ?
			    "run rprofctl as its owner, or with sudo" :
			    "name a heap dump, or make one with: rprofctl heap dump -p PID -o FILE");
	return fd;
}

static int answer_from_dump(const struct task *task)
{
	const int fd = open_dump(task->input);

	if (fd < 0)
		return EXIT_FAILED;
	if (task->capture)
		catch_up(task->capture_fd);
	return report_on_file(task, fd);
}

/* A process whose heap the inspector has open. */
struct reading {
	struct watcher watcher;
	struct inspector inspector;
	struct ruby ruby;
	struct pause pause;
	enum rprof_pause_end pause_end;
	struct progress progress;
};

static void show_progress(struct watcher *watcher, uint32_t done, uint32_t total)
{
	progress_show(&((struct reading *)watcher)->progress, done, total);
}

static enum rprof_pause_end resume(struct watcher *watcher)
{
	struct reading *reading = (struct reading *)watcher;

	progress_end(&reading->progress);
	if (reading->pause.holder)
		reading->pause_end = pause_end(&reading->pause) ? RPROF_PAUSE_HELD :
								  RPROF_PAUSE_BROKE;
	return reading->pause_end;
}

static int ask_copy(struct reading *reading, uint32_t flags, struct error *err)
{
	struct inquiry inquiry = inquiry_about(&reading->ruby, RPROF_ASK_COPY, NULL);

	inquiry.question.flags = flags;
	inquiry.question.offset = reading->inspector.copy_bytes;
	return inspector_ask(&reading->inspector, &inquiry, err);
}

/* Pauses the process for as long as a copy takes or, where there is none, until it has been read. */
static int hold_still(struct reading *reading, struct error *err)
{
	const bool wants_copy = reading->inspector.copy_bytes;
	int status = wants_copy ? ask_copy(reading, RPROF_COPY_PREPARE, err) : EXIT_FAILED;

	if (status < 0 || pause_begin(&reading->pause, &reading->inspector, &reading->ruby, err))
		return -1;
	status = status ?: ask_copy(reading, 0, err);
	if (!status)
		resume(&reading->watcher);
	else if (status > 0 && wants_copy)
		say("%s; it stays paused while it is read", err->text);
	copier_close();
	return status < 0 ? -1 : 0;
}

/* Returns the errno of a failed write in @error. */
static int dump_to(const struct task *task, struct reading *reading, int fd, int *error)
{
	struct inquiry inquiry = inquiry_about(&reading->ruby, RPROF_ASK_DUMP, NULL);
	struct error err;
	int status;

	inquiry.question.flags = (is_query(task, "dump") ? 0 : RPROF_DUMP_PACKED) |
				 (is_query(task, "summary") ? RPROF_DUMP_RESIDENT : 0);
	inquiry.output = &fd;
	inquiry.watcher = &reading->watcher;
	reading->progress = progress_start("reading the heap");
	status = inspector_ask(&reading->inspector, &inquiry, &err);
	*error = status < 0 ? 0 : inquiry.answer.write_error;
	resume(&reading->watcher);
	/* rprof-report is about to need the memory. */
	inspector_stop(&reading->inspector);
	/* Only now can the capture have every free that the dump has seen the effect of. */
	if (task->capture)
		catch_up(task->capture_fd);
	return status < 0 ? complain(EXIT_FAILED, "%s", err.text) : status;
}

static int judge_address(const struct task *task, struct reading *reading)
{
	struct inquiry inquiry = inquiry_about(&reading->ruby, RPROF_ASK_VALID, NULL);
	struct error err;
	int status;

	inquiry.question.address = task->address;
	status = inspector_ask(&reading->inspector, &inquiry, &err);
	if (status < 0)
		return complain(EXIT_FAILED, "%s", err.text);
	print_lines(inquiry.text);
	return status;
}

static int answer_while_running(const struct task *task, struct reading *reading)
{
	struct report_stream stream;
	int status, error;

	if (start_report(task, -1, &stream))
		return EXIT_FAILED;
	/* A reader that has gone has said why, or has had enough. */
	signal(SIGPIPE, SIG_IGN);
	status = dump_to(task, reading, stream.fd, &error);
	return report_stream_close(&stream) ?: status;
}

/* The dump goes to a file first, so that no slow reader can prolong the pause. */
static int answer_after_pause(const struct task *task, struct reading *reading)
{
	const int scratch = scratch_open();
	int status, error;

	if (scratch < 0)
		return complain(EXIT_FAILED, "%s", scratch_advice("make"));
	signal(SIGXFSZ, SIG_IGN);
	status = dump_to(task, reading, scratch, &error);
	if (error) {
		errno = error;
		return complain(EXIT_FAILED, "%s", scratch_advice("write"));
	}
	lseek(scratch, 0, SEEK_SET);
	return report_on_file(task, dup(scratch)) ?: status;
}

/* Only rprof-report knows the formats, and no process is to be paused for nothing. */
static int check_name(const struct task *task)
{
	struct report_args args = {};

	report_arg(&args, "heap");
	report_arg(&args, "--name-only");
	report_option(&args, "output", task->output);
	report_arg(&args, "%s", is_query(task, "dump") ? "dump" : "summary");
	return report_spawn(&args, STDIN_FILENO, STDOUT_FILENO);
}

static int answer_from_process(const struct task *task)
{
	static struct reading reading = { { show_progress, resume }, .inspector.for_heap = true };
	const bool one_slot = is_query(task, "valid") && !task->output;
	struct inquiry inquiry;
	struct error err;
	int status = task->output && task->pause ? check_name(task) : EXIT_DONE;

	if (status)
		return status;
	/* The other half is for the query, and for the process to grow in. */
	if (task->pause && !one_slot)
		reading.inspector.copy_bytes = spare_memory() / 2 + 1;
	if ((task->output && strcmp(task->output, "-") && export_file_check(task->output, &err)) ||
	    ask_await(&reading.inspector, task->pid, &reading.ruby, &err) != RUBY_OK ||
	    (task->pause && hold_still(&reading, &err)))
		return complain(EXIT_FAILED, "%s", err.text);

	inquiry = inquiry_about(&reading.ruby, RPROF_ASK_HEAP, NULL);
	if (inspector_ask(&reading.inspector, &inquiry, &err))
		status = complain(EXIT_FAILED, "%s", err.text);
	else if (one_slot)
		status = judge_address(task, &reading);
	else if (reading.pause.holder)
		status = answer_after_pause(task, &reading);
	else
		status = answer_while_running(task, &reading);
	pause_end(&reading.pause);
	inspector_stop(&reading.inspector);
	return status;
}

static int run(int argc, char **argv)
{
	struct task task = {};

	if (parse(argc, argv, &task))
		return EXIT_USAGE;
	if (task.before) {
		task.before_fd = open_dump(task.before);
		if (task.before_fd < 0)
			return EXIT_FAILED;
	}
	if (task.capture) {
		task.capture_fd = open(task.capture, O_RDONLY);
		if (task.capture_fd < 0)
			return complain(EXIT_FAILED,
					"cannot open %s: %m; name a capture of -e alloc -e free",
					task.capture);
	}
	return task.input ? answer_from_dump(&task) : answer_from_process(&task);
}

const struct command heap_command = {
	.name = "heap",
	.synopsis = "QUERY (-p PID | -i DUMP) [OPTIONS]",
	.summary = "what is in the heap, and what keeps it alive; needs no module",
	.help = "QUERY is one of:\n"
		"  dump               every object, as the JSON lines of ObjectSpace.dump_all\n"
		"  summary            count, bytes and retained bytes by class; the largest holders;\n"
		"                     with -p, also where the resident size goes\n"
		"  diff BEFORE AFTER  what grew between two dumps; with -p for AFTER, since one\n"
		"  why ADDR|CLASS     the shortest path from a root\n"
		"  refs ADDR [--to]   what an object references or, with --to, what references it\n"
		"  roots [KIND]       the roots, by kind\n"
		"  valid ADDR         whether it is a live object; if not, exits with 3\n"
		"\n"
		"  -p, --pid PID       a running process, which runs no code for this\n"
		"  -i, --input DUMP    a dump by rprofctl or Ruby, gzipped or not; - is stdin\n"
		"      --pause         stop the process while it is copied, for a consistent answer\n"
		"      --capture FILE  add allocation sites from a capture of -e alloc -e free\n"
		"  -n, --top N         show this many rows\n"
		"  -o, --output FILE   write here\n"
		"\n"
		"Examples:\n"
		"  sudo rprofctl heap summary -p 412\n"
		"  sudo rprofctl heap why Shop::Visit -p 412\n"
		"  sudo rprofctl heap dump -p 412 --pause -o before.json\n"
		"  sudo rprofctl heap diff before.json -p 412\n",
	.run = run,
};
