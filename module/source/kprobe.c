// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A kprobe on the entry of a kernel function, or on its entry and its return. */
#include <linux/kprobes.h>
#include <linux/module.h>

#include "hit/buffers.h"
#include "source/source.h"

/* Calls under way at once, by targets' threads. Further ones are counted as missed. */
#define MAX_TIMED_CALLS 4096

struct kprobe_source {
	struct rprof_source source;
	struct kretprobe probe; /* a plain kprobe uses only its kp */
	bool is_syscall;
	char symbol[RPROF_MAX_SYMBOL + 1];
};

static struct kprobe_source *to_kprobe(const struct rprof_source *source)
{
	return container_of(source, struct kprobe_source, source);
}

/* With @key, the hit begins a timed call. Returns whether it was wanted. */
static noinline bool enter(struct kprobe_source *kprobe, struct pt_regs *regs, u64 *key)
{
	u64 args[RPROF_NR_ARGS];
	struct rprof_hit hit;
	bool wanted;

	/* What an interrupt calls is no call by the task that it interrupted. */
	if (!rprof_kprobe_in_task(kprobe_ftrace(&kprobe->probe.kp)))
		return false;

	if (kprobe->is_syscall)
		rprof_syscall_args(args);
	else
		rprof_call_args(regs, args);
	if (!rprof_hit_begin(&hit, &kprobe->source, current, regs))
		return false;

	hit.context.args = args;
	hit.foreign_memory = !rprof_own_memory_is_mapped();
	if (key) {
		/* Unique on the machine, without a counter that CPUs share. */
		*key = ++hit.cpu->timed_calls * nr_cpu_ids + smp_processor_id();
		hit.key = *key;
		hit.role = RPROF_ROLE_BEGIN;
	}
	wanted = rprof_sample(&hit);
	rprof_hit_end(&hit);
	return wanted;
}

/* Every process on the machine comes this far. */
static __always_inline bool enter_target(struct kprobe_source *kprobe, struct pt_regs *regs,
					 u64 *key)
{
	return rprof_may_be_target(&kprobe->source.sampler->targets, current) &&
	       enter(kprobe, regs, key);
}

static int on_call(struct kprobe *probe, struct pt_regs *regs)
{
	enter_target(container_of(probe, struct kprobe_source, probe.kp), regs, NULL);
	return 0;
}

/* Anything but 0 leaves the return address alone. */
static int on_timed_call(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct kretprobe *probe = get_kretprobe(call);

	return !probe || !enter_target(container_of(probe, struct kprobe_source, probe), regs,
				       (u64 *)call->data);
}

static int on_return(struct kretprobe_instance *call, struct pt_regs *regs)
{
	struct kretprobe *probe = get_kretprobe(call);
	struct rprof_hit hit;

	if (probe &&
	    rprof_hit_begin(&hit, &container_of(probe, struct kprobe_source, probe)->source,
			    current, regs)) {
		hit.role = RPROF_ROLE_END;
		hit.key = *(u64 *)call->data;
		rprof_mark_time(&hit);
		rprof_hit_end(&hit);
	}
	return 0;
}

static void name_symbol(struct kprobe_source *kprobe, const char *symbol)
{
	strscpy(kprobe->symbol, symbol, sizeof(kprobe->symbol));
	kprobe->probe.kp.symbol_name = kprobe->symbol;
	kprobe->probe.kp.flags = KPROBE_FLAG_DISABLED;
	kprobe->is_syscall = str_has_prefix(kprobe->symbol, RPROF_SYSCALL_PREFIX);
}

/* A handler guards its state against what it calls in the kernel, but not against itself. */
static int enable(struct rprof_source *source)
{
	struct kprobe *probe = &to_kprobe(source)->probe.kp;
	const bool own = within_module((unsigned long)probe->addr, THIS_MODULE);
	const int err = own ? -EDEADLK : enable_kprobe(probe);

	if (err)
		source->ops->disarm(source);
	return err;
}

static int kprobe_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct kprobe_source *kprobe = to_kprobe(source);

	kprobe->probe.kp.pre_handler = on_call;
	name_symbol(kprobe, request->symbol);
	return register_kprobe(&kprobe->probe.kp) ?: enable(source);
}

static void kprobe_disarm(struct rprof_source *source)
{
	unregister_kprobe(&to_kprobe(source)->probe.kp);
}

static int kretprobe_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct kprobe_source *kprobe = to_kprobe(source);

	kprobe->probe.entry_handler = on_timed_call;
	kprobe->probe.handler = on_return;
	kprobe->probe.data_size = sizeof(u64);
	kprobe->probe.maxactive = MAX_TIMED_CALLS;
	name_symbol(kprobe, request->symbol);
	return register_kretprobe(&kprobe->probe) ?: enable(source);
}

static void kretprobe_disarm(struct rprof_source *source)
{
	unregister_kretprobe(&to_kprobe(source)->probe);
}

static u64 kprobe_missed(const struct rprof_source *source)
{
	const struct kretprobe *probe = &to_kprobe(source)->probe;

	return READ_ONCE(probe->kp.nmissed) + READ_ONCE(probe->nmissed);
}

const struct rprof_source_ops rprof_kprobe_ops = {
	.size = sizeof(struct kprobe_source),
	.needs = RPROF_NEEDS(SYMBOL),
	.price = RPROF_TRAP_KPROBE,
	.arm = kprobe_arm,
	.disarm = kprobe_disarm,
	.missed = kprobe_missed,
};

const struct rprof_source_ops rprof_kretprobe_ops = {
	.size = sizeof(struct kprobe_source),
	.needs = RPROF_NEEDS(SYMBOL),
	.price = RPROF_TRAP_KPROBE,
	.arm = kretprobe_arm,
	.disarm = kretprobe_disarm,
	.missed = kprobe_missed,
};
