/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The live Rubies whose memory is read, and each way of reading one. They are never written. */
#ifndef RPROF_FUZZ_SUBJECT_H
#define RPROF_FUZZ_SUBJECT_H

#include "ruby/walk.h"
#include "fuzz.h"
#include "inspect/ruby/ruby.h"
#include "inspect/ruby/threads.h"

#define NR_STACK_VALUES 64

struct subject {
	struct ruby ruby;
	struct rprof_memory *memory;
	struct thread_list threads; /* the main thread first */
	u64 values[NR_STACK_VALUES]; /* from the top of its stack */

	/* heap.c fills these in. */
	u64 *objects; /* a few of each kind */
	u32 nr_objects;
	u64 generic_table;
};

/* Runs @script until it stops itself. It stays so, and ends with this process. */
struct subject *subject_start(const char *ruby, const char *script);

/* Counting round; NULL if there is none. */
struct subject *subject_at(u8 choice);

/* Sees no damage. */
struct rprof_reader subject_reader(const struct subject *subject);

/* What a CPU keeps in the module. */
struct cpu {
	struct rprof_walker walker;
	struct rprof_ring ring;
	u64 *frames;
};

/* The damaged memory, of which the core may ask for nothing outside userspace. */
extern struct rprof_memory user_memory;

/* As in module/hit/sample.c. */
#define READ_BUDGET 262144

/* A CPU that has seen nothing. Memory that must never reach a record is full of @litter. */
struct cpu *cpu_fresh(const struct rprof_vm *vm, u8 litter, u64 ring_size);

/* Checks the ring's records, and that they define @nr_frames of the frames. Returns their hash. */
u64 cpu_check(struct cpu *cpu, u32 nr_frames);

struct collector;

/* Taking is for each sample of one CPU. Closing checks that a report shows them all. */
struct collector *collector_open(void);
void collector_take(struct collector *c, const struct cpu *cpu, u32 nr_frames);
void collector_close(struct collector *c);

/* These read through damage.h, as @vm or @ruby says, and use all choices but the first. */
bool walk_thread(const struct subject *subject, const struct rprof_vm *vm, const u8 *choices);
bool run_expression(const struct subject *subject, const struct rprof_vm *vm, const u8 *choices,
		    const char *text);
bool read_heap(const struct subject *subject, const struct ruby *ruby, const u8 *choices);
void survey_heap(struct subject *subject);

#endif
