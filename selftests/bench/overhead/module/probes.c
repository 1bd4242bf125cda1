// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Probes whose handlers only count: the least that each mechanism can cost.
 *
 * Each has a file. Writing a number arms it for the writer, reading gives its hits, and closing
 * the file removes it, so that a test that dies leaves no probe.
 */
#include <linux/debugfs.h>
#include <linux/file.h>
#include <linux/hw_breakpoint.h>
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>

#include "base/arch.h"
#include "bench.h"
#include "base/compat.h"

#define MIN_PERIOD_NS (100 * NSEC_PER_USEC)

struct probe {
	const struct mechanism *mechanism;
	struct mutex lock; /* guards armed */
	bool armed;
	unsigned long hits_before;

	struct kprobe kprobe;
	struct compat_uprobe uprobe;
	const struct mm_struct *mm; /* only ever compared */
	struct file *file;
	struct hrtimer timer;
	ktime_t period;
	struct perf_event *watchpoint;
	struct tracepoint *tracepoint;
};

struct mechanism {
	const char *name;
	int (*arm)(struct probe *probe, unsigned long argument);
	void (*disarm)(struct probe *probe);
};

/* One for all probes, so that counting is one instruction. */
static DEFINE_PER_CPU(unsigned long, hits);

static unsigned long all_hits(void)
{
	unsigned long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += per_cpu(hits, cpu);
	return sum;
}

static int count_kprobe(struct kprobe *kprobe, struct pt_regs *regs)
{
	this_cpu_inc(hits);
	return 0;
}

static int arm_kprobe_at(struct probe *probe, unsigned long offset)
{
	probe->kprobe = (struct kprobe){
		.symbol_name = RPROF_SYSCALL_PREFIX "getpid",
		.offset = offset,
		.pre_handler = count_kprobe,
	};
	return register_kprobe(&probe->kprobe);
}

static void remove_kprobe(struct probe *probe)
{
	unregister_kprobe(&probe->kprobe);
}

static int count_uprobe(COMPAT_UPROBE_HANDLER_ARGS)
{
	this_cpu_inc(hits);
	return 0;
}

static bool in_writer(COMPAT_UPROBE_FILTER_ARGS)
{
	return container_of(consumer, struct probe, uprobe.consumer)->mm == mm;
}

static int arm_uprobe(struct probe *probe, unsigned long address)
{
	const struct vm_area_struct *vma;
	int err;

	probe->mm = current->mm;
	probe->file = NULL;
	mmap_read_lock(current->mm);
	vma = vma_lookup(current->mm, address);
	if (vma && vma->vm_file) {
		probe->file = get_file(vma->vm_file);
		probe->uprobe = (struct compat_uprobe){
			.consumer = { .handler = count_uprobe, .filter = in_writer },
			.inode = file_inode(probe->file),
			.offset = ((loff_t)vma->vm_pgoff << PAGE_SHIFT) + address - vma->vm_start,
		};
	}
	mmap_read_unlock(current->mm);
	if (!probe->file)
		return -EFAULT;

	err = compat_uprobe_register(&probe->uprobe);
	if (err)
		fput(probe->file);
	return err;
}

static void remove_uprobe(struct probe *probe)
{
	compat_uprobe_unregister(&probe->uprobe);
	compat_uprobe_sync();
	fput(probe->file);
}

static enum hrtimer_restart count_tick(struct hrtimer *timer)
{
	this_cpu_inc(hits);
	hrtimer_forward_now(timer, container_of(timer, struct probe, timer)->period);
	return HRTIMER_RESTART;
}

/* It ticks on the writer's CPU. */
static int arm_tick(struct probe *probe, unsigned long period_ns)
{
	if (period_ns < MIN_PERIOD_NS || period_ns > NSEC_PER_SEC)
		return -ERANGE;
	probe->period = period_ns;
	hrtimer_setup(&probe->timer, count_tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&probe->timer, probe->period, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static void remove_tick(struct probe *probe)
{
	hrtimer_cancel(&probe->timer);
}

static void count_access(struct perf_event *event, struct perf_sample_data *data,
			 struct pt_regs *regs)
{
	this_cpu_inc(hits);
}

static int arm_watchpoint(struct probe *probe, unsigned long address)
{
	struct perf_event_attr attr;

	hw_breakpoint_init(&attr);
	attr.bp_addr = address;
	attr.bp_len = HW_BREAKPOINT_LEN_1;
	attr.bp_type = HW_BREAKPOINT_RW;
	attr.exclude_kernel = 1;
	probe->watchpoint = register_user_hw_breakpoint(&attr, count_access, NULL, current);
	return PTR_ERR_OR_ZERO(probe->watchpoint);
}

static void remove_watchpoint(struct probe *probe)
{
	unregister_hw_breakpoint(probe->watchpoint);
}

static void count_switch(void *data, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	this_cpu_inc(hits);
}

static void match_switch(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, "sched_switch"))
		probe->tracepoint = tracepoint;
}

static int arm_switch(struct probe *probe, unsigned long unused)
{
	for_each_kernel_tracepoint(match_switch, probe);
	if (!probe->tracepoint)
		return -ENOENT;
	return tracepoint_probe_register(probe->tracepoint, count_switch, probe);
}

static void remove_switch(struct probe *probe)
{
	tracepoint_probe_unregister(probe->tracepoint, count_switch, probe);
	tracepoint_synchronize_unregister();
}

static const struct mechanism mechanisms[] = {
	{ "kprobe", arm_kprobe_at, remove_kprobe },
	{ "uprobe", arm_uprobe, remove_uprobe },
	{ "tick", arm_tick, remove_tick },
	{ "watchpoint", arm_watchpoint, remove_watchpoint },
	{ "switch", arm_switch, remove_switch },
};

static int probe_open(struct inode *inode, struct file *file)
{
	struct probe *probe = kzalloc(sizeof(*probe), GFP_KERNEL);

	if (!probe)
		return -ENOMEM;
	probe->mechanism = inode->i_private;
	probe->hits_before = all_hits();
	mutex_init(&probe->lock);
	file->private_data = probe;
	return 0;
}

static ssize_t probe_write(struct file *file, const char __user *text, size_t len, loff_t *at)
{
	struct probe *probe = file->private_data;
	unsigned long argument;
	int err = kstrtoul_from_user(text, len, 0, &argument);

	if (err)
		return err;
	mutex_lock(&probe->lock);
	err = probe->armed ? -EBUSY : probe->mechanism->arm(probe, argument);
	if (!err)
		probe->armed = true;
	mutex_unlock(&probe->lock);
	return err ?: len;
}

/* After the hits comes the opcode under a kprobe: the kernel lists one as optimised a bit early. */
static ssize_t probe_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	struct probe *probe = file->private_data;
	u8 opcode = 0;
	char text[32];
	int len;

	mutex_lock(&probe->lock);
	if (probe->armed && probe->kprobe.addr)
		opcode = READ_ONCE(*probe->kprobe.addr);
	mutex_unlock(&probe->lock);
	len = scnprintf(text, sizeof(text), "%lu %u\n", all_hits() - probe->hits_before, opcode);
	return simple_read_from_buffer(to, size, at, text, len);
}

static int probe_release(struct inode *inode, struct file *file)
{
	struct probe *probe = file->private_data;

	if (probe->armed)
		probe->mechanism->disarm(probe);
	kfree(probe);
	return 0;
}

static const struct file_operations probe_fops = {
	.owner = THIS_MODULE,
	.open = probe_open,
	.read = probe_read,
	.write = probe_write,
	.release = probe_release,
};

void bench_add_probes(struct dentry *dir)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(mechanisms); i++)
		debugfs_create_file(mechanisms[i].name, 0600, dir, (void *)&mechanisms[i],
				    &probe_fops);
}
