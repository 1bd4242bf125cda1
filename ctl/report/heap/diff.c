// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Compares two heap dumps. Only what a root reaches counts: garbage comes and goes with the GC. */
#include <stdlib.h>
#include <string.h>

#include "lib/format.h"
#include "report/heap/heap.h"
#include "report/heap/show.h"
#include "report/print/print.h"

#define ROW "%12s %15s %15s %12s  "

struct dump {
	struct graph *graph;
	struct census census;
};

static uint64_t distance(uint64_t before, uint64_t after)
{
	return after > before ? after - before : before - after;
}

static struct number spell_change(uint64_t before, uint64_t after)
{
	const char *sign = after > before ? "+" : "-";
	struct number change;

	snprintf(change.text, sizeof(change.text), "%s%.60s", after == before ? "" : sign,
		 spell_count(distance(before, after)).text);
	return change;
}

static void show_changes(FILE *out, uint32_t top, const char *title,
			 const struct string_table *const names[NR_SIDES],
			 const struct share *const shares[NR_SIDES])
{
	struct share(*rows)[NR_SIDES] =
		xzalloc((names[BEFORE]->count + names[AFTER]->count + 1) * sizeof(*rows));
	struct ranking ranking = { .size = top ?: DEFAULT_ROWS };
	struct string_table both = {};

	for (int side = 0; side < NR_SIDES; side++)
		for (uint32_t i = 0; i < names[side]->count; i++)
			rows[intern_text(&both, names[side]->strings[i])][side] = shares[side][i];
	for (uint32_t i = 0; i < both.count; i++)
		ranking_offer(&ranking, i,
			      distance(rows[i][BEFORE].bytes, rows[i][AFTER].bytes) +
				      distance(rows[i][BEFORE].count, rows[i][AFTER].count));

	if (ranking.count)
		fprintf(out, "\n" ROW "%s\n", "objects", "bytes", "retained", "objects now", title);
	for (uint32_t i = 0; i < ranking.count; i++) {
		const struct share *row = rows[ranking.rows[i].number];

		fprintf(out, ROW, spell_change(row[BEFORE].count, row[AFTER].count).text,
			spell_change(row[BEFORE].bytes, row[AFTER].bytes).text,
			spell_change(row[BEFORE].retained, row[AFTER].retained).text,
			spell_count(row[AFTER].count).text);
		show_text(out, both.strings[ranking.rows[i].number]);
		fputc('\n', out);
	}
	if (ranking.offered > ranking.count)
		fprintf(out, ROW "and %s smaller changes\n", "", "", "", "",
			spell_count(ranking.offered - ranking.count).text);
	free(ranking.rows);
	string_table_free(&both);
	free(rows);
}

/* What an object of @class at @address retained; 0 if there was none. */
static uint64_t retained_by(const struct dump *side, uint64_t address, const char *class)
{
	const struct graph *graph = side->graph;
	const uint32_t number = graph_object(graph, address);

	if (number == NO_NODE || side->census.tree.rank[number] == NO_NODE ||
	    strcmp(graph->groups.strings[graph->nodes[number].group], class))
		return 0;
	return side->census.tree.retained[side->census.tree.rank[number]];
}

static void show_grown_holders(FILE *out, const struct dump *sides)
{
	const struct graph *graph = sides[AFTER].graph;
	const struct census *census = &sides[AFTER].census;
	struct ranking ranking = { .size = DEFAULT_HOLDERS };

	for (uint32_t i = 0; i < census->nr_holders; i++) {
		const uint32_t number = census->tree.node[census->holders[i]];
		const uint64_t after = census->tree.retained[census->holders[i]];
		const uint64_t before =
			retained_by(&sides[BEFORE], graph->index.addresses[number],
				    graph->groups.strings[graph->nodes[number].group]);

		if (after > before)
			ranking_offer(&ranking, number, after - before);
	}
	show_holder_table(out, graph, &census->paths, &ranking, "+");
	free(ranking.rows);
}

static void show_diff(FILE *out, uint32_t top, const struct dump *sides)
{
	const struct census *before = &sides[BEFORE].census, *after = &sides[AFTER].census;
	const struct graph *first = sides[BEFORE].graph, *second = sides[AFTER].graph;

	fprintf(out, "%s: %s objects (%s) of %s bytes (%s)\n",
		is_partial(second) ? "in the partial dumps, held or not" : "reached from a root",
		spell_count(after->total.count).text,
		spell_change(before->total.count, after->total.count).text,
		spell_count(after->total.bytes).text,
		spell_change(before->total.bytes, after->total.bytes).text);
	if (!is_partial(second))
		fprintf(out, "unreached, and left out below: %s objects (%s)\n",
			spell_count(after->total.unreached_count).text,
			spell_change(before->total.unreached_count, after->total.unreached_count)
				.text);
	show_changes(out, top, "class",
		     (const struct string_table *[]){ &first->groups, &second->groups },
		     (const struct share *[]){ before->groups, after->groups });
	show_changes(out, top, "allocation site, where it is known",
		     (const struct string_table *[]){ &first->sites, &second->sites },
		     (const struct share *[]){ before->sites, after->sites });
	/* Addresses mean nothing across processes. */
	if (!first->pid || !second->pid || first->pid == second->pid)
		show_grown_holders(out, sides);
}

bool is_heap_diff(const struct job *job)
{
	for (int i = 0; i < NR_SIDES; i++)
		if (ungetc(getc(job->sources[i].stream), job->sources[i].stream) == '{')
			return true;
	return false;
}

static int check_request(const struct request *request)
{
	const struct selection *selection = &request->selection;

	if (strcmp(format_wanted(request->format, request->output), "text"))
		return complain(
			EXIT_USAGE,
			"heap dumps are compared as text only; leave out -f, and give -o no other extension");
	if (request->normalise || selection->nr_events || selection->live)
		return complain(
			EXIT_USAGE,
			"heap dumps have no events and no length; leave out all options but -o");
	if (selection->pids.count || selection->nr_threads || selection->nr_methods ||
	    selection->from_ns || selection->to_ns)
		say("heap dumps are compared whole: -p, --thread, --focus, --from and --to do not apply");
	return EXIT_DONE;
}

int heap_compare(FILE *out, const struct dump_source *sources, uint32_t top)
{
	struct dump sides[NR_SIDES] = {};
	int status = EXIT_DONE;

	/* A process comes first, so that its dump does not wait half done. */
	for (int i = 0; i < NR_SIDES; i++) {
		const int side = sources[AFTER].live ? AFTER - i : i;

		sides[side].graph = graph_new(sources[side].name);
		/* Against a dump that is cut, every number would be wrong. */
		if (!status && graph_load(sides[side].graph, &sources[side]) > LOAD_RECENT)
			status = EXIT_FAILED;
		if (!status)
			sides[side].census = census_take(sides[side].graph);
	}
	if (!status && is_partial(sides[BEFORE].graph) != is_partial(sides[AFTER].graph))
		status = complain(
			EXIT_FAILED,
			"a whole heap cannot be compared with part of one; to see what is new, use: rprofctl heap summary -i %s",
			sides[is_partial(sides[AFTER].graph)].graph->name);
	if (!status)
		show_diff(out, top, sides);
	for (int i = 0; i < NR_SIDES; i++) {
		census_free(&sides[i].census);
		graph_free(sides[i].graph);
	}
	return status;
}

int heap_diff(struct job *job)
{
	struct dump_source sources[NR_SIDES];

	for (int i = 0; i < NR_SIDES; i++)
		sources[i] = (struct dump_source){ .in = job->sources[i].stream,
						   .fd = job->sources[i].fd,
						   .name = job->sources[i].input->name };
	return check_request(job->request)  ?:
		       job_open_output(job) ?:
					      heap_compare(job->output.stream, sources, 0);
}
