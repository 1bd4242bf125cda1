// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprof-report heap QUERY: rprofctl has checked the arguments, and opened the files. */
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/unzip.h"
#include "lib/file.h"
#include "lib/format.h"
#include "lib/heap_format.h"
#include "lib/json.h"
#include "lib/scratch.h"
#include "lib/text.h"
#include "report/heap/births.h"
#include "report/heap/heap.h"
#include "report/heap/mend.h"
#include "report/heap/query.h"
#include "report/job/output.h"

#define LAST_LINE ROOT_LINE "\"" DUMP_LAST_ROOT "\""
#define LINE_END "}\n"
#define BLOCK_BYTES (1 << 18)
/* More than the last line has. */
#define TAIL_BYTES 2048

struct task {
	int (*answer)(const struct query *query); /* NULL for a dump or a diff */
	struct query query;
	struct dump_source source;
	struct dump_source before; /* its stream is set for a diff */
	const char *output;
	bool to_terminal;
	bool name_only; /* just check the name of the output */
	FILE *capture;
	const char *capture_name;
};

static const struct {
	const char *name;
	int (*answer)(const struct query *query);
	bool needs_subject;
} queries[] = {
	{ "dump", NULL, false },	 { "summary", query_summary, false },
	{ "roots", query_roots, false }, { "refs", query_refs, true },
	{ "valid", query_valid, true },	 { "why", query_why, true },
	{ "diff", NULL, false },
};

/* From FD:NAME. */
static int inherit(const char *text, const char **name)
{
	char *end;
	const long fd = strtol(text, &end, 10);

	*name = end + 1;
	return *end == ':' && end[1] ? fd : -1;
}

static bool take_option(struct task *task, int option)
{
	switch (option) {
	case 'i':
		task->source.fd = inherit(optarg, &task->source.name);
		return task->source.fd >= 0;
	case 'b':
		task->before.fd = inherit(optarg, &task->before.name);
		task->before.in = unzip_open(task->before.fd);
		return task->before.in;
	case 'P':
		task->source.packed = true;
		return true;
	case 'c':
		task->capture = unzip_open(inherit(optarg, &task->capture_name));
		return task->capture;
	case 'l':
		task->source.live = true;
		return true;
	case 'o':
		task->output = optarg;
		return true;
	case 'N':
		task->name_only = true;
		return true;
	case 'n':
		task->query.top = strtoul(optarg, NULL, 10);
		return true;
	case 't':
		task->query.incoming = true;
		return true;
	default:
		return false;
	}
}

static bool parse(int argc, char **argv, struct task *task)
{
	static const struct option options[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "before", required_argument, NULL, 'b' },
		{ "packed", no_argument, NULL, 'P' },
		{ "capture", required_argument, NULL, 'c' },
		{ "output", required_argument, NULL, 'o' },
		{ "top", required_argument, NULL, 'n' },
		{ "name-only", no_argument, NULL, 'N' },
		{ "live", no_argument, NULL, 'l' },
		{ "to", no_argument, NULL, 't' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, ":", options, NULL)) != -1)
		if (!take_option(task, option))
			return false;
	for (size_t i = 0; i < ARRAY_SIZE(queries) && optind < argc; i++) {
		if (!strcmp(argv[optind], queries[i].name)) {
			task->answer = queries[i].answer;
			task->query.subject = argv[optind + 1];
			return task->query.subject || !queries[i].needs_subject;
		}
	}
	return false;
}

static bool starts_with(const char *line, const char *prefix)
{
	return !strncmp(line, prefix, strlen(prefix));
}

/* Ruby and rprofctl both start an object's line with its address. */
static const struct birth *birth_on_line(const struct graph *graph, const struct births *births,
					 const char *line, size_t len)
{
	const char *text = line + strlen(OBJECT_LINE);
	uint64_t address;

	if (!starts_with(line, OBJECT_LINE) || strcmp(line + len - strlen(LINE_END), LINE_END) ||
	    !address_parse(text, strcspn(text, "\""), &address) || strstr(line, ", \"file\":"))
		return NULL;
	return birth_of(births, graph_object(graph, address));
}

static void put_text(FILE *out, const char *key, const char *text)
{
	struct json *json = json_new(out);

	fprintf(out, ", \"%s\":", key);
	json_string(json, NULL, text);
	json_free(json);
}

static void put_birth(FILE *out, const struct birth *birth)
{
	put_text(out, "file", birth->file);
	if (birth->line)
		fprintf(out, ", \"line\":%" PRId32, birth->line);
	put_text(out, "method", birth->method);
	fprintf(out, ", \"generation\":%" PRIu32 LINE_END, birth->generation);
}

/* Ruby writes the names of classes and files as they are. */
static void show_line(FILE *out, const char *line, size_t len)
{
	const bool ends = line[len - 1] == '\n';
	char *text = text_for_terminal(line, len - ends);

	fprintf(out, "%s%s", text, ends ? "\n" : "");
	free(text);
}

static bool copy_with_sites(FILE *in, FILE *out, bool to_terminal, const struct graph *graph,
			    const struct births *births)
{
	char *line = NULL;
	bool ended = false;
	size_t room = 0;
	ssize_t len;

	while (!ferror(out) && (len = getline(&line, &room, in)) > 0) {
		const struct birth *birth = birth_on_line(graph, births, line, len);
		const char *end = line + len - (birth ? strlen(LINE_END) : 0), *rest = line;

		if (birth && !graph->pid && is_as_ruby_wrote(line))
			rest = mark_as_mended(out, line);
		if (to_terminal)
			show_line(out, rest, end - rest);
		else
			fwrite(rest, 1, end - rest, out);
		if (birth)
			put_birth(out, birth);
		ended = starts_with(line, LAST_LINE);
	}
	free(line);
	return ended;
}

/* Moves what the pipe has now, but for what may be the last line. False if that cannot be done. */
static bool splice_most(int pipe, int fd)
{
	int len;

	if (ioctl(pipe, FIONREAD, &len))
		return false;
	return len <= TAIL_BYTES || splice(pipe, NULL, fd, NULL, len - TAIL_BYTES, 0) > 0;
}

/* Both tell whether the last line was that of a dump by rprofctl. */
static bool copy_dump(int fd, struct output *out)
{
	static char block[TAIL_BYTES + BLOCK_BYTES];
	bool splices = true;
	ssize_t len;

	/* The bytes before a block are the last that were read before it. */
	while (!out->error &&
	       (len = read(fd, block + TAIL_BYTES, splices ? TAIL_BYTES : BLOCK_BYTES)) > 0) {
		out->error = write_all(out->fd, block + TAIL_BYTES, len);
		memmove(block, block + len, TAIL_BYTES);
		splices = splices && !out->error && splice_most(fd, out->fd);
	}
	return memmem(block, TAIL_BYTES, "\n" LAST_LINE, strlen("\n" LAST_LINE));
}

/* Sets @keep if what was written is worth having, even though something failed. */
static int work_on_graph(struct task *task, FILE *out, bool *keep)
{
	struct graph *graph = graph_new(task->source.name);
	const enum load_status loaded = graph_load(graph, &task->source);
	int status = loaded <= LOAD_RECENT ? EXIT_DONE : EXIT_FAILED;
	FILE *const scratch = task->source.copy;
	struct births births = {};

	*keep = loaded != LOAD_NOTHING;
	if (*keep && task->capture &&
	    births_read(&births, graph, task->capture, task->capture_name))
		status = EXIT_FAILED;

	if (*keep && task->answer) {
		int answer;

		/* It looks no address up, and needs the most memory. */
		if (task->answer == query_summary)
			index_shrink(&graph->index);
		task->query.graph = graph;
		task->query.out = out;
		answer = task->answer(&task->query);
		*keep = answer == EXIT_DONE || answer == EXIT_NO;
		/* Of part of a heap, neither a yes nor a no is certain. */
		status = status ?: answer;
	} else if (*keep && (fflush(scratch) || ferror(scratch))) {
		status = complain(EXIT_FAILED, "%s", scratch_advice("write"));
		*keep = false;
	} else if (*keep) {
		rewind(scratch);
		*keep = copy_with_sites(scratch, out, task->to_terminal, graph, &births) ||
			!task->source.live;
	}
	births_free(&births);
	graph_free(graph);
	return status;
}

static int work(struct task *task, struct output *output, bool *keep)
{
	FILE *out = output->stream;
	int status;

	if (task->before.in) {
		status = heap_compare(out, (struct dump_source[]){ task->before, task->source },
				      task->query.top);
		*keep = !status;
		return status;
	}
	if (task->answer)
		return work_on_graph(task, out, keep);
	if (task->source.live && !task->capture) {
		/* Without its last line, rprofctl was killed. A failed write is told of later. */
		*keep = copy_dump(task->source.fd, output) || output->error;
		return *keep ? EXIT_DONE : EXIT_FAILED;
	}

	/* A site goes to an object only if its class fits, which may stand on a later line. */
	task->source.copy = fdopen(scratch_open(), "w+");
	if (!task->source.copy)
		return complain(EXIT_FAILED, "%s", scratch_advice("make"));
	status = work_on_graph(task, out, keep);
	fclose(task->source.copy);
	return status;
}

/* A dump is text, and each of its lines is JSON. */
static int check_name(const struct task *task)
{
	const char *format = format_of_path(task->output) ?: "";
	const bool is_dump = !task->answer && !task->before.in;

	if (is_dump && (!strcmp(format, "jsonl") || !strcmp(format, "text")))
		return EXIT_DONE;
	return check_output_name(task->output, is_dump ? CONTENT_JSON : "text");
}

static int carry_out(struct task *task)
{
	struct output output;
	bool keep = false;
	struct error err;
	int status;

	task->source.in = unzip_open(task->source.fd);
	if (!task->source.in)
		return complain(EXIT_FAILED, "cannot read %s: %m", task->source.name);
	if ((task->before.in && output_check(task->output, task->before.fd, &err)) ||
	    output_open(&output, task->output, task->source.fd, &err))
		return complain(EXIT_FAILED, "%s", err.text);

	task->to_terminal = isatty(output.fd);
	status = check_name(task) ?: work(task, &output, &keep);
	if (!keep)
		output_discard(&output);
	else if (output_commit(&output, &err))
		status = complain(EXIT_FAILED, "%s", err.text);
	return status;
}

int heap_main(int argc, char **argv)
{
	struct task task = { .source = { .fd = STDIN_FILENO, .name = "the heap" } };
	int status;

	if (parse(argc, argv, &task))
		status = task.name_only ? check_name(&task) : carry_out(&task);
	else
		status = complain(EXIT_USAGE, "rprofctl heap runs this; see: rprofctl heap --help");
	if (task.capture)
		fclose(task.capture);
	if (task.before.in)
		fclose(task.before.in);
	if (task.source.in)
		fclose(task.source.in);
	return status;
}
