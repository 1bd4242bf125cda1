// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Every kind of source, and what fires it. */
#include <err.h>
#include <rprof/alloc.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "impostor.h"

#define PROBED __attribute__((__noipa__))
/* One object in so many is picked. */
#define SLOTS RPROF_MIN_WATCHED_PERIOD

/* At the start of the heap's only page, where the pointer to it must be too. */
struct page_header {
	u64 self, free_slots, start, freelist;
};

#define ALLOCATOR                                                                                \
	{                                                                                        \
		.page_bytes = IMPOSTOR_HEAP_PAGE, .nr_pools = 1, .page_slot_size = RPROF_ABSENT, \
		.page_free_slots = offsetof(struct page_header, free_slots),                     \
		.page_freelist = offsetof(struct page_header, freelist),                         \
		.counter = ANCHOR(allocated) - ANCHOR(gc_flags), .late_pc = 1,                   \
	}

static u64 began;
static clockid_t stopwatch;

static u64 read_stopwatch(void)
{
	struct timespec now;

	clock_gettime(stopwatch, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static void note_time(void)
{
	const u64 now = read_stopwatch();

	if (now - began > impostor.longest_ns)
		impostor.longest_ns = now - began;
	began = now;
}

/* The places for uprobes. Each has its own address, as the compiler may not merge them. */
static PROBED void called(u64 a, u64 b, u64 c)
{
	note_time();
}

static PROBED void returned(void)
{
	note_time();
}

static PROBED void born(u64 object)
{
	note_time();
}

static PROBED void refilled(u64 page)
{
	note_time();
}

static PROBED void swept(u64 page)
{
	note_time();
}

static PROBED void moved(u64 from, u64 to)
{
	note_time();
}

static PROBED void asked(u64 size)
{
	note_time();
}

static PROBED void filled(u64 block)
{
	note_time();
}

static PROBED void freed(u64 block)
{
	note_time();
}

static PROBED void flagged(u64 objspace, u64 flags)
{
	note_time();
}

static void store(u64 address, u64 word)
{
	__atomic_store_n((u64 *)address, word, __ATOMIC_SEQ_CST);
	note_time();
}

static void spin(void)
{
	const u64 end = began + NSEC_PER_SEC / IMPOSTOR_RATE / 4;

	while (began < end) {
		/* Reading the clock is what takes an emulator long. */
		for (int i = 0; i < 1000; i++)
			__asm__ volatile("");
		note_time();
	}
}

static void nap(void)
{
	usleep(20);
}

static void call(void)
{
	called(impostor.text, 0, impostor.order);
	returned();
}

static void call_kernel(void)
{
	getppid();
}

static void set_gc_flags(u64 flags)
{
	flagged(impostor.f->vm.objspace, flags);
	store(ANCHOR(gc_flags), flags);
}

static void collect(void)
{
	set_gc_flags(impostor.f->vm.during_gc_mask);
	anchors->gc_count++;
	set_gc_flags(0);
}

static void interpret(void)
{
	__atomic_load_n(&anchors->bytecode, __ATOMIC_SEQ_CST);
}

static u64 slot(u32 index)
{
	const u64 first = ANCHOR(heap_page) + sizeof(struct page_header);

	return first + (RPROF_BASE_SLOT - first % RPROF_BASE_SLOT) + index * RPROF_BASE_SLOT;
}

static void create(u64 object)
{
	anchors->allocated++;
	store(object, T_OBJECT);
	store(object + RBASIC_KLASS, impostor.class);
}

/* The free slots form a cycle, which only their count ends. */
static void refill(u16 count)
{
	*(struct page_header *)anchors->heap_page =
		(struct page_header){ ANCHOR(heap_page), count, slot(0), slot(0) };
	for (u32 i = 0; i < SLOTS; i++) {
		store(slot(i), 0);
		store(slot(i) + RBASIC_KLASS, slot((i + 1) % SLOTS));
	}
	refilled(ANCHOR(heap_page));
}

/* Two neighbours outlive the call, and die at the next refill. */
static void give_birth(void)
{
	refill(SLOTS);
	create(slot(0));
	born(slot(0));
	create(slot(2));
	born(slot(2));
	create(slot(1));
	moved(slot(0), slot(1));
	store(slot(0), 0);
	swept(ANCHOR(heap_page));
}

static void fill_page(void)
{
	refill(UINT16_MAX);
	refill(SLOTS);
	for (u32 i = 0; i < SLOTS; i++)
		create(slot(i));
}

/* The second block outlives the call. */
static void take_blocks(void)
{
	for (u32 i = 0; i < 2; i++) {
		asked(RPROF_BASE_SLOT);
		filled(slot(i));
	}
	freed(slot(0));
}

#define UPROBE(kind, function, ...)                                                      \
	{                                                                                \
		.type = RPROF_SOURCE_##kind, .address = (uintptr_t)function, __VA_ARGS__ \
	}
#define EXTRA(attribute, type, ...)                                                              \
	.extra_type = RPROF_ATTR_##attribute, .extra_size = sizeof(type), .extra = &(const type) \
	{                                                                                        \
		__VA_ARGS__                                                                      \
	}
#define POINT(kind, function, last)                         \
	UPROBE(ALLOC_POINT, function,                       \
	       EXTRA(ALLOC_PROBE, struct rprof_alloc_probe, \
		     { RPROF_POINT_##kind, FIRST_ARGUMENT, SECOND_ARGUMENT }, ALLOCATOR, last))
#define ALLOC(kind, period, watchpoints)                                                     \
	{                                                                                    \
		.type = RPROF_SOURCE_##kind, EXTRA(ALLOC, struct rprof_alloc_config, period, \
						   watchpoints, true, RPROF_MAX_EVENTS - 1)  \
	}
#define CALL(kind, function) UPROBE(MALLOC_POINT, function, EXTRA(CALL, u32, RPROF_CALL_##kind))
#define METHOD                                                                   \
	{                                                                        \
		.type = RPROF_SOURCE_METHOD, .address = ANCHOR(bytecode),        \
		EXTRA(METHOD, struct rprof_method, .interpreter[0].size = ~0ULL) \
	}
#define KPROBE(kind)                                                             \
	{                                                                        \
		.type = RPROF_SOURCE_##kind, .symbol = SYSCALL_SYMBOL("getppid") \
	}
#define TICK(kind)                                                 \
	{                                                          \
		.type = RPROF_SOURCE_##kind, .rate = IMPOSTOR_RATE \
	}
#define SOURCES(...) \
	.nr_sources = ARRAY_SIZE(((struct source[]){ __VA_ARGS__ })), .sources = { __VA_ARGS__ }

const struct impostor_event impostor_events[] = {
	{ "kprobe", call_kernel, SOURCES(KPROBE(KPROBE)) },
	{ "timed kprobe", call_kernel, SOURCES(KPROBE(KRETPROBE)) },
	{ "cpu", spin, SOURCES(TICK(CPU)) },
	{ "wall's tick", spin, 2, SOURCES(TICK(WALL_TICK)) },
	{ "wall's switch", nap, 2, SOURCES({ .type = RPROF_SOURCE_SWITCH }) },
	{ "timed uprobe", call,
	  SOURCES(UPROBE(UPROBE, called, .role = RPROF_ROLE_BEGIN),
		  UPROBE(UPROBE, returned, .role = RPROF_ROLE_END)) },
	{ "uprobe with a condition", call, .filtered = true, SOURCES(UPROBE(UPROBE, called)) },
	{ "raise", call, 3, SOURCES(UPROBE(RAISE, called)) },
	{ "gc", collect, 4, SOURCES({ .type = RPROF_SOURCE_GC, .address = ANCHOR(gc_flags) }) },
	{ "method with a condition", interpret, .filtered = true, SOURCES(METHOD) },
	{ "alloc of every object", give_birth, 4, .sleeps = true,
	  SOURCES(ALLOC(ALLOC, 1, 0), POINT(REFILL, refilled, false), POINT(SWEPT, swept, false),
		  POINT(MOVE, moved, false), POINT(BIRTH, born, true)) },
	{ "alloc by watchpoints", fill_page, 4, .watched = true,
	  SOURCES(ALLOC(ALLOC, SLOTS, RPROF_MAX_AIMS), POINT(REFILL, refilled, true)) },
	{ "malloc", take_blocks, 3, .sleeps = true,
	  SOURCES(ALLOC(MALLOC, 1, 0), CALL(MALLOC, asked), CALL(FILL, filled),
		  CALL(FREE, freed)) },
	{ "gc by its stores", collect, 4,
	  SOURCES(UPROBE(GC_STORE, flagged, .slot = 1,
			 EXTRA(POINT, struct rprof_point, .reg = FIRST_ARGUMENT,
			       .to = SECOND_ARGUMENT))) },
};

const size_t nr_impostor_events = ARRAY_SIZE(impostor_events);

struct filter impostor_program(const struct impostor_event *event)
{
	static const struct filter_field fields[] = {
		{ .name = "f0" }, { .name = "f1" }, { .name = "f2" }, { .name = "f3" }
	};
	static const char *const condition = "self.@id == 7 && text != \"needle\"";
	static const char *const captures[] = {
		"a=$thread",
		"b=text",
		"c=text.include?(\"needle\")",
		"d=text[text.size - 1]",
		"e=text < \"z\" ? -$pid % 7 : $tid << 1",
		"f=list[0]",
		"g=list.include?(\"hay and grass\")",
		"h=cstring(list[1])",
		"i=value(list[2])",
		"j=table[:key]",
		"k=table.size",
		"l=order.@id",
		"m=order.is_a?(Missing)",
		"n=self.class",
		"o=within(\"Base#missing\")",
		"p=$depth",
	};
	const struct filter_source source = {
		.fields = fields,
		.nr_fields = event->nr_fields,
		.conditions = &condition,
		.nr_conditions = event->filtered,
		.captures = captures,
		.nr_captures = ARRAY_SIZE(captures),
	};
	struct filter filter;
	struct error error;

	if (filter_compile(&filter, &source, &error))
		errx(1, "%s", error.text);
	return filter;
}

void impostor_fire(const struct impostor_event *event)
{
	stopwatch = event->sleeps ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
	began = read_stopwatch();
	store(ANCHOR(ec), impostor.f->ec);
	event->fire();
	store(ANCHOR(ec), 0);
}

int impostor_attach(struct link *link, pid_t pid, const struct rprof_vm *vm)
{
	struct target_list list = {};
	int ret = link_follow(link, pid) ?: link_targets(link, true, &list);

	for (size_t i = 0; i < list.count && !ret; i++)
		if (list.targets[i].pid == (u32)pid)
			ret = link_attach(link, pid, list.targets[i].cookie, vm);
	free(list.targets);
	return ret;
}

int impostor_arm(struct link *link, pid_t pid, u32 id, const struct source *source)
{
	struct source own = *source;
	struct rprof_method method;

	own.pid = pid;
	if (own.extra_type == RPROF_ATTR_METHOD) {
		method = *(const struct rprof_method *)own.extra;
		method.bytecode =
			VM_WORD(fake_body(impostor.f, impostor.call.iseq) + LAYOUT(body_encoded));
		own.extra = &method;
	}
	return link_arm(link, id, &own);
}
