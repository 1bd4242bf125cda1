/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The two halves of the benchmark's module. Each adds its files to a directory in debugfs. */
#ifndef RPROF_BENCH_H
#define RPROF_BENCH_H

struct dentry;

void bench_add_probes(struct dentry *dir);
void bench_add_structures(struct dentry *dir);

#endif
