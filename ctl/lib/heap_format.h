/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the writer and the readers of a heap dump agree on; see Documentation/memory.rst. */
#ifndef RPROF_LIB_HEAP_FORMAT_H
#define RPROF_LIB_HEAP_FORMAT_H

#include <stdint.h>

/* The first and the last line are roots that hold nothing, which every reader takes in stride. */
#define DUMP_FIRST_ROOT "rprof"
#define DUMP_LAST_ROOT "rprof_end"

#define ROOT_LINE "{\"type\":\"ROOT\", \"root\":"
#define OBJECT_LINE "{\"address\":\""

/* The name of an edge that is no step in Ruby code, such as the one to an object's fields. */
#define SILENT_EDGE "(internal)"

/* Of a string's value, enough to recognise it by. */
#define VALUE_SHOWN 32

/* The members of a line that queries use. */
enum line_text {
	LINE_TYPE,
	LINE_ROOT,
	LINE_DETAIL, /* an imemo's type, or a T_DATA's */
	LINE_NAME,
	LINE_VALUE,
	LINE_FILE,
	LINE_METHOD,
	LINE_NOTE,
	LINE_RESIDENT, /* a struct resident, in a packed line only */
	NR_LINE_TEXTS
};

enum line_number {
	LINE_ADDRESS,
	LINE_CLASS,
	LINE_MEMSIZE,
	LINE_LENGTH,
	LINE_LINE,
	LINE_SCANNED,
	LINE_UNKNOWN,
	LINE_SINGLETON,
	LINE_PID,
	LINE_TIME,
	LINE_COMPLETE,
	LINE_OBJECTS,
	NR_LINE_NUMBERS
};

/*
 * A query of a live process gets packed lines in place of JSON. They are private, and have only the
 * members above. Each member is a tag of one byte and what the tag calls for, with no padding.
 */
enum packed_tag {
	PACKED_NUMBER, /* plus an enum line_number: a u64 */
	PACKED_TEXT =
		PACKED_NUMBER + NR_LINE_NUMBERS, /* plus an enum line_text: a u16, and bytes */
	PACKED_EDGE = PACKED_TEXT + NR_LINE_TEXTS, /* an address */
	PACKED_ITEM, /* an address, and its index as a u32 */
	PACKED_NAMED, /* an address, and its name as a u16 and bytes */
	/* Each of these ends a line. */
	PACKED_ROOT,
	PACKED_OBJECT, /* a struct packed_object */
};

struct packed_object {
	uint64_t address, class, memsize;
	/* A line with no type has the type and the detail of the last one of its kind that had. */
	uint8_t kind;
} __attribute__((__packed__));

/* Longer texts are cut. */
#define PACKED_MAX_TEXT 4096
#define PACKED_MAX_MEMBER (1 + sizeof(uint64_t) + sizeof(uint16_t) + PACKED_MAX_TEXT)

enum resident_part {
	RESIDENT_LIVE_SLOTS,
	RESIDENT_FREE_SLOTS,
	RESIDENT_HELD, /* by objects, outside their slots */
	RESIDENT_MALLOC_USED, /* by all else */
	RESIDENT_MALLOC_FREE,
	RESIDENT_JIT,
	RESIDENT_STACKS,
	RESIDENT_FILES,
	RESIDENT_REST,
	NR_RESIDENT_PARTS
};

enum malloc_kind {
	MALLOC_UNKNOWN,
	MALLOC_GLIBC,
	MALLOC_MUSL,
	MALLOC_JEMALLOC,
	NR_MALLOC_KINDS
};

/* In bytes. The parts add up to the resident size, and are all 0 if that could not be read. */
struct resident {
	uint64_t parts[NR_RESIDENT_PARTS];
	uint64_t forked; /* shared with the parent, a child or a sibling, until one writes to it */
	uint64_t shared_files;
	uint64_t swapped;
	uint64_t malloc_kind;
};

#endif
