/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Decides what rprof-inspect gets: only what its question is about. */
#ifndef RPROF_CONTROL_HELPER_GRANT_H
#define RPROF_CONTROL_HELPER_GRANT_H

#include "control/helper/inspector.h"

/* Replies to the need in @message, perhaps with a refusal. Returns -1 if it is no need at all. */
int grant(const struct companion *inspector, const struct inquiry *inquiry,
	  const struct message *message);

#endif
