// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Packs each item of an OpenTelemetry dictionary when a sample first uses it. */
#include <ctype.h>
#include <stdlib.h>

#include "lib/text.h"
#include "report/export/otlp_dictionary.h"

struct lasting_text {
	const char *name;
	const char *data;
	int32_t index;
};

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
	packed_put(&dictionary->packed, &piece.base);
}

/* Of the stack that the symbols have now. */
static int32_t intern_stack(struct dictionary *dictionary)
{
	Otlp__Stack stack = OTLP__STACK__INIT, *list = &stack;
	Otlp__Dictionary piece = OTLP__DICTIONARY__INIT;

	stack.locations = dictionary->symbols->stack;
	stack.n_locations = dictionary->symbols->depth;
	piece.n_stacks = 1;
	piece.stacks = &list;
	return packed_intern(&dictionary->packed, &dictionary->stacks, &piece.base);
}

int32_t dictionary_stack(struct dictionary *dictionary, uint32_t node)
{
	while (dictionary->nr_nodes <= node)
		array_append(dictionary->node_stacks, dictionary->nr_nodes, 0);
	if (!dictionary->node_stacks[node]) {
		symbols_stack(dictionary->symbols, node);
		dictionary->node_stacks[node] = intern_stack(dictionary);
	}
	return dictionary->node_stacks[node];
}

int32_t dictionary_placeholder(struct dictionary *dictionary, const char *label)
{
	symbols_placeholder(dictionary->symbols, label);
	return intern_stack(dictionary);
}

static int32_t intern_attribute(struct dictionary *dictionary, Otlp__Attribute *attribute)
{
	Otlp__Dictionary piece = OTLP__DICTIONARY__INIT;

	piece.n_attributes = 1;
	piece.attributes = &attribute;
	return packed_intern(&dictionary->packed, &dictionary->attributes, &piece.base);
}

int32_t dictionary_attribute(struct dictionary *dictionary, const char *name, Otlp__Value value,
			     const char *unit)
{
	Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;

	attribute.name_text = symbols_string(dictionary->symbols, name);
	attribute.unit_text = *unit ? symbols_string(dictionary->symbols, unit) : 0;
	attribute.value = &value;
	return intern_attribute(dictionary, &attribute);
}

int32_t dictionary_text(struct dictionary *dictionary, const char *name, struct capture_text text)
{
	char *shown = text_for_terminal(text.data, text.len);
	const int32_t index = dictionary_attribute(dictionary, name, otlp_text(shown), "");

	free(shown);
	return index;
}

int32_t dictionary_lasting_text(struct dictionary *dictionary, const char *name,
				struct capture_text text)
{
	struct lasting_text *last = &dictionary->lasting[lasting_place(text.data)];

	if (last->data != text.data || last->name != name) {
		last->name = name;
		last->data = text.data;
		last->index = dictionary_text(dictionary, name, text);
	}
	return last->index;
}

struct thread_items *dictionary_thread(struct dictionary *dictionary, uint32_t thread,
				       const struct capture_context *context)
{
	const struct capture_thread *ids = &dictionary->capture->threads[thread];
	struct thread_items *items;

	while (dictionary->nr_threads <= thread)
		array_append(dictionary->threads, dictionary->nr_threads, (struct thread_items){});
	items = &dictionary->threads[thread];
	if (!items->known && ids->tid)
		items->tid =
			dictionary_attribute(dictionary, THREAD_ID_NAME, otlp_number(ids->tid), "");
	if (!items->known && ids->name.len)
		items->name = dictionary_text(dictionary, THREAD_NAME_NAME, ids->name);
	items->known = true;
	if (context && !(items->context && contexts_agree(items->context, context))) {
		free(items->context);
		items->context = context_copy(context);
		items->link = items->request_id = -1;
	}
	return items;
}

static int32_t intern_link(struct dictionary *dictionary, struct link *ids)
{
	Otlp__Link link = OTLP__LINK__INIT, *list = &link;
	Otlp__Dictionary piece = OTLP__DICTIONARY__INIT;

	link.trace_id = (ProtobufCBinaryData){ sizeof(ids->trace_id), ids->trace_id };
	link.span_id = (ProtobufCBinaryData){ sizeof(ids->span_id), ids->span_id };
	piece.n_links = 1;
	piece.links = &list;
	return packed_intern(&dictionary->packed, &dictionary->links, &piece.base);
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
	Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;
	Otlp__Dictionary blanks = OTLP__DICTIONARY__INIT;

	*dictionary = (struct dictionary){ .capture = capture };
	dictionary->lasting = xzalloc(sizeof(*dictionary->lasting) << LASTING_BITS);
	dictionary->symbols = symbols_new(capture, put_text, dictionary);

	blanks.functions = &functions;
	blanks.locations = &locations;
	blanks.mappings = &mappings;
	blanks.n_functions = blanks.n_locations = blanks.n_mappings = 1;
	packed_put(&dictionary->packed, &blanks.base);
	intern_attribute(dictionary, &attribute);
	intern_link(dictionary, &(struct link){});
	intern_stack(dictionary);
}

static void put_function(struct dictionary *dictionary, uint32_t index)
{
	Otlp__Function function = OTLP__FUNCTION__INIT, *list = &function;
	Otlp__Dictionary piece = OTLP__DICTIONARY__INIT;

	function.name_text = symbols_name(dictionary->symbols, index);
	function.path_text = dictionary->symbols->functions.pairs[index].second;
	piece.n_functions = 1;
	piece.functions = &list;
	packed_put(&dictionary->packed, &piece.base);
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
	packed_put(&dictionary->packed, &piece.base);
}

void dictionary_finish(struct dictionary *dictionary, struct pieces *out)
{
	Otlp__Data data = OTLP__DATA__INIT;

	for (uint32_t i = 0; i < dictionary->symbols->functions.count; i++)
		put_function(dictionary, i);
	for (uint32_t i = 0; i < dictionary->symbols->locations.count; i++)
		put_location(dictionary, i);
	data.dictionary = dictionary->packed.bytes;
	pieces_put(out, &data.base);
}

void dictionary_free(struct dictionary *dictionary)
{
	symbols_free(dictionary->symbols);
	piece_table_free(&dictionary->links);
	piece_table_free(&dictionary->attributes);
	piece_table_free(&dictionary->stacks);
	for (uint32_t i = 0; i < dictionary->nr_threads; i++)
		free(dictionary->threads[i].context);
	free(dictionary->threads);
	free(dictionary->node_stacks);
	free(dictionary->lasting);
	free(dictionary->packed.bytes.data);
}
