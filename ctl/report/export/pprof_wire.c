// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes the texts, functions and locations of a pprof profile. */
#include <stdlib.h>

#include "report/export/pprof_wire.h"

#define MAPPING_ID 1

/* What starts a field: its number in pprof.proto, and whether a length or a number follows. */
enum tag {
	TAG_SAMPLE = 2 << 3 | 2,
	TAG_LOCATIONS = 1 << 3 | 2,
	TAG_VALUES = 2 << 3 | 2,
	TAG_LABEL = 3 << 3 | 2,
	TAG_NAME = 1 << 3,
	TAG_TEXT = 2 << 3,
	TAG_NUMBER = 3 << 3,
	TAG_UNIT = 4 << 3,
};

#define MAX_FIELD (1 + CAPTURE_MAX_VARINT)
#define MAX_LABEL (5 * MAX_FIELD)

void pprof_put(struct pprof_wire *wire, const Pprof__Profile *piece)
{
	pieces_put(wire->pieces, &piece->base);
}

static void put_text(void *wire, char *text)
{
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	piece.n_texts = 1;
	piece.texts = &text;
	pprof_put(wire, &piece);
}

static uint8_t *put_field(uint8_t *at, enum tag tag, uint64_t number)
{
	*at = tag;
	return put_uint(at + 1, number);
}

static uint8_t *put_numbers(uint8_t *at, enum tag tag, const uint64_t *numbers, size_t count)
{
	uint8_t *const start = at + MAX_FIELD, *end = start;

	for (size_t i = 0; i < count; i++)
		end = put_uint(end, numbers[i]);
	at = put_field(at, tag, end - start);
	return (uint8_t *)memmove(at, start, end - start) + (end - start);
}

/* It is so short that its length takes one byte. */
static uint8_t *put_label(uint8_t *start, const struct pprof_label *label)
{
	uint8_t *at = put_field(start + 2, TAG_NAME, label->name);

	if (label->text)
		at = put_field(at, TAG_TEXT, label->text);
	if (label->number)
		at = put_field(at, TAG_NUMBER, label->number);
	if (label->unit)
		at = put_field(at, TAG_UNIT, label->unit);
	put_field(start, TAG_LABEL, at - (start + 2));
	return at;
}

/* Samples come by the million, and protobuf-c would take longer over them than gzip does. */
void pprof_put_sample(struct pprof_wire *wire, const int64_t *values, size_t nr_values,
		      const struct pprof_label *labels, size_t nr_labels)
{
	const struct symbols *symbols = wire->symbols;
	const size_t most = (2 + symbols->depth + nr_values) * MAX_FIELD + nr_labels * MAX_LABEL;
	uint8_t head[MAX_FIELD], *at;

	if (most > wire->room) {
		wire->room = 2 * most;
		wire->sample = xreallocarray(wire->sample, wire->room, 1);
	}
	if (wire->node != symbols->node || symbols->node == CAPTURE_NONE) {
		at = put_numbers(wire->sample, TAG_LOCATIONS, symbols->stack, symbols->depth);
		wire->stack_size = at - wire->sample;
		wire->node = symbols->node;
	}
	at = put_numbers(wire->sample + wire->stack_size, TAG_VALUES, (const uint64_t *)values,
			 nr_values);
	for (size_t i = 0; i < nr_labels; i++)
		at = put_label(at, &labels[i]);
	pieces_put_bytes(wire->pieces, head, put_field(head, TAG_SAMPLE, at - wire->sample) - head);
	pieces_put_bytes(wire->pieces, wire->sample, at - wire->sample);
}

void pprof_wire_begin(struct pprof_wire *wire, const struct capture *capture, FILE *out)
{
	*wire = (struct pprof_wire){ .pieces = pieces_new(out, true), .node = CAPTURE_NONE };
	wire->symbols = symbols_new(capture, put_text, wire);
}

/* Its flags keep pprof from looking for a binary to take symbols from. */
static void put_mapping(struct pprof_wire *wire)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *list = &mapping;
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	mapping.id = MAPPING_ID;
	mapping.path_text = symbols_string(wire->symbols, "ruby");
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
	function.name_text = symbols_name(wire->symbols, index);
	function.path_text = wire->symbols->functions.pairs[index].second;
	piece.n_functions = 1;
	piece.functions = &list;
	pprof_put(wire, &piece);
}

static void put_location(struct pprof_wire *wire, uint32_t index)
{
	Pprof__Location location = PPROF__LOCATION__INIT, *list = &location;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
	Pprof__Profile piece = PPROF__PROFILE__INIT;

	line.function = wire->symbols->locations.pairs[index].first;
	line.number = (int32_t)wire->symbols->locations.pairs[index].second;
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
	put_mapping(wire);
	for (uint32_t i = 0; i < wire->symbols->functions.count; i++)
		put_function(wire, i);
	for (uint32_t i = 0; i < wire->symbols->locations.count; i++)
		put_location(wire, i);
	free(wire->sample);
	symbols_free(wire->symbols);
	return pieces_finish(wire->pieces);
}
