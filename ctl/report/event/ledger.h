/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Knows each tracked object by its address, through compactions and forks, and gives it one fate.
 *
 * After a fork, several processes have a copy of an object. The copy that counts is that of the
 * process that made it. When that process ends, it is its youngest descendant's: a daemon's, say.
 */
#ifndef RPROF_REPORT_EVENT_LEDGER_H
#define RPROF_REPORT_EVENT_LEDGER_H

#include "lib/base.h"

struct ledger_object {
	uint64_t id; /* grows from each object to the next */
	uint64_t weight;
	uint64_t birthplace;
	uint64_t address;
};

struct ledger {
	void (*died)(struct ledger *ledger, const struct ledger_object *object);
	void (*moved)(struct ledger *ledger, const struct ledger_object *object);

	struct ledger_process *processes;
	uint64_t last_id;
	uint64_t forks;
};

/* What happened, in order of time. An address that has no object is ignored. */
void ledger_birth(struct ledger *ledger, uint32_t pid, uint64_t id, uint64_t address,
		  uint64_t weight);
void ledger_death(struct ledger *ledger, uint32_t pid, uint64_t address);
void ledger_move(struct ledger *ledger, uint32_t pid, uint64_t from, uint64_t to);
void ledger_fork(struct ledger *ledger, uint32_t pid, uint32_t child);

/* What becomes of the objects of a process that ends. */
struct ledger_will {
	bool has_objects; /* whose copy in it counted */
	uint32_t heir; /* or 0 */
	uint64_t last_inherited; /* by id: later ones were made after the heir was forked */
};

/* What a process holds when it exits has survived it. What it holds at an exec dies. */
struct ledger_will ledger_exit(struct ledger *ledger, uint32_t pid);
struct ledger_will ledger_exec(struct ledger *ledger, uint32_t pid);

#endif
