// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the writer writes, the reader reads: whole, cut anywhere, or damaged anywhere. */
#include <fcntl.h>
#include <getopt.h>

#include "capture_model.h"
#include "lib/hash.h"
#include "report/job/job.h"

#include "harness.h"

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

static bool values_match(const struct capture_values *values, const struct model_entry *expected)
{
	struct capture_value read[CAPTURE_MAX_FIELDS];
	bool same = capture_values(values, read) == expected->nr_values;

	for (uint32_t i = 0; same && i < expected->nr_values; i++) {
		const struct capture_value *a = &read[i], *b = &expected->values[i];

		same = a->kind == b->kind && a->cut == b->cut;
		if (same && capture_value_has_text(a->kind))
			same = a->text.len == b->text.len &&
			       !memcmp(a->text.data, b->text.data, a->text.len);
		else if (same)
			same = a->address == b->address;
	}
	return same;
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
	return entry->thread == expected->entry.thread && entry->weight == expected->entry.weight &&
	       values_match(entry->values, expected) &&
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

/* Runs rprof-report's own code, with arguments that end in NULL. The sanitizers judge. */
static void report_on(const struct model *model, int (*mode)(struct job *), const char *const *args)
{
	const int fd = memfd_create("damaged", 0);
	char *path = xasprintf("/proc/self/fd/%d", fd);
	char *argv[16] = { "rprof-report", "--output=/dev/null", path };
	static struct job job;
	struct request request;
	int argc = 3;

	if (mode == run_diff)
		argv[argc++] = path;
	while (*args)
		argv[argc++] = (char *)*args++;
	optind = 0;
	if (write(fd, model->bytes, model->size) < 0 || request_parse(argc, argv, &request))
		abort();
	job_close(&job, job_open(&job, &request) ?: mode(&job));
	request_free(&request);
	free(path);
	close(fd);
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
	static const struct {
		int (*mode)(struct job *job);
		const char *option;
	} outputs[] = {
		{ run_dump, "-ftext" },	      { run_dump, "-fjsonl" },	 { run_dump, "-ffolded" },
		{ run_dump, "-fsvg" },	      { run_dump, "-fstacks" },	 { run_dump, "-fhtml" },
		{ run_dump, "-fspeedscope" }, { run_dump, "-ffirefox" }, { run_dump, "-fpprof" },
		{ run_diff, "-ftext" },	      { run_diff, "-fsvg" },	 { run_trace, "-ftext" },
		{ run_top, "-ftext" },	      { run_dump, "-fotlp" },	 { run_diff, "-ffolded" },
	};
	/* Their number shares no factor with that of the outputs, so that all pairs occur. */
	static const char *const selectors[] = { "--name=test", "--live",	    "--bytes",
						 "--lines",	"--group-by=class", "--from=1ms",
						 "--focus=" };
	static const uint8_t edges[] = { 0, 1, 0x7f, 0x80, 0xff };
	FILE *const messages = stderr, *const quiet = fopen("/dev/null", "w");
	unsigned int noticed = 0;

	/* A sanitizer writes to the descriptor, and so is still heard. */
	stderr = quiet;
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
		report_on(&model, outputs[seed % ARRAY_SIZE(outputs)].mode,
			  (const char *[]){ outputs[seed % ARRAY_SIZE(outputs)].option,
					    selectors[seed % ARRAY_SIZE(selectors)], NULL });
		model_free(&model);
	}
	ASSERT_GT(noticed, 0);
	stderr = messages;
	fclose(quiet);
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

/*
 * Its record is the kind, the label's length plus one, the label and a 0 for no path. A second word
 * that cancels the key makes a product of 0, whatever the first is.
 */
static uint32_t function_with_hash(struct capture_writer *writer, char letter)
{
	const uint64_t word = hash_key ^ 0x9e3779b97f4a7c15ULL;
	uint8_t fields[17] = { CAPTURE_RUBY, 15, letter };

	memcpy(fields + sizeof(word), &word, sizeof(word));
	if (rprof_hash_pairs(hash_key, random_bits(), fields, 1))
		return CAPTURE_NONE;
	return capture_function(writer, CAPTURE_RUBY,
				(struct capture_text){ (char *)fields + 2, 14 },
				(struct capture_text){});
}

TEST(functions_with_one_hash_stay_apart)
{
	struct capture_writer *writer = capture_writer_new(-1, 1);

	for (int round = 0; round < 2; round++)
		for (uint32_t i = 0; i < 3; i++)
			EXPECT_EQ(i, function_with_hash(writer, 'a' + i));
	capture_writer_free(writer);
}

TEST(a_native_function_keeps_its_part)
{
	const struct capture_text name = TEXT("f");
	struct capture_reader *reader;
	struct capture capture = {};
	struct capture_entry entry;
	struct model model;
	struct error err;
	FILE *in;

	model_begin(&model, 0);
	ASSERT_EQ(0, capture_function(model.writer, CAPTURE_NATIVE, name, name));
	for (uint32_t part = 0; part <= CAPTURE_PART_INTERPRETER + 1; part++)
		ASSERT_EQ(part, capture_native_function(model.writer, part, name, name));
	model_end(&model);

	in = fmemopen(model.bytes, model.size, "r");
	reader = capture_reader_new(in, "test", &capture, &err);
	ASSERT_EQ(CAPTURE_FINISHED, capture_read(reader, &entry, &err));
	/* The part that no release has yet reads as the first. */
	ASSERT_EQ(CAPTURE_PART_INTERPRETER + 1, capture.nr_functions);
	for (uint32_t part = 0; part < capture.nr_functions; part++)
		ASSERT_EQ(part, capture.functions[part].part);
	capture_reader_free(reader);
	capture_free(&capture);
	fclose(in);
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

TEST(the_largest_sample_is_readable_and_marked_as_cut)
{
	const struct capture_text text = { xzalloc(CAPTURE_MAX_TEXT), CAPTURE_MAX_TEXT };
	struct capture_value values[CAPTURE_MAX_FIELDS];
	const char *names[CAPTURE_MAX_FIELDS];
	struct capture_sample sample = { .values = values, .nr_values = CAPTURE_MAX_FIELDS };
	struct capture_reader *reader;
	struct capture capture = {};
	struct capture_entry entry;
	struct model model;
	struct error err;
	FILE *in;

	for (int i = 0; i < CAPTURE_MAX_FIELDS; i++) {
		names[i] = "field";
		values[i] = (struct capture_value){ .kind = CAPTURE_STRING, .text = text };
	}
	model_begin(&model, 0);
	sample.event = capture_define_event(
		model.writer, &(struct capture_event_spec){ .name = "wide",
							    .fields = names,
							    .nr_fields = CAPTURE_MAX_FIELDS });
	sample.stack = capture_stack(model.writer, NULL, 0, 0);
	capture_full_sample(model.writer, &sample);
	model_end(&model);

	in = fmemopen(model.bytes, model.size, "r");
	reader = capture_reader_new(in, "test", &capture, &err);
	ASSERT_EQ(CAPTURE_ENTRY, capture_read(reader, &entry, &err));
	ASSERT_EQ(CAPTURE_MAX_FIELDS, capture_values(entry.values, values));
	ASSERT_EQ(CAPTURE_MAX_VALUE, values[CAPTURE_MAX_FIELDS - 1].text.len);
	ASSERT_TRUE(values[CAPTURE_MAX_FIELDS - 1].cut);
	capture_reader_free(reader);
	capture_free(&capture);
	fclose(in);
	model_free(&model);
	free((void *)text.data);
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
