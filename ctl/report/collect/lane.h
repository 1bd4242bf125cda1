/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts back what a sample leaves out because the one before it had that too. */
#ifndef RPROF_REPORT_COLLECT_LANE_H
#define RPROF_REPORT_COLLECT_LANE_H

#include "names/path.h"
#include "report/collect/numbering.h"

/* The latest sample of one lane, made whole. */
struct lane {
	struct path ruby, native;

	struct rprof_labels *labels; /* that it was told to keep, or NULL */
	uint64_t edition; /* as in struct note */
	struct numbered *request; /* that they name, once that has been asked */
};

/* A zeroed one is ready for use. */
struct lanes {
	struct lane **all; /* by number */
	uint32_t count;
	uint64_t editions;
	bool native; /* its user sets this first, if samples have native frames */
};

static inline const __u64 *sample_kernel(const struct rprof_sample *sample)
{
	return sample->words + RPROF_WORDS((size_t)sample->name_len);
}

static inline const __u64 *sample_native(const struct rprof_sample *sample)
{
	return sample_kernel(sample) + sample->nr_kernel;
}

static inline const __u64 *sample_frames(const struct rprof_sample *sample)
{
	return sample_native(sample) + sample->nr_native;
}

static inline struct rprof_labels *sample_labels(const struct rprof_sample *sample)
{
	return (struct rprof_labels *)(sample_frames(sample) + sample->nr_frames);
}

/*
 * Takes the next sample that is not bare, whose size fits its counts. Returns its lane, or NULL if
 * it would keep what is not there, or be too deep.
 */
struct lane *lanes_take(struct lanes *lanes, const struct rprof_sample *sample);

#endif
