// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Arms and disarms a session's sources. */
#include <linux/slab.h>

#include "sample.h"
#include "session.h"
#include "source/source.h"

static const struct rprof_source_ops *const types[RPROF_NR_SOURCE_TYPES] = {
	[RPROF_SOURCE_CPU] = &rprof_cpu_ops,
	[RPROF_SOURCE_UPROBE] = &rprof_uprobe_ops,
	[RPROF_SOURCE_KPROBE] = &rprof_kprobe_ops,
};

int rprof_source_arm(struct rprof_session *session, struct genl_info *info)
{
	const struct rprof_source_ops *ops;
	struct rprof_source *source;
	int err;

	lockdep_assert_held(&session->lock);
	if (GENL_REQ_ATTR_CHECK(info, RPROF_ATTR_EVENT) ||
	    GENL_REQ_ATTR_CHECK(info, RPROF_ATTR_SOURCE))
		return -EINVAL;
	if (session->nr_sources >= RPROF_MAX_SOURCES) {
		GENL_SET_ERR_MSG(info, "the session has too many probes");
		return -ENOSPC;
	}

	ops = types[nla_get_u32(info->attrs[RPROF_ATTR_SOURCE])];
	source = kzalloc(ops->size, GFP_KERNEL);
	if (!source)
		return -ENOMEM;
	source->session = session;
	source->event = nla_get_u32(info->attrs[RPROF_ATTR_EVENT]);
	source->ops = ops;

	err = ops->arm(source, info);
	if (err) {
		kfree(source);
		return err == -EALREADY ? 0 : err;
	}
	list_add(&source->node, &session->sources);
	session->nr_sources++;
	return 0;
}

static u64 missed(const struct rprof_source *source)
{
	return source->ops->missed ? source->ops->missed(source) : 0;
}

static void disarm_type(struct rprof_session *session, const struct rprof_source_ops *ops)
{
	struct rprof_source *source;
	bool any = false;

	list_for_each_entry(source, &session->sources, node) {
		if (source->ops == ops) {
			ops->disarm(source);
			any = true;
		}
	}
	if (any && ops->sync)
		ops->sync();
}

void rprof_sources_disarm(struct rprof_session *session)
{
	struct rprof_source *source, *next;
	size_t type;

	lockdep_assert_held(&session->lock);
	for (type = 0; type < ARRAY_SIZE(types); type++)
		disarm_type(session, types[type]);

	list_for_each_entry_safe(source, next, &session->sources, node) {
		this_cpu_add(session->cpus->losses[source->event].missed, missed(source));
		if (source->ops->release)
			source->ops->release(source);
		list_del(&source->node);
		kfree(source);
	}
	session->nr_sources = 0;
}

void rprof_sources_count(struct rprof_session *session, struct rprof_counters *counters)
{
	const struct rprof_source *source;

	lockdep_assert_held(&session->lock);
	list_for_each_entry(source, &session->sources, node)
		counters->events[source->event].missed += missed(source);
}
