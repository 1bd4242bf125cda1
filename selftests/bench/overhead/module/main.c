// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What rprof is measured against. This module is for the selftest, and no part of the product. */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "bench.h"

static struct dentry *root;

static int __init bench_init(void)
{
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	if (IS_ERR(root))
		return PTR_ERR(root);
	bench_add_probes(root);
	bench_add_structures(root);
	return 0;
}

static void __exit bench_exit(void)
{
	debugfs_remove(root);
}

module_init(bench_init);
module_exit(bench_exit);

MODULE_DESCRIPTION("Baselines for rprof's overhead selftest");
MODULE_LICENSE("Dual MIT/GPL");
