// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Splits a stream into a capture's records, and tells how it ends. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "capture/reader.h"
#include "capture/unzip.h"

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

	reader->fields.at = reader->record;
	reader->fields.end = reader->record + size;
	len = get_at_most(&reader->fields, CAPTURE_MAX_RECORD, "a record is too long");
	return reader->fields.damage ? -1 : (ssize_t)len;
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
		return damaged(&reader->fields, "data follows the end record");
	if (!type)
		return damaged(&reader->fields, "a record has type 0");

	/* A damaged length that leads past the end of the file looks like a cut. */
	len = fetch_length(reader);
	if (len < 0 || fread_unlocked(reader->record, 1, len, reader->in) != (size_t)len)
		return 0;
	reader->offset += len;
	reader->fields.at = reader->record;
	reader->fields.end = reader->record + len;
	return type;
}

static void reach(struct capture_reader *reader, uint64_t time_ns)
{
	if (!reader->has_start)
		reader->span.start_ns = time_ns;
	reader->has_start = true;
	if (time_ns > reader->span.end_ns)
		reader->span.end_ns = time_ns;
}

static void read_start(struct capture_reader *reader)
{
	struct capture *capture = reader->capture;
	const uint64_t time_ns = get_uint(&reader->fields);
	const uint64_t unix_ns = get_uint(&reader->fields);

	if (reader->fields.damage || reader->has_start)
		return;
	reach(reader, time_ns);
	reader->span.start_unix_ns = unix_ns;
	reader->origin.boot_unix_ns = unix_ns - time_ns;
	if (!capture->start_unix_ns) {
		capture->start_ns = time_ns;
		capture->start_unix_ns = unix_ns;
	}
}

enum capture_status capture_read(struct capture_reader *reader, struct capture_entry *entry,
				 struct error *err)
{
	struct cursor *fields = &reader->fields;
	uint8_t type;

	while (!fields->damage && (type = fetch_record(reader))) {
		if (records_decode(reader, type, entry)) {
			reach(reader, entry->time_ns);
			return CAPTURE_ENTRY;
		}
		if (type == CAPTURE_RECORD_START)
			read_start(reader);
		if (type == CAPTURE_RECORD_INTERVAL)
			reader->origin.session_ns = get_uint(fields);
		if (type != CAPTURE_RECORD_SYNC && type != CAPTURE_RECORD_END)
			continue;
		*entry = (struct capture_entry){ .time_ns = get_uint(fields) };
		if (fields->damage)
			break;
		reach(reader, entry->time_ns);
		reader->finished = type == CAPTURE_RECORD_END;
		reader->drained_ns = reader->span.end_ns;
		if (!reader->finished)
			reader->syncs = (struct capture_span){ .start_ns = reader->syncs.start_ns ?:
										   entry->time_ns,
							       .end_ns = entry->time_ns };
		if (!reader->finished && reader->reports_syncs)
			return CAPTURE_SYNC;
		if (reader->finished && reader->stops_at_end)
			break;
	}
	if (ferror(reader->in) && errno != UNZIP_CUT)
		damaged(fields, unzip_failure(errno));
	if (!fields->damage)
		return reader->finished ? CAPTURE_FINISHED : CAPTURE_UNFINISHED;

	fail(err,
	     "%s is damaged at byte %" PRIu64
	     " (%s), so only what comes before is shown; copy or record it again",
	     reader->name, reader->record_offset, fields->damage);
	return CAPTURE_DAMAGED;
}

bool capture_reader_defines(const struct capture_reader *reader, uint32_t event)
{
	const struct id_map *events = &reader->events;

	for (uint32_t i = 0; i < events->count; i++) {
		if (events->ids[i] == event)
			return true;
	}
	return false;
}

static int check_header(FILE *in, const char *name, struct error *err)
{
	struct capture_header header;
	const size_t size = fread(&header, 1, sizeof(header), in);

	if (ferror(in) && errno == EISDIR)
		return fail(err, "%s is a directory; name a capture file, such as rprof.data",
			    name);
	if (ferror(in))
		return fail(err, "cannot read %s: %s; name a readable capture", name,
			    unzip_failure(errno));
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
	reader->offset = sizeof(struct capture_header);
	reader->capture = capture;
	reader->earlier_events = capture->keep_events_apart ? 0 : capture->nr_events;
	reader->last_process = CAPTURE_NONE;
	reader->last_stack[0] = intern_pair(&capture->nodes, CAPTURE_NONE, CAPTURE_NONE);
	reader->values = xzalloc(sizeof(*reader->values) + CAPTURE_MAX_RECORD);
	return reader;
}

void capture_reader_free(struct capture_reader *reader)
{
	free(reader->events.ids);
	free(reader->threads.ids);
	free(reader->functions.ids);
	free(reader->frames.ids);
	free(reader->tops.ids);
	free(reader->stacks.ids);
	free(reader->twigs);
	free(reader->labels);
	for (uint32_t i = 0; i < reader->nr_contexts; i++)
		free(reader->contexts[i]);
	free(reader->contexts);
	free(reader->values);
	free(reader);
}
