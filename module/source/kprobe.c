// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A kprobe on the entry of a kernel function. */
#include <linux/kprobes.h>

#include "sample.h"
#include "source/source.h"

struct kprobe_source {
	struct rprof_source source;
	struct kprobe probe;
	char symbol[RPROF_MAX_SYMBOL + 1];
};

static int kprobe_hit(struct kprobe *probe, struct pt_regs *regs)
{
	/* What an interrupt calls is no call by the task that it interrupted. */
	if (rprof_kprobe_in_task())
		rprof_sample(&container_of(probe, struct kprobe_source, probe)->source, regs,
			     false);
	return 0;
}

static int kprobe_arm(struct rprof_source *source, struct genl_info *info)
{
	struct kprobe_source *kprobe = container_of(source, struct kprobe_source, source);

	if (GENL_REQ_ATTR_CHECK(info, RPROF_ATTR_SYMBOL))
		return -EINVAL;
	nla_strscpy(kprobe->symbol, info->attrs[RPROF_ATTR_SYMBOL], sizeof(kprobe->symbol));
	kprobe->probe.symbol_name = kprobe->symbol;
	kprobe->probe.pre_handler = kprobe_hit;
	return register_kprobe(&kprobe->probe);
}

static void kprobe_disarm(struct rprof_source *source)
{
	unregister_kprobe(&container_of(source, struct kprobe_source, source)->probe);
}

static u64 kprobe_missed(const struct rprof_source *source)
{
	return READ_ONCE(container_of(source, struct kprobe_source, source)->probe.nmissed);
}

const struct rprof_source_ops rprof_kprobe_ops = {
	.size = sizeof(struct kprobe_source),
	.arm = kprobe_arm,
	.disarm = kprobe_disarm,
	.missed = kprobe_missed,
};
