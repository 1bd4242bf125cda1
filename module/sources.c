// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Arms and disarms a session's sources. */
#include <linux/fs.h>
#include <linux/slab.h>
#include <net/genetlink.h>

#include "alloc/alloc.h"
#include "hit/buffers.h"
#include "session.h"
#include "source/park.h"
#include "source/uprobe.h"
#include "sources.h"

static const struct rprof_source_ops *const types[RPROF_NR_SOURCE_TYPES] = {
	[RPROF_SOURCE_CPU] = &rprof_cpu_ops,
	[RPROF_SOURCE_UPROBE] = &rprof_uprobe_ops,
	[RPROF_SOURCE_KPROBE] = &rprof_kprobe_ops,
	[RPROF_SOURCE_KRETPROBE] = &rprof_kretprobe_ops,
	[RPROF_SOURCE_WALL_TICK] = &rprof_wall_tick_ops,
	[RPROF_SOURCE_SWITCH] = &rprof_switch_ops,
	[RPROF_SOURCE_PARK] = &rprof_park_ops,
	[RPROF_SOURCE_RAISE] = &rprof_raise_ops,
	[RPROF_SOURCE_THROW] = &rprof_throw_ops,
	[RPROF_SOURCE_GC_STORE] = &rprof_gc_store_ops,
	[RPROF_SOURCE_GC] = &rprof_gc_ops,
	[RPROF_SOURCE_METHOD] = &rprof_method_ops,
	[RPROF_SOURCE_COMPILED] = &rprof_compiled_ops,
	[RPROF_SOURCE_C_METHOD] = &rprof_c_method_ops,
	[RPROF_SOURCE_ALLOC] = &rprof_alloc_ops,
	[RPROF_SOURCE_ALLOC_POINT] = &rprof_alloc_point_ops,
	[RPROF_SOURCE_MALLOC] = &rprof_malloc_ops,
	[RPROF_SOURCE_MALLOC_POINT] = &rprof_malloc_point_ops,
};

static void drop(struct rprof_session *session, struct rprof_source *source)
{
	session->nr_sources--;
	list_del(&source->node);
	kfree(source);
}

static void prune(struct rprof_session *session)
{
	struct rprof_source *source, *next;

	list_for_each_entry_safe(source, next, &session->sources, node)
		if (source->ops->prune && source->ops->prune(source))
			drop(session, source);
}

/* The kernel steps most instructions under a uprobe, which takes a second trap. */
static enum rprof_trap trap_of(const struct rprof_source *source)
{
	const struct rprof_uprobe *uprobe;
	u8 code[4] = {};
	loff_t offset;

	if (source->ops->price != RPROF_TRAP_STEPPED)
		return source->ops->price;
	uprobe = container_of(source, struct rprof_uprobe, source);
	offset = uprobe->probe.offset;
	kernel_read(uprobe->file, code, sizeof(code), &offset);
	return rprof_uprobe_emulates(code) ? RPROF_TRAP_EMULATED : RPROF_TRAP_STEPPED;
}

static void take(const struct genl_info *info, enum rprof_attr attribute, void *to, size_t size)
{
	if (info->attrs[attribute])
		nla_memcpy(to, info->attrs[attribute], size);
}

static int arm(struct rprof_session *session, struct rprof_source *source, struct genl_info *info)
{
	struct rprof_request request = { .siblings = &session->sources };
	unsigned int attribute;
	int err;

	for_each_set_bit(attribute, &source->ops->needs, RPROF_ATTR_MAX + 1)
		if (rprof_attr_is_missing(info, attribute))
			return -EINVAL;
	take(info, RPROF_ATTR_ADDRESS, &request.address, sizeof(request.address));
	take(info, RPROF_ATTR_RATE, &request.rate, sizeof(request.rate));
	take(info, RPROF_ATTR_SLOT, &request.slot, sizeof(request.slot));
	take(info, RPROF_ATTR_POINT, &request.point, sizeof(request.point));
	take(info, RPROF_ATTR_ROLE, &request.role, sizeof(request.role));
	take(info, RPROF_ATTR_CALL, &request.call, sizeof(request.call));
	take(info, RPROF_ATTR_METHOD, &request.method, sizeof(request.method));
	take(info, RPROF_ATTR_ALLOC, &request.alloc, sizeof(request.alloc));
	take(info, RPROF_ATTR_ALLOC_PROBE, &request.probe, sizeof(request.probe));
	if (info->attrs[RPROF_ATTR_SYMBOL])
		request.symbol = nla_data(info->attrs[RPROF_ATTR_SYMBOL]);
	if (source->ops->needs & RPROF_NEEDS(PID))
		request.process = rprof_session_task(session, info);
	if (IS_ERR(request.process))
		return PTR_ERR(request.process);

	err = source->ops->arm(source, &request);
	info->extack->_msg = request.refusal;
	if (request.process)
		put_task_struct(request.process);
	return err;
}

int rprof_source_arm(struct rprof_session *session, struct genl_info *info)
{
	const struct rprof_budget *budget = &session->governor.budget;
	const struct rprof_source_ops *ops;
	struct rprof_source *source;
	int err;

	lockdep_assert_held(&session->lock);
	if (rprof_attr_is_missing(info, RPROF_ATTR_EVENT) ||
	    rprof_attr_is_missing(info, RPROF_ATTR_SOURCE))
		return -EINVAL;
	if (rprof_governor_removed(&session->governor, nla_get_u32(info->attrs[RPROF_ATTR_EVENT])))
		return 0;
	prune(session);
	if (session->nr_sources >= RPROF_MAX_SOURCES) {
		GENL_SET_ERR_MSG(info, "the session has too many probes");
		return -ENOSPC;
	}

	ops = types[nla_get_u32(info->attrs[RPROF_ATTR_SOURCE])];
	source = kzalloc(ops->size, GFP_KERNEL);
	if (!source)
		return -ENOMEM;
	source->sampler = &session->sampler;
	source->event = nla_get_u32(info->attrs[RPROF_ATTR_EVENT]);
	source->program = session->programs[source->event];
	source->meter = &session->sampler.cpus->meters[source->event];
	if (budget->exempt & BIT(source->event) && !ops->never_exempt)
		source->meter = &session->sampler.cpus->exempt_meter;
	source->ops = ops;

	err = arm(session, source, info);
	if (err) {
		kfree(source);
		return err == -EALREADY ? 0 : err;
	}
	source->trap_ns = budget->trap_ns[trap_of(source)];
	list_add(&source->node, &session->sources);
	session->nr_sources++;
	return 0;
}

void rprof_sources_remap(struct rprof_session *session, struct task_struct *process)
{
	struct rprof_source *source;

	lockdep_assert_held(&session->lock);
	list_for_each_entry(source, &session->sources, node)
		if (source->ops->remap)
			source->ops->remap(source, process);
}

static u64 missed(const struct rprof_source *source)
{
	return source->ops->missed ? source->ops->missed(source) : 0;
}

static void disarm_type(struct rprof_session *session, const struct rprof_source_ops *ops,
			unsigned long events)
{
	struct rprof_source *source;
	bool any = false;

	list_for_each_entry(source, &session->sources, node) {
		if (source->ops == ops && events & BIT(source->event)) {
			ops->disarm(source);
			any = true;
		}
	}
	if (any && ops->sync)
		ops->sync();
}

void rprof_sources_disarm(struct rprof_session *session, unsigned long events)
{
	struct rprof_source *source, *next;
	size_t type;

	lockdep_assert_held(&session->lock);
	for (type = 0; type < ARRAY_SIZE(types); type++)
		disarm_type(session, types[type], events);

	list_for_each_entry_safe(source, next, &session->sources, node) {
		if (!(events & BIT(source->event)))
			continue;
		this_cpu_add(session->sampler.cpus->losses[source->event].missed, missed(source));
		if (source->ops->release)
			source->ops->release(source);
		drop(session, source);
	}
}

void rprof_sources_count(struct rprof_session *session, struct rprof_counters *counters)
{
	const struct rprof_source *source;

	lockdep_assert_held(&session->lock);
	list_for_each_entry(source, &session->sources, node)
		counters->events[source->event].missed += missed(source);
}
