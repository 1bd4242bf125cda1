/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes from this process all but the descriptors that it has, and those that it is given. */
#ifndef RPROF_INSPECT_SERVE_SANDBOX_H
#define RPROF_INSPECT_SERVE_SANDBOX_H

/* Messages may go only to @socket. Returns 0 or a negative errno. */
int sandbox_enter(int socket);

#endif
