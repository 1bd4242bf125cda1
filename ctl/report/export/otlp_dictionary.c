// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Packs each item of an OpenTelemetry dictionary when a sample first uses it. */
#include <ctype.h>
#include <stdlib.h>

#include "report/export/otlp_dictionary.h"

struct link {
	uint8_t trace_id[16];
	uint8_t span_id[8];
};

static void put_text(void *data, char *text)
{
	Otlp__Dictionary piece = OTLP__DICTIONARY__INIT;
	struct dictionary *dictionary = data;

	piece.n_texts = 1;
	piece.texts = &text;
	pieces_put(dictionary->pieces, &piece.base);
}

/* Equal items have equal bytes, so those are the key. @item is an attribute or a stack. */
static int32_t intern_item(struct dictionary *dictionary, struct string_table *table,
			   const ProtobufCMessage *item)
{
	ProtobufCBinaryData packed = { .len = protobuf_c_message_get_packed_size(item) };
	Otlp__Dictionary piece = OTLP__DICTIONARY__INIT;
	const uint32_t known = table->count;
	uint32_t index;

	packed.data = xreallocarray(NULL, packed.len + 1, 1);
	protobuf_c_message_pack(item, packed.data);
	index = intern_string(table, packed.data, packed.len);
	if (index == known) {
		piece.attributes = piece.stacks = &packed;
		piece.n_attributes = table == &dictionary->attributes;
		piece.n_stacks = table == &dictionary->stacks;
		pieces_put(dictionary->pieces, &piece.base);
	}
	free(packed.data);
	return index;
}

int32_t dictionary_stack(struct dictionary *dictionary)
{
	Otlp__Stack stack = OTLP__STACK__INIT;

	stack.locations = dictionary->symbols->stack;
	stack.n_locations = dictionary->symbols->depth;
	return intern_item(dictionary, &dictionary->stacks, &stack.base);
}

int32_t dictionary_attribute(struct dictionary *dictionary, const char *name, Otlp__Value value,
			     const char *unit)
{
	Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;

	attribute.name_text = symbols_string(dictionary->symbols, name);
	attribute.unit_text = symbols_string(dictionary->symbols, unit);
	attribute.value = &value;
	return intern_item(dictionary, &dictionary->attributes, &attribute.base);
}

static int32_t intern_link(struct dictionary *dictionary, struct link *ids)
{
	const uint32_t known = dictionary->links.count;
	const uint32_t index = intern_string(&dictionary->links, ids, sizeof(*ids));
	Otlp__Link link = OTLP__LINK__INIT, *list = &link;
	Otlp__Dictionary piece = OTLP__DICTIONARY__INIT;

	if (index == known) {
		link.trace_id = (ProtobufCBinaryData){ sizeof(ids->trace_id), ids->trace_id };
		link.span_id = (ProtobufCBinaryData){ sizeof(ids->span_id), ids->span_id };
		piece.n_links = 1;
		piece.links = &list;
		pieces_put(dictionary->pieces, &piece.base);
	}
	return index;
}

/* An id of all zeroes is not valid. @id starts as that. */
static bool parse_id(struct capture_text hex, uint8_t *id, size_t size)
{
	bool valid = false;

	if (hex.len != 2 * size)
		return false;
	for (size_t i = 0; i < hex.len; i++) {
		const int digit = tolower((unsigned char)hex.data[i]);

		if (!isxdigit(digit))
			return false;
		id[i / 2] = id[i / 2] << 4 | (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
		valid |= digit != '0';
	}
	return valid;
}

int32_t dictionary_link(struct dictionary *dictionary, struct capture_text trace_id,
			struct capture_text span_id)
{
	struct link ids = {};

	if (!parse_id(trace_id, ids.trace_id, sizeof(ids.trace_id)) ||
	    !parse_id(span_id, ids.span_id, sizeof(ids.span_id)))
		return 0;
	return intern_link(dictionary, &ids);
}

void dictionary_begin(struct dictionary *dictionary, const struct capture *capture)
{
	Otlp__Function function = OTLP__FUNCTION__INIT, *functions = &function;
	Otlp__Location location = OTLP__LOCATION__INIT, *locations = &location;
	Otlp__Mapping mapping = OTLP__MAPPING__INIT, *mappings = &mapping;
	const Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;
	Otlp__Dictionary blanks = OTLP__DICTIONARY__INIT;

	*dictionary = (struct dictionary){};
	text_stream_open(&dictionary->bytes);
	dictionary->pieces = pieces_new(dictionary->bytes.out, false);
	dictionary->symbols = symbols_new(capture, put_text, dictionary);

	blanks.functions = &functions;
	blanks.locations = &locations;
	blanks.mappings = &mappings;
	blanks.n_functions = blanks.n_locations = blanks.n_mappings = 1;
	pieces_put(dictionary->pieces, &blanks.base);
	intern_item(dictionary, &dictionary->attributes, &attribute.base);
	intern_link(dictionary, &(struct link){});
	dictionary_stack(dictionary);
}

static void put_function(struct dictionary *dictionary, uint32_t index)
{
	Otlp__Function function = OTLP__FUNCTION__INIT, *list = &function;
	Otlp__Dictionary piece = OTLP__DICTIONARY__INIT;

	function.name_text = dictionary->symbols->functions.pairs[index].first;
	function.path_text = dictionary->symbols->functions.pairs[index].second;
	piece.n_functions = 1;
	piece.functions = &list;
	pieces_put(dictionary->pieces, &piece.base);
}

/* A C method is a frame of Ruby's own backtrace, and has a Ruby line. */
static const char *frame_type(enum capture_kind kind)
{
	return kind == CAPTURE_NATIVE ? "native" : kind == CAPTURE_KERNEL ? "kernel" : "ruby";
}

static void put_location(struct dictionary *dictionary, uint32_t index)
{
	const struct symbols *symbols = dictionary->symbols;
	int32_t type = dictionary_attribute(dictionary, "profile.frame.type",
					    otlp_text(frame_type(symbols->kinds[index])), "");
	Otlp__Location location = OTLP__LOCATION__INIT, *list = &location;
	Otlp__Line line = OTLP__LINE__INIT, *lines = &line;
	Otlp__Dictionary piece = OTLP__DICTIONARY__INIT;

	line.function = symbols->locations.pairs[index].first;
	line.number = (int32_t)symbols->locations.pairs[index].second;
	location.lines = &lines;
	location.attributes = &type;
	location.n_lines = location.n_attributes = 1;
	piece.n_locations = 1;
	piece.locations = &list;
	pieces_put(dictionary->pieces, &piece.base);
}

void dictionary_finish(struct dictionary *dictionary, struct pieces *out)
{
	Otlp__Data data = OTLP__DATA__INIT;

	for (uint32_t i = 0; i < dictionary->symbols->functions.count; i++)
		put_function(dictionary, i);
	for (uint32_t i = 0; i < dictionary->symbols->locations.count; i++)
		put_location(dictionary, i);
	symbols_free(dictionary->symbols);
	string_table_free(&dictionary->links);
	string_table_free(&dictionary->attributes);
	string_table_free(&dictionary->stacks);

	data.dictionary.len = pieces_finish(dictionary->pieces);
	data.dictionary.data = (uint8_t *)text_stream_close(&dictionary->bytes);
	pieces_put(out, &data.base);
	free(data.dictionary.data);
}
