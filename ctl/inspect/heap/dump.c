// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes a process's heap as lines: the roots, the pages in turn, and a verdict. */
#include <stdlib.h>

#include "inspect/heap/dump.h"
#include "inspect/heap/hidden.h"
#include "inspect/heap/object.h"
#include "inspect/heap/resident.h"
#include "inspect/heap/roots.h"
#include "inspect/heap/variables.h"
#include "inspect/ruby/gc.h"
#include "lib/file.h"
#include "lib/proc.h"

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
	struct tally tally;
	u64 nr_lost_pages, nr_gcs, nr_missing;
	struct resident resident;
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
	u64 cpu_ns;

	if (heap->copy)
		return;
	cpu_ns = proc_cpu_time(heap->ruby->pid);
	if (dump->cpu_ns != cpu_ns)
		dump->busy_until_ns = now_ns() + MAX_TICK_NS;
	else if (now_ns() > dump->busy_until_ns)
		return;
	dump->cpu_ns = cpu_ns;
	heap_refresh(heap);
	peek(heap, heap->ruby->vm.vm);
	dump->gone = heap->reader.failure;
}

static bool put_slots(struct dump *dump, struct slot_range slots)
{
	while (slots.first < slots.end) {
		if (dump->heap->out.len >= FLUSH_BYTES)
			flush(dump);
		if (!objects_put(dump->heap, &slots, &dump->tally))
			return false;
	}
	return true;
}

static u32 count_missing(const struct page *page)
{
	u32 count = 0;

	for (u32 i = 0; 64 * i < page->nr_slots; i++)
		if (page->wanted[i] & ~page->written[i])
			count += hweight64(page->wanted[i] & ~page->written[i]);
	return count;
}

/* Every object but those that have to be scanned. */
static void put_page(struct dump *dump, u32 number)
{
	const struct page *page = &dump->heap->pages[number];
	struct gc_bits bits;

	keep_fresh(dump);
	if (!page_read_bits(dump->heap, page, &bits) ||
	    !put_slots(dump, (struct slot_range){ number, 0, page->nr_slots, &bits, false }))
		dump->nr_lost_pages++;
}

/* Those that are wanted and not written. Reading one may move the pages. */
static void put_missing(struct dump *dump, u32 number)
{
	struct heap *heap = dump->heap;
	struct gc_bits bits;

	keep_fresh(dump);
	if (!page_read_bits(heap, &heap->pages[number], &bits))
		return;
	for (u32 slot = 0; slot < heap->pages[number].nr_slots; slot++)
		if (test_bit(heap->pages[number].wanted, slot) &&
		    !test_bit(heap->pages[number].written, slot))
			put_slots(dump, (struct slot_range){ number, slot, slot + 1, &bits, true });
}

static void put_objects(struct dump *dump)
{
	struct heap *heap = dump->heap;
	const u32 count = heap->page_numbers.count;
	u64 before = 0;

	for (u32 i = 0; i < count && !is_over(dump); i++) {
		put_page(dump, i);
		dump->onlooker->progress(i, count);
	}
	for (int round = 0; round < MAX_ROUNDS && before != dump->tally.objects; round++) {
		before = dump->tally.objects;
		for (u32 i = 0; i < heap->page_numbers.count && !is_over(dump); i++)
			if (count_missing(&heap->pages[i]))
				put_missing(dump, i);
	}
}

static void start_own_line(struct heap *heap, const char *kind)
{
	line_start_root(heap, kind);
	if (!heap->packed)
		put(&heap->out, KEY("references") "[]");
}

static void put_first_line(struct dump *dump)
{
	struct heap *heap = dump->heap;

	start_own_line(heap, DUMP_FIRST_ROOT);
	tell_count(heap, "pid", LINE_PID, heap->ruby->pid);
	remark_text(heap, "ruby", heap->ruby->binary->version);
	tell_count(heap, "time_ns", LINE_TIME, heap->copy ? heap->copy->start_ns : now_ns());
	remark_count(heap, "gc_count", dump->first_gc_count);
	line_end_root(heap);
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
	const bool damaged = dump->nr_gcs || dump->nr_missing || dump->tally.torn ||
			     dump->nr_lost_pages || dump->in_gc;
	const char *separator = " (";
	struct text_stream note;

	if (dump->gone)
		return xasprintf(
			"pid %d exited, or began another program, after %llu objects were read; the dump has only those",
			pid, dump->tally.objects);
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
	list_count(note.out, &separator, dump->tally.torn, "torn objects");
	list_count(note.out, &separator, dump->nr_missing, "missing objects");
	list_count(note.out, &separator, dump->nr_lost_pages, "pages that went");
	fputs(*separator == ',' ? ")" : "", note.out);
	if (dump->pause_broke)
		fputs("; rprofctl stood still, so the pause was given up", note.out);
	else
		fputs(dump->ran ? "; for a consistent one, use --pause" : "; try again", note.out);
	return text_stream_close(&note);
}

static void put_last_line(struct dump *dump, bool with_resident)
{
	char *note = write_note(dump);
	struct heap *heap = dump->heap;

	start_own_line(heap, DUMP_LAST_ROOT);
	if (heap->packed) {
		pack_number(&heap->out, LINE_COMPLETE, !dump->gone);
	} else {
		put(&heap->out, dump->gone ? KEY("complete") "false" : KEY("complete") "true");
		put(&heap->out, note ? KEY("consistent") "false" : KEY("consistent") "true");
	}
	tell_count(heap, "time_ns", LINE_TIME, heap->copy ? heap->copy->end_ns : now_ns());
	tell_count(heap, "objects", LINE_OBJECTS, dump->tally.objects);
	remark_count(heap, "gcs", dump->nr_gcs);
	remark_count(heap, "torn_objects", dump->tally.torn);
	remark_count(heap, "missing_objects", dump->nr_missing);
	if (note)
		tell_text(heap, "note", LINE_NOTE, note);
	if (with_resident && heap->packed)
		pack_text(&heap->out, LINE_RESIDENT, &dump->resident, sizeof(dump->resident));
	line_end_root(heap);
	/* First, so that it does not come amid the answer. */
	if (note && !dump->error)
		dump->onlooker->note(note);
	flush(dump);
	free(note);
}

int heap_dump(struct heap *heap, u32 flags, const struct onlooker *onlooker, int fd, int *error)
{
	struct dump dump = { .heap = heap,
			     .onlooker = onlooker,
			     .fd = fd,
			     .first_cpu_ns = proc_cpu_time(heap->ruby->pid) };
	enum rprof_pause_end pause;

	dump.cpu_ns = dump.first_cpu_ns;
	heap->packed = flags & RPROF_DUMP_PACKED;
	heap_refresh(heap);
	if (flags & RPROF_DUMP_RESIDENT) {
		dump.resident = resident_survey(heap);
		keep_fresh(&dump);
	} else {
		heap_read_ahead(heap);
	}
	dump.first_gc_count = peek(heap, heap->ruby->vm.gc_count);
	dump.in_gc = gc_is_running(&heap->reader);
	put_first_line(&dump);
	search_statics(heap, is_generic_variable_table, generic_variables_load);
	dump.tally.torn = roots_put(heap);
	put_objects(&dump);

	heap_refresh(heap);
	dump.nr_gcs = peek(heap, heap->ruby->vm.gc_count) - dump.first_gc_count;
	dump.gone |= heap->reader.failure || memory_is_gone(heap->memory);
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
	resident_add_objects(&dump.resident, dump.tally.slot_bytes, dump.tally.outside_bytes);
	put_last_line(&dump, flags & RPROF_DUMP_RESIDENT && !dump.gone);
	*error = dump.error;
	return dump.gone ? EXIT_FAILED : EXIT_DONE;
}
