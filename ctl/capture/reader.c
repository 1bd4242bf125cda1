// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Decodes and checks a capture's records. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "capture/reader.h"
#include "util/array.h"

struct capture_reader {
	FILE *in;
	const char *name;
	struct capture *capture;
	uint64_t offset; /* of the next byte of @in */
	uint64_t record_offset;

	/* The fields not yet decoded. Once @damage is set, every field reads as zero. */
	const uint8_t *at;
	const uint8_t *end;
	const char *damage;

	bool finished;
	uint64_t last_sample_ns;
	struct string_table reasons;
	uint32_t *stacks; /* the node of each */
	uint32_t nr_stacks;
	uint32_t last_depth;
	uint32_t last_stack[CAPTURE_MAX_DEPTH + 1]; /* its nodes, from the root on */
	uint8_t record[CAPTURE_MAX_RECORD];
};

static uint64_t damaged(struct capture_reader *reader, const char *damage)
{
	if (!reader->damage)
		reader->damage = damage;
	reader->at = reader->end;
	return 0;
}

static uint64_t get_uint(struct capture_reader *reader)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; reader->at < reader->end; shift += 7) {
		const uint8_t byte = *reader->at++;

		if (shift == 63 && byte > 1)
			return damaged(reader, "a number has over 64 bits");
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	return damaged(reader, "a record lacks a field");
}

static uint32_t get_at_most(struct capture_reader *reader, uint32_t max, const char *damage)
{
	const uint64_t value = get_uint(reader);

	return value <= max ? value : damaged(reader, damage);
}

static uint32_t get_u32(struct capture_reader *reader)
{
	return get_at_most(reader, UINT32_MAX, "a number has over 32 bits");
}

static uint32_t get_id(struct capture_reader *reader, uint32_t count)
{
	const uint64_t id = get_uint(reader);

	return id < count ? id : damaged(reader, "an id is used before its definition");
}

static int64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

/* The result points into the record. */
static struct capture_text get_text(struct capture_reader *reader)
{
	const uint32_t size = get_at_most(reader, CAPTURE_MAX_TEXT + 1, "a text is too long");
	const struct capture_text text = { (const char *)reader->at, size - 1 };

	if (!size)
		return (struct capture_text){};
	if (text.len > (size_t)(reader->end - reader->at)) {
		damaged(reader, "a text runs past its record");
		return (struct capture_text){};
	}
	reader->at += text.len;
	return text;
}

static struct capture_text keep(struct capture_text text)
{
	if (text.data)
		text.data = memcpy(xzalloc(text.len + 1), text.data, text.len);
	return text;
}

/* For a text that means nothing when it is absent. */
static struct capture_text or_empty(struct capture_text text)
{
	return text.data ? text : (struct capture_text){ "", 0 };
}

/* Whether the fields so far were sound, and a table of @count definitions may take another. */
static bool may_define(struct capture_reader *reader, uint32_t count, uint32_t max)
{
	if (count >= max)
		damaged(reader, "it has more definitions than a reader takes");
	return !reader->damage;
}

static void read_event(struct capture_reader *reader)
{
	struct capture *capture = reader->capture;
	struct capture_event event;

	event.name = or_empty(get_text(reader));
	event.unit = get_uint(reader) == CAPTURE_UNIT_NS ? CAPTURE_UNIT_NS : CAPTURE_UNIT_COUNT;
	event.weight = get_uint(reader);
	if (!may_define(reader, capture->nr_events, CAPTURE_MAX_EVENTS))
		return;
	event.name = keep(event.name);
	array_append(capture->events, capture->nr_events, event);
}

static void read_thread(struct capture_reader *reader)
{
	struct capture *capture = reader->capture;
	struct capture_thread thread;

	thread.pid = get_u32(reader);
	thread.tid = get_u32(reader);
	thread.name = get_text(reader);
	if (!may_define(reader, capture->nr_threads, CAPTURE_MAX_IDS))
		return;
	thread.name = keep(thread.name);
	array_append(capture->threads, capture->nr_threads, thread);
}

static void read_function(struct capture_reader *reader)
{
	struct capture *capture = reader->capture;
	const uint64_t kind = get_uint(reader);
	struct capture_function function;

	/* A later release may have more kinds. */
	function.kind = kind < CAPTURE_UNKNOWN ? kind : CAPTURE_UNKNOWN;
	function.label = or_empty(get_text(reader));
	function.path = get_text(reader);
	if (!may_define(reader, capture->nr_functions, CAPTURE_MAX_IDS))
		return;
	function.label = keep(function.label);
	function.path = keep(function.path);
	array_append(capture->functions, capture->nr_functions, function);
}

static void read_frame(struct capture_reader *reader)
{
	struct capture *capture = reader->capture;
	struct capture_frame frame;

	frame.function = get_id(reader, capture->nr_functions);
	frame.line = unzigzag(get_u32(reader));
	if (may_define(reader, capture->nr_frames, CAPTURE_MAX_IDS))
		array_append(capture->frames, capture->nr_frames, frame);
}

static void read_stack(struct capture_reader *reader)
{
	struct pair_table *nodes = &reader->capture->nodes;
	uint32_t *stack = reader->last_stack;
	uint32_t depth, count;

	depth = get_at_most(reader, reader->last_depth, "a stack shares frames that do not exist");
	count = get_at_most(reader, CAPTURE_MAX_DEPTH - depth, "a stack is too deep");
	for (; count; count--, depth++) {
		const uint32_t frame = get_id(reader, reader->capture->nr_frames);

		if (!may_define(reader, nodes->count, CAPTURE_MAX_IDS))
			return;
		stack[depth + 1] = intern_pair(nodes, stack[depth], frame);
	}
	reader->last_depth = depth;
	if (may_define(reader, reader->nr_stacks, CAPTURE_MAX_IDS))
		array_append(reader->stacks, reader->nr_stacks, stack[depth]);
}

static void read_process(struct capture_reader *reader)
{
	struct capture *capture = reader->capture;
	struct capture_process process;

	process.pid = get_u32(reader);
	process.command = get_text(reader);
	process.ruby_version = get_text(reader);
	if (!may_define(reader, capture->nr_processes, CAPTURE_MAX_IDS))
		return;
	process.command = keep(process.command);
	process.ruby_version = keep(process.ruby_version);
	array_append(capture->processes, capture->nr_processes, process);
}

static bool read_sample(struct capture_reader *reader, struct capture_entry *entry)
{
	uint32_t stack;

	entry->lost = false;
	entry->event = get_id(reader, reader->capture->nr_events);
	reader->last_sample_ns += unzigzag(get_uint(reader));
	entry->time_ns = reader->last_sample_ns;
	entry->thread = get_id(reader, reader->capture->nr_threads);
	stack = get_id(reader, reader->nr_stacks);
	if (reader->damage)
		return false;
	entry->node = reader->stacks[stack];
	return true;
}

static bool read_lost(struct capture_reader *reader, struct capture_entry *entry)
{
	struct capture *capture = reader->capture;
	struct capture_text reason;

	entry->lost = true;
	entry->event = get_id(reader, capture->nr_events);
	entry->time_ns = get_uint(reader);
	entry->count = get_uint(reader);
	reason = or_empty(get_text(reader));
	if (!may_define(reader, capture->nr_reasons, CAPTURE_MAX_IDS))
		return false;
	entry->reason = intern_string(&reader->reasons, reason.data, reason.len);
	if (entry->reason == capture->nr_reasons)
		array_append(capture->reasons, capture->nr_reasons, keep(reason));
	return true;
}

/* Returns whether the record was an entry. Fields beyond those known here are left unread. */
static bool decode(struct capture_reader *reader, uint8_t type, struct capture_entry *entry)
{
	switch (type) {
	case CAPTURE_RECORD_EVENT:
		read_event(reader);
		break;
	case CAPTURE_RECORD_THREAD:
		read_thread(reader);
		break;
	case CAPTURE_RECORD_FUNCTION:
		read_function(reader);
		break;
	case CAPTURE_RECORD_FRAME:
		read_frame(reader);
		break;
	case CAPTURE_RECORD_STACK:
		read_stack(reader);
		break;
	case CAPTURE_RECORD_PROCESS:
		read_process(reader);
		break;
	case CAPTURE_RECORD_SAMPLE:
		return read_sample(reader, entry);
	case CAPTURE_RECORD_LOST:
		return read_lost(reader, entry);
	case CAPTURE_RECORD_END:
		reader->finished = true;
		break;
	}
	return false;
}

static int next_byte(struct capture_reader *reader)
{
	reader->offset++;
	return getc_unlocked(reader->in);
}

/* The length of the record whose type has just been read, or -1. */
static ssize_t fetch_length(struct capture_reader *reader)
{
	size_t size = 0;
	uint32_t len;
	int byte;

	do {
		byte = next_byte(reader);
		if (byte == EOF)
			return -1;
		reader->record[size++] = byte;
	} while (byte >= 0x80 && size < CAPTURE_MAX_VARINT);

	reader->at = reader->record;
	reader->end = reader->record + size;
	len = get_at_most(reader, CAPTURE_MAX_RECORD, "a record is too long");
	return reader->damage ? -1 : (ssize_t)len;
}

/* Makes the next record's fields current and returns its type; 0 if there is no whole record. */
static uint8_t fetch_record(struct capture_reader *reader)
{
	ssize_t len;
	int type;

	reader->record_offset = reader->offset;
	type = next_byte(reader);
	if (type == EOF)
		return 0;
	if (reader->finished)
		return damaged(reader, "data follows the end record");
	if (!type)
		return damaged(reader, "a record has type 0");

	len = fetch_length(reader);
	if (len < 0 || fread_unlocked(reader->record, 1, len, reader->in) != (size_t)len)
		return 0;
	reader->offset += len;
	reader->at = reader->record;
	reader->end = reader->record + len;
	return type;
}

enum capture_status capture_read(struct capture_reader *reader, struct capture_entry *entry,
				 struct error *err)
{
	while (!reader->damage) {
		const uint8_t type = fetch_record(reader);

		if (!type)
			break;
		if (decode(reader, type, entry))
			return CAPTURE_ENTRY;
	}
	if (ferror(reader->in))
		damaged(reader, strerror(errno));
	if (!reader->damage)
		return reader->finished ? CAPTURE_FINISHED : CAPTURE_UNFINISHED;

	fail(err,
	     "%s is damaged at byte %" PRIu64
	     " (%s), so only what comes before is shown; copy or record it again",
	     reader->name, reader->record_offset, reader->damage);
	return CAPTURE_DAMAGED;
}

static int check_header(FILE *in, const char *name, struct error *err)
{
	struct capture_header header;
	const size_t size = fread(&header, 1, sizeof(header), in);

	if (ferror(in) && errno == EISDIR)
		return fail(err, "%s is a directory; name a capture file, such as rprof.data",
			    name);
	if (ferror(in))
		return fail(err, "cannot read %s: %m; name a readable capture", name);
	if (!size)
		return fail(err, "%s is empty, not a capture; make one with: rprofctl record",
			    name);
	if (memcmp(&header, CAPTURE_MAGIC, size < CAPTURE_MAGIC_SIZE ? size : CAPTURE_MAGIC_SIZE) ||
	    (size == sizeof(header) && !header.version))
		return fail(err, "%s is not an rprof capture; make one with: rprofctl record",
			    name);
	if (size < sizeof(header))
		return fail(err, "%s ends inside a capture's header; copy or record it again",
			    name);
	if (le32toh(header.version) > CAPTURE_VERSION)
		return fail(
			err,
			"%s is a capture of version %u, and this rprof reads version %u; upgrade rprof",
			name, le32toh(header.version), CAPTURE_VERSION);
	return 0;
}

struct capture_reader *capture_reader_new(FILE *in, const char *name, struct capture *capture,
					  struct error *err)
{
	struct capture_reader *reader;

	if (check_header(in, name, err))
		return NULL;

	reader = xzalloc(sizeof(*reader));
	reader->in = in;
	reader->name = name;
	reader->capture = capture;
	reader->offset = sizeof(struct capture_header);
	reader->last_stack[0] = intern_pair(&capture->nodes, CAPTURE_NONE, CAPTURE_NONE);
	return reader;
}

void capture_reader_free(struct capture_reader *reader)
{
	string_table_free(&reader->reasons);
	free(reader->stacks);
	free(reader);
}
