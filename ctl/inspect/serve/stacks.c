// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers what threads are doing, and what native addresses are called. */
#include "inspect/serve/answer.h"
#include "inspect/serve/need.h"
#include "inspect/stack/native.h"
#include "inspect/stack/sleepers.h"
#include "inspect/stack/snapshot.h"

int answer_note_maps(struct exchange *x)
{
	native_add_vm(x->question.vm.id, x->question.pid);
	return EXIT_DONE;
}

int answer_name(struct exchange *x)
{
	const struct rprof_question *q = &x->question;

	if (q->pid)
		native_name((struct rprof_who){ q->pid, q->cookie, q->vm.id }, q->address,
			    &x->answer.name, x->out);
	else
		native_kernel_name(q->address, &x->answer.name, x->out);
	return EXIT_DONE;
}

int answer_sleepers(struct exchange *x)
{
	FILE *out = fdopen(need_output(), "w");
	int ret = out ? sleepers_write(&x->ruby, &x->question, x->tail, out, &x->answer, &x->err) :
			0;

	if (!out || fclose(out))
		ret = fail(&x->err,
			   "cannot hold the stacks of pid %d: %m; raise this process's limits",
			   x->ruby.pid);
	return ret ? EXIT_FAILED : EXIT_DONE;
}

int answer_snapshot(struct exchange *x)
{
	static struct snapshot *snapshot;
	int ret = 0;

	snapshot = snapshot ?: snapshot_begin(need_output());
	if (!x->question.pid)
		ret = snapshot_end(snapshot, &x->err);
	else if (x->question.flags & RPROF_SNAPSHOT_DESCENDANT)
		snapshot_descendant(snapshot, x->question.pid);
	else
		ret = snapshot_process(snapshot, x->question.pid, &x->err);
	return ret ? EXIT_FAILED : EXIT_DONE;
}
