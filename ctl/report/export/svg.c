// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The svg format: a flame graph that needs no other file, and no script to be looked at. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/calls.h"
#include "report/export.h"
#include "report/export/svg_page.h"
#include "report/print.h"
#include "util/text.h"

/* In pixels. The script widens the page to the window. */
#define PAGE_WIDTH 1200U
#define HEADER_HEIGHT 84U
#define ROW_HEIGHT 18U
#define MARGIN 12U

/* Percent of the width. A narrower frame has no room for text. */
#define NARROW 1.5
/* A browser takes seconds to draw this many. Two stacks of the module's greatest depth fit. */
#define MAX_FRAMES 40000

struct graph {
	FILE *out;
	const struct capture *capture;
	const struct capture_event *event;
	uint64_t samples;
	uint64_t weight;
	struct call *calls;
	uint32_t nr_calls;
	uint32_t nr_dropped;
	uint32_t rows;
};

/* @text has been through text_for_terminal(), which leaves nothing that XML forbids. */
static void write_xml(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '<')
			fputs("&lt;", out);
		else if (*text == '>')
			fputs("&gt;", out);
		else if (*text == '&')
			fputs("&amp;", out);
		else
			putc_unlocked(*text, out);
	}
}

static void write_text(FILE *out, struct capture_text text)
{
	char *safe = text_for_terminal(text.data, text.len);

	write_xml(out, safe);
	free(safe);
}

/* A caller always sorts before what it calls, so no frame is kept without its caller. */
static int widest_first(const void *left, const void *right)
{
	const struct call *a = *(struct call *const *)left, *b = *(struct call *const *)right;
	const int order = compare(b->total, a->total) ?: compare(a->depth, b->depth);

	return order ?: (a > b) - (a < b);
}

/* A dropped call keeps its width, which places its siblings, and loses its function. */
static void drop_narrowest(struct graph *graph)
{
	struct call **order;

	if (graph->nr_calls <= MAX_FRAMES)
		return;
	order = xreallocarray(NULL, graph->nr_calls, sizeof(*order));
	for (uint32_t i = 0; i < graph->nr_calls; i++)
		order[i] = &graph->calls[i];
	qsort(order, graph->nr_calls, sizeof(*order), widest_first);
	for (uint32_t i = MAX_FRAMES; i < graph->nr_calls; i++)
		order[i]->function = CAPTURE_NONE;
	graph->nr_dropped = graph->nr_calls - MAX_FRAMES;
	free(order);
}

/* The root, "all", has a row of its own. */
static uint32_t count_rows(const struct graph *graph)
{
	uint32_t rows = 1;

	for (const struct call *call = graph->calls; call < graph->calls + graph->nr_calls;
	     call++) {
		if (call->function != CAPTURE_NONE && call->depth + 2 > rows)
			rows = call->depth + 2;
	}
	return rows;
}

static unsigned int shade_of(struct capture_text path)
{
	unsigned int hash = 0;

	for (size_t i = 0; i < path.len; i++)
		hash = hash * 37 + (uint8_t)path.data[i];
	return hash % SVG_SHADES;
}

/* A frame is an <svg> because that clips its label, at any width, without a script. */
static void write_frame(const struct graph *graph, const struct capture_function *function,
			uint32_t row, uint64_t start, struct amount amount)
{
	const double width = percent(amount.weight, graph->weight);
	FILE *out = graph->out;

	fprintf(out, "<svg class=\"%s", row ? capture_kind_name(function->kind) : "all");
	if (row && function->kind == CAPTURE_RUBY)
		fprintf(out, " shade%u", shade_of(function->path));
	fprintf(out, "%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%u\"",
		width < NARROW ? " narrow" : "", percent(start, graph->weight),
		(graph->rows - 1 - row) * ROW_HEIGHT, width, ROW_HEIGHT - 1);
	fprintf(out, " data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64 "\"><title>", start,
		amount.weight);

	write_text(out, function->label);
	fprintf(out, " (%s, %.2f%%", spell_samples(amount.samples).text, width);
	if (graph->event->unit != CAPTURE_UNIT_COUNT || graph->weight != graph->samples)
		fprintf(out, ", %s", spell_weight(graph->event, amount.weight).text);
	fputs(function->path.len ? ")\n" : ")", out);
	write_text(out, function->path);

	fputs("</title><rect width=\"100%\" height=\"100%\" rx=\"2\"/><text x=\"4\" y=\"13\">",
	      out);
	write_text(out, function->label);
	fputs("</text></svg>\n", out);
}

static void write_frames(const struct graph *graph)
{
	static const struct capture_function all = { .label = { "all", sizeof("all") - 1 } };
	/* Where the next frame of each depth starts. */
	uint64_t *starts = xzalloc((CAPTURE_MAX_DEPTH + 1) * sizeof(*starts));

	fprintf(graph->out,
		"<svg id=\"frames\" x=\"1%%\" y=\"%u\" width=\"98%%\" data-narrow=\"%g\">\n",
		HEADER_HEIGHT, NARROW);
	write_frame(graph, &all, 0, 0, (struct amount){ graph->samples, graph->weight });
	for (uint32_t i = 0; i < graph->nr_calls && !ferror(graph->out); i++) {
		const struct call *call = &graph->calls[i];
		const uint64_t start = starts[call->depth];

		starts[call->depth] += call->total;
		starts[call->depth + 1] = start;
		if (call->function != CAPTURE_NONE)
			write_frame(graph, call_function(graph->capture, call->function),
				    call->depth + 1, start,
				    (struct amount){ call->samples, call->total });
	}
	fputs("</svg>\n", graph->out);
	free(starts);
}

static void write_legend(FILE *out)
{
	const int step = 76;

	fputs("<svg class=\"legend\" x=\"99%\" overflow=\"visible\">\n", out);
	for (int kind = 0; kind <= CAPTURE_UNKNOWN; kind++) {
		const char *name = capture_kind_name(kind);

		fprintf(out, "<g class=\"%s\" transform=\"translate(%d 50)\">", name,
			(kind - CAPTURE_UNKNOWN - 1) * step);
		fputs("<rect y=\"-10\" width=\"11\" height=\"11\" rx=\"2\"/>", out);
		fprintf(out, "<text x=\"15\">%s</text></g>\n", name);
	}
	fputs("</svg>\n", out);
}

static void write_totals(const struct graph *graph, const struct report *report)
{
	char *samples = describe_samples(report->profile, report->event);
	char *loss = describe_loss(report->profile, report->event);

	write_xml(graph->out, samples);
	if (graph->nr_dropped)
		fprintf(graph->out, "; the %s narrowest frames are not drawn",
			spell_count(graph->nr_dropped).text);
	if (loss) {
		fputs("; <tspan id=\"loss\">", graph->out);
		write_xml(graph->out, loss);
		fputs("</tspan>", graph->out);
	}
	free(samples);
	free(loss);
}

static void write_header(const struct graph *graph, const struct report *report)
{
	const char *name = report->profile->name;
	FILE *out = graph->out;

	fprintf(out, "<g id=\"header\"><rect class=\"paper\" width=\"100%%\" height=\"%u\"/>\n",
		HEADER_HEIGHT - 4);
	fputs("<text id=\"name\" x=\"1%\" y=\"28\">", out);
	write_text(out, (struct capture_text){ name, strlen(name) });
	fputs("</text>\n<text id=\"totals\" x=\"1%\" y=\"50\">", out);
	if (graph->event)
		write_totals(graph, report);
	else
		fputs("no samples", out);
	fputs("</text>\n<text id=\"details\" x=\"1%\" y=\"71\"/>\n", out);
	if (graph->samples)
		write_legend(out);
	fputs("<svg id=\"controls\" class=\"hidden\" x=\"99%\" overflow=\"visible\">\n"
	      "<text id=\"matched\" x=\"-250\" y=\"26\" text-anchor=\"end\"/>\n"
	      "<foreignObject x=\"-240\" y=\"8\" width=\"240\" height=\"28\">\n"
	      "<input xmlns=\"http://www.w3.org/1999/xhtml\" placeholder=\"Search methods and paths\"/>\n"
	      "</foreignObject></svg></g>\n",
	      out);
}

void export_svg(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct graph graph = { .out = report->out, .capture = &profile->capture };

	if (report->event != CAPTURE_NONE) {
		graph.event = &profile->capture.events[report->event];
		graph.samples = profile->totals[report->event].samples;
		graph.weight = profile->totals[report->event].weight;
	}
	graph.calls = calls_of_event(profile, report->event, MERGE_BY_FUNCTION, &graph.nr_calls);
	drop_narrowest(&graph);
	graph.rows = count_rows(&graph);

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", graph.out);
	fprintf(graph.out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\">\n",
		PAGE_WIDTH, HEADER_HEIGHT + graph.rows * ROW_HEIGHT + MARGIN);
	fprintf(graph.out, "<style><![CDATA[\n%s]]></style>\n", svg_style);
	fputs("<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n", graph.out);
	if (graph.weight)
		write_frames(&graph);
	/* It follows the scrolling, and so has to be drawn over the frames. */
	write_header(&graph, report);
	if (graph.weight)
		fprintf(graph.out, "<script><![CDATA[\n%s]]></script>\n", svg_script);
	fputs("</svg>\n", graph.out);
	free(graph.calls);
}
