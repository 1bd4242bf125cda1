// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* heap summary: count, bytes and retained bytes by class and by site, and the largest holders. */
#include <stdlib.h>

#include "report/heap/census.h"
#include "report/heap/query.h"
#include "report/heap/show.h"
#include "report/print/print.h"

#define ROW "%12s %15s %15s %11s  "

static void show_totals(const struct query *query, const struct census *census)
{
	const struct graph *graph = query->graph;
	const struct share *total = &census->total;
	const uint64_t count = total->count + total->unreached_count;
	const uint64_t reached = total->count - total->undecided_count;
	uint64_t scanned = 0;

	for (uint32_t i = 0; i < graph_size(graph); i++)
		scanned += census->paths.doubt[i] == DOUBT_SCANNED;
	fprintf(query->out, "%s objects of %s bytes%s\n", spell_count(count).text,
		spell_count(total->bytes + total->unreached_bytes).text,
		is_partial(graph) ? ", which are part of a heap" : "");
	if (reached || !is_partial(graph)) {
		fprintf(query->out, "%s (%.1f%%) are reached from a root",
			spell_count(reached).text, percent(reached, count));
		if (scanned)
			fprintf(query->out, ", %s of them only by scanning",
				spell_count(scanned).text);
		fputc('\n', query->out);
	}
	if (is_partial(graph)) {
		fprintf(query->out, "%s are undecided: objects outside the dump may hold them\n",
			spell_count(total->undecided_count).text);
		fputs("retained bytes go by the references within the dump alone\n", query->out);
		return;
	}
	fprintf(query->out, "%s are unreached, with ", spell_count(total->unreached_count).text);
	show_unreached(query->out, graph);
}

static void show_shares(const struct query *query, const char *title,
			const struct string_table *names, const struct share *shares)
{
	struct ranking ranking = { .size = query->top ?: DEFAULT_ROWS };

	for (uint32_t i = 0; i < names->count; i++)
		ranking_offer(&ranking, i,
			      shares[i].retained + shares[i].unreached_bytes + !!shares[i].count);
	if (ranking.count)
		fprintf(query->out, "\n" ROW "%s\n", "objects", "bytes", "retained",
			is_partial(query->graph) ? "undecided" : "unreached", title);
	for (uint32_t i = 0; i < ranking.count; i++) {
		const struct share *share = &shares[ranking.rows[i].number];

		fprintf(query->out, ROW, spell_count(share->count + share->unreached_count).text,
			spell_count(share->bytes + share->unreached_bytes).text,
			spell_count(share->retained).text,
			spell_count(share->unreached_count + share->undecided_count).text);
		show_text(query->out, names->strings[ranking.rows[i].number]);
		fputc('\n', query->out);
	}
	if (ranking.offered > ranking.count)
		fprintf(query->out, ROW "and others, which -n %u shows\n", "", "", "", "",
			ranking.offered);
	free(ranking.rows);
}

static void show_holders(const struct query *query, const struct census *census)
{
	const struct dominators *tree = &census->tree;
	struct ranking ranking = { .size = DEFAULT_HOLDERS };

	for (uint32_t i = 0; i < census->nr_holders; i++)
		ranking_offer(&ranking, tree->node[census->holders[i]],
			      tree->retained[census->holders[i]]);
	show_holder_table(query->out, query->graph, &census->paths, &ranking, "");
	free(ranking.rows);
}

int query_summary(const struct query *query)
{
	struct census census = census_take(query->graph);

	if (query->graph->has_resident)
		show_resident(query->out, query->graph);
	show_totals(query, &census);
	show_shares(query, "class", &query->graph->groups, census.groups);
	show_shares(query, "allocation site, where it is known", &query->graph->sites,
		    census.sites);
	show_holders(query, &census);
	census_free(&census);
	return EXIT_DONE;
}
