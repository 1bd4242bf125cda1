// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The per-CPU ring and cache, beside the usual shared designs: one buffer under a lock, and a hash
 * table of hlists that is read under RCU. On one CPU they gain little, but for a new entry, which
 * the table must allocate. They are meant for many, where none waits or writes a common line.
 *
 * Reading the file "alone" runs each on one CPU, and "together" on all CPUs at once. Each line of
 * the answer has a name, the operations, how many of them gave the right result, and their cycles.
 */
#include <linux/debugfs.h>
#include <linux/hashtable.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/stop_machine.h>
#include <linux/vmalloc.h>

#include "bench.h"
#include "base/ring.h"
#include "ruby/seen.h"

/* Each CPU writes this many samples of 100 frames. */
#define RECORDS 64
#define RECORD_SIZE 864
#define RING_SIZE SZ_64K

/* Each CPU stores this many frames, and then looks them up. */
#define FRAMES 1024
#define TABLE_BITS 13

struct table_entry {
	struct hlist_node link;
	u64 address, cme, stamp, id;
};

struct worker {
	struct rprof_seen seen;
	struct rprof_ring ring;
	u8 data[RING_SIZE];
	u8 record[RECORD_SIZE];
	u64 stamp;
	u64 operations, right, cycles;
};

struct trial {
	const struct step *step;
	struct worker **workers;

	raw_spinlock_t lock ____cacheline_aligned; /* guards the ring, and changes to the table */
	struct rprof_ring ring;
	struct hlist_head table[1 << TABLE_BITS] ____cacheline_aligned;
};

struct step {
	const char *name;
	unsigned int operations;
	/* Returns how many went right. */
	unsigned int (*run)(struct trial *trial, struct worker *self, unsigned int count);
};

/* As in a Ruby's heap: a few call sites in the bytecode of each method. */
static u64 frame_pc(unsigned int nr)
{
	return 0x55d000000000 + 328 * nr;
}

static u64 frame_cme(unsigned int nr)
{
	return 0x7f3000000000 + 40 * (nr / 4);
}

static unsigned int write_own_ring(struct trial *trial, struct worker *self, unsigned int count)
{
	unsigned int right = 0;

	while (count--)
		right += rprof_ring_write(&self->ring, self->record, RECORD_SIZE);
	return right;
}

static unsigned int write_shared_ring(struct trial *trial, struct worker *self, unsigned int count)
{
	unsigned int right = 0;

	while (count--) {
		raw_spin_lock(&trial->lock);
		right += rprof_ring_write(&trial->ring, self->record, RECORD_SIZE);
		raw_spin_unlock(&trial->lock);
	}
	return right;
}

static unsigned int fill_cache(struct trial *trial, struct worker *self, unsigned int count)
{
	unsigned int nr;

	for (nr = 0; nr < count; nr++) {
		const u64 pc = frame_pc(nr), cme = frame_cme(nr);
		struct rprof_memo memo = rprof_seen_get(&self->seen, self->stamp, pc, cme);

		memo.id = nr + 1;
		rprof_seen_put(&self->seen, self->stamp, pc, cme, memo, false);
	}
	return count;
}

static unsigned int search_cache(struct trial *trial, struct worker *self, unsigned int count)
{
	const u64 stamp = self->stamp;
	unsigned int nr, right = 0;

	for (nr = 0; nr < count; nr++)
		right += rprof_seen_id(&self->seen, stamp, frame_pc(nr), frame_cme(nr)) == nr + 1;
	return right;
}

static struct hlist_head *bucket(struct trial *trial, u64 stamp, u64 address, u64 cme)
{
	return &trial->table[hash_64(address + (cme << 13) + stamp, TABLE_BITS)];
}

static unsigned int fill_table(struct trial *trial, struct worker *self, unsigned int count)
{
	unsigned int nr;

	for (nr = 0; nr < count; nr++) {
		struct table_entry *node = kmalloc(sizeof(*node), GFP_ATOMIC | __GFP_NOWARN);

		if (!node)
			break;
		node->address = frame_pc(nr);
		node->cme = frame_cme(nr);
		node->stamp = self->stamp;
		node->id = nr + 1;
		raw_spin_lock(&trial->lock);
		hlist_add_head_rcu(&node->link,
				   bucket(trial, node->stamp, node->address, node->cme));
		raw_spin_unlock(&trial->lock);
	}
	return nr;
}

/* Interrupts are off, which stands for the RCU read lock, as it does in a sample. */
static u64 table_id(struct trial *trial, u64 stamp, u64 address, u64 cme)
{
	const struct table_entry *node;

	hlist_for_each_entry_rcu(node, bucket(trial, stamp, address, cme), link, irqs_disabled())
		if (node->address == address && node->cme == cme && node->stamp == stamp)
			return node->id;
	return 0;
}

static unsigned int search_table(struct trial *trial, struct worker *self, unsigned int count)
{
	const u64 stamp = self->stamp;
	unsigned int nr, right = 0;

	for (nr = 0; nr < count; nr++)
		right += table_id(trial, stamp, frame_pc(nr), frame_cme(nr)) == nr + 1;
	return right;
}

/* The table is searched after it is filled. */
static const struct step steps[] = {
	{ "ring_write", RECORDS, write_own_ring }, { "locked_write", RECORDS, write_shared_ring },
	{ "cache_insert", FRAMES, fill_cache },	   { "hlist_insert", FRAMES, fill_table },
	{ "cache_lookup", FRAMES, search_cache },  { "hlist_lookup", FRAMES, search_table },
};

static int run_step(void *data)
{
	struct trial *trial = data;
	struct worker *self = trial->workers[smp_processor_id()];
	const struct step *step = trial->step;
	const u64 start = rdtsc_ordered();

	self->right = step->run(trial, self, step->operations);
	self->cycles = rdtsc_ordered() - start;
	self->operations = step->operations;
	return 0;
}

static void trial_free(struct trial *trial)
{
	struct hlist_node *next;
	struct table_entry *node;
	int i;

	hash_for_each_safe(trial->table, i, next, node, link)
		kfree(node);
	for (i = 0; trial->workers && i < nr_cpu_ids; i++)
		vfree(trial->workers[i]);
	kfree(trial->workers);
	vfree(trial->ring.data);
	vfree(trial);
}

static int trial_init(struct trial *trial)
{
	int cpu;

	raw_spin_lock_init(&trial->lock);
	trial->ring.size = roundup_pow_of_two(num_possible_cpus()) * RING_SIZE;
	trial->ring.data = vzalloc(trial->ring.size);
	trial->workers = kcalloc(nr_cpu_ids, sizeof(*trial->workers), GFP_KERNEL);
	if (!trial->ring.data || !trial->workers)
		return -ENOMEM;

	for_each_possible_cpu(cpu) {
		struct worker *worker = vzalloc_node(sizeof(*worker), cpu_to_node(cpu));

		if (!worker)
			return -ENOMEM;
		worker->ring.data = worker->data;
		worker->ring.size = RING_SIZE;
		worker->stamp = rprof_stamp(cpu + 1, 1, 0);
		trial->workers[cpu] = worker;
	}
	return 0;
}

/* stop_machine() starts all CPUs together, with interrupts off as they are in a sample. */
static void run_steps(struct trial *trial, const struct cpumask *cpus, struct seq_file *out)
{
	for (trial->step = steps; trial->step < steps + ARRAY_SIZE(steps); trial->step++) {
		u64 operations = 0, right = 0, cycles = 0;
		int cpu;

		stop_machine(run_step, trial, cpus);
		for_each_possible_cpu(cpu) {
			operations += trial->workers[cpu]->operations;
			right += trial->workers[cpu]->right;
			cycles += trial->workers[cpu]->cycles;
		}
		seq_printf(out, "%s %llu %llu %llu\n", trial->step->name, operations, right,
			   cycles);
	}
}

static int trial_show(struct seq_file *out, void *unused)
{
	struct trial *trial = vzalloc(sizeof(*trial));
	int err;

	if (!trial)
		return -ENOMEM;
	err = trial_init(trial);
	if (!err)
		run_steps(trial, out->private, out);
	trial_free(trial);
	return err;
}
DEFINE_SHOW_ATTRIBUTE(trial);

void bench_add_structures(struct dentry *dir)
{
	debugfs_create_file("alone", 0400, dir, NULL, &trial_fops);
	debugfs_create_file("together", 0400, dir, (void *)cpu_online_mask, &trial_fops);
}
