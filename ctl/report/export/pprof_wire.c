// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Writes a pprof profile piece by piece. Messages that follow one another read as one, so the
 * samples, which are most of a profile, are never in memory together.
 */
#include <stdlib.h>
#include <zlib.h>

#include "lib/array.h"
#include "lib/text.h"
#include "report/export/pprof_wire.h"

/* The largest window, and the 16 that asks for gzip's header. */
#define GZIP_WINDOW (15 + 16)
#define GZIP_MEMORY_LEVEL 8
#define CHUNK_SIZE 16384
#define MAPPING_ID 1

struct pprof_wire {
	const struct capture *capture;
	FILE *out;
	z_stream gzip;
	uint8_t *packed;
	size_t packed_size;

	struct string_table texts;
	struct pair_table functions; /* (name, path) */
	struct pair_table locations; /* (function, line) */
	struct pair_table places; /* a struct capture_location */
	uint32_t *place_ids; /* the location of each */
	uint32_t *frame_ids; /* the same for frames that are their own place, as most are; or 0 */

	struct capture_location backtrace[CAPTURE_MAX_DEPTH];
	uint64_t stack[CAPTURE_MAX_DEPTH];
	uint32_t node; /* whose stack that is: groups of one stack come together */
	uint32_t depth;
};

static void compress_bytes(struct pprof_wire *wire, size_t len, int flush)
{
	uint8_t chunk[CHUNK_SIZE];

	wire->gzip.next_in = wire->packed;
	wire->gzip.avail_in = len;
	do {
		wire->gzip.next_out = chunk;
		wire->gzip.avail_out = sizeof(chunk);
		deflate(&wire->gzip, flush);
		fwrite_unlocked(chunk, 1, sizeof(chunk) - wire->gzip.avail_out, wire->out);
	} while (!wire->gzip.avail_out);
}

void pprof_put(struct pprof_wire *wire, const Pprof__Profile *piece)
{
	const size_t size = pprof__profile__get_packed_size(piece);

	if (size > wire->packed_size) {
		wire->packed_size = 2 * size;
		wire->packed = xreallocarray(wire->packed, wire->packed_size, 1);
	}
	compress_bytes(wire, pprof__profile__pack(piece, wire->packed), Z_NO_FLUSH);
}

/* pprof prints names as they are, and Pyroscope refuses a profile that is not UTF-8. */
int64_t pprof_text(struct pprof_wire *wire, struct capture_text text)
{
	const uint32_t known = wire->texts.count;
	const uint32_t index = intern_string(&wire->texts, text.data ?: "", text.len);

	if (index == known) {
		char *shown = text_for_terminal(text.data ?: "", text.len);
		Pprof__Profile piece = PPROF__PROFILE__INIT;

		piece.n_texts = 1;
		piece.texts = &shown;
		pprof_put(wire, &piece);
		free(shown);
	}
	return index;
}

int64_t pprof_string(struct pprof_wire *wire, const char *string)
{
	return pprof_text(wire, capture_string(string));
}

static uint32_t location_id(struct pprof_wire *wire, int64_t name, int64_t path, int32_t line)
{
	return 1 +
	       intern_pair(&wire->locations, 1 + intern_pair(&wire->functions, name, path), line);
}

static uint32_t frame_id(struct pprof_wire *wire, struct capture_location at)
{
	const struct capture *capture = wire->capture;
	uint32_t *id = at.frame == at.place ?
			       &wire->frame_ids[at.frame] :
			       pair_item(&wire->places, wire->place_ids, at.frame, at.place);

	if (!*id) {
		const int64_t name =
			pprof_text(wire, capture_function_of(capture, at.frame)->label);
		const int64_t path = pprof_text(wire, capture_function_of(capture, at.place)->path);

		*id = location_id(wire, name, path, capture->frames[at.place].line);
	}
	return *id;
}

void pprof_stack(struct pprof_wire *wire, uint32_t node, Pprof__Sample *sample)
{
	if (node != wire->node) {
		wire->node = node;
		wire->depth = capture_backtrace(wire->capture, node, wire->backtrace);
		for (size_t i = 0; i < wire->depth; i++)
			wire->stack[i] = frame_id(wire, wire->backtrace[i]);
	}
	sample->locations = wire->stack;
	sample->n_locations = wire->depth;
}

void pprof_placeholder(struct pprof_wire *wire, const char *label, Pprof__Sample *sample)
{
	wire->node = CAPTURE_NONE;
	wire->stack[0] = location_id(wire, pprof_string(wire, label), 0, 0);
	sample->locations = wire->stack;
	sample->n_locations = 1;
}

static void *allocate(void *opaque, unsigned int count, unsigned int size)
{
	return xreallocarray(NULL, count, size);
}

struct pprof_wire *pprof_wire_new(const struct capture *capture, FILE *out)
{
	struct pprof_wire *wire = xzalloc(sizeof(*wire));

	wire->capture = capture;
	wire->out = out;
	wire->frame_ids = xzalloc((capture->nr_frames + 1) * sizeof(*wire->frame_ids));
	wire->gzip.zalloc = allocate;
	/* Only a lack of memory could make this fail. */
	deflateInit2(&wire->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
		     Z_DEFAULT_STRATEGY);
	pprof_string(wire, "");
	return wire;
}

/* Its flags keep pprof from looking for a binary to take symbols from. */
static void put_mapping(struct pprof_wire *wire)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *list = &mapping;
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	mapping.id = MAPPING_ID;
	mapping.path_text = pprof_string(wire, "ruby");
	mapping.has_names = mapping.has_paths = mapping.has_lines = true;
	piece.n_mappings = 1;
	piece.mappings = &list;
	pprof_put(wire, &piece);
}

/* Given the same name as its system name, pprof would take it for C++, and cut (...) and <...>. */
static void put_function(struct pprof_wire *wire, uint32_t index)
{
	Pprof__Function function = PPROF__FUNCTION__INIT, *list = &function;
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	function.id = index + 1;
	function.name_text = wire->functions.pairs[index].first;
	function.path_text = wire->functions.pairs[index].second;
	piece.n_functions = 1;
	piece.functions = &list;
	pprof_put(wire, &piece);
}

static void put_location(struct pprof_wire *wire, uint32_t index)
{
	Pprof__Location location = PPROF__LOCATION__INIT, *list = &location;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	line.function = wire->locations.pairs[index].first;
	line.number = (int32_t)wire->locations.pairs[index].second;
	location.id = index + 1;
	location.mapping = MAPPING_ID;
	location.n_lines = 1;
	location.lines = &lines;
	piece.n_locations = 1;
	piece.locations = &list;
	pprof_put(wire, &piece);
}

size_t pprof_wire_finish(struct pprof_wire *wire)
{
	size_t size;

	put_mapping(wire);
	for (uint32_t i = 0; i < wire->functions.count; i++)
		put_function(wire, i);
	for (uint32_t i = 0; i < wire->locations.count; i++)
		put_location(wire, i);
	compress_bytes(wire, 0, Z_FINISH);
	size = wire->gzip.total_in;

	deflateEnd(&wire->gzip);
	string_table_free(&wire->texts);
	pair_table_free(&wire->functions);
	pair_table_free(&wire->locations);
	pair_table_free(&wire->places);
	free(wire->place_ids);
	free(wire->frame_ids);
	free(wire->packed);
	free(wire);
	return size;
}
