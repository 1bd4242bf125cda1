// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Locates a running VM's hidden state, and chooses a layout that fits it. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "inspect/arch/emulate.h"
#include "inspect/ruby/check.h"
#include "inspect/ruby/gc.h"
#include "inspect/ruby/generic.h"
#include "inspect/ruby/memory.h"
#include "inspect/ruby/ruby.h"
#include "inspect/ruby/series.h"
#include "inspect/ruby/start.h"
#include "lib/proc.h"

/* The VM runs while it is checked, so one failure may be bad luck. */
#define ATTEMPTS 3
#define RETRY_US 10000

/* Time for a Ruby to start on a slow machine, or to show a stack that proves a table. */
#define AWAIT_NS (10 * NSEC_PER_SEC)

#define UNSUPPORTED "pid %d runs an unsupported Ruby, %s: "
#define REMEDY \
	"; install its debug symbols, use a build with -g, or add its layout as Documentation/hacking.rst shows"

struct exam {
	struct ruby *ruby;
	struct rprof_memory *memory;
	u64 rational;
	const char *misfit; /* what the first layout failed on */
	bool unproven; /* some table of another series may yet turn out to fit */
};

static bool run(const struct exam *exam, enum binary_symbol function, int min_loads,
		struct trace *trace)
{
	const struct binary *binary = exam->ruby->binary;

	return emulate(binary->file, exam->ruby->bias, binary->symbols[function], exam->memory,
		       trace) &&
	       (trace->tls != RPROF_EC_GLOBAL ? function == SYMBOL_ERRINFO :
						trace->nr_loads >= min_loads);
}

/* 0 if the binary lacks @symbol. */
static u64 address_of(const struct exam *exam, enum binary_symbol symbol)
{
	const u64 in_file = exam->ruby->binary->symbols[symbol];

	return in_file ? exam->ruby->bias + in_file : 0;
}

/* Returns the function that could not be followed, or NULL. */
static const char *locate(const struct exam *exam, struct rprof_vm *vm)
{
	const GElf_Phdr *rodata = exam->ruby->binary->rodata;
	struct trace trace;

	/* GET_VM()->objspace->flags.during_gc */
	if (!run(exam, SYMBOL_DURING_GC, 3, &trace))
		return binary_symbol_names[SYMBOL_DURING_GC];
	vm->vm = trace.loads[2].value;
	vm->objspace = trace.loads[1].value;
	vm->gc_flags = trace.loads[0].address + trace.shift / 8;
	vm->during_gc_mask = 1U << trace.shift % 8;

	if (!run(exam, SYMBOL_GC_COUNT, 1, &trace))
		return binary_symbol_names[SYMBOL_GC_COUNT];
	vm->gc_count = trace.loads[0].address;

	/* ruby_global_symbols.last_id, its first member */
	if (!run(exam, SYMBOL_SYMBOL_COUNT, 1, &trace))
		return binary_symbol_names[SYMBOL_SYMBOL_COUNT];
	vm->symbols = trace.loads[0].address;

	/* GET_EC()->errinfo */
	if (!run(exam, SYMBOL_ERRINFO, 2, &trace))
		return binary_symbol_names[SYMBOL_ERRINFO];
	vm->ec_home = trace.tls;
	vm->dtv_at = RPROF_TCB_DTV(exam->ruby->binary->on_musl);
	vm->dtv_entry = trace.tls_module * RPROF_DTV_SIZEOF(exam->ruby->binary->on_musl);
	vm->ec_at = trace.tls == RPROF_EC_GLOBAL ? trace.loads[1].address : trace.tls_offset;

	/* pthread_self() */
	if (RPROF_TCB_FOLLOWS_THREAD) {
		if (!run(exam, SYMBOL_THREAD_SELF, 0, &trace) ||
		    FAKE_THREAD_POINTER - trace.result > MAX_TLS_BYTES)
			return binary_symbol_names[SYMBOL_THREAD_SELF];
		vm->tcb_at = FAKE_THREAD_POINTER - trace.result;
	}

	/* Only Ruby 3.2 needs its shapes for a stack, and there the check fails without them. */
	if (run(exam, SYMBOL_SHAPE_BY_ID, 1, &trace))
		vm->shapes = trace.result;
	else if (address_of(exam, SYMBOL_SHAPE_TREE))
		rprof_copy(exam->memory, &vm->shapes, address_of(exam, SYMBOL_SHAPE_TREE),
			   sizeof(vm->shapes));
	vm->numcmp = address_of(exam, SYMBOL_NUMCMP) ?: address_of(exam, SYMBOL_OLD_NUMCMP);

	if (!(rodata->p_flags & PF_W)) {
		vm->rodata = exam->ruby->bias + rodata->p_vaddr;
		vm->rodata_size = rodata->p_filesz;
	}
	vm->binary = exam->ruby->binary->id;
	vm->habits = series_of(exam->ruby->binary->version_number).habits;
	vm->fiber_self = series_of(exam->ruby->binary->version_number).fiber_self;
	return NULL;
}

/* A layout made for this Ruby need only be plausible. A borrowed one must be proven. */
static bool try_layout(struct exam *exam, const struct rprof_layout *layout,
		       enum check_result needed, const char *origin)
{
	struct rprof_vm *vm = &exam->ruby->vm;
	struct rprof_reader reader = memory_reader(exam->memory, vm);
	struct binary *binary = exam->ruby->binary;
	enum check_result result;
	const char *what;

	vm->layout = *layout;
	result = check_layout(&reader, vm, exam->rational, &what);
	if (result == CHECK_FAILED && !exam->misfit)
		exam->misfit = what;
	exam->unproven |= result == CHECK_PLAUSIBLE;
	if (result < needed)
		return false;

	binary->layout = vm->layout;
	if (origin)
		snprintf(binary->layout_origin, sizeof(binary->layout_origin), "%s", origin);
	return true;
}

static bool is_own_series(const struct layout_table *table, const struct binary *binary)
{
	return RUBY_SERIES(ruby_version_number(table->version)) ==
	       RUBY_SERIES(binary->version_number);
}

/* The tables are those of builds for glibc. */
static struct rprof_layout fit_to_libc(const struct layout_table *table,
				       const struct binary *binary)
{
	struct rprof_layout l = table->layout;
	u32 *const after_conds[] = { &l.thread_region,	   &l.thread_mutex, &l.thread_held_mutexes,
				     &l.thread_root_fiber, &l.thread_name,  &l.thread_sizeof,
				     &l.thread_scheduler };

	if (binary->on_musl && series_of(ruby_version_number(table->version)).thread_has_conds)
		for (size_t i = 0; i < ARRAY_SIZE(after_conds); i++)
			if (*after_conds[i] != RPROF_ABSENT)
				*after_conds[i] += sizeof(pthread_cond_t);
	return l;
}

static bool try_tables(struct exam *exam, bool own_series)
{
	const unsigned int version = exam->ruby->binary->version_number;
	const struct layout_table *table;
	char origin[48];

	/* Too much moves with a mutex of another size for the checks to catch it all. */
	if (RPROF_MUTEX_SIZEOF(exam->ruby->binary->on_musl) != RPROF_MUTEX_SIZEOF(false))
		return false;
	for (size_t rank = 0; (table = layout_nearest(version, rank)); rank++) {
		const struct rprof_layout layout = fit_to_libc(table, exam->ruby->binary);

		if (own_series != is_own_series(table, exam->ruby->binary))
			continue;
		snprintf(origin, sizeof(origin), "%s table for %s",
			 own_series ? "built-in" : "nearest", table->version);
		if (try_layout(exam, &layout, own_series ? CHECK_PLAUSIBLE : CHECK_PROVEN, origin))
			return true;
	}
	return false;
}

static void derive_once(struct binary *binary, pid_t pid)
{
	struct error err;

	if (binary->dwarf.cfp_sizeof || view_is_same(binary->no_dwarf, view_of(pid)))
		return;
	if (layout_derive(binary->file, pid, &binary->dwarf, &err)) {
		binary->dwarf.cfp_sizeof = 0;
		binary->no_dwarf = view_of(pid);
	}
}

void ruby_prepare(struct binary *binary)
{
	const struct layout_table *table = layout_nearest(binary->version_number, 0);
	struct rprof_layout cached;

	if (!(table && is_own_series(table, binary)) && !layout_cached(binary->file, &cached))
		derive_once(binary, getpid());
}

static bool try_dwarf(struct exam *exam)
{
	struct binary *binary = exam->ruby->binary;
	struct rprof_layout cached;

	if (layout_cached(binary->file, &cached) &&
	    try_layout(exam, &cached, CHECK_PLAUSIBLE, "cached DWARF"))
		return true;

	derive_once(binary, exam->ruby->pid);
	if (!binary->dwarf.cfp_sizeof ||
	    !try_layout(exam, &binary->dwarf, CHECK_PLAUSIBLE, "DWARF"))
		return false;
	layout_cache(binary->file, &binary->dwarf);
	return true;
}

/* The tables come before DWARF, which takes long enough for a script to start unseen. */
static bool choose_layout(struct exam *exam)
{
	const struct binary *binary = exam->ruby->binary;

	return (binary->layout_origin[0] &&
		try_layout(exam, &binary->layout, CHECK_PLAUSIBLE, NULL)) ||
	       try_tables(exam, true) || try_dwarf(exam) || try_tables(exam, false);
}

/* Odd during a GC, and different after each. */
static u64 gc_state(struct rprof_memory *memory, const struct rprof_vm *vm)
{
	struct rprof_reader reader = memory_reader(memory, vm);

	return rprof_word(&reader, vm->gc_count) << 1 | gc_is_running(&reader);
}

static enum ruby_status examine_once(struct ruby *ruby, struct rprof_memory *memory,
				     struct error *err)
{
	const struct binary *binary = ruby->binary;
	struct rprof_reader reader = memory_reader(memory, &ruby->vm);
	struct exam exam = { .ruby = ruby, .memory = memory };
	const char *function = binary_symbol_names[SYMBOL_RATIONAL];
	const u64 began_ns = now_ns();
	const bool was_starting = ruby->vm.starting_ns;
	u64 gc;

	ruby->vm.starting_ns = 0;
	/* Rational is defined just after the VM and its main thread are set up; see inits.c. */
	if (binary->symbols[SYMBOL_RATIONAL]) {
		exam.rational = rprof_word(&reader, ruby->bias + binary->symbols[SYMBOL_RATIONAL]);
		if (!(rprof_flags(&reader, exam.rational) & T_MASK)) {
			fail(err,
			     "pid %d has loaded Ruby %s but not started it; try again once it runs",
			     ruby->pid, binary->version);
			ruby->vm.starting_ns = was_starting || start_is_ruby(ruby->pid) ? began_ns :
											  0;
			return RUBY_NOT_YET;
		}
		function = locate(&exam, &ruby->vm);
	}
	if (function) {
		fail(err,
		     UNSUPPORTED
		     "its %s does not lead to the VM; use CRuby 2.6 or later, with the default GC",
		     ruby->pid, binary->version, function);
		return RUBY_REFUSED;
	}

	gc = gc_state(memory, &ruby->vm);
	ruby->vm.gc_reason = gc_find_reason(&reader);
	if (choose_layout(&exam)) {
		ruby->vm.generic_ivars = generic_find_table(memory, ruby);
		ruby->vm.starting_ns = now_ns();
		if (!start_is_under_way(memory, ruby))
			ruby->vm.starting_ns = 0;
		return RUBY_OK;
	}
	if (exam.unproven) {
		fail(err,
		     UNSUPPORTED "its stacks show too little to prove the nearest table" REMEDY,
		     ruby->pid, binary->version);
		return RUBY_NOT_YET;
	}
	fail(err, UNSUPPORTED "no known layout fits %s" REMEDY, ruby->pid, binary->version,
	     exam.misfit ?: "it");

	/* A compaction hides what it is moving. */
	return gc & 1 || gc != gc_state(memory, &ruby->vm) ? RUBY_NOT_YET : RUBY_REFUSED;
}

enum ruby_status ruby_examine(struct ruby *ruby, struct error *err)
{
	struct rprof_memory *memory = memory_open(ruby->pid);
	enum ruby_status status = RUBY_REFUSED;

	if (!memory)
		fail(err, "cannot read the memory of pid %d: %m; run rprofctl with sudo",
		     ruby->pid);
	for (int i = 0; memory && status == RUBY_REFUSED && i < ATTEMPTS; i++) {
		if (i)
			usleep(i * RETRY_US);
		status = examine_once(ruby, memory, err);
	}
	memory_close(memory);
	return status != RUBY_OK && proc_is_gone(ruby->pid, err) ? RUBY_GONE : status;
}

enum ruby_status ruby_await(pid_t pid, struct ruby *ruby, struct error *err)
{
	const uint64_t deadline = now_ns() + AWAIT_NS;

	for (;;) {
		enum ruby_status status = ruby_find(pid, ruby, err);

		if (status == RUBY_OK)
			status = ruby_examine(ruby, err);
		if (status != RUBY_NOT_YET || now_ns() > deadline)
			return status;
		usleep(RETRY_US);
	}
}
