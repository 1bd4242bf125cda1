// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Lists the threads of a VM. */
#include "inspect/ruby/threads.h"
#include "lib/array.h"

/* Far more than a machine can run natively, and the end of a list that loops. */
#define MAX_VM_THREADS 100000

static void add_threads(struct rprof_reader *r, u64 head, struct thread_list *list)
{
	const struct rprof_layout *l = &r->vm->layout;

	for (u64 node = rprof_word(r, head); node != head && !r->failure;
	     node = rprof_word(r, node)) {
		const u64 thread = node - l->thread_node;

		if (list->count >= MAX_VM_THREADS ||
		    rprof_word(r, thread + l->thread_vm) != r->vm->vm)
			rprof_fail(r, RPROF_MARK_INVALID);
		else
			array_append(list->threads, list->count, thread);
	}
}

struct thread_list ruby_threads(struct rprof_reader *r)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 head = r->vm->vm + l->vm_ractors;
	struct thread_list list = {};

	if (l->vm_ractors == RPROF_ABSENT) {
		add_threads(r, r->vm->vm + l->vm_threads, &list);
		return list;
	}
	for (u64 node = rprof_word(r, head); node != head && !r->failure;
	     node = rprof_word(r, node))
		add_threads(r, node - l->ractor_node + l->ractor_threads, &list);
	return list;
}
