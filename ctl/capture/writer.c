// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Encodes records, and appends them to a capture. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>

#include "capture/writer.h"
#include "lib/arena.h"
#include "lib/base.h"
#include "lib/file.h"
#include "lib/intern.h"
#include "lib/pages.h"
#include "lib/word_map.h"

/* One write() for some thousands of samples. */
#define FLUSH_SIZE 65536
/* A record's type, and its length if that is under 128. */
#define SHORT_PREFIX 2

/* The names of requests, or the statements. */
struct labels {
	struct string_table texts;
	uint32_t *ids; /* for each of those */
};

/* The context that a reader has for a thread. A zeroed one is none. */
struct written {
	uint64_t request;
	uint32_t name, sql;
	uint8_t *ids; /* the three texts, as they were encoded; unless there are none */
	uint32_t len, room;
};

/* The fields of its record. */
struct function {
	uint32_t id, len;
	uint8_t fields[];
};

struct capture_writer {
	int fd;
	int error;
	size_t used;
	uint64_t last_sample_ns;
	uint64_t last_full_sample_ns; /* apart, for the readers that skip these records */
	uint32_t last_depth;
	uint32_t nr_events;
	uint32_t nr_threads;
	uint32_t nr_stacks;
	uint32_t nr_twigs;
	uint32_t nr_functions, nr_frames;
	/* Of those that may recur. One more than an index by the hash of its fields, and an id by its two. */
	struct word_map function_ids, frames;
	struct function **functions;
	struct arena arena; /* holds those */
	struct labels names, statements;
	uint32_t nr_labels;
	struct written *written; /* by thread, up to the last that has had a context */
	uint32_t nr_written;
	/* Any record fits after FLUSH_SIZE bytes, so no field has to check for room. */
	uint8_t buffer[FLUSH_SIZE + SHORT_PREFIX + CAPTURE_MAX_VARINT + CAPTURE_MAX_RECORD];
};

static inline uint8_t *put_int(uint8_t *at, int64_t value)
{
	return put_uint(at, (uint64_t)value << 1 ^ -(uint64_t)(value < 0));
}

static inline uint8_t *put_text(uint8_t *at, struct capture_text text)
{
	const size_t len = text.len < CAPTURE_MAX_TEXT ? text.len : CAPTURE_MAX_TEXT;

	if (!text.data)
		return put_uint(at, 0);
	return mempcpy(put_uint(at, len + 1), text.data, len);
}

static inline uint8_t *put_short_text(uint8_t *at, struct capture_text text)
{
	if (text.len > CAPTURE_MAX_VALUE)
		text.len = CAPTURE_MAX_VALUE;
	return put_text(at, text);
}

static uint8_t *put_value(uint8_t *at, const struct capture_value *value)
{
	const unsigned int tag = value->kind << CAPTURE_VALUE_SHIFT;

	if (capture_value_has_text(value->kind)) {
		const bool cut = value->cut || value->text.len > CAPTURE_MAX_VALUE;

		at = put_uint(at, tag | CAPTURE_VALUE_TEXT | (cut ? CAPTURE_VALUE_CUT : 0));
		return put_short_text(at, value->text);
	}
	at = put_uint(at, tag);
	if (value->kind == CAPTURE_INTEGER)
		return put_int(at, value->integer);
	/* A float's bits are read through the union. */
	return put_uint(at, value->kind > CAPTURE_INTEGER ? value->address : 0);
}

/* Where the next record's fields go. They count for nothing until commit(). */
static inline uint8_t *fields(struct capture_writer *writer)
{
	return writer->buffer + writer->used + SHORT_PREFIX;
}

/* Moves the @len bytes of fields at @start up, to fit their length in. Returns their new end. */
static uint8_t *put_long_length(uint8_t *start, size_t len)
{
	uint8_t length[CAPTURE_MAX_VARINT];
	const size_t size = put_uint(length, len) - length;

	memmove(start - 1 + size, start, len);
	return mempcpy(start - 1, length, size) + len;
}

static inline void commit(struct capture_writer *writer, enum capture_record type, uint8_t *end)
{
	uint8_t *start = fields(writer);
	const size_t len = end - start;

	start[-2] = type;
	if (len < 0x80)
		start[-1] = len;
	else
		end = put_long_length(start, len);
	writer->used = end - writer->buffer;
	if (writer->used >= FLUSH_SIZE)
		capture_flush(writer);
}

struct capture_writer *capture_writer_new(int fd, uint32_t session)
{
	struct capture_writer *writer = xzalloc(sizeof(*writer));
	struct capture_header header = {
		.version = htole32(CAPTURE_VERSION),
		.session = htole32(session),
	};

	memcpy(header.magic, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE);
	memcpy(writer->buffer, &header, sizeof(header));
	writer->used = sizeof(header);
	writer->fd = fd;
	if (session)
		pages_prepare(writer->buffer, FLUSH_SIZE);
	writer->function_ids = word_map_new(WORD_MAP_FEW);
	writer->frames = word_map_new(WORD_MAP_FEW);
	return writer;
}

int capture_flush(struct capture_writer *writer)
{
	writer->error = writer->error ?: -write_all(writer->fd, writer->buffer, writer->used);
	writer->used = 0;
	return writer->error;
}

void capture_writer_restart(struct capture_writer *writer)
{
	writer->error = 0;
	writer->used = 0;
}

static void labels_free(struct labels *labels)
{
	string_table_free(&labels->texts);
	free(labels->ids);
}

void capture_writer_free(struct capture_writer *writer)
{
	if (!writer)
		return;
	word_map_free(&writer->function_ids);
	free(writer->functions);
	arena_free(&writer->arena);
	word_map_free(&writer->frames);
	labels_free(&writer->names);
	labels_free(&writer->statements);
	for (uint32_t i = 0; i < writer->nr_written; i++)
		free(writer->written[i].ids);
	free(writer->written);
	free(writer);
}

void capture_start(struct capture_writer *writer, uint64_t time_ns, uint64_t unix_ns)
{
	commit(writer, CAPTURE_RECORD_START, put_uint(put_uint(fields(writer), time_ns), unix_ns));
}

void capture_interval(struct capture_writer *writer, uint64_t session_ns)
{
	commit(writer, CAPTURE_RECORD_INTERVAL, put_uint(fields(writer), session_ns));
}

void capture_recording(struct capture_writer *writer, uint32_t event, uint64_t from_ns,
		       uint64_t to_ns)
{
	commit(writer, CAPTURE_RECORD_RECORDING,
	       put_uint(put_uint(put_uint(fields(writer), event), from_ns), to_ns));
}

void capture_filter(struct capture_writer *writer, uint32_t event)
{
	commit(writer, CAPTURE_RECORD_FILTER, put_uint(fields(writer), event));
}

uint32_t capture_define_event(struct capture_writer *writer, const struct capture_event_spec *spec)
{
	uint8_t *at = fields(writer);

	assert(spec->nr_fields <= CAPTURE_MAX_FIELDS);
	at = put_text(at, capture_string(spec->name));
	at = put_uint(at, spec->unit);
	at = put_uint(at, spec->weight);
	if (spec->type || spec->nr_fields) {
		at = put_text(at, capture_string(spec->type));
		at = put_uint(at, spec->nr_fields);
	}
	for (uint32_t i = 0; i < spec->nr_fields; i++)
		at = put_short_text(at, capture_string(spec->fields[i]));
	commit(writer, CAPTURE_RECORD_EVENT, at);
	return writer->nr_events++;
}

uint32_t capture_thread(struct capture_writer *writer, uint32_t pid, uint32_t tid,
			struct capture_text name)
{
	uint8_t *at = fields(writer);

	at = put_uint(at, pid);
	at = put_uint(at, tid);
	at = put_text(at, name);
	commit(writer, CAPTURE_RECORD_THREAD, at);
	return writer->nr_threads++;
}

/* It pads the fields with zeroes. */
static uint64_t hash_fields(const uint8_t *at, uint8_t *end)
{
	const size_t len = end - at, pair = 2 * sizeof(uint64_t);

	memset(end, 0, pair);
	return rprof_hash_pairs(hash_key, rprof_hash(hash_key, len), at, len / pair + 1);
}

/* Returns the end of its fields. */
static inline uint8_t *put_function(struct capture_writer *writer, enum capture_kind kind,
				    struct capture_text label, struct capture_text path)
{
	return put_text(put_text(put_uint(fields(writer), kind), label), path);
}

/* Defines the function whose fields end at @end, and keeps a copy of those. */
static uint32_t keep_function(struct capture_writer *writer, uint32_t index, uint8_t *end)
{
	const size_t len = end - fields(writer);
	struct function *function = arena_alloc(&writer->arena, sizeof(*function) + len);

	function->id = writer->nr_functions++;
	function->len = len;
	memcpy(function->fields, fields(writer), len);
	array_append(writer->functions, index, function);
	commit(writer, CAPTURE_RECORD_FUNCTION, end);
	return function->id;
}

static uint32_t define_function(struct capture_writer *writer, enum capture_kind kind,
				enum capture_part part, struct capture_text label,
				struct capture_text path)
{
	const uint8_t *start = fields(writer);
	const uint32_t next = writer->function_ids.count;
	uint8_t *end = put_function(writer, kind, label, path);

	if (part != CAPTURE_PART_OTHER)
		end = put_uint(end, part);
	/* A function whose hash another has takes the next one that is free. */
	for (uint64_t hash = hash_fields(start, end);; hash++) {
		const uint32_t index = word_map_add(&writer->function_ids, hash, next + 1) - 1;
		const struct function *known = index == next ? NULL : writer->functions[index];

		if (!known)
			return keep_function(writer, index, end);
		if (known->len == end - start && !memcmp(known->fields, start, known->len))
			return known->id;
	}
}

uint32_t capture_function(struct capture_writer *writer, enum capture_kind kind,
			  struct capture_text label, struct capture_text path)
{
	return define_function(writer, kind, CAPTURE_PART_OTHER, label, path);
}

uint32_t capture_native_function(struct capture_writer *writer, enum capture_part part,
				 struct capture_text label, struct capture_text path)
{
	return define_function(writer, CAPTURE_NATIVE, part, label, path);
}

uint32_t capture_new_function(struct capture_writer *writer, enum capture_kind kind,
			      struct capture_text label, struct capture_text path)
{
	commit(writer, CAPTURE_RECORD_FUNCTION, put_function(writer, kind, label, path));
	return writer->nr_functions++;
}

uint32_t capture_new_frame(struct capture_writer *writer, uint32_t function, int32_t line)
{
	commit(writer, CAPTURE_RECORD_FRAME, put_int(put_uint(fields(writer), function), line));
	return writer->nr_frames++;
}

uint32_t capture_frame(struct capture_writer *writer, uint32_t function, int32_t line)
{
	const uint64_t key = (uint64_t)function << 32 | (uint32_t)line;
	const uint32_t id = word_map_add(&writer->frames, key, writer->nr_frames + 1) - 1;

	return id == writer->nr_frames ? capture_new_frame(writer, function, line) : id;
}

uint32_t capture_stack(struct capture_writer *writer, const uint32_t *frames, uint32_t count,
		       uint32_t shared)
{
	uint8_t *at = fields(writer);

	assert(shared <= writer->last_depth && count <= CAPTURE_MAX_STORED_DEPTH - shared);
	writer->last_depth = shared + count;

	at = put_uint(at, shared);
	at = put_uint(at, count);
	while (count--)
		at = put_uint(at, frames[count]);
	commit(writer, CAPTURE_RECORD_STACK, at);
	return writer->nr_stacks++;
}

uint32_t capture_branch(struct capture_writer *writer, uint32_t base, const uint32_t *frames,
			uint32_t count)
{
	uint8_t *at = put_uint(put_uint(fields(writer), base), count);

	assert(base <= writer->nr_twigs && count <= CAPTURE_MAX_STORED_DEPTH);
	writer->nr_twigs += count;
	while (count--)
		at = put_uint(at, *frames++);
	commit(writer, CAPTURE_RECORD_BRANCH, at);
	return writer->nr_stacks++;
}

uint32_t capture_twigs(const struct capture_writer *writer)
{
	return writer->nr_twigs;
}

void capture_process(struct capture_writer *writer, uint32_t pid, struct capture_text command,
		     const char *ruby_version)
{
	uint8_t *at = fields(writer);

	at = put_uint(at, pid);
	at = put_text(at, command);
	at = put_text(at, capture_string(ruby_version));
	commit(writer, CAPTURE_RECORD_PROCESS, at);
}

void capture_container(struct capture_writer *writer, const char *id)
{
	commit(writer, CAPTURE_RECORD_CONTAINER, put_text(fields(writer), capture_string(id)));
}

static uint32_t define_label(struct capture_writer *writer, struct labels *labels,
			     struct capture_text text)
{
	uint32_t count = labels->texts.count;
	const uint32_t number = intern_string(&labels->texts, text.data, text.len);

	if (number == count) {
		array_append(labels->ids, count, writer->nr_labels++);
		commit(writer, CAPTURE_RECORD_LABEL, put_short_text(fields(writer), text));
	}
	return number;
}

static uint32_t label_of(struct capture_writer *writer, struct labels *labels,
			 struct capture_text text)
{
	uint32_t number;

	if (!text.data)
		return 0;
	number = string_find(&labels->texts, text.data, text.len);
	if (number == ADDRESS_UNKNOWN && labels->texts.count >= CAPTURE_MAX_LABELS)
		text = capture_string(CAPTURE_OTHERS);
	if (number == ADDRESS_UNKNOWN)
		number = define_label(writer, labels, text);
	return labels->ids[number] + 1;
}

uint32_t capture_name_label(struct capture_writer *writer, struct capture_text name)
{
	return label_of(writer, &writer->names, name);
}

uint32_t capture_sql_label(struct capture_writer *writer, struct capture_text sql)
{
	return label_of(writer, &writer->statements, sql);
}

static inline uint8_t *put_id(uint8_t *at, struct capture_text text)
{
	return text.data ? put_short_text(at, text) : put_uint(at, 0);
}

void capture_restate(struct capture_writer *writer, uint32_t thread, uint32_t sql)
{
	if (writer->written[thread].sql == sql)
		return;
	writer->written[thread].sql = sql;
	commit(writer, CAPTURE_RECORD_STATEMENT, put_uint(put_uint(fields(writer), thread), sql));
}

void capture_setting(struct capture_writer *writer, uint32_t thread,
		     const struct capture_setting *setting)
{
	uint8_t *const ids = put_uint(put_uint(put_uint(fields(writer), thread), setting->request),
				      setting->name);
	uint8_t *const end =
		put_id(put_id(put_id(ids, setting->id), setting->trace_id), setting->span_id);
	const uint32_t len =
		setting->id.data || setting->trace_id.data || setting->span_id.data ? end - ids : 0;
	struct written *written;

	assert(thread < writer->nr_threads && setting->request < CAPTURE_MAX_REQUESTS);
	while (writer->nr_written <= thread)
		array_append(writer->written, writer->nr_written, (struct written){});
	written = &writer->written[thread];

	if (written->request == setting->request && written->name == setting->name &&
	    written->len == len && (!len || !memcmp(written->ids, ids, len))) {
		capture_restate(writer, thread, setting->sql);
		return;
	}
	if (len > written->room) {
		written->ids = xreallocarray(written->ids, len, 1);
		written->room = len;
	}
	if (len)
		memcpy(written->ids, ids, len);
	written->len = len;
	written->request = setting->request;
	written->name = setting->name;
	written->sql = setting->sql;
	commit(writer, CAPTURE_RECORD_CONTEXT, put_uint(end, setting->sql));
}

void capture_context(struct capture_writer *writer, uint32_t thread,
		     const struct capture_context *context)
{
	struct capture_setting setting = {};

	if (context) {
		setting.request = context->request;
		setting.name = capture_name_label(writer, context->name);
		setting.sql = capture_sql_label(writer, context->sql);
		setting.id = context->id;
		setting.trace_id = context->trace_id;
		setting.span_id = context->span_id;
	}
	if (context || thread < writer->nr_written)
		capture_setting(writer, thread, &setting);
}

void capture_sample(struct capture_writer *writer, uint32_t event, uint64_t time_ns,
		    uint32_t thread, uint32_t stack)
{
	uint8_t *at = fields(writer);

	at = put_uint(at, event);
	at = put_int(at, time_ns - writer->last_sample_ns);
	at = put_uint(at, thread);
	at = put_uint(at, stack);
	writer->last_sample_ns = time_ns;
	commit(writer, CAPTURE_RECORD_SAMPLE, at);
}

static uint8_t *put_values(uint8_t *at, const struct capture_value *values, uint32_t count)
{
	assert(count <= CAPTURE_MAX_FIELDS);
	at = put_uint(at, count);
	for (uint32_t i = 0; i < count; i++)
		at = put_value(at, &values[i]);
	return at;
}

/* Returns where its values go. */
static inline uint8_t *begin_full_sample(struct capture_writer *writer, uint32_t event,
					 uint64_t time_ns, uint32_t thread, uint32_t stack,
					 uint64_t weight)
{
	const int64_t step = time_ns - writer->last_full_sample_ns;
	uint8_t *at = fields(writer);

	writer->last_full_sample_ns = time_ns;
	at = put_uint(at, event);
	at = put_int(at, step);
	at = put_uint(at, thread);
	at = put_uint(at, stack);
	return put_uint(at, weight);
}

void capture_full_sample(struct capture_writer *writer, const struct capture_sample *sample)
{
	uint8_t *at = begin_full_sample(writer, sample->event, sample->time_ns, sample->thread,
					sample->stack, sample->weight);

	commit(writer, CAPTURE_RECORD_FULL_SAMPLE,
	       put_values(at, sample->values, sample->nr_values));
}

void capture_make_form(struct capture_writer *writer, struct capture_form *form, uint32_t event,
		       const struct capture_value *values, uint32_t count)
{
	form->event = event;
	form->size = put_values(fields(writer), values, count) - fields(writer);
	assert(form->size <= sizeof(form->values));
	memcpy(form->values, fields(writer), form->size);
}

void capture_form_sample(struct capture_writer *writer, const struct capture_form *form,
			 uint64_t time_ns, uint32_t thread, uint32_t stack, uint64_t weight)
{
	uint8_t *at = begin_full_sample(writer, form->event, time_ns, thread, stack, weight);

	memcpy(at, form->values, sizeof(form->values));
	commit(writer, CAPTURE_RECORD_FULL_SAMPLE, at + form->size);
}

void capture_lost(struct capture_writer *writer, uint32_t event, uint64_t time_ns, uint64_t count,
		  const char *reason)
{
	uint8_t *at = fields(writer);

	at = put_uint(at, event);
	at = put_uint(at, time_ns);
	at = put_uint(at, count);
	at = put_text(at, capture_string(reason));
	commit(writer, CAPTURE_RECORD_LOST, at);
}

void capture_notice(struct capture_writer *writer, uint32_t event, uint64_t time_ns,
		    const char *text)
{
	uint8_t *at = fields(writer);

	at = put_uint(at, event == CAPTURE_NONE ? 0 : event + 1);
	at = put_uint(at, time_ns);
	at = put_text(at, capture_string(text));
	commit(writer, CAPTURE_RECORD_NOTICE, at);
}

void capture_sync(struct capture_writer *writer, uint64_t time_ns)
{
	commit(writer, CAPTURE_RECORD_SYNC, put_uint(fields(writer), time_ns));
}

void capture_end(struct capture_writer *writer, uint64_t time_ns)
{
	commit(writer, CAPTURE_RECORD_END, put_uint(fields(writer), time_ns));
}

uint32_t capture_session(int fd)
{
	struct capture_header header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.magic, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE) ||
	    le32toh(header.version) != CAPTURE_VERSION)
		return 0;
	return le32toh(header.session);
}
