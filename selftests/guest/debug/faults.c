// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A module for the debug guest alone: it makes chosen calls fail, and has bugs to order. */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <asm/text-patching.h>

#include "faults.h"

#define MAX_FAILURES 128

/* The kernel's fault injection reaches neither per-CPU memory nor an xarray that has room. */
static struct failure {
	struct kprobe probe;
	atomic_t spared;
	long result;
} failures[MAX_FAILURES];
static unsigned int nr_failures;

static int skip_call(struct kprobe *probe, struct pt_regs *regs)
{
	struct failure *failure = container_of(probe, struct failure, probe);

	if (atomic_dec_return(&failure->spared) != -1)
		return 0;
	regs_set_return_value(regs, failure->result);
	instruction_pointer_set(regs, (unsigned long)probe->addr + CALL_INSN_SIZE);
	return 1;
}

/* A probe that has this stays a breakpoint, which may change where the code goes on. */
static void after_call(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static void forget_failures(void)
{
	while (nr_failures)
		unregister_kprobe(&failures[--nr_failures].probe);
}

/* "ADDRESS SPARED RESULT" fails the call instruction there once, after it has run SPARED times. */
static int add_failure(const char *text, const struct kernel_param *param)
{
	struct failure *failure = &failures[nr_failures];
	unsigned long address;
	int spared, err;
	long result;

	if (sysfs_streq(text, "none")) {
		forget_failures();
		return 0;
	}
	if (nr_failures == MAX_FAILURES ||
	    sscanf(text, "%lx %d %ld", &address, &spared, &result) != 3)
		return -EINVAL;

	*failure = (struct failure){
		.probe = { .addr = (void *)address,
			   .pre_handler = skip_call,
			   .post_handler = after_call },
		.spared = ATOMIC_INIT(spared),
		.result = result,
	};
	err = register_kprobe(&failure->probe);
	nr_failures += !err;
	return err;
}

/* How many have happened. */
static int count_failures(char *text, const struct kernel_param *param)
{
	unsigned int i, count = 0;

	for (i = 0; i < nr_failures; i++)
		count += atomic_read(&failures[i].spared) < 0;
	return sysfs_emit(text, "%u\n", count);
}

static const struct kernel_param_ops failure_ops = { .set = add_failure, .get = count_failures };
module_param_cb(fail, &failure_ops, NULL, 0600);

int faults_no_memory(void)
{
	return -ENOMEM;
}
EXPORT_SYMBOL_GPL(faults_no_memory);

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);
static void __rcu *protected;

static void nest(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void read_past(const char *memory, size_t size)
{
	OPTIMIZER_HIDE_VAR(memory);
	if (memory)
		READ_ONCE(memory[size]);
}

/* In this order, because most reports turn lockdep off. None of the bugs does harm. */
static int commit_bugs(const char *text, const struct kernel_param *param)
{
	unsigned int bits = BITS_PER_LONG, i;
	char *memory;

	pr_info("%p\n", rcu_dereference(protected));

	preempt_disable();
	might_sleep();
	preempt_enable();

	nest(&first, &second);
	nest(&second, &first);

	OPTIMIZER_HIDE_VAR(bits);
	pr_info("%lx\n", 1UL << bits);

	memory = kzalloc(100, GFP_KERNEL);
	read_past(memory, 100);
	kfree(memory);

	memory = vzalloc(100);
	read_past(memory, PAGE_SIZE - 1);
	vfree(memory);

	/* A stray copy of a pointer can hide one leak, but not all. */
	for (i = 0; i < 8; i++)
		pr_info("%p\n", kmemdup(&bits, sizeof(bits), GFP_KERNEL));
	return 0;
}

static const struct kernel_param_ops bug_ops = { .set = commit_bugs };
module_param_cb(bugs, &bug_ops, NULL, 0200);

static void __exit faults_exit(void)
{
	forget_failures();
}

module_exit(faults_exit);

MODULE_DESCRIPTION("Failures and bugs for the tests of rprof");
MODULE_LICENSE("Dual MIT/GPL");
