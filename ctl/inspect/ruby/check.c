// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checks a layout against a live VM, by reading things whose values are known. */
#include <stdlib.h>

#include "inspect/ruby/check.h"
#include "inspect/ruby/threads.h"
#include "ruby/describe.h"
#include "ruby/line.h"
#include "ruby/owner.h"
#include "ruby/thread.h"

/* Ruby interns the names that we look for within its first thousand or so. */
#define MAX_EARLY_SERIAL 4096
/* The outer frames of a running thread hold still long enough to be read from here. */
#define OUTER_FRAMES 32
/* Fewer lines than this could fall in range by chance. */
#define MIN_LINES 3
#define MAX_LINES 256

struct evidence {
	bool code, lines, method;
};

static bool string_is(struct rprof_reader *r, u64 string, const char *text)
{
	const struct rprof_bytes bytes = rprof_string(r, string);
	u64 words[4] = {};

	if (bytes.len == strlen(text) && bytes.len < sizeof(words))
		rprof_read_bytes(r, words, bytes.address, bytes.len);
	return !rprof_recover(r) && !strcmp((const char *)words, text);
}

static u32 find_serial(struct rprof_reader *r, const char *name)
{
	for (u32 serial = 1; serial < MAX_EARLY_SERIAL; serial++)
		if (string_is(r, rprof_symbol_name(r, serial), name))
			return serial;
	return 0;
}

static bool check_symbols(struct rprof_reader *r, struct rprof_vm *vm)
{
	if (!string_is(r, rprof_symbol_name(r, '+'), "+"))
		return false;
	if (vm->layout.ext_path != RPROF_ABSENT)
		return true;

	vm->classpath_serial = find_serial(r, "__classpath__");
	vm->attached_serial = find_serial(r, "__attached__");
	return vm->classpath_serial && vm->attached_serial;
}

static bool check_classes(struct rprof_reader *r, u64 rational)
{
	const struct rprof_owner class = rprof_owner(r, rational);
	const struct rprof_owner meta = rprof_owner(r, rprof_word(r, rational + RBASIC_KLASS));

	return !class.singleton && meta.singleton && meta.name == class.name &&
	       string_is(r, class.name, "Rational");
}

static bool check_main_thread(struct rprof_reader *r, struct rprof_vm *vm)
{
	struct rprof_layout *l = &vm->layout;
	const u64 thread = rprof_word(r, vm->vm + l->vm_main_thread);
	const u64 ec = rprof_find_ec(r, rprof_thread_pointer_of(r, thread));
	const u64 name = rprof_word(r, thread + l->thread_name);

	if (!ec || rprof_word(r, ec + l->ec_thread) != thread)
		return false;
	if (l->thread_ractor != RPROF_ABSENT &&
	    rprof_word(r, rprof_word(r, thread + l->thread_ractor) + l->ractor_main_thread) !=
		    thread)
		return false;
	if (r->failure)
		return false;

	/* The name follows a jmp_buf, whose size depends on the build. The task's name will do. */
	if (!RUBY_IS_NIL(name) && (rprof_flags(r, name) & T_MASK) != T_STRING) {
		l->thread_name = RPROF_ABSENT;
		l->thread_scheduler = RPROF_ABSENT;
	}
	rprof_recover(r);
	return true;
}

static bool code_fits(struct rprof_reader *r, u64 body)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 local = rprof_word(r, body + l->body_local);
	const u64 path = rprof_flags(r, rprof_word(r, body + l->body_path)) & T_MASK;

	rprof_string(r, rprof_word(r, body + l->body_label));
	return (path == T_STRING || path == T_ARRAY) &&
	       rprof_word(r, rprof_iseq_body(r, local) + l->body_local) == local && !r->failure;
}

static bool lines_fit(struct rprof_reader *r, u64 body, u64 pc)
{
	const struct rprof_layout *l = &r->vm->layout;
	const s32 first = rprof_int(r, body + l->body_first_line);
	const s32 last = rprof_int(r, body + l->body_last_line);
	const u32 count = rprof_int(r, body + l->body_insns_count);
	const u64 insns = rprof_word(r, body + l->body_insns);

	for (u32 i = 0; i < count && i < MAX_LINES; i++) {
		const s32 line = rprof_int(r, insns + (u64)i * l->insn_sizeof + l->insn_line);

		if (line && (line < first || line > last))
			return false;
	}
	return count >= MIN_LINES && rprof_line(r, body, pc) && !r->failure;
}

static bool method_fits(struct rprof_reader *r, u64 ep, u64 iseq)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 cme = rprof_word(r, ep + ENV_ME_CREF);
	const u64 id = rprof_word(r, rprof_word(r, cme + l->me_def) + l->def_id);
	const u64 owner = rprof_flags(r, rprof_word(r, cme + l->me_owner)) & T_MASK;

	rprof_string(r, rprof_symbol_name(r, rprof_id_serial(id)));
	return (rprof_flags(r, cme) & IMEMO_MASK) == IMEMO_MENT &&
	       (owner == T_CLASS || owner == T_MODULE) && rprof_method_iseq(r, cme) == iseq &&
	       !r->failure;
}

/* A frame that does not fit proves nothing: it may have returned while it was read. */
static void study_frame(struct rprof_reader *r, u64 cfp, struct evidence *seen)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 iseq = rprof_word(r, cfp + l->cfp_iseq);
	const u64 ep = rprof_word(r, cfp + l->cfp_ep);

	seen->method |= method_fits(r, ep, iseq);
	rprof_recover(r);
	if (iseq && rprof_word(r, ep) & 1 && code_fits(r, rprof_iseq_body(r, iseq))) {
		seen->code = true;
		seen->lines |=
			lines_fit(r, rprof_iseq_body(r, iseq), rprof_word(r, cfp + l->cfp_pc));
	}
	rprof_recover(r);
}

static void study_stack(struct rprof_reader *r, u64 thread, struct evidence *seen)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 ec = rprof_word(r, thread + l->thread_ec);
	const u64 top = rprof_word(r, ec + l->ec_cfp);
	u64 cfp = rprof_word(r, ec + l->ec_stack) + 8 * rprof_word(r, ec + l->ec_stack_words);

	if (rprof_recover(r) || (cfp - top) % l->cfp_sizeof)
		return;
	for (int i = 0; i < OUTER_FRAMES && cfp > top; i++) {
		cfp -= l->cfp_sizeof;
		study_frame(r, cfp, seen);
	}
}

static enum check_result check_stacks(struct rprof_reader *r, const char **what)
{
	struct thread_list list = ruby_threads(r);
	struct evidence seen = {};

	*what = "the list of threads";
	if (!r->failure && list.count) {
		*what = "the stack";
		for (size_t i = 0; i < list.count && !(seen.lines && seen.method); i++)
			study_stack(r, list.threads[i], &seen);
	}
	free(list.threads);

	if (seen.lines && seen.method)
		return CHECK_PROVEN;
	return seen.code || seen.method ? CHECK_PLAUSIBLE : CHECK_FAILED;
}

enum check_result check_layout(struct rprof_reader *r, struct rprof_vm *vm, u64 rational,
			       const char **what)
{
	if (!vm->layout.cfp_sizeof)
		*what = "the frame size";
	else if (!check_symbols(r, vm))
		*what = "the symbol table";
	else if (!check_classes(r, rational))
		*what = "the names of classes";
	else if (!check_main_thread(r, vm))
		*what = "the main thread";
	else
		return check_stacks(r, what);
	return CHECK_FAILED;
}
