// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * When a session that runs for good gives way to a fresh one. The module sends each name once, and
 * a capture defines each stack once, so within a session no program can forget any.
 */
#include <unistd.h>

#include "control/session/renewal.h"
#include "control/session/report.h"

#define LOOK_NS NSEC_PER_SEC

static size_t size_of(pid_t pid)
{
	const long kib = proc_status(pid, pid, "RssAnon");

	return kib < 0 ? 0 : (size_t)kib << 10;
}

/* A command cannot be started again, and a pid that has gone no longer leads to its children. */
bool renewal_is_possible(const struct config *config)
{
	for (size_t i = 0; i < config->pids.count; i++) {
		struct proc_stat stat;

		if (proc_stat(config->pids.pids[i], &stat) || stat.exiting)
			return false;
	}
	return !config->command;
}

bool renewal_is_due(struct renewal *renewal, const struct rig *rig)
{
	const struct config *config = rig->config;
	const uint64_t now = now_ns();
	size_t size;

	if (!config->max_growth || now < renewal->next_look_ns)
		return false;
	if (!renewal->next_look_ns)
		renewal->first_binaries = rig->inspector.nr_binaries;
	renewal->next_look_ns = now + LOOK_NS;

	/* The reader has most of it, and may still have been freeing the last session's at first. */
	size = size_of(getpid()) + size_of(config->stream->pid) + size_of(rig->feed.process.pid) +
	       size_of(rig->inspector.process.pid) + size_of(rig->namer.process.pid);
	if (!renewal->least_size || size < renewal->least_size)
		renewal->least_size = size;
	return (size - renewal->least_size > config->max_growth ||
		rig->inspector.nr_binaries - renewal->first_binaries >= MAX_NEW_BINARIES) &&
	       renewal_is_possible(config);
}
