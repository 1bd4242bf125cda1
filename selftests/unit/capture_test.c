// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the writer writes, the reader reads: whole, cut anywhere, or damaged anywhere. */
#include <fcntl.h>
#include <sys/mman.h>

#include "capture/reader.h"
#include "capture/writer.h"
#include "report/export.h"

#include <kselftest_harness.h>

#define MAX_DEPTH 200
#define NR_NAMES 12
#define TEXT(string) ((struct capture_text){ string, sizeof(string) - 1 })

struct model_frame {
	enum capture_kind kind;
	uint32_t name;
	int32_t line;
};

struct model_entry {
	struct capture_entry entry;
	size_t end; /* the capture's size once this was written */
	uint32_t depth;
	struct model_frame frames[MAX_DEPTH]; /* outermost first */
};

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
		function = capture_function(model->writer, frame->kind, name_of(frame->name ?: 1),
					    name_of(frame->name));
		ids[count - 1 - i] = capture_frame(model->writer, function, frame->line);
	}
	model->last_depth = shared + count;
	return capture_stack(model->writer, ids, count, shared);
}

static void add_entry(struct model *model, struct model_entry *added, uint32_t max_depth)
{
	struct capture_entry *entry = &added->entry;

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
	capture_sample(model->writer, entry->event, entry->time_ns, entry->thread,
		       add_stack(model, max_depth));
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
	*model = (struct model){ .seed = seed, .fd = memfd_create("capture", 0) };
	model->writer = capture_writer_new(model->fd, 7);
	capture_event(model->writer, "cpu", CAPTURE_UNIT_NS, 10101010);
	capture_event(model->writer, "uprobe:rb_yield", CAPTURE_UNIT_COUNT, 1);
	capture_process(model->writer, 412, TEXT("ruby app.rb"), "3.1.2");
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

static bool stack_matches(const struct capture *capture, uint32_t node,
			  const struct model_entry *expected)
{
	static struct capture_location frames[CAPTURE_MAX_DEPTH];

	if (capture_backtrace(capture, node, frames) != expected->depth)
		return false;
	for (uint32_t i = 0; i < expected->depth; i++) {
		const struct model_frame *frame = &expected->frames[expected->depth - 1 - i];
		const struct capture_function *function =
			capture_function_of(capture, frames[i].frame);

		if (function->kind != frame->kind || !is_name(function->label, frame->name ?: 1) ||
		    !is_name(function->path, frame->name) ||
		    capture->frames[frames[i].frame].line != frame->line)
			return false;
	}
	return true;
}

static bool entry_matches(const struct capture *capture, const struct capture_entry *entry,
			  const struct model_entry *expected)
{
	if (entry->lost != expected->entry.lost || entry->event != expected->entry.event ||
	    entry->time_ns != expected->entry.time_ns)
		return false;
	if (entry->lost)
		return entry->count == expected->entry.count &&
		       !strcmp(capture->reasons[entry->reason].data, "ring_full");
	return entry->thread == expected->entry.thread &&
	       stack_matches(capture, entry->node, expected);
}

struct outcome {
	enum capture_status status;
	size_t entries;
	size_t matching; /* of those, how many in a row from the first are as written */
};

static struct outcome read_back(const struct model *model, size_t size)
{
	struct outcome outcome = { .status = CAPTURE_DAMAGED };
	FILE *in = fmemopen(model->bytes, size, "r");
	struct capture_reader *reader;
	struct capture capture = {};
	struct capture_entry entry;
	struct error err;

	reader = capture_reader_new(in, "test", &capture, &err);
	while (reader && (outcome.status = capture_read(reader, &entry, &err)) == CAPTURE_ENTRY) {
		if (outcome.entries++ == outcome.matching && outcome.matching < model->count &&
		    entry_matches(&capture, &entry, &model->entries[outcome.matching]))
			outcome.matching++;
	}
	if (reader)
		capture_reader_free(reader);
	capture_free(&capture);
	fclose(in);
	return outcome;
}

static size_t entries_within(const struct model *model, size_t size)
{
	size_t count = 0;

	while (count < model->count && model->entries[count].end <= size)
		count++;
	return count;
}

/* The sanitizers do the judging. */
static void export_as(const struct model *model, const struct format *format, FILE *out)
{
	struct profile profile = { .name = "test",
				   .input = format->input,
				   .shape.tags = format->tags };
	struct report report = { .profile = &profile, .out = out };
	FILE *in = fmemopen(model->bytes, model->size, "r");
	struct capture_reader *reader;
	struct error err;

	reader = capture_reader_new(in, "test", &profile.capture, &err);
	if (reader) {
		profile_read(&profile, reader, &err);
		report.event = profile.capture.nr_events ? 0 : CAPTURE_NONE;
		format->write(&report);
		capture_reader_free(reader);
	}
	profile_free(&profile);
	fclose(in);
}

TEST(every_entry_comes_back)
{
	for (unsigned int seed = 0; seed < 20; seed++) {
		struct outcome outcome;
		struct model model;

		model_make(&model, seed, 200, MAX_DEPTH);
		outcome = read_back(&model, model.size);
		ASSERT_EQ(CAPTURE_FINISHED, outcome.status);
		ASSERT_EQ(200, outcome.entries);
		ASSERT_EQ(200, outcome.matching);
		model_free(&model);
	}
}

TEST(every_prefix_gives_its_whole_records)
{
	struct model model;

	model_make(&model, 1, 20, 4);
	for (size_t size = sizeof(struct capture_header); size < model.size; size++) {
		const struct outcome outcome = read_back(&model, size);

		ASSERT_EQ(CAPTURE_UNFINISHED, outcome.status);
		ASSERT_EQ(entries_within(&model, size), outcome.entries);
		ASSERT_EQ(outcome.entries, outcome.matching);
	}
	model_free(&model);
}

TEST(damage_keeps_what_came_before_and_breaks_no_format)
{
	static const char *const formats[] = { "text", "jsonl", "folded", "svg", "stacks" };
	static const uint8_t edges[] = { 0, 1, 0x7f, 0x80, 0xff };
	FILE *out = fopen("/dev/null", "w");
	unsigned int noticed = 0;

	for (unsigned int seed = 0; seed < 1000; seed++) {
		struct outcome outcome;
		struct model model;
		size_t first;

		model_make(&model, seed, 30, 4);
		first = pick(&model, model.size);
		for (size_t at = first; at < model.size; at += 1 + pick(&model, 1 << seed % 12))
			model.bytes[at] = seed % 2 ? edges[pick(&model, sizeof(edges))] :
						     pick(&model, 12);

		outcome = read_back(&model, model.size);
		ASSERT_GE(outcome.matching, entries_within(&model, first));
		noticed += outcome.status == CAPTURE_DAMAGED;
		export_as(&model, format_named(formats[seed % ARRAY_SIZE(formats)]), out);
		model_free(&model);
	}
	ASSERT_GT(noticed, 0);
	fclose(out);
}

TEST(equal_functions_and_frames_are_stored_once)
{
	struct capture_writer *writer;
	struct model model;
	size_t size;

	model_begin(&model, 0);
	writer = model.writer;
	ASSERT_EQ(0, capture_function(writer, CAPTURE_RUBY, TEXT("ab"), TEXT("")));
	ASSERT_EQ(1, capture_function(writer, CAPTURE_RUBY, TEXT("a"), TEXT("b")));
	ASSERT_EQ(2, capture_function(writer, CAPTURE_RUBY, TEXT("ab"), name_of(0)));
	ASSERT_EQ(3, capture_function(writer, CAPTURE_CFUNC, TEXT("ab"), name_of(0)));
	for (int line = 0; line < 1000; line++)
		ASSERT_EQ(line, capture_frame(writer, 1, line));

	size = flushed_size(&model);
	ASSERT_EQ(1, capture_function(writer, CAPTURE_RUBY, TEXT("a"), TEXT("b")));
	for (int line = 0; line < 1000; line++)
		ASSERT_EQ(line, capture_frame(writer, 1, line));
	ASSERT_EQ(size, flushed_size(&model));
	model_end(&model);
	model_free(&model);
}

TEST(a_sample_takes_at_most_16_bytes)
{
	const size_t count = 100000;
	struct model model;
	uint32_t stack = 0;
	size_t before;

	model_begin(&model, 0);
	for (size_t i = 0; i < count; i++)
		stack = capture_stack(model.writer, NULL, 0, 0);
	before = flushed_size(&model);
	for (size_t i = 0; i < count; i++)
		capture_sample(model.writer, 1, (1000000 + i) * NSEC_PER_SEC, 1, stack);
	model_end(&model);

	ASSERT_LE(model.size - before, 16 * count);
	ASSERT_EQ(count, read_back(&model, model.size).entries);
	model_free(&model);
}

TEST(the_largest_records_are_readable)
{
	const struct capture_text text = { xzalloc(2 * CAPTURE_MAX_TEXT), 2 * CAPTURE_MAX_TEXT };
	uint32_t *frames = xzalloc(CAPTURE_MAX_STORED_DEPTH * sizeof(*frames));
	struct outcome outcome;
	struct model model;
	uint32_t function;

	model_begin(&model, 0);
	function = capture_function(model.writer, CAPTURE_RUBY, text, text);
	for (int line = 0; line < CAPTURE_MAX_STORED_DEPTH; line++)
		frames[line] = capture_frame(model.writer, function, line);
	capture_sample(model.writer, 0, 0, 0,
		       capture_stack(model.writer, frames, CAPTURE_MAX_STORED_DEPTH, 0));
	model_end(&model);

	outcome = read_back(&model, model.size);
	ASSERT_EQ(CAPTURE_FINISHED, outcome.status);
	ASSERT_EQ(1, outcome.entries);
	model_free(&model);
	free((void *)text.data);
	free(frames);
}

TEST(a_failed_write_sticks)
{
	const int fd = open("/dev/full", O_WRONLY), good = memfd_create("capture", 0);
	struct capture_writer *writer = capture_writer_new(fd, 0);

	ASSERT_EQ(-ENOSPC, capture_flush(writer));
	ASSERT_EQ(fd, dup2(good, fd));
	for (int i = 0; i < 1000000; i++)
		capture_sample(writer, 0, i, 0, 0);
	ASSERT_EQ(-ENOSPC, capture_flush(writer));
	ASSERT_EQ(0, lseek(good, 0, SEEK_END));
	capture_writer_free(writer);
}

TEST(the_header_names_its_session)
{
	struct model model;

	model_begin(&model, 0);
	ASSERT_EQ(0, capture_session(model.fd));
	model_end(&model);
	ASSERT_EQ(7, capture_session(model.fd));
	ASSERT_EQ(1, pwrite(model.fd, "x", 1, 0));
	ASSERT_EQ(0, capture_session(model.fd));
	model_free(&model);
}

TEST_HARNESS_MAIN
