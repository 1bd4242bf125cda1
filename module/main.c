// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Loads and unloads the module. Until a session starts, it hooks nothing that runs often. */
#include <linux/module.h>

#include "alloc/lookout.h"
#include "base/hook.h"
#include "netlink.h"
#include "source/tick.h"
#include "source/watch.h"

static int __init rprof_init(void)
{
	int err;

	err = rprof_hooks_init();
	if (err)
		return err;

	err = rprof_tick_init();
	if (err)
		return err;

	err = rprof_lookouts_init();
	if (err)
		goto exit_tick;

	err = rprof_watches_init();
	if (err)
		goto exit_lookouts;

	err = rprof_netlink_init();
	if (err)
		goto exit_watches;
	return 0;

exit_watches:
	rprof_watches_exit();
exit_lookouts:
	rprof_lookouts_exit();
exit_tick:
	rprof_tick_exit();
	return err;
}

/* Each session pins the module, so none is left by now. */
static void __exit rprof_exit(void)
{
	rprof_netlink_exit();
	rprof_watches_exit();
	rprof_lookouts_exit();
	rprof_tick_exit();
}

module_init(rprof_init);
module_exit(rprof_exit);

MODULE_DESCRIPTION("Profiler for unmodified CRuby processes");
MODULE_LICENSE("Dual MIT/GPL");
