// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers what is in a heap. */
#include <errno.h>
#include <unistd.h>

#include "inspect/heap/dump.h"
#include "inspect/serve/answer.h"
#include "inspect/serve/need.h"
#include "lib/spell.h"

static struct heap heap;
static struct ruby ruby;
static struct heap_copy copy;

int answer_copy(struct exchange *x)
{
	static const struct copier rprofctl = { need_room, need_copy };
	const pid_t pid = x->question.pid;
	const int error = x->question.flags & RPROF_COPY_PREPARE ?
				  copy_prepare(&copy, pid, &rprofctl) :
				  copy_make(&copy, pid, &rprofctl);

	if (!error)
		return EXIT_DONE;
	if (error == ENOMEM)
		fail(&x->err, "there is no room for a copy of pid %d, which takes %s", pid,
		     spell_bytes(copy.needed).text);
	else
		fail(&x->err, "cannot copy the memory of pid %d: %s", pid, strerror(error));
	return EXIT_FAILED;
}

int answer_heap(struct exchange *x)
{
	ruby = x->ruby;
	return heap_open_copy(&heap, &ruby, copy.end_ns ? &copy : NULL, &x->err) ? EXIT_FAILED :
										   EXIT_DONE;
}

int answer_valid(struct exchange *x)
{
	return heap_valid(&heap, x->question.address, x->out);
}

int answer_dump(struct exchange *x)
{
	static const struct onlooker rprofctl = { need_progress, need_resume, need_say };
	const int fd = need_output();
	const int status =
		heap_dump(&heap, x->question.flags, &rprofctl, fd, &x->answer.write_error);

	close(fd);
	return status;
}
