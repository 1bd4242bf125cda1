// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes the texts, functions and locations of a pprof profile. */
#include "report/export/pprof_wire.h"

#define MAPPING_ID 1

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

void pprof_wire_begin(struct pprof_wire *wire, const struct capture *capture, FILE *out)
{
	wire->pieces = pieces_new(out, true);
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
	function.name_text = wire->symbols->functions.pairs[index].first;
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
	symbols_free(wire->symbols);
	return pieces_finish(wire->pieces);
}
