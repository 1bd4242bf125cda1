// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Fuzzes the reader of heaps. Its cache hides most reads from damage.c, so each input runs twice:
 * without the cache, which places the patches, and then as the product does.
 */
#include <unistd.h>

#include "damage.h"
#include "inspect/heap/dump.h"
#include "inspect/heap/hidden.h"
#include "inspect/heap/object.h"
#include "inspect/heap/roots.h"
#include "inspect/heap/variables.h"
#include "hooks.h"
#include "lib/array.h"

static void ignore_progress(u32 done, u32 total)
{
}

static enum rprof_pause_end no_pause(void)
{
	return RPROF_PAUSE_NONE;
}

static void note(const char *text)
{
	say("%s", text);
}

static const struct onlooker onlooker = { ignore_progress, no_pause, note };

#define OBJECTS_PER_KIND 2
#define OBJECTS_PER_INPUT 3
/* The flags that say how an object is laid out, and not those of the GC. */
#define KIND_MASK (T_MASK | FL_EXIVAR | (FL_USER(6) - FL_USER(0)) | FL_USER(16))

/* The first three take a hundred times as long as the last, and get one choice in 256 each. */
enum task {
	WHOLE_DUMP,
	ROOTS,
	PAGES,
	OBJECTS,
};

static struct rprof_memory *kept_cache;
static bool (*cached_copy)(struct rprof_memory *memory, void *to, u64 address, size_t len);
static pid_t kept_pid;
static bool uncached;

/* Under ASan, a new cache would take longer than all else. */
struct rprof_memory *__wrap_memory_open_whole(pid_t pid)
{
	if (pid != kept_pid) {
		__real_memory_close(kept_cache);
		kept_cache = __real_memory_open_whole(pid);
		require(kept_cache);
		kept_pid = pid;
		cached_copy = kept_cache->copy;
		damage_file(((struct page_cache *)kept_cache)->fd);
	}
	kept_cache->copy = uncached ? damaged_memory.copy : cached_copy;
	return kept_cache;
}

void __wrap_memory_close(struct rprof_memory *memory)
{
	if (memory != kept_cache)
		__real_memory_close(memory);
}

static struct subject *surveyed;

static void note_generic_table(struct heap *heap, u64 table)
{
	surveyed->generic_table = table;
}

static u64 kind_of(struct heap *heap, u64 object, u64 flags)
{
	const char *name = (flags & T_MASK) == T_DATA ? data_type_name(heap, object) : NULL;
	u64 kind = flags & KIND_MASK;

	while (name && *name)
		kind = rprof_hash(kind, *name++);
	return kind;
}

void survey_heap(struct subject *subject)
{
	struct address_table taken = {};
	struct error err;
	struct heap heap;

	require(!heap_open(&heap, &subject->ruby, &err));
	surveyed = subject;
	search_statics(&heap, is_generic_variable_table, note_generic_table);

	/* From the end, where the script's own objects are. */
	for (const struct page *page = heap.pages + heap.page_numbers.count; page-- > heap.pages;) {
		for (u32 slot = 0; slot < page->nr_slots; slot++) {
			const u64 object = page->start + slot * page->slot_size;
			const u64 flags = live_flags(&heap, object), count = taken.count;
			const u64 kind = flags ? kind_of(&heap, object, flags) : 0;

			for (u64 i = 0; kind && i < OBJECTS_PER_KIND && taken.count == count; i++)
				address_intern(&taken, rprof_hash(kind, i));
			if (taken.count > count)
				array_append(subject->objects, subject->nr_objects, object);
		}
	}
	address_table_free(&taken);
	heap_close(&heap);
}

static void put_objects(struct heap *heap, const struct subject *subject, u32 first)
{
	for (u32 i = first; i < first + OBJECTS_PER_INPUT; i++) {
		struct tally tally = {};
		struct gc_bits bits;
		u32 slot;
		const struct page *page =
			page_of(heap, subject->objects[i % subject->nr_objects], &slot);

		if (page && page_read_bits(heap, page, &bits))
			objects_put(heap,
				    &(struct slot_range){ page - heap->pages, slot, slot + 1, &bits,
							  true },
				    &tally);
	}
}

/* The patches count from the first read of the task, as opening takes hundreds. */
static bool carry_out(const struct subject *subject, const struct ruby *ruby, const u8 *choices)
{
	const enum task task = min_t(u8, choices[1], OBJECTS);
	const u32 first = choices[2] | choices[3] << 8;
	int status = EXIT_DONE, error = 0;
	struct error err;
	struct heap heap;
	bool opened;

	if (uncached) {
		damage_restart();
		if (task != PAGES)
			damage_freeze();
	}
	opened = !heap_open(&heap, ruby, &err);
	if (opened && task == OBJECTS)
		generic_variables_load(&heap, subject->generic_table);
	if (uncached && task != PAGES)
		damage_restart();

	output_clear();
	if (!opened)
		status = complain(EXIT_FAILED, "%s", err.text);
	else if (task == WHOLE_DUMP)
		status = heap_dump(&heap, RPROF_DUMP_RESIDENT, &onlooker, STDOUT_FILENO, &error);
	else if (task == ROOTS)
		roots_put(&heap);
	else if (task == PAGES)
		status = heap_valid(&heap, subject->objects[first % subject->nr_objects], stdout);
	else
		put_objects(&heap, subject, first);

	if (heap.out.len)
		fwrite(heap.out.data, 1, heap.out.len, stdout);
	require(!error);
	output_judge(status, task == PAGES ? OUTPUT_TEXT : OUTPUT_JSON);
	heap_close(&heap);
	return opened;
}

bool read_heap(const struct subject *subject, const struct ruby *ruby, const u8 *choices)
{
	uncached = true;
	carry_out(subject, ruby, choices);
	damage_freeze();
	uncached = false;
	return carry_out(subject, ruby, choices);
}

static bool run(const u8 choices[NR_CHOICES], struct bytes body)
{
	const struct subject *subject = subject_at(choices[0]);

	damage_load(subject, body);
	return read_heap(subject, &subject->ruby, choices);
}

const struct fuzzer heap_fuzzer = {
	.name = "heap",
	.max_bytes = 128 * MB,
	.needs_rubies = true,
	.prepare = survey_heap,
	.run = run,
	.mutate = mutate_memory,
};
