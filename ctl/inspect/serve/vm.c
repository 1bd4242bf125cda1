// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers which Ruby a process runs, and what its VM holds. */
#include <stdlib.h>
#include <string.h>

#include "inspect/ruby/entries.h"
#include "inspect/ruby/gc.h"
#include "inspect/ruby/iseqs.h"
#include "inspect/ruby/jit.h"
#include "inspect/ruby/memory.h"
#include "inspect/ruby/shortcuts.h"
#include "inspect/serve/answer.h"
#include "ruby/cruby.h"

static enum ruby_status put_binary(struct exchange *x, const struct ruby *ruby)
{
	x->answer.binary = binary_describe(ruby->binary);
	x->answer.binary.start = ruby->start;
	x->answer.binary.end = ruby->end;
	x->answer.binary.bias = ruby->bias;
	x->answer.binary.generates = ruby->generates;
	fputs(ruby->binary->path, x->out);
	return RUBY_OK;
}

int answer_find(struct exchange *x)
{
	return ruby_find(x->question.pid, &x->ruby, &x->err) ?: put_binary(x, &x->ruby);
}

int answer_predict(struct exchange *x)
{
	x->ruby.binary = ruby_predict(x->tail, &x->err);
	if (!x->ruby.binary)
		return x->err.text[0] ? RUBY_REFUSED : RUBY_NONE;
	ruby_prepare(x->ruby.binary);
	return put_binary(x, &x->ruby);
}

int answer_examine(struct exchange *x)
{
	const enum ruby_status status = ruby_examine(&x->ruby, &x->err);

	x->answer.vm = x->ruby.vm;
	return status;
}

int answer_links(struct exchange *x)
{
	char *prefix = xasprintf("%s%s", x->tail, strstr(x->tail, ".so") ? "" : ".so");

	x->answer.links = !!elf_file_dynamic(x->ruby.binary->file, DT_NEEDED, prefix);
	free(prefix);
	return EXIT_DONE;
}

/* The count comes first: if the GC rests after that, all those collections are over. */
int answer_gc(struct exchange *x)
{
	struct rprof_memory *memory = memory_open(x->ruby.pid);
	const struct rprof_vm *vm = &x->ruby.vm;
	struct rprof_reader first, second;
	bool busy;

	if (!memory)
		return EXIT_FAILED;
	first = memory_reader(memory, vm);
	x->answer.gc.started = rprof_word(&first, vm->gc_count);
	second = memory_reader(memory, vm);
	x->answer.gc.running = gc_is_running(&second);
	busy = x->answer.gc.running ||
	       (rprof_int(&second, vm->gc_flags) & GC_MODE_MASK) != GC_MODE_NONE;
	x->answer.gc.finished = x->answer.gc.started - (busy && x->answer.gc.started);
	memory_close(memory);
	return first.failure || second.failure ? EXIT_FAILED : EXIT_DONE;
}

static void describe_ruby_method(struct exchange *x, struct rprof_reader *r,
				 const struct method *method)
{
	struct rprof_found_method *found = &x->answer.method;

	found->call = method->call;
	if (method->call != x->question.address) {
		const struct rprof_landmarks landmarks = ruby_landmarks(r, &x->ruby);
		const struct rprof_range *loop = landmarks.interpreter;

		found->description = (struct rprof_method){ method->bytecode,
							    method->definition,
							    { loop[0], loop[1] } };
		found->traits |= loop->size ? RPROF_TRAIT_DESCRIBED : 0;
	}
	if (RPROF_HAS_WATCHPOINTS && found->jit.yjit.payload)
		entries_find(r, method, found);
}

static void describe_c_method(struct rprof_found_method *found, const struct method *method)
{
	found->call = method->definition;
	found->function = method->function;
	found->entries[found->nr_entries++] =
		(struct rprof_entry){ .definition = method->definition, .arity = method->arity };
}

static enum method_status look_for_method(struct exchange *x, struct rprof_reader *r)
{
	struct rprof_found_method *found = &x->answer.method;
	enum method_status status;
	struct method_memo memo;
	struct method method;

	memcpy(memo.serials, x->question.memo, sizeof(memo.serials));
	status = method_find(r, &x->ruby, x->tail, &memo, &method, &x->err);
	memcpy(found->memo, memo.serials, sizeof(memo.serials));
	if (status != METHOD_FOUND)
		return status;

	found->jit = x->question.jit;
	if (x->question.flags & RPROF_METHOD_JIT &&
	    jit_find(r, &x->ruby, method.iseq, &found->jit) && !found->jit.yjit.payload &&
	    !method.function)
		found->traits |= RPROF_TRAIT_HIDDEN;
	if (method.function)
		describe_c_method(found, &method);
	else
		describe_ruby_method(x, r, &method);
	found->traits |= method_shortcuts(r, &method, &found->jit);
	if (rprof_recover(r))
		return METHOD_UNREADABLE;
	fputs(method.owner, x->out);
	return status;
}

int answer_method(struct exchange *x)
{
	struct rprof_memory *memory;
	struct rprof_reader reader;
	enum method_status status;

	if (!method_can_find(&x->ruby))
		return METHOD_NO_TABLES;
	memory = memory_open(x->ruby.pid);
	if (!memory)
		return METHOD_UNREADABLE;
	reader = memory_reader(memory, &x->ruby.vm);
	status = look_for_method(x, &reader);
	memory_close(memory);
	return status;
}
