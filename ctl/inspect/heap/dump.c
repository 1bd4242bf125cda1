// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes a process's heap as JSON lines: the roots, the pages in turn, and a verdict. */
#include <stdlib.h>

#include "inspect/heap/dump.h"
#include "inspect/heap/hidden.h"
#include "inspect/heap/object.h"
#include "inspect/heap/roots.h"
#include "inspect/heap/variables.h"
#include "inspect/ruby/gc.h"
#include "lib/file.h"
#include "lib/heap_format.h"
#include "lib/proc.h"

#define FLUSH_BYTES 65536
/* A running process's CPU time may stand still until the scheduler's next tick. */
#define MAX_TICK_NS (10 * NSEC_PER_MSEC)
/* Each round adds the new objects that the last one's refer to. A busy process always has more. */
#define MAX_ROUNDS 8

struct dump {
	struct heap *heap;
	const struct onlooker *onlooker;
	int fd;
	int error;
	bool gone;
	u64 cpu_ns, first_cpu_ns;
	u64 busy_until_ns;
	u64 first_gc_count;
	bool in_gc; /* when it began */
	bool ran, pause_broke;
	u64 nr_objects, nr_torn, nr_lost_pages, nr_gcs, nr_missing;
};

static void flush(struct dump *dump)
{
	struct buffer *out = &dump->heap->out;

	if (!dump->error)
		dump->error = write_all(dump->fd, out->data, out->len);
	out->len = 0;
}

static bool is_over(const struct dump *dump)
{
	return dump->error || dump->gone;
}

/* What was read before the process last ran would not fit what is read now. */
static void keep_fresh(struct dump *dump)
{
	struct heap *heap = dump->heap;
	const u64 cpu_ns = proc_cpu_time(heap->ruby->pid);

	if (dump->cpu_ns != cpu_ns)
		dump->busy_until_ns = now_ns() + MAX_TICK_NS;
	else if (now_ns() > dump->busy_until_ns)
		return;
	dump->cpu_ns = cpu_ns;
	heap_refresh(heap);
	peek(heap, heap->ruby->vm.vm);
	dump->gone = heap->reader.failure;
}

static void put_object(struct dump *dump, const struct object *object, const struct gc_bits *bits)
{
	object_put(dump->heap, object, bits);
	dump->nr_objects++;
	dump->nr_torn += !!dump->heap->reader.failure;
	if (dump->heap->out.len >= FLUSH_BYTES)
		flush(dump);
}

enum pass {
	FIRST_PASS, /* every object but those that have to be scanned */
	LATER_PASS, /* those that are wanted and not written */
};

static u32 count_missing(const struct page *page)
{
	u32 count = 0;

	for (int i = 0; i < BITMAP_WORDS; i++)
		count += hweight64(page->wanted[i] & ~page->written[i]);
	return count;
}

/* Reading an object may add pages, so the page is known by its number. */
static void put_page(struct dump *dump, u32 number, enum pass pass)
{
	struct heap *heap = dump->heap;
	struct gc_bits bits;

	keep_fresh(dump);
	if (!page_read_bits(heap, &heap->pages[number], &bits)) {
		dump->nr_lost_pages += pass == FIRST_PASS;
		return;
	}
	for (u32 slot = 0; slot < heap->pages[number].nr_slots; slot++) {
		struct page *page = &heap->pages[number];
		struct object object = { page->start + slot * page->slot_size, 0, page->slot_size };

		if (pass == LATER_PASS &&
		    (test_bit(page->written, slot) || !test_bit(page->wanted, slot)))
			continue;
		heap->reader = heap_aside(heap);
		object.flags = peek(heap, object.address);
		if (slot_state(heap, object.address, object.flags, &bits) != SLOT_LIVE)
			continue;
		if (pass == FIRST_PASS && (object.flags & T_MASK) == T_DATA &&
		    data_needs_scan(heap, &object)) {
			set_bit(page->wanted, slot);
			continue;
		}
		set_bit(page->written, slot);
		put_object(dump, &object, &bits);
	}
}

static void put_objects(struct dump *dump)
{
	struct heap *heap = dump->heap;
	const u32 count = heap->page_numbers.count;
	u64 before = 0;

	for (u32 i = 0; i < count && !is_over(dump); i++) {
		put_page(dump, i, FIRST_PASS);
		dump->onlooker->progress(i, count);
	}
	for (int round = 0; round < MAX_ROUNDS && before != dump->nr_objects; round++) {
		before = dump->nr_objects;
		for (u32 i = 0; i < heap->page_numbers.count && !is_over(dump); i++)
			if (count_missing(&heap->pages[i]))
				put_page(dump, i, LATER_PASS);
	}
}

static void put_first_line(struct dump *dump)
{
	const struct ruby *ruby = dump->heap->ruby;
	struct buffer *out = &dump->heap->out;

	put(out, ROOT_LINE "\"" DUMP_FIRST_ROOT "\", \"references\":[]");
	put_count(out, "pid", ruby->pid);
	put(out, ", \"ruby\":\"");
	put_escaped(out, ruby->binary->version, strlen(ruby->binary->version));
	put(out, "\"");
	put_count(out, "time_ns", now_ns());
	put_count(out, "gc_count", dump->first_gc_count);
	put(out, "}\n");
}

static void list_count(FILE *out, const char **separator, u64 count, const char *what)
{
	if (count) {
		fprintf(out, "%s%s: %llu", *separator, what, count);
		*separator = ", ";
	}
}

/* NULL for a dump that is whole and of one moment. */
static char *write_note(const struct dump *dump)
{
	const pid_t pid = dump->heap->ruby->pid;
	const bool damaged = dump->nr_gcs || dump->nr_missing || dump->nr_torn ||
			     dump->nr_lost_pages || dump->in_gc;
	const char *separator = " (";
	struct text_stream note;

	if (dump->gone)
		return xasprintf(
			"pid %d exited, or began another program, after %llu objects were read; the dump has only those",
			pid, dump->nr_objects);
	if (!damaged && !dump->ran)
		return NULL;

	text_stream_open(&note);
	if (!damaged)
		fprintf(note.out, "pid %d ran during the dump, which may mix moments", pid);
	else if (dump->ran)
		fprintf(note.out, "the dump is inconsistent: pid %d ran meanwhile", pid);
	else
		fprintf(note.out, "the dump is inconsistent: pid %d stood amid a %s", pid,
			dump->in_gc ? "GC" : "change, or its memory is corrupt");
	list_count(note.out, &separator, dump->nr_gcs ?: dump->ran && dump->in_gc, "GCs");
	list_count(note.out, &separator, dump->nr_torn, "torn objects");
	list_count(note.out, &separator, dump->nr_missing, "missing objects");
	list_count(note.out, &separator, dump->nr_lost_pages, "pages that went");
	fputs(*separator == ',' ? ")" : "", note.out);
	if (dump->pause_broke)
		fputs("; rprofctl stood still, so the pause was given up", note.out);
	else
		fputs(dump->ran ? "; for a consistent one, use --pause" : "; try again", note.out);
	return text_stream_close(&note);
}

static void put_last_line(struct dump *dump)
{
	char *note = write_note(dump);
	struct buffer *out = &dump->heap->out;

	put(out, ROOT_LINE "\"" DUMP_LAST_ROOT "\", \"references\":[]");
	put(out, dump->gone ? ", \"complete\":false" : ", \"complete\":true");
	put(out, note ? ", \"consistent\":false" : ", \"consistent\":true");
	put_count(out, "time_ns", now_ns());
	put_count(out, "objects", dump->nr_objects);
	put_count(out, "gcs", dump->nr_gcs);
	put_count(out, "torn_objects", dump->nr_torn);
	put_count(out, "missing_objects", dump->nr_missing);
	if (note)
		put_string(out, "note", note);
	put(out, "}\n");
	/* First, so that it does not come amid the answer. */
	if (note && !dump->error)
		dump->onlooker->note(note);
	flush(dump);
	free(note);
}

int heap_dump(struct heap *heap, const struct onlooker *onlooker, int fd, int *error)
{
	struct dump dump = { .heap = heap,
			     .onlooker = onlooker,
			     .fd = fd,
			     .first_cpu_ns = proc_cpu_time(heap->ruby->pid) };
	enum rprof_pause_end pause;

	dump.cpu_ns = dump.first_cpu_ns;
	heap_refresh(heap);
	dump.first_gc_count = peek(heap, heap->ruby->vm.gc_count);
	dump.in_gc = gc_is_running(&heap->reader);
	put_first_line(&dump);
	search_statics(heap, is_generic_variable_table, generic_variables_load);
	dump.nr_torn = roots_put(heap);
	put_objects(&dump);

	heap_refresh(heap);
	dump.nr_gcs = peek(heap, heap->ruby->vm.gc_count) - dump.first_gc_count;
	dump.gone |= !!heap->reader.failure;
	if (dump.gone)
		dump.nr_gcs = 0;
	for (u32 i = 0; i < heap->page_numbers.count; i++)
		dump.nr_missing += count_missing(&heap->pages[i]);
	dump.ran = proc_cpu_time(heap->ruby->pid) != dump.first_cpu_ns;
	pause = onlooker->resume();
	if (pause != RPROF_PAUSE_NONE) {
		dump.pause_broke = pause == RPROF_PAUSE_BROKE;
		dump.ran = dump.pause_broke;
	}
	put_last_line(&dump);
	*error = dump.error;
	return dump.gone ? EXIT_FAILED : EXIT_DONE;
}
