// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns the walker's frame ids into a capture's stacks, each of which is written once. */
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "names/backtrace.h"
#include "names/stacks.h"

#define NOT_WRITTEN UINT32_MAX

static const char *const mark_labels[RPROF_NR_MARKS] = {
	[RPROF_MARK_NONE] = "(unknown: never described)",
	[RPROF_MARK_GC] = "(garbage collection)",
	[RPROF_MARK_ATTACHING] = "(unknown: attaching)",
	[RPROF_MARK_STARTING] = "(starting Ruby)",
	[RPROF_MARK_OMITTED] = "(unknown: frames omitted)",
	[RPROF_MARK_UNREADABLE] = "(unknown: memory not readable)",
	[RPROF_MARK_INVALID] = "(unknown: moved or invalid object)",
	[RPROF_MARK_OVER_BUDGET] = "(unknown: too many new frames for one sample)",
	[RPROF_MARK_CHANGED] = "(unknown: changed while it was read)",
	[RPROF_MARK_BETWEEN_TICKS] = "(unknown: ran between ticks)",
	[RPROF_MARK_HIDDEN] = "",
};

struct frame {
	struct code *code;
	enum capture_kind kind;
	int32_t line;
	uint64_t function; /* as in struct rprof_frame */
	uint32_t written; /* the capture's id for it with its own location */
};

/* Each map gives an id one more than its index in the array that follows. */
struct stacks {
	struct capture_writer *writer;

	struct word_map code_ids;
	struct code **codes;
	uint32_t nr_codes;
	struct arena arena; /* holds those */

	struct word_map frame_ids;
	struct frame *frames;
	uint32_t nr_frames;

	struct code marks[RPROF_NR_MARKS];
	struct path alone; /* for stacks_id() */
	struct tree tree;

	/* Of the frames that are being looked up: the list, innermost first, and each by its place. */
	struct backtrace_frame backtrace[RPROF_MAX_FRAMES + 1];
	struct frame *found[RPROF_MAX_FRAMES + 1];
	struct outlined outline[RPROF_MAX_FRAMES + 1];
};

/* Only a frame's first definition counts: the others repeat it. */
static inline void add_frame(struct stacks *stacks, uint64_t id, struct code *code,
			     enum capture_kind kind, int32_t line, uint64_t function)
{
	if (word_map_add(&stacks->frame_ids, id, stacks->nr_frames + 1) > stacks->nr_frames)
		array_append(stacks->frames, stacks->nr_frames,
			     ((struct frame){ code, kind, line, function, NOT_WRITTEN }));
}

static inline struct frame *find_frame(struct stacks *stacks, uint64_t id)
{
	const uint32_t number = word_map_get(&stacks->frame_ids, id & ~RPROF_ID_SEAM);

	return &stacks->frames[number ? number - 1 : RPROF_MARK_NONE];
}

static enum capture_kind kind_of_mark(enum rprof_mark mark)
{
	if (mark == RPROF_MARK_STARTING)
		return CAPTURE_CFUNC;
	return mark == RPROF_MARK_GC ? CAPTURE_GC : CAPTURE_UNKNOWN;
}

struct stacks *stacks_new(struct capture_writer *writer)
{
	struct stacks *stacks = xzalloc(sizeof(*stacks));

	stacks->writer = writer;
	stacks->code_ids = word_map_new(WORD_MAP_FEW);
	stacks->frame_ids = word_map_new(WORD_MAP_FEW);
	stacks->alone = path_new(RPROF_MAX_FRAMES + 1);
	tree_begin(&stacks->tree, writer);

	for (int mark = 0; mark < RPROF_NR_MARKS; mark++) {
		stacks->marks[mark] = (struct code){
			.role = ROLE_MARK,
			.label = { mark_labels[mark], strlen(mark_labels[mark]) },
		};
		add_frame(stacks, mark, &stacks->marks[mark], kind_of_mark(mark), 0, 0);
	}
	return stacks;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	arena_free(&stacks->arena);
	free(stacks->codes);
	free(stacks->frames);
	word_map_free(&stacks->code_ids);
	word_map_free(&stacks->frame_ids);
	path_free(&stacks->alone, RPROF_MAX_FRAMES + 1);
	tree_end(&stacks->tree);
	free(stacks);
}

/* Returns the code with this id. It is read from @record if it is new; NULL if it cannot be. */
static inline struct code *find_code(struct stacks *stacks, uint64_t id,
				     const struct rprof_code *record)
{
	const uint32_t index = word_map_add(&stacks->code_ids, id, stacks->nr_codes + 1) - 1;

	if (index == stacks->nr_codes)
		array_append(stacks->codes, stacks->nr_codes,
			     record ? code_read(record, &stacks->arena) : NULL);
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
	if (code)
		add_frame(stacks, frame->id, code, CAPTURE_RUBY, frame->line, frame->function);
	return code;
}

/* A frame with its caller's location has no line, so all of one code's are the same. */
static __attribute__((noinline)) uint32_t write_borrower(struct stacks *stacks, struct code *code)
{
	static const struct capture_text no_path;
	const uint32_t function =
		capture_new_function(stacks->writer, CAPTURE_CFUNC, code->label, no_path);

	code->borrower = 1 + capture_new_frame(stacks->writer, function, 0);
	return code->borrower - 1;
}

static inline uint32_t write_frame(struct stacks *stacks, struct frame *frame, bool borrows)
{
	struct code *code = frame->code;

	if (borrows)
		return code->borrower ? code->borrower - 1 : write_borrower(stacks, code);
	if (frame->written != NOT_WRITTEN)
		return frame->written;
	if (!code->function)
		code->function = 1 + capture_new_function(stacks->writer, frame->kind, code->label,
							  code->path);
	return frame->written = capture_new_frame(stacks->writer, code->function - 1, frame->line);
}

/* Adds the frame at @place to the outer end of the list. Returns whether it is a cut. */
static inline bool list_frame(struct stacks *stacks, const struct path *path, uint32_t place,
			      uint32_t *count)
{
	struct frame *frame = find_frame(stacks, path->steps[place].word);
	struct backtrace_frame *listed = &stacks->backtrace[(*count)++];

	stacks->found[place] = frame;
	listed->code = frame->code;
	listed->index = place;
	return backtrace_is_seam(*count > 1 ? listed[-1].code : frame->code, frame->code);
}

/*
 * A new stack mostly differs from a known one only at its inner end. So frames are looked up from
 * there on, as far as a cut outside which all is known.
 */
static __attribute__((noinline)) uint32_t translate(struct stacks *stacks, const struct path *path)
{
	struct tree *tree = &stacks->tree;
	uint32_t from = path->count, count = 0, node = ADDRESS_UNKNOWN;

	tree_prune(tree);
	while (from && node == ADDRESS_UNKNOWN) {
		if (path->steps[--from].word == RPROF_MARK_HIDDEN)
			continue;
		stacks->outline[from].is_cut = list_frame(stacks, path, from, &count);
		if (stacks->outline[from].is_cut)
			node = tree_recall(tree, path->steps[from].outside);
	}
	if (node == ADDRESS_UNKNOWN)
		node = TREE_ROOT;

	for (count = backtrace_apply(stacks->backtrace, count); count--;) {
		const struct backtrace_frame *shown = &stacks->backtrace[count];

		if (shown->index > from && stacks->outline[shown->index].is_cut)
			tree_note(tree, path->steps[shown->index].outside, node);
		node = tree_child(tree, node,
				  write_frame(stacks, stacks->found[shown->index], shown->borrows));
	}
	tree_note(tree, path->steps[path->count].outside, node);
	return node;
}

uint32_t stacks_of_path(struct stacks *stacks, const struct path *path)
{
	const uint32_t node = tree_recall(&stacks->tree, path->steps[path->count].outside);

	return tree_stack(&stacks->tree, node == ADDRESS_UNKNOWN ? translate(stacks, path) : node);
}

uint32_t stacks_id(struct stacks *stacks, const __u64 *ids, uint32_t count)
{
	path_change(&stacks->alone, 0, ids, count);
	return stacks_of_path(stacks, &stacks->alone);
}

struct tree *stacks_tree(struct stacks *stacks)
{
	return &stacks->tree;
}

const struct outlined *stacks_outline(struct stacks *stacks, const struct path *path, uint32_t from)
{
	uint32_t count = 0;

	for (uint32_t at = path->count; at-- > from;) {
		const uint64_t id = path->steps[at].word;
		struct outlined *out = &stacks->outline[at];

		*out = (struct outlined){ .frame = STACKS_HIDDEN };
		if (id == RPROF_MARK_HIDDEN)
			continue;
		out->seam = id & RPROF_ID_SEAM;
		out->is_cut = list_frame(stacks, path, at, &count);
		out->function = stacks->found[at]->function;
	}
	for (count = backtrace_apply(stacks->backtrace, count); count--;) {
		const struct backtrace_frame *shown = &stacks->backtrace[count];

		stacks->outline[shown->index].frame =
			write_frame(stacks, stacks->found[shown->index], shown->borrows);
	}
	return stacks->outline;
}
