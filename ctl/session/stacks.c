// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns the walker's frame ids into a capture's stacks, each of which is written once. */
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "ruby/backtrace.h"
#include "session/stacks.h"
#include "util/array.h"
#include "util/intern.h"

#define MAX_DEPTH (RPROF_MAX_NATIVE + RPROF_MAX_FRAMES + 1)
#define NOT_WRITTEN UINT32_MAX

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
	const struct code *code;
	enum capture_kind kind;
	int32_t line;
	uint32_t written[2]; /* the capture's ids: with its own location, and with its caller's */
};

/* Each table numbers hashes, and the array after it is indexed by that number. */
struct stacks {
	struct capture_writer *writer;
	uint64_t seed;

	struct pair_table code_ids;
	struct code **codes;
	uint32_t nr_codes;

	struct pair_table frame_ids;
	struct frame *frames;
	uint32_t nr_frames;

	/* Walks that differ only in hidden frames share a stack. */
	struct pair_table walk_hashes;
	uint32_t *walks;
	uint32_t nr_walks;
	struct pair_table stack_hashes; /* numbered as in the capture */

	struct code marks[RPROF_NR_MARKS];
	struct backtrace_frame backtrace[MAX_DEPTH];
	uint32_t next[MAX_DEPTH], last[MAX_DEPTH], last_depth;
};

static uint32_t number(struct pair_table *table, uint64_t hash)
{
	return intern_pair(table, hash >> 32, hash);
}

/* Returns the frame's index. Only a frame's first definition counts: the others repeat it. */
static uint32_t add_frame(struct stacks *stacks, uint64_t id, const struct code *code,
			  enum capture_kind kind, int32_t line)
{
	const uint32_t index = number(&stacks->frame_ids, id);

	if (index == stacks->nr_frames)
		array_append(stacks->frames, stacks->nr_frames,
			     ((struct frame){ code, kind, line, { NOT_WRITTEN, NOT_WRITTEN } }));
	return index;
}

struct stacks *stacks_new(struct capture_writer *writer)
{
	struct stacks *stacks = xzalloc(sizeof(*stacks));

	stacks->writer = writer;
	if (getrandom(&stacks->seed, sizeof(stacks->seed), GRND_NONBLOCK) < 0)
		stacks->seed = now_ns();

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

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	for (uint32_t i = 0; i < stacks->nr_codes; i++)
		code_free(stacks->codes[i]);
	free(stacks->codes);
	free(stacks->frames);
	free(stacks->walks);
	pair_table_free(&stacks->code_ids);
	pair_table_free(&stacks->frame_ids);
	pair_table_free(&stacks->walk_hashes);
	pair_table_free(&stacks->stack_hashes);
	free(stacks);
}

/* Returns the code with this id. It is read from @record if it is new; NULL if it cannot be. */
static const struct code *find_code(struct stacks *stacks, uint64_t id,
				    const struct rprof_code *record)
{
	const uint32_t index = number(&stacks->code_ids, id);

	if (index == stacks->nr_codes)
		array_append(stacks->codes, stacks->nr_codes, record ? code_read(record) : NULL);
	return stacks->codes[index];
}

bool stacks_define(struct stacks *stacks, const struct rprof_record *record)
{
	const struct rprof_frame *frame = (const struct rprof_frame *)record;
	const struct rprof_code *names = (const struct rprof_code *)record;
	const struct code *code;

	if (record->type == RPROF_RECORD_CODE && record->size >= sizeof(*names))
		return find_code(stacks, names->id, names);
	if (record->type != RPROF_RECORD_FRAME || record->size != sizeof(*frame))
		return false;

	code = find_code(stacks, frame->code, NULL);
	if (code)
		add_frame(stacks, frame->id, code, CAPTURE_RUBY, frame->line);
	return code;
}

static uint32_t write_frame(struct stacks *stacks, struct frame *frame, bool borrows)
{
	if (frame->written[borrows] == NOT_WRITTEN) {
		static const struct capture_text no_path;
		const uint32_t function =
			capture_function(stacks->writer, borrows ? CAPTURE_CFUNC : frame->kind,
					 frame->code->label, borrows ? no_path : frame->code->path);

		frame->written[borrows] =
			capture_frame(stacks->writer, function, borrows ? 0 : frame->line);
	}
	return frame->written[borrows];
}

static uint64_t hash_frames(uint64_t hash, const uint32_t *frames, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		hash = rprof_hash(hash, frames[i]);
	return hash;
}

/* Writes the @depth frames in stacks->next, as a change to the last stack written. */
static uint32_t write_stack(struct stacks *stacks, uint32_t depth)
{
	const uint32_t known = stacks->stack_hashes.count;
	const uint32_t id =
		number(&stacks->stack_hashes, hash_frames(stacks->seed, stacks->next, depth));
	uint32_t shared = 0;

	if (id < known)
		return id;

	while (shared < depth && shared < stacks->last_depth &&
	       stacks->next[depth - 1 - shared] == stacks->last[stacks->last_depth - 1 - shared])
		shared++;
	memcpy(stacks->last, stacks->next, depth * sizeof(*stacks->next));
	stacks->last_depth = depth;
	return capture_stack(stacks->writer, stacks->next, depth - shared, shared);
}

static uint32_t translate(struct stacks *stacks, const __u64 *ids, uint32_t count, uint32_t *to)
{
	struct backtrace_frame *backtrace = stacks->backtrace;

	for (uint32_t i = 0; i < count; i++) {
		backtrace[i].index = add_frame(stacks, ids[i], &stacks->marks[RPROF_MARK_NONE],
					       CAPTURE_UNKNOWN, 0);
		backtrace[i].code = stacks->frames[backtrace[i].index].code;
	}
	count = backtrace_apply(backtrace, count);
	for (uint32_t i = 0; i < count; i++)
		to[i] = write_frame(stacks, &stacks->frames[backtrace[i].index],
				    backtrace[i].borrows);
	return count;
}

uint32_t stacks_id(struct stacks *stacks, const __u64 *ids, uint32_t count, const uint32_t *native,
		   uint32_t nr_native)
{
	uint64_t hash = hash_frames(rprof_hash(stacks->seed, nr_native), native, nr_native);
	uint32_t index;

	for (uint32_t i = 0; i < count; i++)
		hash = rprof_hash(hash, ids[i]);

	index = number(&stacks->walk_hashes, hash);
	if (index == stacks->nr_walks) {
		uint32_t depth =
			nr_native + translate(stacks, ids, count, stacks->next + nr_native);

		if (nr_native)
			memcpy(stacks->next, native, nr_native * sizeof(*native));
		array_append(stacks->walks, stacks->nr_walks, write_stack(stacks, depth));
	}
	return stacks->walks[index];
}
