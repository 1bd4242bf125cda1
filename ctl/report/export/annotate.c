// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums an event by the lines of one method, and prints them beside the source. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "lib/array.h"
#include "lib/file.h"
#include "report/export/export.h"
#include "report/print/print.h"

/* The lines shown on each side of one that has samples: most methods then appear whole. */
#define CONTEXT 4
/* Of a longer line, which no person wrote, only the start is shown. */
#define MAX_LINE 1024
/* Generated parsers, the longest sources, take a few MiB. */
#define MAX_SOURCE_BYTES (64 << 20)
/* The text of line 0. A damaged or unreadable line table gives that too. */
#define NO_LINE "(line not known, as in code that a JIT compiled)"

struct line {
	struct capture_text path;
	int32_t number;
	uint32_t last_stack; /* that added to @total, plus one */
	uint64_t self; /* with the C methods and the native code that it calls */
	uint64_t total;
};

struct listing {
	const struct report *report;
	struct line *lines;
	uint32_t count;
};

/* For each frame, the index of its line, or CAPTURE_NONE. A block may share its method's line. */
static uint32_t *find_lines(struct listing *listing, const struct pattern *method)
{
	const struct capture *capture = &listing->report->profile->capture;
	uint32_t *line_of = xreallocarray(NULL, capture->nr_frames + 1, sizeof(*line_of));
	struct string_table paths = {};
	struct pair_table keys = {};

	for (uint32_t frame = 0; frame < capture->nr_frames; frame++) {
		const struct capture_function *function = capture_function_of(capture, frame);
		const struct line line = { .path = function->path,
					   .number = capture->frames[frame].line };

		line_of[frame] = CAPTURE_NONE;
		if (function->kind != CAPTURE_RUBY || !line.path.len ||
		    !method_matches(function, method))
			continue;
		line_of[frame] = intern_pair(
			&keys, intern_string(&paths, line.path.data, line.path.len), line.number);
		if (line_of[frame] == listing->count)
			array_append(listing->lines, listing->count, line);
	}
	string_table_free(&paths);
	pair_table_free(&keys);
	return line_of;
}

static void add_stack(struct listing *listing, const uint32_t *line_of, uint32_t stack)
{
	const struct profile *profile = listing->report->profile;
	const struct capture *capture = &profile->capture;
	const uint64_t weight = profile->samples.amounts[stack].weight;
	uint32_t node = profile->samples.keys.pairs[stack].second;
	bool innermost = true;

	for (; node != CAPTURE_ROOT; node = capture->nodes.pairs[node].first) {
		const uint32_t frame = capture->nodes.pairs[node].second;
		const enum capture_kind kind = capture_function_of(capture, frame)->kind;

		if (line_of[frame] != CAPTURE_NONE) {
			struct line *line = &listing->lines[line_of[frame]];

			line->self += innermost ? weight : 0;
			line->total += line->last_stack != stack + 1 ? weight : 0;
			line->last_stack = stack + 1;
		}
		innermost &= kind != CAPTURE_RUBY && kind != CAPTURE_UNKNOWN;
	}
}

static int by_place(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return strcmp(a->path.data, b->path.data) ?:
						    (a->number > b->number) - (a->number < b->number);
}

static void fill(struct listing *listing, const struct pattern *method)
{
	const struct pair_table *stacks = &listing->report->profile->samples.keys;
	uint32_t *line_of = find_lines(listing, method);
	uint32_t kept = 0;

	for (uint32_t stack = 0; stack < stacks->count; stack++) {
		if (stacks->pairs[stack].first == listing->report->event)
			add_stack(listing, line_of, stack);
	}
	free(line_of);
	for (uint32_t i = 0; i < listing->count; i++) {
		if (listing->lines[i].total)
			listing->lines[kept++] = listing->lines[i];
	}
	listing->count = kept;
	if (kept)
		qsort(listing->lines, kept, sizeof(*listing->lines), by_place);
}

/* Closes @fd unless it can be source. Files in /proc say that they are empty, and may not end. */
static FILE *as_source(int fd)
{
	FILE *file = NULL;
	struct stat st;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &st) && st.st_size && st.st_size <= MAX_SOURCE_BYTES)
		file = fdopen(fd, "r");
	if (!file)
		close(fd);
	return file;
}

/*
 * Under @directory, /srv/app/cart.rb may be srv/app/cart.rb, app/cart.rb or cart.rb. It may be a
 * container's root, so no link leads out of it.
 */
static FILE *open_source(const char *path, const char *directory)
{
	const int root = directory ? open(directory, O_PATH | O_CLOEXEC) : -1;
	FILE *file = NULL;

	for (const char *tail = path; root >= 0 && tail && *tail && !file;
	     tail = strchr(tail + 1, '/'))
		file = as_source(open_regular_in(root, tail));
	if (root >= 0)
		close(root);
	return file ?: as_source(open_regular(path));
}

/* Reads the next line into @text, with tabs as spaces. Returns false at the end of the file. */
static bool read_line(FILE *file, char *text, size_t *len)
{
	int byte = file ? getc_unlocked(file) : EOF;

	*len = 0;
	if (byte == EOF)
		return false;
	for (; byte != EOF && byte != '\n'; byte = getc_unlocked(file)) {
		if (byte != '\r' && *len < MAX_LINE)
			text[(*len)++] = byte == '\t' ? ' ' : byte;
	}
	return true;
}

static void print_row(const struct report *report, const struct line *line, int64_t number,
		      struct capture_text text)
{
	const struct capture_event *event = &report->profile->capture.events[report->event];
	const uint64_t all = report->profile->totals[report->event].weight;

	if (line)
		fprintf(report->out, "%6.1f%% %6.1f%% %10s", percent(line->self, all),
			percent(line->total, all), spell_weight(event, line->total).text);
	else
		fprintf(report->out, "%26s", "");
	if (number)
		fprintf(report->out, " %5lld%s", (long long)number, text.len ? "  " : "");
	else
		fprintf(report->out, " %5s  %s", "?", NO_LINE);
	print_text(report->out, text);
	fputc('\n', report->out);
}

/* A line that the file does not have, such as 0 for one that is not known, still gets its row. */
static void print_file(const struct report *report, const struct line *line, const struct line *end,
		       FILE *file)
{
	int64_t number = 0, last_hit = -CONTEXT - 1, last_shown = 0;
	char text[MAX_LINE];
	size_t len;

	for (; line < end && line->number < 1; line++)
		print_row(report, line, line->number, (struct capture_text){});
	while ((line < end || number < last_hit + CONTEXT) && read_line(file, text, &len)) {
		const bool hit = ++number == (line < end ? line->number : 0);

		if (hit)
			last_hit = number;
		if (number > last_hit + CONTEXT && number < (int64_t)line->number - CONTEXT)
			continue;
		if (last_shown && last_shown < number - 1)
			fprintf(report->out, "%32s\n", "...");
		print_row(report, hit ? line++ : NULL, number, (struct capture_text){ text, len });
		last_shown = number;
	}
	for (; line < end; line++)
		print_row(report, line, line->number, (struct capture_text){});
}

static void print_files(const struct listing *listing, const char *directory)
{
	const struct report *report = listing->report;
	const struct line *last = listing->lines + listing->count, *end;

	for (const struct line *line = listing->lines; line < last; line = end) {
		FILE *file = open_source(line->path.data, directory);

		for (end = line; end < last && !strcmp(end->path.data, line->path.data);)
			end++;
		if (!file)
			say("cannot read %s, so its lines have no text; name a checkout with --source DIR",
			    line->path.data);
		fprintf(report->out, "\n%7s %7s %10s %5s  ", "self", "total",
			unit_name(&report->profile->capture.events[report->event]), "line");
		print_text(report->out, line->path);
		fputc('\n', report->out);
		print_file(report, line, end, file);
		if (file)
			fclose(file);
	}
}

int print_annotated(const struct report *report, const struct pattern *method,
		    const char *directory)
{
	struct listing listing = { .report = report };
	int status = EXIT_DONE;

	fill(&listing, method);
	if (listing.count) {
		print_totals(report->out, report->profile, report->event);
		print_files(&listing, directory);
		print_notices(report->out, report->profile);
	} else {
		status = complain(
			EXIT_FAILED,
			"no sample that is shown has a Ruby line of '%s'; for a C method, annotate its caller",
			method->text);
	}
	free(listing.lines);
	return status;
}
