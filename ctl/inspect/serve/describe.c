// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers rprofctl inspect: how a Ruby was found, and how far each event works on it. */
#include <stdlib.h>
#include <string.h>

#include "inspect/code/pauses.h"
#include "inspect/heap/heap.h"
#include "inspect/ruby/alloc.h"
#include "inspect/ruby/jit.h"
#include "inspect/ruby/memory.h"
#include "inspect/ruby/method.h"
#include "inspect/serve/answer.h"
#include "lib/obstacles.h"
#include "lib/text.h"
#include "ruby/wait.h"

static const char *const ec_homes[] = {
	[RPROF_EC_GLOBAL] = "a global variable, then the list of threads",
	[RPROF_EC_STATIC_TLS] = "static thread-local storage",
	[RPROF_EC_DYNAMIC_TLS] = "the library's thread-local storage",
};

static const char *gc_support(const struct ruby *ruby)
{
	if (!RPROF_HAS_WATCHPOINTS && !pauses_put_sites(NULL, ruby->binary->file))
		return "no: " NO_PAUSES;
	return ruby->vm.gc_reason ? "works" : "works, but this build hides major and reason";
}

static const char *alloc_support(const struct ruby *ruby)
{
	const struct allocator *allocator = allocator_of(ruby->binary);

	if (!allocator->points.found[RPROF_POINT_REFILL] ||
	    (!RPROF_HAS_WATCHPOINTS && !allocator->points.found[RPROF_POINT_BIRTH]))
		return "no: " UNKNOWN_ALLOCATOR;
	if (!allocator->points.found[RPROF_POINT_BIRTH])
		return "works, but only sampled: this build has no place to see every object";
	if (allocator->points.unprobed)
		return RPROF_HAS_WATCHPOINTS ?
			       "works, but a small -c misses some kinds of object in this build" :
			       "works, but misses some kinds of object in this build";
	if (!allocator_counts(allocator, ruby))
		return "works, but this build hides the VM's own count, so the share seen is not known";
	return RPROF_HAS_WATCHPOINTS ? "works" :
				       "works, but every object takes a trap: " NO_WATCHPOINTS;
}

static const char *free_support(const struct ruby *ruby)
{
	const struct allocator *allocator = allocator_of(ruby->binary);
	const unsigned int *found = allocator->points.found;

	if (!found[RPROF_POINT_REFILL])
		return "no: it needs alloc";
	if (!found[RPROF_POINT_SWEPT])
		return "no: " NO_SWEEP;
	return allocator->compacts && !found[RPROF_POINT_MOVE] ? "works, but " NO_MOVE : "works";
}

/* Whether the process has a JIT at work whose code rprof cannot follow. */
static bool hides_in_jit(const struct ruby *ruby)
{
	struct rprof_memory *memory = memory_open(ruby->pid);
	struct rprof_jit jit = {};
	bool compiles = false;

	if (memory) {
		struct rprof_reader reader = memory_reader(memory, &ruby->vm);

		compiles = jit_find(&reader, ruby, 0, &jit);
	}
	memory_close(memory);
	return compiles && !jit.yjit.payload;
}

static const char *method_support(const struct ruby *ruby)
{
	if (!method_can_find(ruby))
		return "no: this layout lacks the tables of a class";
	if (!RPROF_HAS_WATCHPOINTS)
		return "works, but only for methods in C: " NO_WATCHPOINTS;
	return hides_in_jit(ruby) ? "works, but " JIT_WARNING : "works";
}

static const char *uprobe_support(const struct ruby *ruby)
{
	struct elf_file *debug = elf_file_open_debug(ruby->binary->file, ruby->pid);
	GElf_Sym symbol;
	/* Every Ruby has this function, and none exports it. */
	bool all = elf_file_symbol(debug ?: ruby->binary->file, "Init_VM", &symbol);

	elf_file_close(debug);
	return all ? "works, on any function" :
		     "works, on exported functions only: this Ruby is stripped";
}

static void show(FILE *out, const char *key, const char *value)
{
	char *safe = text_for_terminal(value, strlen(value));

	fprintf(out, "%s: %s\n", key, safe);
	free(safe);
}

static void show_events(FILE *out, const struct ruby *ruby)
{
	show(out, "cpu", "works");
	show(out, "wall",
	     rprof_knows_waits(&ruby->vm.layout) ? "works" :
						   "no: this layout lacks a thread's state");
	show(out, "gc", gc_support(ruby));
	show(out, "raise", raise_site(ruby->binary->file) ? "works" : "no: " NO_RAISE_POINT);
	show(out, "alloc", alloc_support(ruby));
	show(out, "free", free_support(ruby));
	show(out, "method", method_support(ruby));
	show(out, "uprobe", uprobe_support(ruby));
	show(out, "kprobe", "works");
}

int answer_describe(struct exchange *x)
{
	const struct ruby *ruby = &x->ruby;
	const struct binary *binary = ruby->binary;
	char id[BUILD_ID_SIZE];
	FILE *out = x->out;

	fprintf(out, "pid: %d\n", ruby->pid);
	show(out, "ruby", binary->version);
	show(out, "binary", binary->path);
	show(out, "build id", elf_file_build_id(binary->file, id) ? id : "none");
	fprintf(out, "layout: %s, checked against live memory\n", binary->layout_origin);
	fprintf(out, "vm: 0x%llx, by %s\n", ruby->vm.vm, binary_symbol_names[SYMBOL_DURING_GC]);
	fprintf(out, "symbol table: 0x%llx, by %s\n", ruby->vm.symbols,
		binary_symbol_names[SYMBOL_SYMBOL_COUNT]);
	fprintf(out, "current thread: in %s, by %s\n", ec_homes[ruby->vm.ec_home],
		binary_symbol_names[SYMBOL_ERRINFO]);
	show(out, "thread names",
	     ruby->vm.layout.thread_name != RPROF_ABSENT ?
		     "Thread#name" :
		     "the kernel's, of 15 bytes: this build keeps Thread#name elsewhere");
	show(out, "module", x->tail);
	show_events(out, ruby);
	show(out, "heap", heap_support(ruby));
	return EXIT_DONE;
}
