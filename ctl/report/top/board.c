// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps the last seconds' samples and the sums of all, by thread, and tabulates a part of them. */
#include <stdlib.h>
#include <sys/param.h>

#include "report/print/print.h"
#include "report/print/methods.h"
#include "report/top/board.h"

#define WINDOW_NS (WINDOW_SECONDS * NSEC_PER_SEC)
#define FIRST_ROOM 1024

struct recent {
	uint64_t time_ns;
	uint64_t weight;
	uint32_t event;
	uint32_t thread;
	uint32_t nodes[NR_BOARD_VIEWS];
};

void board_init(struct board *board, struct profile *profile, const struct capture_span *span)
{
	static const struct shape by_request = { .group_by = { "request" }, .nr_group_by = 1 };
	const bool grouped = profile->shape.nr_group_by;

	*board = (struct board){ profile, span, .thread = CAPTURE_NONE,
				 .view = grouped ? OF_GROUPS : OF_METHODS,
				 .groups = grouped ? profile->shape : by_request };
	profile->shape.nr_group_by = 0;
	profile->shape.hide_callees = true;
	profile->selection.idle = profile->selection.idle ?: IDLE_DROPPED;
}

void board_free(struct board *board)
{
	board_clear(board);
	pair_table_free(&board->sources);
	free(board->recent);
	free(board->methods);
	free(board->totals);
}

void board_clear(struct board *board)
{
	sums_free(&board->sums[OF_METHODS]);
	sums_free(&board->sums[OF_GROUPS]);
	board->nr_recent = 0;
	board->since_ns = board->span->end_ns;
}

static uint64_t first_ns(const struct board *board, bool all_time)
{
	const uint64_t since_ns = MAX(board->since_ns, board->span->start_ns);

	if (all_time || board->span->end_ns - since_ns < WINDOW_NS)
		return since_ns;
	return board->span->end_ns - WINDOW_NS;
}

/* Old samples go when room is needed, so that the cost of each is constant. */
static void make_room(struct board *board)
{
	const uint64_t from_ns = first_ns(board, false);
	size_t kept = 0;

	for (size_t i = 0; i < board->nr_recent; i++) {
		if (board->recent[i].time_ns >= from_ns)
			board->recent[kept++] = board->recent[i];
	}
	board->nr_recent = kept;
	board->room = MAX(2 * kept, FIRST_ROOM);
	board->recent = xreallocarray(board->recent, board->room, sizeof(*board->recent));
}

void board_add(struct board *board, struct capture_entry *entry)
{
	struct profile *profile = board->profile;
	struct recent recent;
	uint32_t source;

	if (entry->lost) {
		profile_add(profile, board->span, entry, COHORT_SURVIVORS);
		return;
	}
	if (!profile_shows(profile, entry->event) || !select_entry(profile, board->span, entry))
		return;
	recent = (struct recent){ entry->time_ns, entry->weight, entry->event,
				  .thread = entry->thread };
	recent.nodes[OF_METHODS] = reshape(profile, entry, NULL);
	recent.nodes[OF_GROUPS] = reshape_groups(profile, entry, CAPTURE_ROOT,
						 board->groups.group_by, board->groups.nr_group_by);
	source = intern_pair(&board->sources, entry->event, entry->thread);
	for (enum board_view view = 0; view < NR_BOARD_VIEWS; view++)
		amount_add(sums_at(&board->sums[view], source, recent.nodes[view]), entry->weight);
	if (board->nr_recent == board->room)
		make_room(board);
	board->recent[board->nr_recent++] = recent;
}

/* Pids come in order of number. */
void board_next_process(struct board *board, int step)
{
	const struct capture *capture = &board->profile->capture;
	uint32_t next = 0;

	for (uint32_t i = 0; i < capture->nr_threads; i++) {
		const uint32_t pid = capture->threads[i].pid;

		if ((!board->pid || compare(pid, board->pid) == step) &&
		    (!next || compare(next, pid) == step))
			next = pid;
	}
	board->pid = next;
	board->thread = CAPTURE_NONE;
}

/* CAPTURE_NONE lies just before thread 0. */
void board_next_thread(struct board *board, int step)
{
	const struct capture *capture = &board->profile->capture;
	const uint32_t choices = capture->nr_threads + 1;

	do
		board->thread = (board->thread + 1 + choices + step) % choices - 1;
	while (board->thread != CAPTURE_NONE && board->pid &&
	       capture->threads[board->thread].pid != board->pid);
}

static bool has_methods(const struct profile *profile, uint32_t event)
{
	return profile_shows(profile, event) && !is_fate(&profile->capture.events[event]);
}

void board_next_event(struct board *board)
{
	const uint32_t count = board->profile->capture.nr_events;

	for (uint32_t i = 1; i <= count; i++) {
		if (has_methods(board->profile, (board->event + i) % count)) {
			board->event = (board->event + i) % count;
			return;
		}
	}
}

/* A thread that was renamed has several ids. */
static bool is_picked(const struct board *board, uint32_t event, uint32_t id)
{
	const struct capture_thread *threads = board->profile->capture.threads;

	if (event != board->event || (board->pid && threads[id].pid != board->pid))
		return false;
	return board->thread == CAPTURE_NONE || id == board->thread ||
	       (threads[id].tid && threads[id].tid == threads[board->thread].tid);
}

static void pick(struct board *board, uint32_t node, struct amount amount)
{
	struct event_totals *totals = &board->profile->totals[board->event];
	struct amount *sum = sums_at(&board->profile->samples, board->event, node);

	amount.weight = MIN(amount.weight, UINT64_MAX - totals->weight);
	sum->samples += amount.samples;
	sum->weight += amount.weight;
	totals->samples += amount.samples;
	totals->weight += amount.weight;
}

static void pick_all(struct board *board)
{
	const struct sums *sums = &board->sums[board->view];

	for (uint32_t i = 0; i < sums->keys.count; i++) {
		const struct pair key = sums->keys.pairs[i];
		const struct pair source = board->sources.pairs[key.first];

		if (is_picked(board, source.first, source.second))
			pick(board, key.second, sums->amounts[i]);
	}
}

static void pick_recent(struct board *board)
{
	const bool is_wall = capture_event_waits(&board->profile->capture.events[board->event]);
	const uint64_t from_ns = first_ns(board, false);

	for (size_t i = 0; i < board->nr_recent; i++) {
		const struct recent *entry = &board->recent[i];
		struct amount amount = { 1, entry->weight };

		if (entry->time_ns < from_ns || !is_picked(board, entry->event, entry->thread))
			continue;
		/* A long wait began before the window. */
		if (is_wall)
			amount.weight = MIN(amount.weight, entry->time_ns - from_ns);
		pick(board, entry->nodes[board->view], amount);
	}
}

static int by_order(const void *left, const void *right, void *context)
{
	const struct method *a = left, *b = right;
	const struct board *board = context;
	int order = 0;

	if (board->order == BY_SELF)
		order = compare(b->self, a->self) ?: compare(b->total, a->total);
	else if (board->order == BY_TOTAL)
		order = compare(b->total, a->total) ?: compare(b->self, a->self);
	return order ?: compare_functions(&board->profile->capture, a->function, b->function);
}

void board_sort(struct board *board)
{
	if (board->methods)
		qsort_r(board->methods, board->nr_methods, sizeof(*board->methods), by_order,
			board);
}

static char *describe_totals(const struct board *board)
{
	const struct profile *profile = board->profile;
	const uint64_t ns = board->span->end_ns - first_ns(board, board->all_time);
	char *samples = describe_samples(profile, board->event);
	const uint64_t lost = profile->totals[board->event].lost;
	struct text_stream line;

	text_stream_open(&line);
	fprintf(line.out, "%s; during %s %s", samples, board->all_time ? "all" : "the last",
		spell_time(ns).text);
	if (profile->selection.idle == IDLE_DROPPED &&
	    capture_event_is(&profile->capture.events[board->event], "wall"))
		fputs("; without idle", line.out);
	if (lost)
		fprintf(line.out, "; lost %s since the start", spell_samples(lost).text);
	free(samples);
	return text_stream_close(&line);
}

void board_update(struct board *board)
{
	struct profile *profile = board->profile;

	if (!profile->capture.nr_events)
		return;
	if (!has_methods(profile, board->event))
		board_next_event(board);
	sums_free(&profile->samples);
	profile->totals[board->event].samples = 0;
	profile->totals[board->event].weight = 0;
	if (board->all_time)
		pick_all(board);
	else
		pick_recent(board);

	free(board->methods);
	free(board->totals);
	roots_find(&profile->roots, &profile->capture);
	board->methods = methods_of_event(profile, board->event, &board->nr_methods);
	board->totals = describe_totals(board);
	board_sort(board);
}

static void print_picked(const struct board *board, FILE *out)
{
	static const char *const orders[] = { "self", "total", "name" };
	const struct capture *capture = &board->profile->capture;
	const struct capture_process *process = capture_process_of(capture, board->pid);

	fprintf(out, "by %s, of ", orders[board->order]);
	if (board->thread != CAPTURE_NONE) {
		print_thread(out, &capture->threads[board->thread]);
	} else if (!board->pid) {
		fputs("all processes", out);
	} else {
		fprintf(out, "pid %u%s", board->pid, process->pid ? ": " : "");
		print_text(out, process->command);
	}
	fputc('\n', out);
}

static void print_last_notice(const struct profile *profile, FILE *out)
{
	for (uint32_t i = profile->capture.nr_notices; i--;) {
		char *text;

		if (!profile_shows_notice(profile, &profile->capture.notices[i]))
			continue;
		text = describe_notice(&profile->capture, &profile->capture.notices[i]);
		fprintf(out, "note: %s", text);
		free(text);
		break;
	}
	fputc('\n', out);
}

void board_print(const struct board *board, FILE *out, uint32_t first, const struct style *style)
{
	fprintf(out, "%s\n", board->totals ?: "no samples");
	print_picked(board, out);
	print_last_notice(board->profile, out);
	if (!board->methods)
		return;
	first = MIN(first, board->nr_methods);
	print_methods(&(struct method_table){
		.out = out,
		.style = style,
		.profile = board->profile,
		.event = board->event,
		.methods = board->methods + first,
		.count = MIN(style->rows, board->nr_methods - first),
		.of_groups = board->view == OF_GROUPS,
	});
}
