// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A flame graph that needs no other file, and no script to be looked at. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/text.h"
#include "report/export/flame.h"
#include "report/export/flame_page.h"
#include "report/print/print.h"

/* In pixels. The script widens the page to the window. */
#define PAGE_WIDTH 1200U
#define HEADER_HEIGHT 102U
#define LEGEND_Y 70U
#define DETAILS_Y 89U
#define ROW_HEIGHT 18U
#define MARGIN 12U
/* A key of the legend has a swatch and a gap besides its letters. */
#define KEY_WIDTH 22U
#define LETTER_WIDTH 7U

/* More would hide the graph. They all go to stderr as well. */
#define MAX_NOTICES 4

/* Percent of the width. A narrower frame has no room for text. */
#define NARROW 1.5
/* A browser takes seconds to draw this many. Two stacks of the module's greatest depth fit. */
#define MAX_FRAMES 40000

struct graph {
	const struct flame *flame;
	FILE *out;
	uint32_t nr_dropped;
	uint32_t rows;
	struct string_table notices;
	uint32_t nr_notices; /* that are shown */
	uint32_t header_height;
};

/* text_for_terminal() leaves nothing that XML forbids. */
void flame_text(FILE *out, const char *text)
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

	flame_text(out, safe);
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
static uint32_t drop_narrowest(const struct flame *flame)
{
	struct call **order;

	if (flame->nr_calls <= MAX_FRAMES)
		return 0;
	order = xreallocarray(NULL, flame->nr_calls, sizeof(*order));
	for (uint32_t i = 0; i < flame->nr_calls; i++)
		order[i] = &flame->calls[i];
	qsort(order, flame->nr_calls, sizeof(*order), widest_first);
	for (uint32_t i = MAX_FRAMES; i < flame->nr_calls; i++)
		order[i]->function = CAPTURE_NONE;
	free(order);
	return flame->nr_calls - MAX_FRAMES;
}

/* The root, "all", has a row of its own. */
static uint32_t count_rows(const struct flame *flame)
{
	uint32_t rows = 1;

	for (const struct call *call = flame->calls; call < flame->calls + flame->nr_calls;
	     call++) {
		if (call->function != CAPTURE_NONE && call->depth + 2 > rows)
			rows = call->depth + 2;
	}
	return rows;
}

/* A frame is an <svg> because that clips its label, at any width, without a script. */
static void write_frame(const struct graph *graph, const struct call *call, uint64_t start)
{
	static const struct capture_function all = { .label = { "all", sizeof("all") - 1 } };
	const struct flame *flame = graph->flame;
	const struct capture_function *function =
		call ? call_function(&flame->profile->capture, call->function) : &all;
	const uint64_t weight = call ? call->total : flame->weight;
	const uint32_t row = call ? call->depth + 1 : 0;
	const double width = percent(weight, flame->weight);
	FILE *out = graph->out;

	fputs("<svg class=\"", out);
	flame->paint(flame, call);
	fprintf(out, "%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%u\"",
		width < NARROW ? " narrow" : "", percent(start, flame->weight),
		(graph->rows - 1 - row) * ROW_HEIGHT, width, ROW_HEIGHT - 1);
	fprintf(out, " data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64 "\"", start, weight);
	if (flame->sides)
		flame->sides(flame, call);
	fputs("><title>", out);

	write_text(out, function->label);
	fputs(" (", out);
	flame->describe(flame, call);
	fputs(function->path.len ? ")\n" : ")", out);
	write_text(out, function->path);

	fputs("</title><rect width=\"100%\" height=\"100%\" rx=\"2\"/><text x=\"4\" y=\"13\">",
	      out);
	write_text(out, function->label);
	fputs("</text></svg>\n", out);
}

static void write_frames(const struct graph *graph)
{
	const struct flame *flame = graph->flame;
	/* Where the next frame of each depth starts. */
	uint64_t *starts = xzalloc((CAPTURE_MAX_DEPTH + 1) * sizeof(*starts));

	fprintf(graph->out,
		"<svg id=\"frames\" x=\"1%%\" y=\"%u\" width=\"98%%\" data-narrow=\"%g\">\n",
		graph->header_height, NARROW);
	write_frame(graph, NULL, 0);
	for (uint32_t i = 0; i < flame->nr_calls && !ferror(graph->out); i++) {
		const struct call *call = &flame->calls[i];
		const uint64_t start = starts[call->depth];

		starts[call->depth] += call->total;
		starts[call->depth + 1] = start;
		if (call->function != CAPTURE_NONE)
			write_frame(graph, call, start);
	}
	fputs("</svg>\n", graph->out);
	free(starts);
}

/* It has a line to itself, so that no width makes it overprint anything. */
static void write_legend(FILE *out, const struct flame_key *legend)
{
	size_t x = 0;

	fputs("<svg id=\"legend\" x=\"1%\">\n", out);
	for (const struct flame_key *key = legend; key->class; key++) {
		fprintf(out, "<g class=\"%s\" transform=\"translate(%zu %u)\">", key->class, x,
			LEGEND_Y);
		fputs("<rect y=\"-10\" width=\"11\" height=\"11\" rx=\"2\"/>", out);
		fprintf(out, "<text x=\"15\">%s</text></g>\n", key->text);
		x += KEY_WIDTH + LETTER_WIDTH * strlen(key->text);
	}
	fprintf(out, "</svg>\n<text id=\"matched\" x=\"1%%\" y=\"%u\"/>\n", LEGEND_Y);
}

static void write_notices(const struct graph *graph)
{
	uint32_t y = DETAILS_Y;

	if (graph->flame->loss) {
		y += ROW_HEIGHT;
		fprintf(graph->out, "<text id=\"loss\" x=\"1%%\" y=\"%u\">", y);
		flame_text(graph->out, graph->flame->loss);
		fputs("</text>\n", graph->out);
	}
	for (uint32_t i = 0; i < graph->nr_notices; i++) {
		y += ROW_HEIGHT;
		fprintf(graph->out, "<text class=\"notice\" x=\"1%%\" y=\"%u\">", y);
		flame_text(graph->out, i + 1 == MAX_NOTICES && graph->notices.count > MAX_NOTICES ?
					       "and more notes, which the text format lists" :
					       graph->notices.strings[i]);
		fputs("</text>\n", graph->out);
	}
}

static void write_header(const struct graph *graph)
{
	const struct flame *flame = graph->flame;
	FILE *out = graph->out;

	fprintf(out, "<g id=\"header\"><rect class=\"paper\" width=\"100%%\" height=\"%u\"/>\n",
		graph->header_height - 4);
	fputs("<text id=\"name\" x=\"1%\" y=\"28\">", out);
	write_text(out, capture_string(flame->title));
	fputs("</text>\n<text id=\"totals\" x=\"1%\" y=\"50\">", out);
	flame_text(out, flame->totals);
	if (graph->nr_dropped)
		fprintf(out, "; the %s narrowest frames are not drawn",
			spell_count(graph->nr_dropped).text);
	fprintf(out, "</text>\n<text id=\"details\" x=\"1%%\" y=\"%u\"/>\n", DETAILS_Y);
	write_notices(graph);
	if (flame->weight)
		write_legend(out, flame->legend);
	fputs("<svg id=\"controls\" class=\"hidden\" x=\"99%\" overflow=\"visible\">\n"
	      "<rect class=\"paper\" x=\"-190\" y=\"6\" width=\"100%\" height=\"30\"/>\n"
	      "<foreignObject x=\"-180\" y=\"8\" width=\"180\" height=\"28\">\n"
	      "<input xmlns=\"http://www.w3.org/1999/xhtml\" placeholder=\"Search methods and paths\"/>\n"
	      "</foreignObject></svg></g>\n",
	      out);
}

void flame_write(const struct flame *flame)
{
	struct graph graph = { .flame = flame, .out = flame->out };

	graph.nr_dropped = drop_narrowest(flame);
	graph.rows = count_rows(flame);
	graph.notices = list_notices(flame->profile);
	graph.nr_notices = MIN(graph.notices.count, MAX_NOTICES);
	graph.header_height = HEADER_HEIGHT + (graph.nr_notices + !!flame->loss) * ROW_HEIGHT;

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", graph.out);
	fprintf(graph.out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%u\">\n",
		PAGE_WIDTH, graph.header_height + graph.rows * ROW_HEIGHT + MARGIN);
	fprintf(graph.out, "<style><![CDATA[\n%s]]></style>\n", svg_style);
	fputs("<rect class=\"paper\" width=\"100%\" height=\"100%\"/>\n", graph.out);
	if (flame->weight)
		write_frames(&graph);
	/* It follows the scrolling, and so has to be drawn over the frames. */
	write_header(&graph);
	if (flame->weight)
		fprintf(graph.out, "<script><![CDATA[\n%s]]></script>\n", svg_script);
	fputs("</svg>\n", graph.out);
	string_table_free(&graph.notices);
	free(flame->totals);
	free(flame->loss);
}
