/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells the module which processes to follow, and what each of them runs. */
#ifndef RPROF_CONTROL_TARGET_TARGETS_H
#define RPROF_CONTROL_TARGET_TARGETS_H

#include "control/target/roster.h"

/* The latest this many are listed; a loop that starts unreadable Rubies has no end. */
#define MAX_SKIPPED 256

struct skipped {
	pid_t pid;
	char *reason;
};

struct attached_vm {
	const struct binary *binary;
	bool nameless; /* the inspector has failed on its native code */
};

struct targets {
	struct rig *rig;
	struct recorder recorders[RPROF_MAX_EVENTS];
	struct roster roster;

	struct attached_vm *vms; /* by id, less one */
	uint32_t nr_vms;
	struct error unnamed; /* why one is nameless, until that has been said */
	bool armed;
	bool saw_ruby; /* even one that ended before it could be attached */
	bool ready; /* some Ruby is attached, with all the events */

	struct skipped skipped[MAX_SKIPPED];
	uint64_t nr_skipped;

	struct process *processes; /* those that are, or lately were, pending */
	size_t resume_at; /* among the pending */
};

/* Once the capture has begun. */
void targets_define_events(struct targets *targets);

/* Follows the pids or, for -a, every Ruby, and their descendants. Refuses a pid that is no Ruby. */
int targets_follow(struct targets *targets, struct error *err);

/* Follows all that @old does, such as a daemon whose parent has exited. */
void targets_inherit(struct targets *targets, const struct targets *old);

/* Arms the events, and attaches the targets that are ready. */
int targets_arm(struct targets *targets, struct error *err);

/* Attaches or dismisses pending targets, and visits attached ones. Returns when to call again. */
uint64_t targets_tend(struct targets *targets, bool any_pending);

/* Whether a record made before this process was attached belongs in the capture. */
enum rprof_verdict targets_wanted(struct targets *targets, pid_t pid, uint32_t cookie);

/* Up to when the process is known to have been in Ruby's own start, or 0. */
uint64_t targets_starting(struct targets *targets, pid_t pid, uint32_t cookie);

/* NULL for an id of 0. */
const char *targets_ruby_version(const struct targets *targets, uint32_t vm);

void targets_free(struct targets *targets);

#endif
