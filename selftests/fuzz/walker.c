// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Fuzzes all that a sample reads: a thread's ec, its name, what it waits for, and its stack. One
 * CPU takes several samples, so that the later ones meet what the earlier ones left in its caches.
 *
 * Reads must stay in userspace and within the budget, no byte of the walker's own buffers may reach
 * a record, and the capture must read back.
 */
#include <asm/unistd.h>

#include "ruby/thread.h"
#include "ruby/wait.h"
#include "damage.h"

#define NR_SAMPLES 5

/*
 * The most that one sample may cost. Each frame has a few reads that are not charged for, and the
 * outermost frames have a budget of their own.
 */
#define MAX_COST(budget) (2 * (budget) + 8 * RPROF_MAX_FRAMES)

enum choice {
	THREAD = 1,
	OPTIONS,
	BUDGET,
	RING,
	ORDER, /* of the samples after the first */
};

enum option {
	FROM_USER = 1 << 0,
	INTERRUPTED = 1 << 1,
	LATE_PC = 1 << 2,
	SMALL_RING = 1 << 3,
	SMALL_BUDGET = 1 << 4,
	GC_BETWEEN = 1 << 5,
	DURING_GC = 1 << 6,
	COLLECT = 1 << 7,
};

struct series {
	const struct subject *subject;
	const struct rprof_vm *vm;
	const u8 *choices;
	u8 litter;
	bool without_trail;
	struct collector *collector; /* optional */

	u64 records, frames; /* hashes of all that was written */
	u32 deepest;
	bool cut; /* the budget or the ring gave out */
};

static u64 read_thread(struct rprof_reader *r, u64 ec, u8 litter)
{
	u64 name[RPROF_WORDS(RPROF_MAX_THREAD_NAME)];
	const u32 len = rprof_thread_name(r, ec, memset(name, litter, sizeof(name)));
	const u64 thread = rprof_word(r, ec + r->vm->layout.ec_thread);
	u64 hash = len;

	require(len % 8 == 0 || !RPROF_WORD_PART(name[len / 8], len));
	for (u32 i = 0; i < RPROF_WORDS(len); i++)
		hash = rprof_hash(hash, name[i]);
	if (rprof_knows_waits(&r->vm->layout)) {
		require(rprof_wait_of(r, thread, __NR_futex, 0) < RPROF_NR_WAITS);
		rprof_may_be_queued(r, thread);
	}
	rprof_recover(r);
	return hash;
}

/* Has a thread return from @count frames, and @cycles of the GC pass. Returns its pointer. */
static u64 stage(const struct subject *subject, u32 number, u32 count, u32 cycles)
{
	const struct rprof_layout *l = &subject->ruby.vm.layout;
	const u64 thread = subject->threads.threads[number % subject->threads.count];
	struct rprof_reader r = subject_reader(subject);
	const u64 cfp_at = rprof_word(&r, thread + l->thread_ec) + l->ec_cfp;

	damage_set(cfp_at, rprof_word(&r, cfp_at) + count * l->cfp_sizeof);
	damage_set(r.vm->gc_count, rprof_word(&r, r.vm->gc_count) + cycles);
	return rprof_thread_pointer_of(&r, thread);
}

static void sample(struct series *series, struct cpu *cpu, u64 thread_pointer)
{
	const u8 *choices = series->choices;
	const u32 budget = choices[OPTIONS] & SMALL_BUDGET ? 8 * choices[BUDGET] : READ_BUDGET;
	struct rprof_walker *w = &cpu->walker;
	u32 count = 0;
	u64 ec;

	if (series->without_trail)
		memset(&w->seen->trail, 0, sizeof(w->seen->trail));
	damage_cost();
	w->reader.budget = budget;
	ec = rprof_walk_begin(w, 1) ? rprof_find_ec(&w->reader, thread_pointer) : 0;
	rprof_recover(&w->reader);
	if (ec) {
		series->records ^= read_thread(&w->reader, ec, series->litter);
		count = rprof_walk(w, ec, cpu->frames);
	}
	require(damage_cost() <= MAX_COST(budget));

	series->records = rprof_hash(series->records, cpu_check(cpu, count));
	series->deepest = count > series->deepest ? count : series->deepest;
	series->cut |= w->ring_full || !w->reader.budget;
	for (u32 i = 0; i < count; i++) {
		series->frames = rprof_hash(series->frames, cpu->frames[i]);
		series->cut |= cpu->frames[i] == RPROF_MARK_OVER_BUDGET;
	}
	if (series->collector && !w->ring_full)
		collector_take(series->collector, cpu, count);
}

static struct series take(struct series series)
{
	const u8 *choices = series.choices, options = choices[OPTIONS];
	struct rprof_reader r = subject_reader(series.subject);
	const u64 gc_flags = r.vm->gc_flags;
	struct cpu *cpu = cpu_fresh(series.vm, series.litter,
				    options & SMALL_RING ? 64UL << choices[RING] % 8 : MB);
	u32 thread = choices[THREAD], returns = 0, cycles = 0, order = choices[ORDER];

	cpu->walker.from_user = options & FROM_USER;
	cpu->walker.interrupted = options & INTERRUPTED;
	cpu->walker.late_pc = options & LATE_PC;
	if (options & DURING_GC)
		damage_set(gc_flags & -8, rprof_word(&r, gc_flags) | (u64)r.vm->during_gc_mask
									     << gc_flags % 8 * 8);

	for (int i = 0; i < NR_SAMPLES; i++) {
		sample(&series, cpu, stage(series.subject, thread, returns, cycles));
		thread = choices[THREAD] + (rand_r(&order) % 4 == 0);
		returns = rand_r(&order) % 4;
		cycles += options & GC_BETWEEN && rand_r(&order) % 2;
	}
	return series;
}

bool walk_thread(const struct subject *subject, const struct rprof_vm *vm, const u8 *choices)
{
	struct series series = { subject, vm, choices, .litter = 0x55 }, first, second;

	if (choices[OPTIONS] & COLLECT && vm == &subject->ruby.vm)
		series.collector = collector_open();
	damage_restart();
	first = take(series);
	if (series.collector)
		collector_close(series.collector);
	series.collector = NULL;

	/* Nothing that was in our own memory reaches a record. */
	series.litter = 0xaa;
	damage_restart();
	second = take(series);
	require(first.records == second.records);

	/* In memory that stays as it is, however corrupt, the trail changes no answer. */
	damage_freeze();
	second = take(series);
	series.without_trail = true;
	series = take(series);
	require(series.frames == second.frames || series.cut || second.cut);
	return first.deepest > 1;
}

static bool run(const u8 choices[NR_CHOICES], struct bytes body)
{
	const struct subject *subject = subject_at(choices[0]);

	damage_load(subject, body);
	return walk_thread(subject, &subject->ruby.vm, choices);
}

const struct fuzzer walker_fuzzer = {
	.name = "walker",
	.max_bytes = 32 * MB, /* for the collector: the core allocates nothing */
	.needs_rubies = true,
	.run = run,
	.mutate = mutate_memory,
};
