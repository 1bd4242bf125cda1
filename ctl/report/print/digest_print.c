// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints a digest: wall's split, a histogram of durations, and the ranks of classes and sites. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/print/print.h"
#include "report/print/table.h"
#include "report/profile/digest.h"

#define BAR_COLUMNS 32

struct ranking {
	FILE *out;
	const struct capture *capture;
	const struct roots *roots;
	const struct capture_event *event;
	uint32_t max_rows;
	uint64_t weight; /* of all sites */
	uint64_t bytes;
};

/* Anything at all gets one mark. */
static void end_with_bar(FILE *out, uint64_t part, uint64_t whole)
{
	const int columns = percent(part, whole) * BAR_COLUMNS / 100 + 0.5;

	if (part)
		fputs("  #", out);
	for (int i = 1; i < columns && i < BAR_COLUMNS; i++)
		fputc('#', out);
	fputc('\n', out);
}

static void print_states(FILE *out, const struct digest *digest, uint64_t total)
{
	fputc('\n', out);
	for (enum wall_state state = 0; state < NR_WALL_STATES; state++) {
		const uint64_t ns = digest->states[state].weight;

		if (!ns && state > WALL_SLEEP)
			continue;
		fprintf(out, "  %-9s %6.1f%% %10s", wall_state_name(state), percent(ns, total),
			ns ? spell_time(ns).text : "0");
		end_with_bar(out, ns, total);
	}
}

static struct number spell_floor(unsigned int bucket)
{
	static const char *const units[] = { "us", "ms", "s" };
	uint64_t count = bucket_floor(bucket) / 1000;
	struct number number;
	size_t unit = 0;

	for (; count >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
		count /= 1000;
	snprintf(number.text, sizeof(number.text), "%" PRIu64 " %s", count, units[unit]);
	return number;
}

static void print_histogram(FILE *out, const struct digest *digest, const char *noun)
{
	const struct amount *buckets = digest->buckets;
	unsigned int first = NR_BUCKETS, last = 0;
	struct amount all = {};
	uint64_t most = 0;

	for (unsigned int i = 0; i < NR_BUCKETS; i++) {
		if (!buckets[i].samples)
			continue;
		first = first < i ? first : i;
		last = i;
		most = most > buckets[i].samples ? most : buckets[i].samples;
		all.samples += buckets[i].samples;
		all.weight += buckets[i].weight;
	}
	if (!most)
		return;

	fprintf(out, "\n%8s %8s %10s %10s\n", "from", "to", noun, "time");
	for (unsigned int i = first; i <= last; i++) {
		fprintf(out, "%8s %8s %10s %10s", spell_floor(i).text,
			i + 1 < NR_BUCKETS ? spell_floor(i + 1).text : "",
			spell_count(buckets[i].samples).text,
			buckets[i].samples ? spell_time(buckets[i].weight).text : "0");
		end_with_bar(out, buckets[i].samples, most);
	}
	fprintf(out, "  mean %s, longest %s\n", spell_time((double)all.weight / all.samples).text,
		spell_time(digest->longest_ns).text);
}

static int by_weight(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return compare(b->amount.weight, a->amount.weight) ?:
		       strcmp(a->class, b->class)	   ?:
							     compare(a->frame, b->frame);
}

static int by_bytes(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return compare(b->bytes, a->bytes) ?: by_weight(a, b);
}

static void print_amounts(const struct ranking *ranking, const struct site *site, bool of_bytes)
{
	FILE *out = ranking->out;

	fprintf(out, "%6.1f%% ",
		of_bytes ? percent(site->bytes, ranking->bytes) :
			   percent(site->amount.weight, ranking->weight));
	if (ranking->event->unit == CAPTURE_UNIT_NS)
		fprintf(out, "%10s %10s  ", spell_time(site->amount.weight).text,
			spell_count(site->amount.samples).text);
	else if (capture_event_is(ranking->event, "alloc"))
		fprintf(out, "%10s %10s  ", spell_count(site->amount.weight).text,
			spell_bytes(site->bytes).text);
	else
		fprintf(out, "%10s  ", spell_count(site->amount.weight).text);
}

static void print_heading(const struct ranking *ranking, const char *rank)
{
	if (ranking->event->unit == CAPTURE_UNIT_NS)
		fprintf(ranking->out, "\n%7s %10s %10s  ", "share", "time", "pauses");
	else if (capture_event_is(ranking->event, "alloc"))
		fprintf(ranking->out, "\n%s\n%7s %10s %10s  ", rank, "share", "objects",
			"slot bytes");
	else
		fprintf(ranking->out, "\n%7s %10s  ", "share", "count");
}

static void print_classes(const struct ranking *ranking, const struct digest *digest)
{
	const uint32_t nr_classes = digest->classes.count;
	struct site *classes = xzalloc(nr_classes * sizeof(*classes));

	for (uint32_t i = 0; i < digest->site_keys.count; i++) {
		struct site *sum = &classes[digest->site_keys.pairs[i].second];
		const struct site *site = &digest->sites[i];

		sum->class = site->class;
		sum->amount.samples += site->amount.samples;
		add_saturating(&sum->amount.weight, site->amount.weight);
		add_saturating(&sum->bytes, site->bytes);
	}
	qsort(classes, nr_classes, sizeof(*classes), by_weight);

	print_heading(ranking, "classes by objects:");
	fputs(ranking->event->unit == CAPTURE_UNIT_NS ? "kind, reason\n" : "class\n", ranking->out);
	for (uint32_t i = 0; i < nr_classes && i < ranking->max_rows; i++) {
		print_amounts(ranking, &classes[i], false);
		fprintf(ranking->out, "%s\n", classes[i].class);
	}
	print_rest(ranking->out, nr_classes, ranking->max_rows);
	free(classes);
}

static void print_sites(const struct ranking *ranking, struct site *sites, uint32_t count,
			bool of_bytes)
{
	const uint32_t rows = count < ranking->max_rows ? count : ranking->max_rows;
	size_t columns = strlen("class");
	FILE *out = ranking->out;

	qsort(sites, count, sizeof(*sites), of_bytes ? by_bytes : by_weight);
	for (uint32_t i = 0; i < rows; i++)
		widen_column(&columns, sites[i].class);

	print_heading(ranking, of_bytes ? "sites by bytes:" : "sites by objects:");
	print_padded(out, "class", columns);
	fputs("site\n", out);
	for (const struct site *site = sites; site < sites + rows && !ferror(out); site++) {
		const struct capture_location place = { site->frame, site->frame };

		print_amounts(ranking, site, of_bytes);
		print_padded(out, site->class, columns);
		if (site->frame == CAPTURE_NONE)
			fputs(NO_FRAMES, out);
		else
			print_location(out, ranking->capture, ranking->roots, place);
		if (site->message)
			fprintf(out, "  %s%s", site->message,
				site->more_messages ? " and others" : "");
		fputc('\n', out);
	}
	print_rest(out, count, rows);
}

static void print_blocks(const struct ranking *ranking, struct site *sites, uint32_t count)
{
	const uint32_t rows = count < ranking->max_rows ? count : ranking->max_rows;

	qsort(sites, count, sizeof(*sites), by_bytes);
	fprintf(ranking->out, "\nsites by bytes:\n%7s %10s  site\n", "share", "bytes");
	for (const struct site *site = sites; site < sites + rows; site++) {
		fprintf(ranking->out, "%6.1f%% %10s  ", percent(site->bytes, ranking->bytes),
			spell_bytes(site->bytes).text);
		if (site->frame == CAPTURE_NONE)
			fputs(NO_FRAMES, ranking->out);
		else
			print_location(ranking->out, ranking->capture, ranking->roots,
				       (struct capture_location){ site->frame, site->frame });
		fputc('\n', ranking->out);
	}
	print_rest(ranking->out, count, rows);
	fputs("  not from mmap: for Ruby's slots, stacks and JIT code, see heap summary -p\n",
	      ranking->out);
}

static void print_ranks(struct ranking *ranking, const struct digest *digest)
{
	const uint32_t count = digest->site_keys.count;
	struct site *sites = xreallocarray(NULL, count, sizeof(*sites));

	for (uint32_t i = 0; i < count; i++) {
		sites[i] = digest->sites[i];
		add_saturating(&ranking->weight, sites[i].amount.weight);
		add_saturating(&ranking->bytes, sites[i].bytes);
	}
	if (capture_event_is(ranking->event, "alloc")) {
		print_sites(ranking, sites, count, false);
		print_sites(ranking, sites, count, true);
		fputs("  slots only: a long String or Array has its contents from malloc; see -e malloc\n",
		      ranking->out);
	}
	if (capture_event_is(ranking->event, "malloc"))
		print_blocks(ranking, sites, count);
	else
		print_classes(ranking, digest);
	if (capture_event_is(ranking->event, "raise"))
		print_sites(ranking, sites, count, false);
	free(sites);
}

bool digest_print(FILE *out, const struct profile *profile, uint32_t event, uint32_t max_rows)
{
	const struct digest *digest = profile->digests[event];
	struct ranking ranking = {
		.out = out,
		.capture = &profile->capture,
		.roots = &profile->roots,
		.event = &profile->capture.events[event],
		.max_rows = max_rows,
	};
	const bool is_wall = capture_event_waits(ranking.event);
	const bool is_gc = capture_event_is(ranking.event, "gc");

	if (!digest || !(is_wall || digest->longest_ns || digest->site_keys.count))
		return false;
	if (is_wall)
		print_states(out, digest, profile->totals[event].weight);
	if (digest->cycles.count)
		fprintf(out, "%s: %s minor, %s major\n",
			spell_noun(digest->cycles.count, "cycle").text,
			spell_count(digest->cycles.count - digest->major_cycles.count).text,
			spell_count(digest->major_cycles.count).text);
	print_histogram(out, digest, is_gc ? "pauses" : is_wall ? "waits" : "calls");
	if (digest->site_keys.count)
		print_ranks(&ranking, digest);
	return true;
}
