// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds some of a live process's bytecode, and by that its interpreter. */
#include <stdlib.h>

#include "inspect/code/landmarks.h"
#include "inspect/ruby/classes.h"
#include "inspect/ruby/iseqs.h"
#include "inspect/ruby/threads.h"
#include "ruby/frame.h"

struct tour {
	struct rprof_reader *r;
	iseq_visitor *visit;
	void *data;
};

/* Of blocks within blocks, and of classes within classes. */
#define MAX_NESTING 3

/* The process runs on, so any one read may fail. These all return true to stop. */
static bool offer_nested(const struct tour *tour, u64 iseq, int nesting)
{
	struct rprof_reader *r = tour->r;
	const struct rprof_layout *l = &r->vm->layout;
	bool done = false;

	if ((rprof_flags(r, iseq) & IMEMO_MASK) == IMEMO_ISEQ) {
		const u64 body = rprof_iseq_body(r, iseq);
		const u64 bytecode = rprof_word(r, body + l->body_encoded);
		const u32 words = nesting ? rprof_int(r, body + l->body_words) : 0;

		done = tour->visit(r, iseq, tour->data);
		/* A block is an operand of the call that takes it. */
		for (u32 i = 0; i < words && !done && !r->failure; i++)
			done = offer_nested(tour, rprof_word(r, bytecode + 8ULL * i), nesting - 1);
	}
	return rprof_recover(r) == RPROF_MARK_OVER_BUDGET || done;
}

static bool offer(const struct tour *tour, u64 iseq)
{
	return offer_nested(tour, iseq, MAX_NESTING);
}

/* The outermost frame of the main thread has bytecode before any script has begun. */
static bool visit_stack(const struct tour *tour, u64 thread)
{
	struct rprof_reader *r = tour->r;
	const struct rprof_layout *l = &r->vm->layout;
	const u64 ec = rprof_word(r, thread + l->thread_ec);
	const struct rprof_stack stack = rprof_stack(r, ec);

	for (u64 cfp = stack.cfp; cfp < stack.end; cfp += l->cfp_sizeof)
		if (offer(tour, rprof_word(r, cfp + l->cfp_iseq)))
			return true;
	return offer(tour,
		     rprof_word(r, (stack.end ?: rprof_word(r, ec + l->ec_cfp)) + l->cfp_iseq));
}

static bool visit_methods(const struct tour *tour, u64 class)
{
	struct rprof_reader *r = tour->r;
	const u64 table = class_table_of(r, class, CLASS_METHODS);
	struct id_cursor at = {};

	while (id_table_next(r, table, &at))
		if (offer(tour, rprof_method_iseq(r, at.value)))
			return true;
	return offer(tour, 0);
}

static bool visit_classes(const struct tour *tour, u64 scope, int nesting)
{
	struct rprof_reader *r = tour->r;
	const u64 table = class_table_of(r, scope, CLASS_CONSTANTS);
	struct id_cursor at = {};

	while (id_table_next(r, table, &at)) {
		const u64 value = constant_value(r, at.value);

		if (is_class(r, value) &&
		    (visit_methods(tour, value) ||
		     visit_methods(tour, rprof_word(r, value + RBASIC_KLASS)) ||
		     (nesting && value != scope && visit_classes(tour, value, nesting - 1))))
			return true;
	}
	return offer(tour, 0);
}

void iseqs_visit(struct rprof_reader *r, const struct ruby *ruby, iseq_visitor *visit, void *data)
{
	const struct tour tour = { r, visit, data };
	struct thread_list list = ruby_threads(r);
	bool done = false;

	rprof_recover(r);
	for (size_t i = 0; i < list.count && !done; i++)
		done = visit_stack(&tour, list.threads[i]);
	free(list.threads);
	if (!done && classes_readable(ruby))
		visit_classes(&tour, object_class(r, ruby), MAX_NESTING);
	rprof_recover(r);
}

/* A word of bytecode is the address of its instruction's code in vm_exec_core(). */
static bool note_first_word(struct rprof_reader *r, u64 iseq, void *data)
{
	const u64 body = rprof_iseq_body(r, iseq);
	u64 *word = data;

	*word = rprof_word(r, rprof_word(r, body + r->vm->layout.body_encoded));
	return *word;
}

static void shift(struct rprof_range *ranges, size_t count, u64 bias)
{
	while (count--)
		ranges[count].start += ranges[count].size ? bias : 0;
}

struct rprof_landmarks ruby_landmarks(struct rprof_reader *r, const struct ruby *ruby)
{
	struct binary *binary = ruby->binary;
	struct rprof_landmarks found;
	u64 word = 0;

	if (!binary->landmarks.interpreter[0].size) {
		iseqs_visit(r, ruby, note_first_word, &word);
		binary->landmarks = landmarks_around(binary->file, word - ruby->bias);
	}
	found = binary->landmarks;
	shift(found.interpreter, ARRAY_SIZE(found.interpreter), ruby->bias);
	shift(found.seams, ARRAY_SIZE(found.seams), ruby->bias);
	return found;
}
