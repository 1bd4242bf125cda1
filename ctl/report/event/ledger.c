// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Knows each tracked object by its address, through compactions and forks, and gives it one fate. */
#include <stdlib.h>

#include "lib/hash.h"
#include "report/event/ledger.h"

struct copy {
	struct ledger_object object;
	bool counts;
	UT_hash_handle hh;
};

struct ledger_process {
	uint32_t pid;
	struct copy *copies; /* by address */

	struct ledger_process *ancestor; /* the nearest that still runs, or NULL */
	uint64_t last_inherited; /* of that one's objects, by id */
	uint64_t rank; /* among all forks */
	UT_hash_handle hh;
};

static struct ledger_process *find_process(const struct ledger *ledger, uint32_t pid)
{
	struct ledger_process *process;

	HASH_FIND(hh, ledger->processes, &pid, sizeof(pid), process);
	return process;
}

static struct ledger_process *get_process(struct ledger *ledger, uint32_t pid)
{
	struct ledger_process *process = find_process(ledger, pid);

	if (!process) {
		process = xzalloc(sizeof(*process));
		process->pid = pid;
		HASH_ADD(hh, ledger->processes, pid, sizeof(pid), process);
	}
	return process;
}

static void put_copy(struct ledger_process *process, struct copy *copy)
{
	HASH_ADD(hh, process->copies, object.address, sizeof(uint64_t), copy);
}

static void add_copy(struct ledger_process *process, struct ledger_object object, bool counts)
{
	struct copy *copy = xzalloc(sizeof(*copy));

	copy->object = object;
	copy->counts = counts;
	put_copy(process, copy);
}

static struct copy *take_copy(struct ledger_process *process, uint64_t address)
{
	struct copy *copy = NULL;

	if (process)
		HASH_FIND(hh, process->copies, &address, sizeof(address), copy);
	if (copy)
		HASH_DEL(process->copies, copy);
	return copy;
}

static void vacate(struct ledger *ledger, struct ledger_process *process, uint64_t address)
{
	struct copy *copy = take_copy(process, address);

	if (copy && copy->counts)
		ledger->died(ledger, &copy->object);
	free(copy);
}

void ledger_birth(struct ledger *ledger, uint32_t pid, uint64_t id, uint64_t address,
		  uint64_t weight)
{
	struct ledger_process *process = get_process(ledger, pid);

	/* If the slot is still taken, the note of that death was lost. */
	vacate(ledger, process, address);
	add_copy(process, (struct ledger_object){ id, weight, address, address }, true);
	ledger->last_id = id;
}

void ledger_death(struct ledger *ledger, uint32_t pid, uint64_t address)
{
	vacate(ledger, find_process(ledger, pid), address);
}

void ledger_move(struct ledger *ledger, uint32_t pid, uint64_t from, uint64_t to)
{
	struct ledger_process *process = find_process(ledger, pid);
	struct copy *copy = take_copy(process, from);

	vacate(ledger, process, to);
	if (!copy)
		return;
	copy->object.address = to;
	put_copy(process, copy);
	if (copy->counts)
		ledger->moved(ledger, &copy->object);
}

void ledger_fork(struct ledger *ledger, uint32_t pid, uint32_t child_pid)
{
	struct ledger_process *parent, *child;

	/* If the pid is still taken, the note of that exit was lost. */
	ledger_exit(ledger, child_pid);
	if (pid == child_pid)
		return;

	parent = get_process(ledger, pid);
	child = get_process(ledger, child_pid);
	child->ancestor = parent;
	child->last_inherited = ledger->last_id;
	child->rank = ++ledger->forks;
	for (const struct copy *copy = parent->copies; copy; copy = copy->hh.next)
		add_copy(child, copy->object, false);
}

static int by_id(const struct copy *a, const struct copy *b)
{
	return (a->object.id > b->object.id) - (a->object.id < b->object.id);
}

/* Makes the heir's copies count in place of @process's, which are then left as those it lacks. */
static void bequeath(struct ledger *ledger, struct ledger_process *process,
		     struct ledger_process *heir)
{
	struct copy *theirs;

	HASH_SORT(process->copies, by_id);
	HASH_SORT(heir->copies, by_id);
	theirs = heir->copies;
	for (struct copy *copy = process->copies; copy; copy = copy->hh.next) {
		if (!copy->counts || copy->object.id > heir->last_inherited)
			continue;
		while (theirs && theirs->object.id < copy->object.id)
			theirs = theirs->hh.next;

		copy->counts = false;
		if (!theirs || theirs->object.id != copy->object.id) {
			ledger->died(ledger, &copy->object);
			continue;
		}
		theirs->counts = true;
		if (theirs->object.address != copy->object.address)
			ledger->moved(ledger, &theirs->object);
	}
}

static void free_process(struct ledger *ledger, struct ledger_process *process)
{
	struct copy *copy = process->copies;

	HASH_CLEAR(hh, process->copies);
	while (copy) {
		struct copy *next = copy->hh.next;

		free(copy);
		copy = next;
	}
	HASH_DEL(ledger->processes, process);
	free(process);
}

static struct ledger_will end_process(struct ledger *ledger, uint32_t pid, bool all_die)
{
	struct ledger_process *process = find_process(ledger, pid), *heir = NULL, *other;
	struct ledger_will will = {};

	if (!process)
		return will;
	for (const struct copy *copy = process->copies; copy && !will.has_objects;
	     copy = copy->hh.next)
		will.has_objects = copy->counts;
	for (other = ledger->processes; other; other = other->hh.next)
		if (other->ancestor == process && (!heir || other->rank > heir->rank))
			heir = other;
	if (heir) {
		will.heir = heir->pid;
		will.last_inherited = heir->last_inherited;
		bequeath(ledger, process, heir);
	}

	for (other = ledger->processes; other; other = other->hh.next) {
		if (other->ancestor == process) {
			other->ancestor = process->ancestor;
			other->last_inherited = process->last_inherited;
		}
	}
	for (const struct copy *copy = process->copies; all_die && copy; copy = copy->hh.next)
		if (copy->counts)
			ledger->died(ledger, &copy->object);
	free_process(ledger, process);
	return will;
}

struct ledger_will ledger_exit(struct ledger *ledger, uint32_t pid)
{
	return end_process(ledger, pid, false);
}

struct ledger_will ledger_exec(struct ledger *ledger, uint32_t pid)
{
	return end_process(ledger, pid, true);
}
