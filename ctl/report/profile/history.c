// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells what an object that was never freed has been through.
 *
 * One made at a GC.count of N has outlived a collection once the sweep of collection N + 1 is over.
 * Three things show that: a record of the count, a later object's generation, and a run of frees
 * that no allocation interrupts, as a lazy sweep would be. The last two serve for a process that
 * ends soon after a collection, and for a capture that has no records of the count.
 *
 * A minor collection counts as much as a major one.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/array.h"
#include "report/profile/history.h"
#include "report/profile/profile.h"

/* A daemon forks twice. This only bounds the work that a made-up capture can cause. */
#define MAX_HEIRS 64
/* Two captures are of one boot if they agree on its time to within what a clock is corrected by. */
#define SAME_BOOT_NS (5 * NSEC_PER_SEC)

struct history_file {
	struct capture_span span;
	struct capture_origin origin;
	uint32_t first; /* of the files of one session that adjoin this one */
	uint64_t run_end_ns; /* in that first one: where they end */
};

/* What was known of one process at one time. */
struct history_mark {
	uint32_t pid;
	uint32_t file; /* once concluded, the first of its run */
	uint64_t time_ns;
	int64_t started, finished; /* collections */

	int64_t sweeping; /* the latest collection that is known to have freed something */
	bool allocated; /* since its first free */
	bool lazy; /* it went on after that */
	bool unfinished; /* says a record that came after its latest free */

	bool exited;
	bool last; /* the session ended with it */
	uint32_t heir; /* has the objects up to @inherited from then on; or 0 */
	int64_t inherited;

	const struct history_mark *end; /* the last mark of this process in the run */
	bool unfollowed; /* a later run has the process too */
};

static int64_t number_in(const struct capture *capture, const struct capture_entry *sample,
			 const char *name)
{
	const struct capture_value value = entry_field(capture, sample, name);

	return value.kind == CAPTURE_INTEGER ? MAX(value.integer, 0) : 0;
}

/* A count below @started, or anything after an exit, may be of another process with that pid. */
static struct history_mark *mark_of(struct history *history, const struct capture *capture,
				    const struct capture_entry *sample, int64_t started)
{
	const struct history_mark fresh = { .pid = capture->threads[sample->thread].pid,
					    .file = history->nr_files };
	const bool is_exit = capture_event_is(&capture->events[sample->event], CAPTURE_TYPE_EXIT);
	size_t *latest = pair_item(&history->pids, history->latest, fresh.pid, 0);
	struct history_mark *mark = *latest ? &history->marks[*latest - 1] : NULL;

	if (!mark || (mark->exited && !is_exit) || started < mark->started) {
		array_append(history->marks, history->nr_marks, fresh);
		*latest = history->nr_marks;
		mark = &history->marks[*latest - 1];
	}
	mark->time_ns = MAX(mark->time_ns, sample->time_ns);
	return mark;
}

static struct history_mark *note_count(struct history *history, const struct capture *capture,
				       const struct capture_entry *sample, int64_t started,
				       int64_t finished)
{
	struct history_mark *mark = mark_of(history, capture, sample, started);

	mark->started = started;
	mark->finished = MAX(mark->finished, finished);
	return mark;
}

void history_add(struct history *history, const struct capture *capture,
		 const struct capture_entry *sample)
{
	const struct capture_event *event = &capture->events[sample->event];

	if (capture_event_allocates(event)) {
		const int64_t generation = number_in(capture, sample, "generation");

		note_count(history, capture, sample, generation, generation - 1)->allocated |=
			capture_event_is(event, "alloc");
	} else if (capture_event_is(event, CAPTURE_TYPE_COLLECTED)) {
		const int64_t started = number_in(capture, sample, "started");
		const int64_t finished = number_in(capture, sample, "finished");

		note_count(history, capture, sample, started, finished)->unfinished = finished <
										      started;
	} else if (capture_event_is(event, CAPTURE_TYPE_EXIT)) {
		struct history_mark *mark = mark_of(history, capture, sample, INT64_MAX);

		mark->exited = true;
		mark->last |= !!number_in(capture, sample, "last");
		mark->heir = mark->heir ?: number_in(capture, sample, "heir");
		mark->inherited = MAX(mark->inherited, number_in(capture, sample, "inherited"));
	}
}

void history_add_death(struct history *history, const struct capture *capture,
		       const struct capture_entry *sample, int64_t generation)
{
	struct history_mark *mark = mark_of(history, capture, sample, INT64_MAX);
	const int64_t sweeping = MAX(generation + (generation < INT64_MAX), mark->started);

	if (sweeping > mark->sweeping) {
		mark->sweeping = sweeping;
		mark->allocated = false;
		mark->lazy = false;
	}
	mark->lazy |= mark->allocated;
	mark->unfinished = false;
}

void history_end_file(struct history *history, const struct capture_reader *reader)
{
	const struct history_file file = { .span = reader->span, .origin = reader->origin };

	array_append(history->files, history->nr_files, file);
	pair_table_free(&history->pids);
	free(history->latest);
	history->latest = NULL;
}

static int by_start(const void *left, const void *right, void *data)
{
	const struct history_file *files = data;

	return compare(files[*(const uint32_t *)left].span.start_ns,
		       files[*(const uint32_t *)right].span.start_ns);
}

/* An interval of a session begins at the very nanosecond at which the one before it ends. */
static void join_files(struct history *history)
{
	uint32_t *order = xreallocarray(NULL, history->nr_files + 1, sizeof(*order));
	uint32_t *firsts = xreallocarray(NULL, 2 * history->nr_files + 1, sizeof(*firsts));
	struct history_file *files = history->files;
	struct string_table joints = {};

	for (uint32_t i = 0; i < history->nr_files; i++)
		order[i] = i;
	qsort_r(order, history->nr_files, sizeof(*order), by_start, files);
	for (uint32_t i = 0; i < history->nr_files; i++) {
		struct history_file *file = &files[order[i]];
		const uint64_t start[] = { file->origin.session_ns, file->span.start_ns };
		const uint64_t end[] = { file->origin.session_ns, file->span.end_ns };
		const uint32_t known = joints.count;
		const uint32_t joint = intern_string(&joints, start, sizeof(start));

		if (joint == known)
			firsts[joint] = order[i];
		file->first = firsts[joint];
		firsts[intern_string(&joints, end, sizeof(end))] = file->first;
		files[file->first].run_end_ns = MAX(files[file->first].run_end_ns, end[1]);
	}
	string_table_free(&joints);
	free(firsts);
	free(order);
}

static int by_process(const void *left, const void *right, void *files)
{
	const struct history_mark *a = left, *b = right;

	return compare(a->pid, b->pid)			   ?:
		       by_start(&a->file, &b->file, files) ?:
		       compare(a->file, b->file)	   ?:
		       compare(a->time_ns, b->time_ns)	   ?:
		       compare(a->exited, b->exited)	   ?:
							     compare(a->last, b->last);
}

static bool comes_after(const struct history_file *later, const struct history_file *run)
{
	const uint64_t apart_ns = later->origin.boot_unix_ns - run->origin.boot_unix_ns;

	return later->span.start_ns >= run->run_end_ns && MIN(apart_ns, -apart_ns) < SAME_BOOT_NS;
}

/* Gives @mark what @next knows, which is a later one of the same pid. */
static void look_ahead(const struct history *history, struct history_mark *mark,
		       const struct history_mark *next)
{
	if (next->file != mark->file) {
		mark->unfollowed =
			comes_after(&history->files[next->file], &history->files[mark->file]);
	} else if (mark->exited) {
		mark->last |= next->last && next->time_ns == mark->time_ns;
	} else {
		mark->finished = MAX(mark->finished, next->finished);
		mark->end = next->end;
	}
}

void history_conclude(struct history *history)
{
	struct history_mark *marks = history->marks;

	join_files(history);
	for (size_t i = 0; i < history->nr_marks; i++)
		marks[i].file = history->files[marks[i].file].first;
	if (marks)
		qsort_r(marks, history->nr_marks, sizeof(*marks), by_process, history->files);

	for (size_t i = history->nr_marks; i--;) {
		struct history_mark *mark = &marks[i];
		const bool goes_on = i + 1 < history->nr_marks && mark[1].pid == mark->pid;
		/* A sweep that the end of a file cuts may only seem to be over. */
		const bool in_doubt = mark->lazy || mark->unfinished ||
				      (goes_on && mark[1].file == mark->file &&
				       mark[1].sweeping == mark->sweeping);

		mark->finished = MAX(mark->finished, mark->sweeping - in_doubt);
		mark->end = mark;
		if (goes_on)
			look_ahead(history, mark, mark + 1);
	}
}

static bool is_of(const struct history_mark *mark, const struct history_mark *key)
{
	return mark->pid == key->pid && mark->file == key->file;
}

/* The first mark of the process from the key's time on; failing that, its last; or NULL. */
static const struct history_mark *find_mark(const struct history *history,
					    const struct history_mark *key)
{
	const struct history_mark *marks = history->marks;
	size_t low = 0, high = history->nr_marks;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (by_process(&marks[middle], key, history->files) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < history->nr_marks && is_of(&marks[low], key))
		return &marks[low];
	return low && is_of(&marks[low - 1], key) && !marks[low - 1].exited ? &marks[low - 1] :
									      NULL;
}

enum cohort history_judge(const struct history *history, const struct history_birth *birth)
{
	struct history_mark key = { .pid = birth->pid,
				    .file = history->files[birth->file].first,
				    .time_ns = birth->time_ns };
	bool outlived = false;

	for (unsigned int i = 0; i < MAX_HEIRS; i++) {
		const struct history_mark *mark = find_mark(history, &key), *end;

		if (!mark)
			break;
		end = mark->end;
		outlived |= mark->finished > birth->generation;
		if (!end->exited && end->unfollowed)
			return COHORT_UNFOLLOWED;
		if (!end->exited || end->last)
			break;
		if (!end->heir || birth->id > end->inherited)
			return outlived ? COHORT_ENDED : COHORT_ENDED_YOUNG;
		key.pid = end->heir;
		key.time_ns = end->time_ns;
	}
	return outlived ? COHORT_SURVIVORS : COHORT_YOUNG;
}

const struct capture_span *history_span(const struct history *history, uint32_t file)
{
	return &history->files[file].span;
}

void history_free(struct history *history)
{
	free(history->marks);
	free(history->files);
}
