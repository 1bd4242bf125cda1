/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the capture's writer and reader agree on; see Documentation/capture-format.rst. */
#ifndef RPROF_CAPTURE_FORMAT_H
#define RPROF_CAPTURE_FORMAT_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

/* As in PNG, the high bit and the line ending show up a transfer in text mode. */
#define CAPTURE_MAGIC "\x89RPROF\r\n"
#define CAPTURE_MAGIC_SIZE 8

/* It changes only for what a reader cannot skip. Version 1 is version 2 without branches. */
#define CAPTURE_VERSION 2

/* Far above the 4,096 bytes that the module copies of a name. */
#define CAPTURE_MAX_TEXT 65536
/* Four times the Ruby frames that the module keeps, which leaves room for other kinds. */
#define CAPTURE_MAX_STORED_DEPTH 65536
/* The bytes of one record's fields. The deepest stack takes under a third of this. */
#define CAPTURE_MAX_RECORD (1 << 20)
/* Of an event: its own four or five, and far more --capture options than anybody types. */
#define CAPTURE_MAX_FIELDS 48
/* Of a field's name or text: four times what the module copies, and a sample fits a record. */
#define CAPTURE_MAX_VALUE 16384
/* 64 bits, at seven a byte. */
#define CAPTURE_MAX_VARINT 10

struct capture_header {
	char magic[CAPTURE_MAGIC_SIZE];
	uint32_t version; /* little-endian */
	uint32_t session; /* little-endian */
};

/* These numbers are stored in captures: add to them, never change them. */
enum capture_record {
	CAPTURE_RECORD_EVENT = 1,
	CAPTURE_RECORD_THREAD = 2,
	CAPTURE_RECORD_FUNCTION = 3,
	CAPTURE_RECORD_FRAME = 4,
	CAPTURE_RECORD_STACK = 5,
	CAPTURE_RECORD_PROCESS = 6,
	CAPTURE_RECORD_SAMPLE = 7,
	CAPTURE_RECORD_LOST = 8,
	CAPTURE_RECORD_END = 9,
	CAPTURE_RECORD_FULL_SAMPLE = 10,
	CAPTURE_RECORD_NOTICE = 11,
	CAPTURE_RECORD_SYNC = 12,
	CAPTURE_RECORD_CONTAINER = 13,
	CAPTURE_RECORD_START = 14,
	CAPTURE_RECORD_RECORDING = 15,
	CAPTURE_RECORD_INTERVAL = 16,
	CAPTURE_RECORD_LABEL = 17,
	CAPTURE_RECORD_CONTEXT = 18,
	CAPTURE_RECORD_STATEMENT = 19,
	CAPTURE_RECORD_FILTER = 20,
	CAPTURE_RECORD_BRANCH = 21,
};

/* The types of the two events that -e free adds for --live, and that no report shows. */
#define CAPTURE_TYPE_COLLECTED "collected"
#define CAPTURE_TYPE_EXIT "exit"
/* That of the event that -e wall adds for the waits of fibers and M:N threads. */
#define CAPTURE_TYPE_PARKED "parked"

/* A value starts with its kind, shifted, and these flags: so any kind can be skipped. */
#define CAPTURE_VALUE_TEXT 1 /* a text follows, and not a number */
#define CAPTURE_VALUE_CUT 2
#define CAPTURE_VALUE_SHIFT 2

/* In place of an id. */
#define CAPTURE_NONE UINT32_MAX

enum capture_kind {
	CAPTURE_RUBY = 0,
	CAPTURE_CFUNC = 1,
	CAPTURE_NATIVE = 2,
	CAPTURE_KERNEL = 3,
	CAPTURE_GC = 4,
	CAPTURE_UNKNOWN = 5,
	CAPTURE_GROUP, /* never stored: a frame that a report adds, and that is no code */
};

/* What a native function is to Ruby. These numbers are stored too. */
enum capture_part {
	CAPTURE_PART_OTHER = 0,
	CAPTURE_PART_VM = 1, /* it is in Ruby's own binary */
	CAPTURE_PART_INTERPRETER = 2, /* there, it only runs bytecode or calls; or a JIT's code */
};

enum capture_unit {
	CAPTURE_UNIT_COUNT = 0,
	CAPTURE_UNIT_NS = 1,
	CAPTURE_UNIT_BYTES = 2,
};

/* Bytes from a target: any value may appear, and no NUL ends them. NULL data means "none". */
struct capture_text {
	const char *data;
	size_t len;
};

static inline uint8_t *put_uint(uint8_t *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	return at;
}

static inline bool capture_text_is(struct capture_text text, const char *string)
{
	return text.data && text.len == strlen(string) && !memcmp(text.data, string, text.len);
}

/* NULL gives none. @string is not copied. */
static inline struct capture_text capture_string(const char *string)
{
	return (struct capture_text){ string, string ? strlen(string) : 0 };
}

#endif
