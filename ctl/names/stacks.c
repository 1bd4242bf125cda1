// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns the walker's frame ids into a capture's stacks, each of which is written once. */
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "lib/intern.h"
#include "names/backtrace.h"
#include "names/stacks.h"

#define MAX_DEPTH STACKS_MAX_DEPTH
#define NOT_WRITTEN UINT32_MAX

/* At this many distinct walks, all are forgotten, and their stacks written again when they recur. */
#define MAX_WALKS (1 << 17)

static const char *const mark_labels[RPROF_NR_MARKS] = {
	[RPROF_MARK_NONE] = "(unknown: never described)",
	[RPROF_MARK_GC] = "(garbage collection)",
	[RPROF_MARK_ATTACHING] = "(unknown: attaching)",
	[RPROF_MARK_OMITTED] = "(unknown: frames omitted)",
	[RPROF_MARK_UNREADABLE] = "(unknown: memory not readable)",
	[RPROF_MARK_INVALID] = "(unknown: moved or invalid object)",
	[RPROF_MARK_OVER_BUDGET] = "(unknown: too many new frames for one sample)",
	[RPROF_MARK_CHANGED] = "(unknown: changed while it was read)",
	[RPROF_MARK_BETWEEN_TICKS] = "(unknown: ran between ticks)",
};

struct frame {
	struct code *code;
	enum capture_kind kind;
	int32_t line;
	uint64_t function; /* as in struct rprof_frame */
	uint32_t written[2]; /* the capture's ids: with its own location, and with its caller's */
};

/* The frame that a new walk last had at some depth. At first that is frame 0, with the id 0. */
struct step {
	uint32_t frame;
	uint32_t depth; /* if a backtrace shows it: how many it shows around it */
};

/* Each table numbers hashes, and the array after it is indexed by that number. */
struct stacks {
	struct capture_writer *writer;

	struct address_table code_ids;
	struct code **codes;
	uint32_t nr_codes;

	struct address_table frame_ids;
	struct frame *frames;
	uint32_t nr_frames;

	/* Walks that differ only in hidden frames share a stack. */
	struct address_table walk_hashes;
	uint32_t *walks;
	uint32_t nr_walks;
	struct address_table stack_hashes;
	uint32_t first_stack; /* the capture's id for the first of those */

	struct code marks[RPROF_NR_MARKS];
	struct backtrace_frame backtrace[MAX_DEPTH];
	struct step steps[MAX_DEPTH]; /* outermost first */
	__u64 ids[MAX_DEPTH]; /* the outermost is last */
	uint32_t nr_steps;
	struct outlined outline[RPROF_MAX_FRAMES + 1];

	uint32_t stack[MAX_DEPTH]; /* the outermost frame is last */
	uint64_t hashes[MAX_DEPTH + 1]; /* of that many outermost frames; the first is the seed */
	uint32_t depth;
	uint32_t shared; /* how many are still those of the last stack written */
};

/* Returns the frame's index. Only a frame's first definition counts: the others repeat it. */
static uint32_t add_frame(struct stacks *stacks, uint64_t id, struct code *code,
			  enum capture_kind kind, int32_t line)
{
	const uint32_t index = address_intern(&stacks->frame_ids, id);

	if (index == stacks->nr_frames)
		array_append(stacks->frames, stacks->nr_frames,
			     ((struct frame){ code, kind, line, 0, { NOT_WRITTEN, NOT_WRITTEN } }));
	return index;
}

/* add_frame() would do, but this runs for every frame that changes, and a lookup costs less. */
static uint32_t find_frame(struct stacks *stacks, uint64_t id)
{
	const uint32_t index = address_find(&stacks->frame_ids, id);

	if (index != ADDRESS_UNKNOWN)
		return index;
	return add_frame(stacks, id, &stacks->marks[RPROF_MARK_NONE], CAPTURE_UNKNOWN, 0);
}

struct stacks *stacks_new(struct capture_writer *writer)
{
	struct stacks *stacks = xzalloc(sizeof(*stacks));

	stacks->writer = writer;
	stacks->hashes[0] = random_bits();

	for (int mark = 0; mark < RPROF_NR_MARKS; mark++) {
		stacks->marks[mark] = (struct code){
			.role = ROLE_MARK,
			.label = { mark_labels[mark], strlen(mark_labels[mark]) },
		};
		add_frame(stacks, mark, &stacks->marks[mark],
			  mark == RPROF_MARK_GC ? CAPTURE_GC : CAPTURE_UNKNOWN, 0);
	}
	return stacks;
}

static void forget_stacks(struct stacks *stacks)
{
	stacks->first_stack += stacks->stack_hashes.count;
	address_table_free(&stacks->stack_hashes);
	address_table_free(&stacks->walk_hashes);
	free(stacks->walks);
	stacks->walks = NULL;
	stacks->nr_walks = 0;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	for (uint32_t i = 0; i < stacks->nr_codes; i++)
		code_free(stacks->codes[i]);
	free(stacks->codes);
	free(stacks->frames);
	address_table_free(&stacks->code_ids);
	address_table_free(&stacks->frame_ids);
	forget_stacks(stacks);
	free(stacks);
}

/* Returns the code with this id. It is read from @record if it is new; NULL if it cannot be. */
static struct code *find_code(struct stacks *stacks, uint64_t id, const struct rprof_code *record)
{
	const uint32_t index = address_intern(&stacks->code_ids, id);

	if (index == stacks->nr_codes)
		array_append(stacks->codes, stacks->nr_codes, record ? code_read(record) : NULL);
	return stacks->codes[index];
}

bool stacks_define(struct stacks *stacks, const struct rprof_record *record)
{
	const struct rprof_frame *frame = (const struct rprof_frame *)record;
	const struct rprof_code *names = (const struct rprof_code *)record;
	struct code *code;

	if (record->type == RPROF_RECORD_CODE && record->size >= sizeof(*names))
		return find_code(stacks, names->id, names);
	if (record->type != RPROF_RECORD_FRAME || record->size != sizeof(*frame))
		return false;

	code = find_code(stacks, frame->code, NULL);
	if (code) {
		const uint32_t index =
			add_frame(stacks, frame->id, code, CAPTURE_RUBY, frame->line);

		stacks->frames[index].function = frame->function;
	}
	return code;
}

static uint32_t write_new_frame(struct stacks *stacks, const struct frame *frame, bool borrows)
{
	static const struct capture_text no_path;
	struct code *code = frame->code;

	if (!code->functions[borrows])
		code->functions[borrows] =
			1 + capture_function(stacks->writer, borrows ? CAPTURE_CFUNC : frame->kind,
					     code->label, borrows ? no_path : code->path);
	return capture_frame(stacks->writer, code->functions[borrows] - 1,
			     borrows ? 0 : frame->line);
}

static inline uint32_t write_frame(struct stacks *stacks, struct frame *frame, bool borrows)
{
	if (frame->written[borrows] == NOT_WRITTEN)
		frame->written[borrows] = write_new_frame(stacks, frame, borrows);
	return frame->written[borrows];
}

/*
 * Frame ids are random already, so this need only keep their order. A product's high bits never
 * reach its low ones, which a long and regular recursion could turn into a collision: hence the turn.
 */
static uint64_t hash_walk(uint64_t hash, const __u64 *ids, uint32_t count)
{
	for (; count >= 8; count -= 8) {
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++)
			hash = (hash ^ *ids++) * GOLDEN_RATIO_64;
		hash = hash << 31 | hash >> 33;
	}
	while (count--)
		hash = (hash ^ *ids++) * GOLDEN_RATIO_64;
	return hash;
}

/* Makes @frame the innermost of the stack being built. */
static void push(struct stacks *stacks, uint32_t frame)
{
	const uint32_t depth = stacks->depth++;
	uint32_t *slot = &stacks->stack[MAX_DEPTH - 1 - depth];

	if (*slot != frame && depth < stacks->shared)
		stacks->shared = depth;
	*slot = frame;
	stacks->hashes[depth + 1] = rprof_hash(stacks->hashes[depth], frame);
}

/* Writes the stack that was built, unless it is known, as a change to the last one written. */
static uint32_t write_stack(struct stacks *stacks)
{
	const uint32_t depth = stacks->depth, known = stacks->stack_hashes.count;
	const uint32_t index = address_intern(&stacks->stack_hashes, stacks->hashes[depth]);
	const uint32_t shared = stacks->shared < depth ? stacks->shared : depth;

	if (index < known)
		return stacks->first_stack + index;
	stacks->shared = depth;
	return capture_stack(stacks->writer, &stacks->stack[MAX_DEPTH - depth], depth - shared,
			     shared);
}

/* How many outermost frames of a walk are those of the last, and show in a backtrace as they did. */
static uint32_t count_settled(const struct stacks *stacks, const __u64 *ids, uint32_t count)
{
	const uint32_t most = count < stacks->nr_steps ? count : stacks->nr_steps;
	const struct step *steps = stacks->steps;
	const __u64 *ours = ids + count, *theirs = stacks->ids + MAX_DEPTH;
	ptrdiff_t same = 0;

	while (same + 4 <= most && !memcmp(ours - same - 4, theirs - same - 4, 4 * sizeof(*ids)))
		same += 4;
	while (same < most && ours[-same - 1] == theirs[-same - 1])
		same++;
	for (; same >= 2; same--)
		if (backtrace_is_seam(stacks->frames[steps[same - 1].frame].code,
				      stacks->frames[steps[same - 2].frame].code))
			return same - 2;
	return 0;
}

/*
 * One walk is much like the last, so only what lies inside its @settled frames is looked up. Leaves
 * those of them that show in the backtrace, and returns their number.
 */
static uint32_t trace_back(struct stacks *stacks, const __u64 *ids, uint32_t count,
			   uint32_t settled)
{
	struct backtrace_frame *backtrace = stacks->backtrace;
	struct step *steps = stacks->steps;

	for (uint32_t i = 0; i < count - settled; i++) {
		const uint32_t at = count - 1 - i;

		if (stacks->ids[MAX_DEPTH - 1 - at] != ids[i])
			steps[at].frame = find_frame(stacks, ids[i] & ~RPROF_ID_SEAM);
		stacks->ids[MAX_DEPTH - 1 - at] = ids[i];
		backtrace[i].index = at;
		backtrace[i].code = stacks->frames[steps[at].frame].code;
	}
	stacks->nr_steps = count;
	return backtrace_apply(backtrace, count - settled);
}

static void translate(struct stacks *stacks, const __u64 *ids, uint32_t count)
{
	const uint32_t settled = count_settled(stacks, ids, count);
	const struct backtrace_frame *backtrace = stacks->backtrace;

	stacks->depth = settled ? stacks->steps[settled].depth : 0;
	for (uint32_t i = trace_back(stacks, ids, count, settled); i--;) {
		struct step *step = &stacks->steps[backtrace[i].index];

		step->depth = stacks->depth;
		push(stacks,
		     write_frame(stacks, &stacks->frames[step->frame], backtrace[i].borrows));
	}
}

uint64_t stacks_hash(const struct stacks *stacks, uint64_t head, const __u64 *words, uint32_t count)
{
	return hash_walk(rprof_hash(stacks->hashes[0], head), words, count);
}

uint32_t stacks_id(struct stacks *stacks, const __u64 *ids, uint32_t count)
{
	uint32_t index;

	if (stacks->nr_walks == MAX_WALKS)
		forget_stacks(stacks);
	index = address_intern(&stacks->walk_hashes, stacks_hash(stacks, count, ids, count));
	if (index == stacks->nr_walks) {
		translate(stacks, ids, count);
		array_append(stacks->walks, stacks->nr_walks, write_stack(stacks));
	}
	return stacks->walks[index];
}

const struct outlined *stacks_outline(struct stacks *stacks, const __u64 *ids, uint32_t count,
				      uint32_t *same)
{
	const uint32_t settled = count_settled(stacks, ids, count);
	const struct backtrace_frame *shown = stacks->backtrace;
	uint32_t left = trace_back(stacks, ids, count, settled);

	for (uint32_t at = settled; at < count; at++) {
		struct frame *frame = &stacks->frames[stacks->steps[at].frame];
		struct outlined *out = &stacks->outline[at];

		*out = (struct outlined){ STACKS_HIDDEN, ids[count - 1 - at] & RPROF_ID_SEAM,
					  frame->function };
		if (left && shown[left - 1].index == at)
			out->frame = write_frame(stacks, frame, shown[--left].borrows);
	}
	*same = settled;
	return stacks->outline;
}

uint32_t stacks_extend(struct stacks *stacks, uint32_t kept, const uint32_t *frames, uint32_t count)
{
	uint32_t *slots = &stacks->stack[MAX_DEPTH - 1 - kept];
	uint64_t *hashes = &stacks->hashes[kept];
	ptrdiff_t same = 0;

	if (stacks->stack_hashes.count == MAX_WALKS)
		forget_stacks(stacks);
	while (same < count && kept + same < stacks->depth && slots[-same] == frames[same])
		same++;
	if (same < count && kept + same < stacks->shared)
		stacks->shared = kept + same;
	for (uint64_t hash = hashes[same]; same < count; same++) {
		slots[-same] = frames[same];
		hashes[same + 1] = hash = rprof_hash(hash, frames[same]);
	}
	stacks->depth = kept + count;
	return write_stack(stacks);
}
