/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writes random captures for capture_test.c, and remembers what it put in them. */
#ifndef RPROF_SELFTESTS_CAPTURE_MODEL_H
#define RPROF_SELFTESTS_CAPTURE_MODEL_H

#include <stdlib.h>
#include <sys/mman.h>

#include "capture/reader.h"
#include "capture/writer.h"

#define MAX_DEPTH 200
#define NR_NAMES 12
#define NR_FIELDS 9
#define TEXT(string) ((struct capture_text){ string, sizeof(string) - 1 })

struct model_frame {
	enum capture_kind kind;
	uint32_t name;
	int32_t line;
};

struct model_entry {
	struct capture_entry entry;
	size_t end; /* the capture's size once this was written */
	struct capture_value values[NR_FIELDS];
	uint32_t nr_values;
	uint32_t depth;
	struct model_frame frames[MAX_DEPTH]; /* outermost first */
};

/* The events after the first two, which have no fields. */
static const char *const types[] = { "wall", "gc", "raise", "alloc", "free", "move", "method" };

/* A random capture, and what was put in it. */
struct model {
	unsigned int seed;
	int fd;
	struct capture_writer *writer;
	struct model_frame last_stack[MAX_DEPTH];
	uint32_t last_depth;
	struct model_entry *entries;
	size_t count;
	uint8_t *bytes;
	size_t size;
};

/* Prefixes of one text, so that they differ in length only. The longest needs a long record. */
static struct capture_text name_of(uint32_t name)
{
	static const char bytes[NR_NAMES * NR_NAMES] = "a\0\xff;<\n 42é";

	return (struct capture_text){ name ? bytes : NULL, name ? name * name - 1 : 0 };
}

static bool is_name(struct capture_text text, uint32_t name)
{
	const struct capture_text expected = name_of(name);

	if (!text.data || !expected.data)
		return text.data == expected.data;
	return text.len == expected.len && !memcmp(text.data, expected.data, text.len);
}

static uint32_t pick(struct model *model, uint32_t count)
{
	return rand_r(&model->seed) % count;
}

/* Of every length in bits. */
static uint64_t pick_wide(struct model *model)
{
	uint64_t value = 0;

	for (int i = 0; i < 4; i++)
		value = value << 16 | pick(model, 1 << 16);
	return value >> pick(model, 64);
}

static uint32_t add_stack(struct model *model, uint32_t max_depth)
{
	static const int32_t lines[] = { 0, 1, -1, 64, INT32_MAX, INT32_MIN };
	const uint32_t shared = pick(model, model->last_depth + 1);
	const uint32_t count = pick(model, max_depth - shared + 1);
	uint32_t ids[MAX_DEPTH] = {};

	for (uint32_t i = 0; i < count; i++) {
		struct model_frame *frame = &model->last_stack[shared + i];
		uint32_t function;

		frame->name = pick(model, NR_NAMES);
		frame->kind = (frame->name + pick(model, 2)) % (CAPTURE_UNKNOWN + 1);
		frame->line = lines[pick(model, ARRAY_SIZE(lines))];
		if (frame->kind == CAPTURE_NATIVE)
			function = capture_native_function(
				model->writer, pick(model, CAPTURE_PART_INTERPRETER + 1),
				name_of(frame->name ?: 1), name_of(frame->name));
		else
			function = capture_function(model->writer, frame->kind,
						    name_of(frame->name ?: 1),
						    name_of(frame->name));
		ids[count - 1 - i] = capture_frame(model->writer, function, frame->line);
	}
	model->last_depth = shared + count;
	return capture_stack(model->writer, ids, count, shared);
}

static struct capture_value pick_value(struct model *model)
{
	struct capture_value value = { .kind = pick(model, CAPTURE_ADDRESS + 1) };

	if (capture_value_has_text(value.kind)) {
		value.text = name_of(1 + pick(model, NR_NAMES - 1));
		value.cut = pick(model, 2);
	} else if (value.kind >= CAPTURE_INTEGER) {
		value.address = pick(model, 2) ? pick_wide(model) : pick(model, 2);
	}
	return value;
}

static void add_full_sample(struct model *model, struct model_entry *added, uint32_t stack)
{
	struct capture_entry *entry = &added->entry;

	entry->event = 2 + pick(model, ARRAY_SIZE(types));
	entry->weight = pick_wide(model);
	added->nr_values = pick(model, NR_FIELDS + 1);
	for (uint32_t i = 0; i < added->nr_values; i++)
		added->values[i] = pick_value(model);
	capture_full_sample(model->writer,
			    &(struct capture_sample){ entry->event, entry->thread, stack,
						      entry->time_ns, entry->weight, added->values,
						      added->nr_values });
}

static void add_entry(struct model *model, struct model_entry *added, uint32_t max_depth)
{
	struct capture_entry *entry = &added->entry;
	uint32_t stack;

	if (!pick(model, 16))
		capture_notice(model->writer, pick(model, 3) - 1, pick_wide(model), "not seen");
	if (!pick(model, 16))
		capture_sync(model->writer, pick_wide(model));
	entry->event = pick(model, 2);
	entry->time_ns = pick_wide(model);
	entry->lost = !pick(model, 8);
	if (entry->lost) {
		entry->count = pick_wide(model);
		capture_lost(model->writer, entry->event, entry->time_ns, entry->count,
			     "ring_full");
		return;
	}
	entry->thread = pick(model, 2);
	entry->weight = entry->event ? 1 : 10101010;
	stack = add_stack(model, max_depth);
	if (pick(model, 2))
		add_full_sample(model, added, stack);
	else
		capture_sample(model->writer, entry->event, entry->time_ns, entry->thread, stack);
	added->depth = model->last_depth;
	memcpy(added->frames, model->last_stack, sizeof(added->frames));
}

static size_t flushed_size(struct model *model)
{
	capture_flush(model->writer);
	return lseek(model->fd, 0, SEEK_CUR);
}

static void model_begin(struct model *model, unsigned int seed)
{
	static const char *const fields[NR_FIELDS] = { "id",	 "class",   "address",
						       "bytes",	 "state",   "cycle",
						       "reason", "message", "duration" };
	static const struct capture_event_spec untyped[] = {
		{ .name = "cpu", .unit = CAPTURE_UNIT_NS, .weight = 10101010 },
		{ .name = "uprobe:rb_yield", .unit = CAPTURE_UNIT_COUNT, .weight = 1 },
	};

	*model = (struct model){ .seed = seed, .fd = memfd_create("capture", 0) };
	model->writer = capture_writer_new(model->fd, 7);
	capture_start(model->writer, 1, 2);
	for (size_t i = 0; i < ARRAY_SIZE(untyped); i++)
		capture_define_event(model->writer, &untyped[i]);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		capture_define_event(model->writer, &(struct capture_event_spec){
							    types[i], types[i], i < 2 || i > 5, 1,
							    fields, NR_FIELDS });
	capture_process(model->writer, 412, TEXT("ruby app.rb"), "3.1.2");
	capture_container(model->writer, "0123456789abcdef");
	capture_thread(model->writer, 412, 412, TEXT("ruby"));
	capture_thread(model->writer, 412, UINT32_MAX, name_of(0));
}

static void model_end(struct model *model)
{
	capture_end(model->writer, 1);
	model->size = flushed_size(model);
	model->bytes = mmap(NULL, model->size, PROT_READ | PROT_WRITE, MAP_PRIVATE, model->fd, 0);
}

static void model_make(struct model *model, unsigned int seed, size_t count, uint32_t max_depth)
{
	model_begin(model, seed);
	model->entries = xzalloc(count * sizeof(*model->entries));
	for (; model->count < count; model->count++) {
		add_entry(model, &model->entries[model->count], max_depth);
		model->entries[model->count].end = flushed_size(model);
	}
	model_end(model);
}

static void model_free(struct model *model)
{
	capture_writer_free(model->writer);
	munmap(model->bytes, model->size);
	close(model->fd);
	free(model->entries);
}

#endif
