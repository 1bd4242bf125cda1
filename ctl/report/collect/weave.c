// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Puts a sample's native frames and its Ruby frames into one stack.
 *
 * Each call of vm_exec() goes with the Ruby frame that it was made for, and these seams cut both
 * stacks into stretches. In a stretch, the frames of bytecode follow vm_exec() at once. A C method
 * comes just before its function or, if that has left by a jump, as early as it can have been pushed.
 */
#include "report/collect/native.h"
#include "report/collect/weave.h"

/* The start of a stretch: how many frames of each stack lie outside it. */
struct place {
	uint32_t ruby, native;
};

/* The sample that is being woven. Its stacks run outermost first, and are filled in from a start. */
struct loom {
	struct capture_writer *writer;
	struct stacks *stacks;
	struct tree *tree;
	uint32_t gap; /* the frame that stands for those that are missing */

	const struct outlined *ruby;
	uint32_t nr_ruby;
	struct native native[RPROF_MAX_NATIVE];
	uint32_t nr_native;
	bool passing; /* as one of them is */
	const struct step *joined[RPROF_MAX_NATIVE];

	uint32_t node; /* of the result so far */
};

struct loom *loom_new(struct capture_writer *writer, struct stacks *stacks)
{
	struct loom *loom = xzalloc(sizeof(*loom));
	const uint32_t gap = capture_native_function(
		writer, CAPTURE_PART_OTHER, capture_string("(unknown: native frames missing)"),
		capture_string(NULL));

	loom->writer = writer;
	loom->stacks = stacks;
	loom->tree = stacks_tree(stacks);
	loom->gap = capture_frame(writer, gap, 0);
	return loom;
}

static void take_native(struct loom *loom, const struct rprof_who *who, const struct path *path,
			uint32_t from)
{
	const uint32_t cookie = who->cookie;
	const struct step *step = path->steps + from, *const end = path->steps + path->count;

	loom->passing = false;
	loom->nr_native = path->count;
	for (struct native *to = loom->native + from; step < end; step++, to++) {
		const struct native *native = native_if_recent(cookie, step->word);

		/* No passing name is among the recent ones. */
		if (!native) {
			native = native_look_up(loom->writer, who, step->word);
			loom->passing |= native->passing;
		}
		*to = *native;
	}
}

/* The first vm_exec() from @at on, or else the end. */
static uint32_t next_seam(const struct loom *loom, uint32_t at)
{
	while (at < loom->nr_native && !loom->native[at].seam)
		at++;
	return at;
}

/* Where a C method goes among the native frames from @from up to @to. */
static uint32_t place_of(const struct loom *loom, uint64_t function, uint32_t from, uint32_t to)
{
	uint32_t at = from;

	for (uint32_t i = from; i < to; i++)
		if (loom->native[i].function == function)
			return i;
	/* Only the VM pushes a frame. */
	while (at < to && !loom->native[at].in_vm)
		at++;
	return at < to ? at : from;
}

static inline void put(struct loom *loom, uint32_t frame)
{
	loom->node = tree_child(loom->tree, loom->node, frame);
}

static inline void put_native(struct loom *loom, uint32_t *from, uint32_t to)
{
	uint32_t node = loom->node, at;

	for (at = *from; at < to; at++)
		node = tree_child(loom->tree, node, loom->native[at].frame);
	loom->node = node;
	*from = at;
}

/* Weaves up to the next seam of both stacks, and moves @at there. */
static void put_stretch(struct loom *loom, struct place *at, bool first)
{
	uint32_t native = at->native, inside = native, end, anchor = UINT32_MAX;
	const struct outlined *ruby = loom->ruby + at->ruby;
	const struct outlined *const last = loom->ruby + loom->nr_ruby;

	/* The first stretch has no seam: it is the start of the thread. */
	if (!first) {
		while (inside < loom->nr_native && loom->native[inside].seam)
			inside++;
		put_native(loom, &native, inside);
	}
	end = next_seam(loom, inside);

	for (; ruby < last && (!ruby->seam || (!first && ruby == loom->ruby + at->ruby)); ruby++) {
		if (ruby->function) {
			anchor = place_of(loom, ruby->function, native + (anchor == native), end);
			put_native(loom, &native, anchor);
		}
		if (ruby->frame != STACKS_HIDDEN)
			put(loom, ruby->frame);
	}
	at->ruby = ruby - loom->ruby;
	at->native = end;
	put_native(loom, &native, end);
}

/* Of a stack that is not whole, the seams are paired from the inside. */
static void put_outside_gap(struct loom *loom, struct place *at)
{
	uint32_t seams = 0;

	for (uint32_t i = 0; i < loom->nr_native; i++)
		seams += loom->native[i].seam && !(i && loom->native[i - 1].seam);
	for (at->ruby = loom->nr_ruby; at->ruby && seams; at->ruby--)
		seams -= loom->ruby[at->ruby - 1].seam;
	for (uint32_t i = 0; i < at->ruby; i++)
		if (loom->ruby[i].frame != STACKS_HIDDEN)
			put(loom, loom->ruby[i].frame);
	put(loom, loom->gap);
}

/* Stands for all that lies outside @at, in the process that @salt stands for. */
static inline uint64_t hash_outside(const struct lane *lane, struct place at, uint64_t salt)
{
	return rprof_hash(lane->ruby.steps[at.ruby].outside + salt,
			  lane->native.steps[at.native].outside * GOLDEN_RATIO_64);
}

/* Keeps only the first of the seams of @path that are neighbours, as parts of one vm_exec() are. */
static inline uint32_t join_seams(const struct path *path, const struct step **joined)
{
	const struct step **out = joined, *last = NULL;

	for (uint32_t i = 0; i < path->nr_seams; i++) {
		if (path->seams[i] - 1 != last || !i)
			*out++ = path->seams[i];
		last = path->seams[i];
	}
	return out - joined;
}

/* Finds the innermost start that has been woven up to before, and takes the Ruby frames from there. */
static bool resume(struct loom *loom, struct lane *lane, uint64_t salt, struct place *at)
{
	const struct step *const *native = lane->native.seams;
	uint32_t count = lane->native.nr_seams;

	/* Each call of vm_exec() has at least one seam, and mostly no more. */
	if (count != lane->ruby.nr_seams) {
		count = join_seams(&lane->native, loom->joined);
		count = count < lane->ruby.nr_seams ? count : lane->ruby.nr_seams;
		native = loom->joined;
	}
	while (count--) {
		*at = (struct place){ lane->ruby.seams[count] - lane->ruby.steps,
				      native[count] - lane->native.steps };
		loom->node = tree_recall(loom->tree, hash_outside(lane, *at, salt));
		if (loom->node == ADDRESS_UNKNOWN)
			continue;
		loom->ruby = stacks_outline(loom->stacks, &lane->ruby, at->ruby);
		return loom->ruby[at->ruby].is_cut;
	}
	return false;
}

static __attribute__((noinline)) uint32_t weave_anew(struct loom *loom, struct lane *lane,
						     const struct rprof_who *who, bool whole,
						     uint64_t salt)
{
	struct place at = {};
	bool known;

	tree_prune(loom->tree);
	loom->nr_ruby = lane->ruby.count;
	known = whole && resume(loom, lane, salt, &at);
	if (!known) {
		at = (struct place){};
		loom->node = TREE_ROOT;
		loom->ruby = stacks_outline(loom->stacks, &lane->ruby, 0);
	}
	take_native(loom, who, &lane->native, at.native);
	if (!whole)
		put_outside_gap(loom, &at);

	put_stretch(loom, &at, !known);
	while (at.ruby < loom->nr_ruby || at.native < loom->nr_native) {
		if (whole && !loom->passing && at.ruby < loom->nr_ruby &&
		    at.native < loom->nr_native && loom->ruby[at.ruby].is_cut)
			tree_note(loom->tree, hash_outside(lane, at, salt), loom->node);
		put_stretch(loom, &at, false);
	}
	return loom->node;
}

uint32_t weave(struct loom *loom, struct lane *lane, const struct rprof_sample *sample)
{
	const struct rprof_who who = { sample->pid, sample->cookie, sample->vm };
	const uint64_t salt =
		((uint64_t)who.cookie << 32 | who.vm) + native_edition * GOLDEN_RATIO_64;
	struct place inside = { lane->ruby.count, lane->native.count };
	uint64_t key = 1 + sample->whole;
	uint32_t node;

	/* A tick falls anywhere in a function, whereas its callers call from few places. */
	if (inside.native) {
		const struct native *innermost =
			native_at(loom->writer, &who, lane->native.steps[--inside.native].word);

		key = rprof_hash(innermost->function,
				 (innermost->frame + 1ULL) << 32 | innermost->seam << 2 | key);
	}
	key ^= hash_outside(lane, inside, salt);
	node = tree_recall(loom->tree, key);
	if (node == ADDRESS_UNKNOWN) {
		node = weave_anew(loom, lane, &who, sample->whole, salt);
		if (!loom->passing)
			tree_note(loom->tree, key, node);
	}
	for (uint32_t i = sample->nr_kernel; i--;)
		node = tree_child(loom->tree, node,
				  native_at(loom->writer, &(struct rprof_who){},
					    sample_kernel(sample)[i])
					  ->frame);
	node = tree_stack(loom->tree, node);
	if (sample->nr_kernel)
		tree_prune(loom->tree);
	return node;
}
