// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes in a session's unwind tables, and the maps of its targets. */
#include <linux/slab.h>
#include <net/genetlink.h>

#include "native/table.h"
#include "session.h"
#include "sources.h"

static void drop_partial(struct rprof_tables *tables)
{
	kvfree(tables->partial);
	tables->partial = NULL;
}

static int begin_table(struct rprof_tables *tables, struct genl_info *info)
{
	drop_partial(tables);
	tables->size = nla_get_u32(info->attrs[RPROF_ATTR_SIZE]);
	tables->filled = 0;
	if (tables->count == RPROF_MAX_TABLES ||
	    tables->size > RPROF_MAX_TABLE_BYTES - tables->bytes) {
		GENL_SET_ERR_MSG(info, "the session has no room for more unwind tables");
		return -ENOSPC;
	}
	tables->partial = kvmalloc(tables->size, GFP_KERNEL | __GFP_NOWARN);
	return tables->partial ? 0 : -ENOMEM;
}

int rprof_session_table(struct rprof_session *session, struct genl_info *info)
{
	const struct nlattr *piece = info->attrs[RPROF_ATTR_DATA];
	struct rprof_tables *tables = &session->tables;
	const char *fault;
	int err;

	lockdep_assert_held(&session->lock);
	if (rprof_attr_is_missing(info, RPROF_ATTR_DATA))
		return -EINVAL;
	err = info->attrs[RPROF_ATTR_SIZE] ? begin_table(tables, info) : 0;
	if (err)
		return err;
	if (!tables->partial || nla_len(piece) > tables->size - tables->filled) {
		GENL_SET_ERR_MSG(info, "no table lacks that many bytes");
		return -EINVAL;
	}
	memcpy(tables->partial + tables->filled, nla_data(piece), nla_len(piece));
	tables->filled += nla_len(piece);
	if (tables->filled < tables->size)
		return 0;

	fault = rprof_table_verify(tables->partial, tables->size);
	if (fault) {
		info->extack->_msg = fault;
		drop_partial(tables);
		return -EINVAL;
	}
	/* Handlers find it only through a map, and publishing that orders this too. */
	tables->list[tables->count++] = tables->partial;
	tables->bytes += tables->size;
	tables->partial = NULL;
	return 0;
}

/* Verified in its aligned copy, which userspace cannot reach. */
static struct rprof_shared_map *copy_map(struct rprof_session *session, struct genl_info *info)
{
	const struct nlattr *attr = info->attrs[RPROF_ATTR_MAP];
	struct rprof_shared_map *shared = kmalloc(sizeof(*shared) + nla_len(attr), GFP_KERNEL);
	const struct rprof_map *map;
	const char *fault;

	if (!shared)
		return ERR_PTR(-ENOMEM);
	map = memcpy(shared->bytes, nla_data(attr), nla_len(attr));
	fault = rprof_map_verify(map, nla_len(attr), session->tables.count);
	if (fault) {
		info->extack->_msg = fault;
		kfree(shared);
		return ERR_PTR(-EINVAL);
	}
	shared->space = (struct rprof_space){ map, session->tables.list,
					      rprof_map_salt(map, session->sampler.seed) };
	refcount_set(&shared->ref, 1);
	return shared;
}

int rprof_session_map(struct rprof_session *session, struct genl_info *info)
{
	struct rprof_shared_map *map;
	struct task_struct *task;
	int err;

	lockdep_assert_held(&session->lock);
	if (rprof_attr_is_missing(info, RPROF_ATTR_COOKIE) ||
	    rprof_attr_is_missing(info, RPROF_ATTR_MAP))
		return -EINVAL;
	task = rprof_session_task(session, info);
	if (IS_ERR(task))
		return PTR_ERR(task);

	map = copy_map(session, info);
	err = IS_ERR(map) ? PTR_ERR(map) :
			    rprof_target_remap(&session->sampler.targets, task,
					       nla_get_u32(info->attrs[RPROF_ATTR_COOKIE]), map);
	if (err == -ESTALE)
		GENL_SET_ERR_MSG(info, "the process is not attached under that cookie");
	if (!err)
		rprof_sources_remap(session, task);
	put_task_struct(task);
	return err;
}

void rprof_tables_free(struct rprof_tables *tables)
{
	drop_partial(tables);
	while (tables->count)
		kvfree(tables->list[--tables->count]);
}
