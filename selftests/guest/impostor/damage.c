// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a process can do to its VM to make a handler run for ever, crash, or tell too much. */
#include <err.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "impostor.h"
#include "ruby/thread.h"

/* More than any budget lets a handler read, in bytes and in frames that it has yet to describe. */
#define ENDLESS (1 << 20)
#define NEW_FRAMES 6000
#define UNMAPPED 0x30000000ULL
#define NON_CANONICAL 0xdead000000000000ULL
#define PAGEMAP_SWAPPED (1ULL << 62)

static int breakpoint = -1;

static u64 body_member(u32 offset)
{
	return fake_body(impostor.f, impostor.call.iseq) + offset;
}

static u64 endless_words(u64 word)
{
	const u64 at = fake_alloc(impostor.f, ENDLESS / 4);

	for (size_t i = 0; i < ENDLESS / 4; i++)
		VM_WORD(at + 8 * i) = word;
	return at;
}

static bool cycle_envs(void)
{
	const u64 ep = fake_env(impostor.f, 0, impostor.call.ep);

	VM_WORD(ep + ENV_SPECVAL) = ep;
	impostor_push(RPROF_MAX_FRAMES / 2, ep);
	return true;
}

static bool cycle_evals(void)
{
	const u64 eval = fake_iseq(impostor.f, "eval", 1, impostor.call.iseq);

	fake_set32(impostor.f, fake_body(impostor.f, eval) + LAYOUT(body_type), ISEQ_TYPE_EVAL);
	VM_WORD(fake_body(impostor.f, eval) + LAYOUT(body_parent)) = eval;
	fake_push(impostor.f, eval, fake_env(impostor.f, 0, impostor.call.ep));
	impostor_push(0, 0);
	return true;
}

static bool cycle_classes(void)
{
	VM_WORD(impostor.base_class + LAYOUT(class_super)) = impostor.class;
	return true;
}

static bool cycle_shapes(void)
{
	const u64 last = impostor.f->vm.shapes +
			 (VM_WORD(impostor.order) >> SHAPE_FLAG_SHIFT) * LAYOUT(shape_sizeof);

	fake_set32(impostor.f, last + LAYOUT(shape_parent),
		   VM_WORD(impostor.order) >> SHAPE_FLAG_SHIFT);
	return true;
}

static bool cycle_threads(void)
{
	const u64 node = impostor.thread + LAYOUT(thread_node);

	VM_WORD(VM_WORD(impostor.thread + LAYOUT(thread_nt)) + LAYOUT(thread_id)) = 8;
	VM_WORD(node) = node;
	return true;
}

static bool cycle_queue(void)
{
	const u64 node = fake_alloc(impostor.f, 1);

	VM_WORD(node) = node;
	VM_WORD(impostor.thread + LAYOUT(thread_gvl_node)) = node;
	VM_WORD(impostor.ractor + LAYOUT(ractor_gvl) + LAYOUT(gvl_queue)) = node;
	return true;
}

static bool endless_text(void)
{
	impostor_fill(impostor.text, 'n', ENDLESS);
	VM_WORD(impostor.text + LAYOUT(string_len)) = ~0U;
	return true;
}

static bool endless_list(void)
{
	VM_WORD(impostor.list + LAYOUT(array_ptr)) = endless_words(impostor.text);
	VM_WORD(impostor.list + LAYOUT(array_len)) = ~0U;
	return true;
}

static bool endless_table(void)
{
	const u64 table = impostor.table + RHASH_INLINE_TABLE;

	VM_WORD(table + LAYOUT(st_entries)) = endless_words(impostor.class);
	VM_WORD(table + LAYOUT(st_bound)) = ~0ULL;
	return true;
}

static bool endless_locals(void)
{
	VM_WORD(body_member(LAYOUT(body_variables))) = endless_words(0);
	fake_set32(impostor.f, body_member(LAYOUT(body_nr_variables)), ~0U);
	return true;
}

static void push_new_frames(size_t count)
{
	struct fake_vm *f = impostor.f;

	while (count--)
		fake_push(f, impostor.call.iseq,
			  fake_env(f, fake_cme(f, impostor.call.iseq, impostor.class), 0));
	impostor_push(0, 0);
}

static bool new_frames(void)
{
	impostor_push(RPROF_MAX_FRAMES, impostor.call.ep);
	push_new_frames(NEW_FRAMES);
	return true;
}

static bool long_names(void)
{
	impostor_fill(impostor.name, 't', RPROF_MAX_NAME + 1);
	impostor_fill(VM_WORD(body_member(LAYOUT(body_label))), 'l', RPROF_MAX_NAME + 1);
	impostor_fill(VM_WORD(body_member(LAYOUT(body_path))), 'p', RPROF_MAX_NAME - 1);
	push_new_frames(NEW_FRAMES / 10);
	return true;
}

static bool faulting_frames(void)
{
	impostor_push(RPROF_MAX_FRAMES, UNMAPPED);
	return true;
}

static void aim_texts(u64 address)
{
	const u64 strings[] = { impostor.name, impostor.text,
				VM_WORD(body_member(LAYOUT(body_label))) };
	const u64 items = VM_WORD(impostor.list + LAYOUT(array_ptr));

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		VM_WORD(strings[i]) |= RSTRING_NOEMBED;
		VM_WORD(strings[i] + LAYOUT(string_ptr)) = address;
	}
	VM_WORD(items) = address;
	VM_WORD(items + 8) = VM_WORD(items + 16) = address << 1 | RUBY_FIXNUM_FLAG;
	impostor_push(1, address);
}

/* A copy that fails halfway leaves in the buffer what was there before. */
static bool cut_texts(void)
{
	const u64 end = (fake_alloc(impostor.f, IMPOSTOR_PAGE / 4) + 2 * IMPOSTOR_PAGE) &
			-IMPOSTOR_PAGE;

	memset(&VM_WORD(end - 8), 'c', 8);
	aim_texts(end - 3);
	return !munmap((void *)end, IMPOSTOR_PAGE);
}

/* The kernel's code is surely mapped there. */
static bool kernel_pointers(void)
{
	static u64 text;

	if (!text) {
		FILE *symbols = fopen("/proc/kallsyms", "re");
		char line[256];

		while (symbols && !text && fgets(line, sizeof(line), symbols))
			if (strstr(line, " T _stext\n"))
				text = strtoull(line, NULL, 16);
		if (symbols)
			fclose(symbols);
	}
	aim_texts(text);
	return text;
}

static bool non_canonical_pointers(void)
{
	aim_texts(NON_CANONICAL);
	return true;
}

static size_t objects_size(void)
{
	return fake_alloc(impostor.f, 0) - impostor.objects;
}

static bool unmap_objects(void)
{
	return !munmap((void *)impostor.objects, objects_size());
}

static bool unmap_all(void)
{
	return !munmap((void *)FAKE_BASE, 8 * impostor.f->used);
}

/* In the page tables, these look like those that NUMA balancing has veiled. */
static bool protect_all(void)
{
	return !mprotect((void *)FAKE_BASE, 8 * impostor.f->used, PROT_NONE);
}

static bool swap_out(u64 start, size_t size)
{
	const int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	struct sysinfo machine;
	u64 entry = 0;

	while (!(entry & PAGEMAP_SWAPPED))
		if (sysinfo(&machine) || !machine.freeswap ||
		    madvise((void *)start, size, MADV_PAGEOUT) ||
		    pread(pagemap, &entry, 8, start / IMPOSTOR_PAGE * 8) != 8)
			break;
	close(pagemap);
	return entry & PAGEMAP_SWAPPED;
}

static bool swap_out_objects(void)
{
	return swap_out(impostor.objects, objects_size());
}

bool damage_swap_finalizer(void)
{
	const u32 bit = LAYOUT(thread_status_bit);

	VM_WORD(impostor.thread + bit / 64 * 8) |= (u64)RPROF_THREAD_KILLED << bit % 64;
	return swap_out(impostor.f->cfp & -(u64)IMPOSTOR_PAGE, IMPOSTOR_PAGE);
}

/*
 * Any user can set such a trap, with ptrace. The processor takes it at the kernel's reads too,
 * which makes each some ten times dearer. This one counts them.
 */
static bool watch_cycle(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.bp_type = HW_BREAKPOINT_RW,
		.bp_addr = impostor.thread + LAYOUT(thread_node),
		.bp_len = HW_BREAKPOINT_LEN_8,
	};

	cycle_threads();
	breakpoint = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return breakpoint >= 0;
}

/* The dearest way that is known to spend each budget. */
static bool worst(void)
{
	return cycle_queue() && endless_table() && faulting_frames();
}

const struct damage damages[] = {
	{ .name = "a sound VM" },
	{ "a cycle of envs", cycle_envs, .mark = RPROF_MARK_OVER_BUDGET },
	{ "a cycle of evals", cycle_evals, .mark = RPROF_MARK_OVER_BUDGET },
	{ "a cycle of classes", cycle_classes, .why = RPROF_WHY_BUDGET },
	{ "a cycle of shapes", cycle_shapes, .why = RPROF_WHY_BUDGET },
	{ "a cycle of threads", cycle_threads, .mark = RPROF_MARK_OVER_BUDGET },
	{ "a cycle in the line for the GVL", .inflict = cycle_queue },
	{ "a cycle under a watchpoint", watch_cycle, .mark = RPROF_MARK_OVER_BUDGET },
	{ "an endless String", endless_text, .why = RPROF_WHY_BUDGET },
	{ "an endless Array", endless_list, .why = RPROF_WHY_BUDGET },
	{ "an endless Hash", endless_table, .why = RPROF_WHY_BUDGET },
	{ "endless variables", endless_locals, .why = RPROF_WHY_BUDGET },
	{ "a deep stack of new frames", new_frames, .mark = RPROF_MARK_OVER_BUDGET },
	{ "more names than a ring holds", .inflict = long_names },
	{ "frames that all fault", faulting_frames, .mark = RPROF_MARK_UNREADABLE },
	{ "texts that end in a hole", cut_texts, RPROF_MARK_UNREADABLE, RPROF_WHY_MEMORY },
	{ "kernel pointers", kernel_pointers, RPROF_MARK_UNREADABLE, RPROF_WHY_MEMORY },
	{ "non-canonical pointers", non_canonical_pointers, RPROF_MARK_UNREADABLE,
	  RPROF_WHY_MEMORY },
	{ "unmapped objects", unmap_objects, RPROF_MARK_UNREADABLE, RPROF_WHY_MEMORY },
	{ "swapped objects", swap_out_objects, RPROF_MARK_UNREADABLE, RPROF_WHY_MEMORY },
	{ "an unmapped VM", unmap_all, .mark = RPROF_MARK_UNREADABLE },
	{ "a VM without access", .inflict = protect_all },
	{ "every budget spent", worst, RPROF_MARK_OVER_BUDGET, RPROF_WHY_BUDGET },
};

const size_t nr_damages = ARRAY_SIZE(damages);

u64 damage_end(void)
{
	u64 traps = 0;

	if (breakpoint >= 0 && (read(breakpoint, &traps, sizeof(traps)) < 0 || close(breakpoint)))
		err(1, "the watchpoint");
	breakpoint = -1;
	return traps;
}

u64 *damage_place(void)
{
	return &VM_WORD(impostor.objects + random() % (objects_size() / 8) * 8);
}

u64 damage_word(void)
{
	switch (random() % 4) {
	case 0:
		return (u64)damage_place();
	case 1:
		return *damage_place();
	case 2:
		return random() % 64;
	default:
		return (u64)random() << random() % 34;
	}
}
