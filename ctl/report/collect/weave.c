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

/* The start of a stretch: how many frames of each stack, and of the result, lie outside it. */
struct place {
	uint32_t ruby, native, depth;
};

/* Several times the stacks that a Rails application is in for most of its time. */
#define WOVEN_BITS 15

struct woven {
	uint64_t key;
	uint32_t stack;
};

/* Stacks run outermost first. One sample is much like the last, so all is kept for the next. */
struct loom {
	struct capture_writer *writer;
	struct stacks *stacks;
	uint32_t gap; /* the frame that stands for those that are missing */

	const struct outlined *ruby;
	uint32_t nr_ruby;

	uint32_t cookie, vm;
	__u64 addresses[RPROF_MAX_NATIVE]; /* as the sample has them; the outermost is last */
	struct native native[RPROF_MAX_NATIVE];
	uint32_t nr_native;
	bool passing; /* as one of them is */

	struct place starts[RPROF_MAX_NATIVE + 1];
	uint32_t nr_starts;

	uint32_t frames[STACKS_MAX_DEPTH]; /* those of the result that are new */
	struct woven woven[1 << WOVEN_BITS];
};

struct loom *loom_new(struct capture_writer *writer, struct stacks *stacks)
{
	struct loom *loom = xzalloc(sizeof(*loom));
	const uint32_t gap = capture_native_function(
		writer, CAPTURE_PART_OTHER, capture_string("(unknown: native frames missing)"),
		capture_string(NULL));

	loom->writer = writer;
	loom->stacks = stacks;
	loom->gap = capture_frame(writer, gap, 0);
	return loom;
}

/* Returns how many outermost frames are as in the last sample. */
static uint32_t take_native(struct loom *loom, struct rprof_who who, const __u64 *addresses,
			    uint32_t count)
{
	const bool related = who.cookie == loom->cookie && who.vm == loom->vm && !loom->passing;
	const uint32_t most = !related ? 0 : count < loom->nr_native ? count : loom->nr_native;
	__u64 *const kept = loom->addresses + RPROF_MAX_NATIVE;
	const __u64 *const ours = addresses + count;
	ptrdiff_t same = 0;

	loom->passing = false;
	while (same + 4 <= most && !memcmp(ours - same - 4, kept - same - 4, 4 * sizeof(*ours)))
		same += 4;
	for (ptrdiff_t i = same; i < count; i++) {
		if (i < most && kept[-i - 1] == ours[-i - 1]) {
			same += same == i;
			continue;
		}
		kept[-i - 1] = ours[-i - 1];
		loom->native[i] = native_at(loom->writer, who, ours[-i - 1]);
		loom->passing |= loom->native[i].passing;
	}
	loom->cookie = who.cookie;
	loom->vm = who.vm;
	loom->nr_native = count;
	return same;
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

static uint32_t *put_native(const struct loom *loom, uint32_t *out, uint32_t *from, uint32_t to)
{
	for (uint32_t i = *from; i < to; i++)
		*out++ = loom->native[i].frame;
	if (to > *from)
		*from = to;
	return out;
}

/* Weaves up to the next seam of both stacks, and moves @at there. */
static uint32_t *put_stretch(const struct loom *loom, uint32_t *out, struct place *at, bool first)
{
	uint32_t native = at->native, inside = native, end, anchor = UINT32_MAX;
	const struct outlined *ruby = loom->ruby + at->ruby;
	const struct outlined *const last = loom->ruby + loom->nr_ruby;

	/* The first stretch has no seam: it is the start of the thread. */
	if (!first) {
		while (inside < loom->nr_native && loom->native[inside].seam)
			inside++;
		out = put_native(loom, out, &native, inside);
	}
	end = next_seam(loom, inside);

	for (; ruby < last && (!ruby->seam || (!first && ruby == loom->ruby + at->ruby)); ruby++) {
		if (ruby->function) {
			anchor = place_of(loom, ruby->function, native + (anchor == native), end);
			out = put_native(loom, out, &native, anchor);
		}
		if (ruby->frame != STACKS_HIDDEN)
			*out++ = ruby->frame;
	}
	at->ruby = ruby - loom->ruby;
	at->native = end;
	return put_native(loom, out, &native, end);
}

/* Of a stack that is not whole, the seams are paired from the inside. */
static uint32_t *put_outside_gap(const struct loom *loom, uint32_t *out, struct place *at)
{
	uint32_t seams = 0;

	for (uint32_t i = 0; i < loom->nr_native; i++)
		seams += loom->native[i].seam && !(i && loom->native[i - 1].seam);
	for (at->ruby = loom->nr_ruby; at->ruby && seams; at->ruby--)
		seams -= loom->ruby[at->ruby - 1].seam;
	for (uint32_t i = 0; i < at->ruby; i++)
		if (loom->ruby[i].frame != STACKS_HIDDEN)
			*out++ = loom->ruby[i].frame;
	*out++ = loom->gap;
	return out;
}

/* The last start that holds for this sample too, as all before it and its own seams are the same. */
static struct place resume(struct loom *loom, uint32_t same_ruby, uint32_t same_native)
{
	while (loom->nr_starts) {
		const struct place at = loom->starts[--loom->nr_starts];

		if (at.ruby < same_ruby && at.native < same_native)
			return at;
	}
	return (struct place){};
}

static uint32_t weave_anew(struct loom *loom, const struct rprof_sample *sample,
			   struct rprof_who who)
{
	const __u64 *kernel = sample->words + RPROF_WORDS(sample->name_len);
	const __u64 *addresses = kernel + sample->nr_kernel;
	const uint32_t same_native = take_native(loom, who, addresses, sample->nr_native);
	uint32_t *out = loom->frames, same_ruby, kept;
	struct place at;

	loom->nr_ruby = sample->nr_frames;
	loom->ruby = stacks_outline(loom->stacks, addresses + sample->nr_native, sample->nr_frames,
				    &same_ruby);
	at = resume(loom, sample->whole ? same_ruby : 0, same_native);
	kept = at.depth;
	if (!sample->whole)
		out = put_outside_gap(loom, out, &at);

	if (!kept)
		out = put_stretch(loom, out, &at, true);
	while (at.ruby < loom->nr_ruby || at.native < loom->nr_native) {
		at.depth = kept + (out - loom->frames);
		if (sample->whole && at.depth && at.native < loom->nr_native)
			loom->starts[loom->nr_starts++] = at;
		out = put_stretch(loom, out, &at, false);
	}
	for (uint32_t i = sample->nr_kernel; i--;)
		*out++ = native_at(loom->writer, (struct rprof_who){}, kernel[i]).frame;
	return stacks_extend(loom->stacks, kept, loom->frames, out - loom->frames);
}

uint32_t weave(struct loom *loom, const struct rprof_sample *sample)
{
	const __u64 *addresses = sample->words + RPROF_WORDS(sample->name_len);
	const struct rprof_who who = { sample->pid, sample->cookie, sample->vm };
	struct native innermost;
	struct woven *woven;
	uint64_t key;

	if (sample->nr_kernel || !sample->nr_native || !sample->whole)
		return weave_anew(loom, sample, who);

	/* A tick falls anywhere in a function, whereas its callers call from few places. */
	innermost = native_at(loom->writer, who, addresses[0]);
	key = rprof_hash((uint64_t)who.cookie << 32 | who.vm, innermost.function);
	key = rprof_hash(key,
			 (uint64_t)innermost.frame << 32 | sample->nr_native << 1 | innermost.seam);
	key = stacks_hash(loom->stacks, key, addresses + 1,
			  sample->nr_native - 1 + sample->nr_frames);
	woven = &loom->woven[key >> (64 - WOVEN_BITS)];
	if (woven->key != key) {
		woven->stack = weave_anew(loom, sample, who);
		woven->key = loom->passing ? ~key : key;
	}
	return woven->stack;
}
