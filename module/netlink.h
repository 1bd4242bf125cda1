/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The generic netlink family. */
#ifndef RPROF_MODULE_NETLINK_H
#define RPROF_MODULE_NETLINK_H

int rprof_netlink_init(void);
void rprof_netlink_exit(void);

#endif
