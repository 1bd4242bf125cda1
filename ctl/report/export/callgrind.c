// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The callgrind format, for KCachegrind and callgrind_annotate. They take a function's total to be
 * the sum of the calls to it. So every stack starts in one root, and a recursive call weighs nothing.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "report/export/export.h"
#include "report/print/print.h"
#include "report/profile/tour.h"

#define ROOT "(all)"
/* Valgrind's own word. */
#define NO_FILE "???"

/* A line's own cost, or that of its calls to one function. */
struct cost_line {
	uint32_t function; /* CAPTURE_NONE for the root */
	int32_t line;
	uint32_t callee; /* or CAPTURE_NONE */
	uint64_t weight;
};

struct graph {
	const struct capture *capture;
	FILE *out;
	struct pair_table keys; /* (frame, callee) */
	struct cost_line *lines;
	struct string_table files;
	bool *named; /* by function: its number has been defined */
};

static struct cost_line *line_of(struct graph *graph, uint32_t frame, uint32_t callee)
{
	struct cost_line *line = pair_item(&graph->keys, graph->lines, frame, callee);

	line->function = CAPTURE_NONE;
	line->callee = callee;
	if (frame != CAPTURE_NONE) {
		line->function = graph->capture->frames[frame].function;
		line->line = MAX(graph->capture->frames[frame].line, 0);
	}
	return line;
}

/* A sample without frames is the root's own. */
static void gather(struct graph *graph, const struct tour *tour)
{
	struct nesting nesting = {};

	line_of(graph, CAPTURE_NONE, CAPTURE_NONE)->weight = tour->frameless;
	for_each_stop(stop, tour) {
		const uint32_t from = stop->caller == CAPTURE_NONE ?
					      CAPTURE_NONE :
					      tour->stops[stop->caller].frame;
		struct cost_line *call = line_of(graph, from, stop->function);

		if (nesting_enter(&nesting, stop, stop->function))
			call->weight += stop->total;
		if (stop->self)
			line_of(graph, stop->frame, CAPTURE_NONE)->weight += stop->self;
	}
	nesting_free(&nesting);
}

static void write_name(FILE *out, const char *key, uint32_t number, struct capture_text name)
{
	fprintf(out, "%s=(%u)%s", key, number + 1, name.len ? " " : "");
	print_text(out, name);
	fputc('\n', out);
}

/* A name is given once, and goes by its number from then on. */
static void write_function(struct graph *graph, uint32_t id, const char *file_key, const char *key)
{
	static const struct capture_function root = { .label = { ROOT, sizeof(ROOT) - 1 } };
	const struct capture_function *function =
		id == CAPTURE_NONE ? &root : &graph->capture->functions[id];
	const struct capture_text path = function->path.len ? function->path :
							      capture_string(NO_FILE);
	const struct capture_text label = function->label.len ? function->label :
								capture_string(NO_FILE);
	const uint32_t known = graph->files.count, number = MIN(id, graph->capture->nr_functions);
	const uint32_t file = intern_string(&graph->files, path.data, path.len);
	const struct capture_text none = {};

	write_name(graph->out, file_key, file, file == known ? path : none);
	write_name(graph->out, key, number, graph->named[number] ? none : label);
	graph->named[number] = true;
}

static int by_function(const void *left, const void *right)
{
	const struct cost_line *a = left, *b = right;
	const int order = compare(a->function, b->function) ?: compare(a->line, b->line);

	return order ?: compare(b->callee, a->callee);
}

static void write_lines(struct graph *graph, uint64_t unit)
{
	const struct cost_line *end = graph->lines + graph->keys.count;
	FILE *out = graph->out;

	qsort(graph->lines, graph->keys.count, sizeof(*graph->lines), by_function);
	for (const struct cost_line *line = graph->lines; line < end && !ferror(out); line++) {
		if (line == graph->lines || line->function != line[-1].function) {
			fputc('\n', out);
			write_function(graph, line->function, "fl", "fn");
		}
		/* Samples do not tell how many calls there were. */
		if (line->callee != CAPTURE_NONE) {
			write_function(graph, line->callee, "cfi", "cfn");
			fputs("calls=1 0\n", out);
		}
		fprintf(out, "%d %" PRIu64 "\n", line->line, line->weight / unit);
	}
}

static void write_head(const struct report *report, bool has_ticks)
{
	static const char *const units[] = {
		[CAPTURE_UNIT_COUNT] = "Count",
		[CAPTURE_UNIT_NS] = "Nanoseconds",
		[CAPTURE_UNIT_BYTES] = "Bytes",
	};
	const struct capture_event *event = &report->profile->capture.events[report->event];
	char *name = describe_text(event->name),
	     *loss = describe_loss(report->profile, report->event);

	fprintf(report->out, "desc: Event: %s%s%s\nevents: %s\n", name, loss ? "; " : "",
		loss ?: "", has_ticks ? "Samples" : units[event->unit]);
	free(name);
	free(loss);
}

void export_callgrind(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct graph graph = { &profile->capture, .out = report->out };
	struct tour tour;
	uint64_t unit = 1;

	fputs("# callgrind format\nversion: 1\ncreator: rprof\npositions: line\n", report->out);
	if (report->event == CAPTURE_NONE) {
		fputs("events: Samples\nsummary: 0\n", report->out);
		return;
	}
	if (profile_has_ticks(profile, report->event))
		unit = profile->capture.events[report->event].weight;
	write_head(report, profile_has_ticks(profile, report->event));
	fprintf(report->out, "summary: %" PRIu64 "\n",
		profile->totals[report->event].weight / unit);

	tour = tour_of(profile, report->event);
	gather(&graph, &tour);
	free(tour.stops);
	graph.named = xzalloc(nr_call_functions(graph.capture) * sizeof(*graph.named));
	write_lines(&graph, unit);
	pair_table_free(&graph.keys);
	string_table_free(&graph.files);
	free(graph.lines);
	free(graph.named);
}
