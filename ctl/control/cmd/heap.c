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
#include "control/helper/pause.h"
#include "control/session/output.h"
#include "control/session/report.h"
#include "lib/progress.h"
#include "lib/scratch.h"
#include "lib/text.h"

#define QUERIES "dump, summary, roots, refs, why or valid"
#define SEE_HELP "; see: rprofctl heap --help"
#define MAX_ROWS 1000000

enum subject {
	NO_SUBJECT,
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
	{ "dump", NO_SUBJECT, "c" },	   { "summary", NO_SUBJECT, "cn" },
	{ "roots", KIND_OR_NONE, "cn" },   { "refs", ADDRESS, "cnt" },
	{ "why", ADDRESS_OR_CLASS, "cn" }, { "valid", ADDRESS, "" },
};

struct task {
	const struct query *query;
	const char *subject;
	uint64_t address;
	uint32_t pid, top;
	const char *input, *output, *capture;
	bool pause, incoming;
	int capture_fd;
};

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

	while (!status && (option = getopt_long(argc, argv, ":p:i:o:n:", options, NULL)) != -1) {
		if (once_take(&once, options, option, optarg))
			status = EXIT_USAGE;
		else if (option == 'p')
			status = parse_number("pid", optarg, INT_MAX, &task->pid);
		else if (option == 'n')
			status = parse_number("number of rows", optarg, MAX_ROWS, &task->top);
		else if (option == 'i')
			task->input = optarg;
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

static int parse(int argc, char **argv, struct task *task)
{
	if (parse_options(argc, argv, task))
		return EXIT_USAGE;
	if (optind == argc)
		return complain(EXIT_USAGE, "heap needs one of " QUERIES SEE_HELP);
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++)
		if (!strcmp(argv[optind], queries[i].name))
			task->query = &queries[i];
	if (!task->query)
		return complain(EXIT_USAGE, "heap has no '%s'; use " QUERIES, argv[optind]);
	if (++optind < argc && task->query->subject != NO_SUBJECT)
		task->subject = argv[optind++];
	if (optind < argc)
		return refuse_argument(argv[optind], argv);

	if (misplaced_option(task))
		return complain(EXIT_USAGE, "heap %s has no %s" SEE_HELP, task->query->name,
				misplaced_option(task));
	if (!task->pid == !task->input)
		return complain(EXIT_USAGE, "%s; give either -p PID or -i DUMP",
				task->pid ? "two heaps to look at" : "no heap to look at");
	if (task->pause && task->input)
		return complain(EXIT_USAGE, "a dump cannot be paused; leave out --pause");
	return check_subject(task);
}

/* rprof-report reads the dump from @fd, which it inherits, or else from the stream. */
static int start_report(const struct task *task, int fd, struct report_stream *stream)
{
	struct report_args args = {};
	int status;

	report_arg(&args, "heap");
	if (fd >= 0)
		report_arg(&args, "--input=%d:%s", fd,
			   !task->input		    ? "the heap" :
			   strcmp(task->input, "-") ? task->input :
						      "the standard input");
	if (task->capture)
		report_arg(&args, "--capture=%d:%s", task->capture_fd, task->capture);
	report_option(&args, "output", task->output);
	if (task->pid)
		report_arg(&args, "--live");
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

static int answer_from_dump(const struct task *task)
{
	const int fd = strcmp(task->input, "-") ? open(task->input, O_RDONLY) : dup(STDIN_FILENO);

	if (fd < 0)
		return complain(
			EXIT_FAILED, "cannot open %s: %m; %s", task->input,
			errno == EACCES ?
				"run rprofctl as its owner, or with sudo" :
				"name a heap dump, or make one with: rprofctl heap dump -p PID -o FILE");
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
	if (!reading->pause.holder)
		return RPROF_PAUSE_NONE;
	return pause_end(&reading->pause) ? RPROF_PAUSE_HELD : RPROF_PAUSE_BROKE;
}

/* Returns the errno of a failed write in @error. */
static int dump_to(const struct task *task, struct reading *reading, int fd, int *error)
{
	struct inquiry inquiry = inquiry_about(&reading->ruby, RPROF_ASK_DUMP, NULL);
	struct error err;
	int status;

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
	report_arg(&args, "%s", strcmp(task->query->name, "dump") ? "summary" : "dump");
	return report_spawn(&args, STDIN_FILENO, STDOUT_FILENO);
}

static int answer_from_process(const struct task *task)
{
	static struct reading reading = { { show_progress, resume }, .inspector.for_heap = true };
	struct inquiry inquiry;
	struct error err;
	int status = task->output ? check_name(task) : EXIT_DONE;

	if (status)
		return status;
	if ((task->output && strcmp(task->output, "-") && export_file_check(task->output, &err)) ||
	    ask_await(&reading.inspector, task->pid, &reading.ruby, &err) != RUBY_OK ||
	    (task->pause && pause_begin(&reading.pause, &reading.inspector, &reading.ruby, &err)))
		return complain(EXIT_FAILED, "%s", err.text);

	inquiry = inquiry_about(&reading.ruby, RPROF_ASK_HEAP, NULL);
	if (inspector_ask(&reading.inspector, &inquiry, &err))
		status = complain(EXIT_FAILED, "%s", err.text);
	else if (!strcmp(task->query->name, "valid") && !task->output)
		status = judge_address(task, &reading);
	else if (task->pause)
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
		"  summary            count, bytes and retained bytes by class; the largest holders\n"
		"  why ADDR|CLASS     the shortest path from a root\n"
		"  refs ADDR [--to]   what an object references or, with --to, what references it\n"
		"  roots [KIND]       the roots, by kind\n"
		"  valid ADDR         whether it is a live object; if not, exits with 3\n"
		"\n"
		"  -p, --pid PID       a running process, which runs no code for this\n"
		"  -i, --input DUMP    a dump by rprofctl or Ruby, gzipped or not; - is stdin\n"
		"      --pause         stop the process while it is read, for a consistent answer\n"
		"      --capture FILE  add allocation sites from a capture of -e alloc -e free\n"
		"  -n, --top N         show this many rows\n"
		"  -o, --output FILE   write here\n"
		"\n"
		"Examples:\n"
		"  sudo rprofctl heap summary -p 412\n"
		"  sudo rprofctl heap why Shop::Visit -p 412\n"
		"  sudo rprofctl heap dump -p 412 --pause -o after.json\n"
		"  rprofctl diff before.json after.json\n",
	.run = run,
};
