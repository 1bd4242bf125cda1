// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * When a session that runs for good gives way to a fresh one. The module sends each name once, and
 * a capture defines each stack once, so within a session neither program can forget any.
 */
#include <malloc.h>

#include "session/renewal.h"

/* Bounds what only the reader keeps, such as the commands of processes that are gone. */
#define MAX_AGE_NS (3600 * NSEC_PER_SEC)
/* mallinfo2() walks the free lists. */
#define LOOK_NS NSEC_PER_SEC

static size_t heap_size(void)
{
	const struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

/* A command cannot be started again, and a pid that has gone no longer leads to its children. */
static bool can_find_targets_again(const struct config *config)
{
	for (size_t i = 0; i < config->pids.count; i++) {
		struct proc_stat stat;

		if (proc_stat(config->pids.pids[i], &stat) || stat.exiting)
			return false;
	}
	return !config->command;
}

bool renewal_is_due(struct renewal *renewal, const struct config *config)
{
	const uint64_t now = now_ns();

	if (!config->max_growth || now < renewal->next_look_ns)
		return false;
	if (!renewal->start_ns)
		*renewal = (struct renewal){ .start_ns = now, .first_size = heap_size() };
	renewal->next_look_ns = now + LOOK_NS;
	return (now - renewal->start_ns >= MAX_AGE_NS ||
		heap_size() > renewal->first_size + config->max_growth) &&
	       can_find_targets_again(config);
}
