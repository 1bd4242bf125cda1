/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Each kind of wait, with the state of a thread that is not blocked, or else with its wait. */
STATE(RPROF_WAIT_NONE, "running")
STATE(RPROF_WAIT_CPU, "preempted")
STATE(RPROF_WAIT_GVL, "gvl")
BLOCKED(RPROF_WAIT_LOCK, "lock")
BLOCKED(RPROF_WAIT_IO, "io")
BLOCKED(RPROF_WAIT_SLEEP, "sleep")
/* Waits that some Rubies go about in the manner of another kind. */
BLOCKED(RPROF_WAIT_AUTOLOAD, "lock")
BLOCKED(RPROF_WAIT_CHILD, "io")
BLOCKED(RPROF_WAIT_RESOLVER, "io")
BLOCKED(RPROF_WAIT_PARKED, "io")
BLOCKED(RPROF_WAIT_RACTOR, "sleep")
BLOCKED(RPROF_WAIT_FIBER, "sleep")
#undef STATE
#undef BLOCKED
