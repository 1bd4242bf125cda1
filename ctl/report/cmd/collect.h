/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* --collect: carries out the orders of a session; see rprof/collect.h. */
#ifndef RPROF_REPORT_CMD_COLLECT_H
#define RPROF_REPORT_CMD_COLLECT_H

/* Returns an exit status when rprofctl hangs up. */
int collect_main(void);

#endif
