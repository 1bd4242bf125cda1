// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Puts back what a sample leaves out because the one before it had that too. */
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "report/collect/lane.h"

static __attribute__((noinline)) struct lane *open_lane(struct lanes *lanes, uint32_t number)
{
	struct lane *lane = xzalloc(sizeof(*lane));

	lane->ruby = path_new(RPROF_MAX_FRAMES + 1);
	if (lanes->native) {
		lane->native = path_new(RPROF_MAX_NATIVE);
		path_mark_seams(&lane->ruby, RPROF_MAX_FRAMES + 1, RPROF_ID_SEAM);
		path_mark_seams(&lane->native, RPROF_MAX_NATIVE, RPROF_IN_SEAM);
	}
	while (lanes->count <= number)
		array_append(lanes->all, lanes->count, NULL);
	return lanes->all[number] = lane;
}

static inline bool change(struct path *path, uint32_t most, uint32_t kept, const __u64 *words,
			  uint32_t count)
{
	if (kept > path->count || kept + count > most)
		return false;
	if (count || kept < path->count)
		path_change(path, kept, words, count);
	return true;
}

static inline bool keep_labels(struct lanes *lanes, struct lane *lane,
			       const struct rprof_sample *sample, const void *bytes)
{
	const size_t from =
		sample->labels == RPROF_LABELS_UNTRACED ? offsetof(struct rprof_labels, key) : 0;
	const size_t size = from + sample->labels_size;

	if (size < sizeof(*lane->labels) || size > RPROF_MAX_LABELS)
		return false;
	lane->labels = lane->labels ?: xzalloc(RPROF_MAX_LABELS);
	*lane->labels->trace_id = '\0';
	memcpy((char *)lane->labels + from, bytes, sample->labels_size);
	lane->edition = ++lanes->editions;
	numbered_put(lane->request);
	lane->request = NULL;
	return size == rprof_labels_size(lane->labels);
}

/* Gives the labels that were kept the statement of @sample, or none. */
static inline bool restate(struct lane *lane, const struct rprof_sample *sample, const void *bytes)
{
	const uint32_t len = sample->labels >> RPROF_WHOSE_BITS;
	struct rprof_labels *labels = lane->labels;
	uint32_t from;

	if (!labels)
		return false;
	labels->sql_len = len;
	labels->sql_cut = false;
	if (!len)
		return !sample->labels_size;
	from = sizeof(*labels) + rprof_statement_word(labels);
	if (from + sample->labels_size != rprof_labels_size(labels) ||
	    from + sample->labels_size > RPROF_MAX_LABELS)
		return false;
	memcpy((char *)labels + from, bytes, sample->labels_size);
	return true;
}

struct lane *lanes_take(struct lanes *lanes, const struct rprof_sample *sample)
{
	struct lane *lane = sample->lane < lanes->count ? lanes->all[sample->lane] : NULL;
	const __u64 *frames = sample_frames(sample), *labels = frames + sample->nr_frames;

	lane = lane ?: open_lane(lanes, sample->lane);
	if (!change(&lane->ruby, RPROF_MAX_FRAMES + 1, sample->kept_frames, frames,
		    sample->nr_frames))
		return NULL;
	if ((sample->kept_native || sample->nr_native || lane->native.count) &&
	    !change(&lane->native, RPROF_MAX_NATIVE, sample->kept_native, sample_native(sample),
		    sample->nr_native))
		return NULL;
	if (sample->labels == RPROF_LABELS_OWN)
		return lane;
	if (sample->labels < RPROF_LABELS_KEPT)
		return keep_labels(lanes, lane, sample, labels) ? lane : NULL;
	return restate(lane, sample, labels) ? lane : NULL;
}
