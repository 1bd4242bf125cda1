// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs the module's walker here, on another process's memory. */
#include <stdlib.h>

#include "inspect/stack/walker.h"
#include "ruby/walk.h"

/* Holds the names of the deepest stack, if they are of any ordinary length. */
#define RING_SIZE (16 << 20)

struct walker {
	struct rprof_seen seen;
	struct rprof_rule_cache rules;
	struct rprof_ring ring;
	struct stacks *stacks;
	FILE *out;
	u64 seed;
	bool interrupted;
	const struct rprof_frameworks *frameworks;
	struct rprof_loaded_frameworks loaded;
	u64 record[RPROF_MAX_CODE / 8];
	struct rprof_machine machine;
	u64 values[RPROF_MAX_VALUES / 8];
};

struct walker *walker_new(struct stacks *stacks, bool interrupted)
{
	struct walker *walker = xzalloc_aligned(sizeof(*walker), __alignof__(struct walker));

	walker->ring = (struct rprof_ring){ .data = xzalloc(RING_SIZE), .size = RING_SIZE };
	walker->stacks = stacks;
	walker->seed = now_ns();
	walker->interrupted = interrupted;
	return walker;
}

void walker_free(struct walker *walker)
{
	free(walker->ring.data);
	free(walker);
}

void walker_write_to(struct walker *walker, FILE *out)
{
	walker->out = out;
}

void walker_label_by(struct walker *walker, const struct rprof_frameworks *frameworks,
		     struct rprof_loaded_frameworks loaded)
{
	walker->frameworks = frameworks;
	walker->loaded = frameworks ? loaded : (struct rprof_loaded_frameworks){};
}

void walker_forget_programs(struct walker *walker)
{
	memset(&walker->machine, 0, sizeof(walker->machine));
}

static void learn_names(struct walker *walker)
{
	struct rprof_record *record = (struct rprof_record *)walker->record;

	while (rprof_ring_used(&walker->ring)) {
		rprof_ring_read(&walker->ring, record, sizeof(*record));
		rprof_ring_read(&walker->ring, record + 1, record->size - sizeof(*record));
		if (walker->out)
			fwrite(record, record->size, 1, walker->out);
		else
			stacks_define(walker->stacks, record);
	}
}

/* Returns the ec to be walked. */
static u64 begin(struct walker *walker, struct rprof_reader reader, uint32_t cookie, u64 thread,
		 const struct walk *walk, struct rprof_walker *w)
{
	*w = (struct rprof_walker){
		.reader = reader,
		.seen = &walker->seen,
		.ring = &walker->ring,
		.scratch = (struct rprof_code *)walker->record,
		.seed = walker->seed,
		.interrupted = walker->interrupted,
		.frameworks = walker->frameworks,
		.loaded = walker->loaded,
	};
	rprof_walk_begin(w, cookie);
	return walk->ec ?: rprof_word(&w->reader, thread + reader.vm->layout.thread_ec);
}

bool walker_filter(struct walker *walker, struct rprof_reader reader, uint32_t cookie, u64 thread,
		   struct walk *walk, const struct rprof_program *program,
		   struct rprof_context *context)
{
	struct rprof_walker w;
	bool wanted;

	context->ec = begin(walker, reader, cookie, thread, walk, &w);
	context->walker = rprof_recover(&w.reader) ? NULL : &w;
	w.pc_is_saved = walk->waits;
	context->machine = &walker->machine;
	context->values = walker->values;
	context->walked = true;
	context->frames = walk->frames;
	context->nr_frames = walk->count;
	wanted = rprof_filter(program, context);
	if (wanted)
		rprof_label(context);
	context->walker = NULL;
	learn_names(walker);
	return wanted;
}

void walker_run(struct walker *walker, struct rprof_reader reader, uint32_t cookie, u64 thread,
		struct walk *walk)
{
	static struct rprof_native_trail trail;
	struct rprof_walker w;
	const u64 ec = begin(walker, reader, cookie, thread, walk, &w);

	w.pc_is_saved = walk->waits;
	w.native = walk->native;
	w.unwinder = (struct rprof_unwinder){ .space = walk->space,
					      .memory = reader.memory,
					      .cache = &walker->rules,
					      .registers = walk->registers };
	walk->count = rprof_walk(&w, ec, walk->frames);
	trail.count = 0;
	walk->nr_native =
		w.native ? rprof_unwind(&w.unwinder, &trail, walk->addresses, RPROF_MAX_NATIVE) : 0;
	walk->whole = w.native && w.unwinder.end == RPROF_UNWOUND_WHOLE;
	if (w.ring_full) {
		walk->frames[0] = RPROF_MARK_OVER_BUDGET;
		walk->count = 1;
	}
	learn_names(walker);
}
