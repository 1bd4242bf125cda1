// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Looks at the parked fibers of a survey's threads. */
#include <stdlib.h>
#include <sys/syscall.h>

#include "inspect/heap/fibers.h"
#include "inspect/ruby/series.h"
#include "inspect/stack/descriptors.h"
#include "inspect/stack/fibers.h"
#include "lib/array.h"
#include "lib/compare.h"
#include "lib/intern.h"
#include "ruby/frame.h"

/* Where a T_FILE has its rb_io_t; see struct RFile. */
#define RFILE_IO 16

static int by_thread(const void *left, const void *right)
{
	const struct surveyed_fiber *a = left, *b = right;

	return compare((uintptr_t)a->thread, (uintptr_t)b->thread) ?: compare(a->object, b->object);
}

/* The fibers of a thread that has ended, or that a fork has left behind, never run again. */
static void keep_own(struct survey *survey, const struct fiber_list *all,
		     struct surveyed_fibers *fibers)
{
	struct address_table threads = {};

	for (size_t i = 0; i < survey->count; i++)
		address_intern(&threads, survey->threads[i].address);
	for (size_t i = 0; i < all->count; i++) {
		const struct found_fiber *found = &all->fibers[i];
		struct rprof_reader *r = survey_read(survey);
		const uint32_t at =
			address_find(&threads, rprof_word(r, found->ec + r->vm->layout.ec_thread));

		if (at != ADDRESS_UNKNOWN)
			array_append(fibers->list, fibers->count,
				     ((struct surveyed_fiber){ found->object, found->ec,
							       &survey->threads[at] }));
	}
	if (fibers->count)
		qsort(fibers->list, fibers->count, sizeof(*fibers->list), by_thread);
	address_table_free(&threads);
}

int fibers_survey(struct survey *survey, bool scheduled, struct surveyed_fibers *fibers,
		  struct error *err)
{
	struct found_fiber known = {};
	struct fiber_list all = {};
	struct error why;
	int ret;

	*fibers = (struct surveyed_fibers){};
	for (size_t i = 0; i < survey->count && !known.object; i++) {
		struct rprof_reader *r = survey_read(survey);

		if (!scheduled ||
		    rprof_scheduler_of(rprof_slow_chain(r), survey->threads[i].address))
			known = fiber_left_by(r, survey->threads[i].address);
	}
	if (!known.object)
		return 0;

	ret = fibers_find(survey->ruby, known, &all, &why);
	keep_own(survey, &all, fibers);
	free(all.fibers);
	return ret ? fail(err, "parked fibers of pid %d are missing: %s", survey->ruby->pid,
			  why.text) :
		     0;
}

bool fiber_is_parked(struct survey *survey, const struct surveyed_fiber *fiber)
{
	struct rprof_reader *r = survey_read(survey);
	const struct rprof_layout *l = &r->vm->layout;
	const struct rprof_stack stack = rprof_stack(r, fiber->ec);
	const u64 thread = fiber->thread->address;

	return stack.cfp < stack.end && rprof_word(r, fiber->ec + l->ec_thread) == thread &&
	       rprof_word(r, thread + l->thread_ec) != fiber->ec && !r->failure;
}

/* Of the method whose frame is at @cfp; 0 unless that is written in Ruby. */
static u64 first_argument(struct rprof_reader *r, u64 cfp)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 iseq = rprof_word(r, cfp + l->cfp_iseq);
	u64 count = 0;

	if (iseq && l->body_nr_variables != RPROF_ABSENT)
		count = rprof_int(r, rprof_iseq_body(r, iseq) + l->body_nr_variables);
	if (!count)
		return 0;
	return rprof_word(r, rprof_word(r, cfp + l->cfp_ep) -
				     (count + VM_ENV_DATA_SIZE - 1) * sizeof(u64));
}

/* The frame at @hook may be that of a block in the method, so those outside it are tried too. */
static void put_descriptor(FILE *out, struct survey *survey, u64 hook)
{
	const u64 fd_at = series_of(survey->ruby->binary->version_number).io_fd;
	struct rprof_reader *r = survey_read(survey);
	const u64 step = r->vm->layout.cfp_sizeof, self = r->vm->layout.cfp_self;
	const u64 scheduler = rprof_word(r, hook + self);

	for (u64 cfp = hook; !r->failure && rprof_word(r, cfp + self) == scheduler; cfp += step) {
		const u64 io = first_argument(r, cfp);
		struct proc_call call = { .nr = SYS_read };

		if ((rprof_flags(r, io) & T_MASK) != T_FILE)
			continue;
		call.args[0] = rprof_int(r, rprof_word(r, io + RFILE_IO) + fd_at);
		if (!r->failure) {
			descriptors_put(out, r, survey->ruby->pid, &call);
			return;
		}
	}
	fputs("a descriptor", out);
}

char *fiber_describe(struct survey *survey, struct rprof_fiber_wait wait)
{
	static const char *const texts[RPROF_NR_WAITS] = {
		[RPROF_WAIT_NONE] = "another fiber to resume it",
		[RPROF_WAIT_LOCK] = "a Mutex",
		[RPROF_WAIT_IO] = "a call that the scheduler runs elsewhere",
		[RPROF_WAIT_SLEEP] = "the end of a sleep",
		[RPROF_WAIT_CHILD] = "a child process",
		[RPROF_WAIT_RESOLVER] = "the resolver",
		[RPROF_WAIT_FIBER] = "another fiber or thread to wake it",
	};
	struct text_stream text;

	if (texts[wait.wait])
		return xstrdup(texts[wait.wait]);
	text_stream_open(&text);
	put_descriptor(text.out, survey, wait.hook);
	return text_stream_close(&text);
}
