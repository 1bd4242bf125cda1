// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each sample is read with the context that it was written in, and only changes take room. */
#include <stdlib.h>
#include <sys/mman.h>

#include "capture/reader.h"
#include "capture/writer.h"

#include "harness.h"

#define NR_THREADS 3
#define MAX_TEXT 35

FIXTURE(file)
{
	int fd;
	struct capture_writer *writer;
	FILE *in;
	struct capture capture;
	struct capture_reader *reader;
};

FIXTURE_SETUP(file)
{
	self->fd = memfd_create("capture", 0);
	self->writer = capture_writer_new(self->fd, 0);
	capture_define_event(self->writer, &(struct capture_event_spec){ .name = "cpu" });
	capture_stack(self->writer, NULL, 0, 0);
	for (uint32_t tid = 1; tid <= NR_THREADS; tid++)
		capture_thread(self->writer, 1, tid, capture_string("thread"));
}

FIXTURE_TEARDOWN(file)
{
	capture_writer_free(self->writer);
	if (self->reader)
		capture_reader_free(self->reader);
	capture_free(&self->capture);
	if (self->in)
		fclose(self->in);
}

static void write_in(FIXTURE_DATA(file) * self, uint32_t thread, struct capture_context context)
{
	capture_context(self->writer, thread, &context);
	capture_sample(self->writer, 0, 1, thread, 0);
}

static off_t size_of(FIXTURE_DATA(file) * self)
{
	capture_flush(self->writer);
	return lseek(self->fd, 0, SEEK_CUR);
}

/* The next sample's context. The first call ends the writing. */
static struct capture_context read_next(FIXTURE_DATA(file) * self)
{
	struct capture_entry entry;
	struct error err;

	if (!self->reader) {
		capture_flush(self->writer);
		self->in = fdopen(self->fd, "r");
		rewind(self->in);
		self->reader = capture_reader_new(self->in, "test", &self->capture, &err);
	}
	if (capture_read(self->reader, &entry, &err) != CAPTURE_ENTRY)
		abort();
	return entry.context ? *entry.context : (struct capture_context){};
}

/* Each text has one buffer for all its values, so only their content tells them apart. */
static struct capture_text pick_text(unsigned int *seed, char *buffer)
{
	static const struct capture_text texts[] = {
		{},
		{},
		{ "", 0 },
		{ "ab", 2 },
		{ "ac", 2 },
		{ "a\0c", 3 },
		{ "0123456789abcdef0123456789abcdef012", 35 },
		{ "0123456789abcdef0123456789abcdef01x", 35 },
		{ "0123456789abcdefx123456789abcdef012", 35 },
	};
	struct capture_text text = texts[rand_r(seed) % ARRAY_SIZE(texts)];

	if (text.data)
		text.data = memcpy(buffer, text.data, text.len);
	return text;
}

/* Changes one member, or none, or clears them all. */
static void change(unsigned int *seed, struct capture_context *context, char buffers[][MAX_TEXT])
{
	struct capture_text *texts[] = { &context->name, &context->id, &context->trace_id,
					 &context->span_id, &context->sql };
	const size_t which = rand_r(seed) % (ARRAY_SIZE(texts) + 3);

	if (which < ARRAY_SIZE(texts))
		*texts[which] = pick_text(seed, buffers[which]);
	else if (which == ARRAY_SIZE(texts))
		context->request = rand_r(seed) % 3;
	else if (rand_r(seed) % 2)
		*context = (struct capture_context){};
}

TEST_F(file, every_context_comes_back)
{
	for (int reading = 0; reading < 2; reading++) {
		struct capture_context contexts[NR_THREADS] = {}, read;
		char buffers[NR_THREADS][5][MAX_TEXT];
		unsigned int seed = 1;

		for (int i = 0; i < 20000; i++) {
			const uint32_t thread = rand_r(&seed) % NR_THREADS;

			change(&seed, &contexts[thread], buffers[thread]);
			if (!reading) {
				write_in(self, thread, contexts[thread]);
				continue;
			}
			read = read_next(self);
			ASSERT_TRUE(contexts_agree(&contexts[thread], &read));
			ASSERT_TRUE(capture_texts_equal(contexts[thread].sql, read.sql));
			ASSERT_EQ(!contexts[thread].id.data, !read.id.data);
		}
	}
}

TEST_F(file, no_change_takes_no_room_and_a_statement_is_written_once)
{
	struct capture_context context = { 1, capture_string("Orders#index"), capture_string("id"),
					   .sql = capture_string("SELECT * FROM orders") };
	off_t size = size_of(self);

	capture_context(self->writer, 0, NULL);
	capture_context(self->writer, 1, &(struct capture_context){});
	ASSERT_EQ(size, size_of(self));

	capture_context(self->writer, 0, &context);
	size = size_of(self);
	capture_context(self->writer, 0, &context);
	ASSERT_EQ(size, size_of(self));

	context.sql = (struct capture_text){};
	capture_context(self->writer, 0, &context);
	context.sql = capture_string("SELECT * FROM orders");
	capture_context(self->writer, 0, &context);
	ASSERT_EQ(size + 8, size_of(self));
}

TEST_F(file, names_and_statements_past_the_limit_become_others)
{
	const uint32_t count = CAPTURE_MAX_LABELS + 50;
	char name[16], sql[16];
	off_t size;

	for (uint32_t i = 0; i <= count; i++) {
		sprintf(name, "name %u", i % count);
		sprintf(sql, "sql %u", i % count);
		write_in(self, i == count,
			 (struct capture_context){ 1, capture_string(name),
						   .sql = capture_string(sql) });
	}
	size = size_of(self);
	sprintf(name, "name %u", count - 1);
	sprintf(sql, "sql %u", count - 1);
	capture_context(self->writer, 0,
			&(struct capture_context){ 1, capture_string(name),
						   .sql = capture_string(sql) });
	ASSERT_EQ(size, size_of(self));

	for (uint32_t i = 0; i <= count; i++) {
		const struct capture_context read = read_next(self);
		const bool kept = i % count < CAPTURE_MAX_LABELS;

		sprintf(name, "name %u", i % count);
		sprintf(sql, "sql %u", i % count);
		ASSERT_STREQ(kept ? name : "(others)", read.name.data);
		ASSERT_STREQ(kept ? sql : "(others)", read.sql.data);
	}
}

TEST_HARNESS_MAIN
