// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers what is in a heap. */
#include <unistd.h>

#include "inspect/heap/dump.h"
#include "inspect/serve/answer.h"
#include "inspect/serve/need.h"

static struct heap heap;
static struct ruby ruby;

int answer_heap(struct exchange *x)
{
	ruby = x->ruby;
	return heap_open(&heap, &ruby, &x->err) ? EXIT_FAILED : EXIT_DONE;
}

int answer_valid(struct exchange *x)
{
	return heap_valid(&heap, x->question.address, x->out);
}

int answer_dump(struct exchange *x)
{
	static const struct onlooker rprofctl = { need_progress, need_resume, need_say };
	const int fd = need_output();
	const int status = heap_dump(&heap, &rprofctl, fd, &x->answer.write_error);

	close(fd);
	return status;
}
