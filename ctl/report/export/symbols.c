// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Numbers texts, functions and locations as samples first use them. */
#include <stdlib.h>

#include "lib/text.h"
#include "report/export/symbols.h"
#include "report/profile/profile.h"

/* Marks a name that is no text yet, but a function of the capture. */
#define LATE_NAME (1U << 31)

/* pprof prints names as they are, and servers refuse a profile that is not UTF-8. */
uint32_t symbols_fresh(struct symbols *symbols, struct capture_text text)
{
	char *shown = text_for_terminal(text.data ?: "", text.len);

	symbols->put_text(symbols->data, shown);
	free(shown);
	return symbols->nr_texts++;
}

uint32_t symbols_text(struct symbols *symbols, struct capture_text text)
{
	uint32_t known = symbols->texts.count;
	const uint32_t index = intern_string(&symbols->texts, text.data ?: "", text.len);

	if (index == known)
		array_append(symbols->text_numbers, known, symbols_fresh(symbols, text));
	return symbols->text_numbers[index];
}

uint32_t symbols_lasting(struct symbols *symbols, struct capture_text text)
{
	struct lasting *last = &symbols->lasting[lasting_place(text.data)];

	if (last->data != text.data)
		*last = (struct lasting){ text.data, symbols_text(symbols, text) };
	return last->number;
}

uint32_t symbols_string(struct symbols *symbols, const char *string)
{
	return symbols_text(symbols, capture_string(string));
}

static uint32_t location_id(struct symbols *symbols, enum capture_kind kind, uint32_t name,
			    uint32_t path, int32_t line)
{
	const uint32_t function = 1 + intern_pair(&symbols->functions, name, path);
	enum capture_kind *slot = pair_item(&symbols->locations, symbols->kinds, function, line);

	*slot = kind;
	return 1 + (slot - symbols->kinds);
}

static uint32_t frame_id(struct symbols *symbols, struct capture_location at)
{
	const struct capture *capture = symbols->capture;
	uint32_t *id = at.frame == at.place ?
			       &symbols->frame_ids[at.frame] :
			       pair_item(&symbols->places, symbols->place_ids, at.frame, at.place);

	if (!*id) {
		const struct capture_function *function = capture_function_of(capture, at.frame);
		const uint32_t name = symbols->early && function->kind == CAPTURE_GROUP ?
					      LATE_NAME | capture->frames[at.frame].function :
					      symbols_text(symbols, function->label);
		const uint32_t path =
			symbols_text(symbols, capture_function_of(capture, at.place)->path);

		*id = location_id(symbols, function->kind, name, path,
				  capture->frames[at.place].line);
	}
	return *id;
}

uint32_t symbols_name(struct symbols *symbols, uint32_t index)
{
	const uint32_t name = symbols->functions.pairs[index].first;

	if (!(name & LATE_NAME))
		return name;
	return symbols_text(symbols, symbols->capture->functions[name - LATE_NAME].label);
}

void symbols_placeholder(struct symbols *symbols, const char *label)
{
	symbols->node = CAPTURE_NONE;
	symbols->stack[0] =
		location_id(symbols, CAPTURE_GROUP, symbols_string(symbols, label), 0, 0);
	symbols->depth = 1;
}

void symbols_stack(struct symbols *symbols, uint32_t node)
{
	if (node == CAPTURE_ROOT) {
		symbols_placeholder(symbols, NO_FRAMES);
	} else if (node != symbols->node) {
		while (symbols->nr_frame_ids < symbols->capture->nr_frames)
			array_append(symbols->frame_ids, symbols->nr_frame_ids, 0);
		symbols->node = node;
		symbols->depth = capture_backtrace(symbols->capture, node, symbols->backtrace);
		for (size_t i = 0; i < symbols->depth; i++)
			symbols->stack[i] = frame_id(symbols, symbols->backtrace[i]);
	}
}

struct symbols *symbols_new(const struct capture *capture, void (*put_text)(void *data, char *text),
			    void *data)
{
	struct symbols *symbols = xzalloc(sizeof(*symbols));

	symbols->capture = capture;
	symbols->put_text = put_text;
	symbols->data = data;
	symbols_string(symbols, "");
	return symbols;
}

void symbols_free(struct symbols *symbols)
{
	string_table_free(&symbols->texts);
	free(symbols->text_numbers);
	pair_table_free(&symbols->functions);
	pair_table_free(&symbols->locations);
	pair_table_free(&symbols->places);
	free(symbols->kinds);
	free(symbols->place_ids);
	free(symbols->frame_ids);
	free(symbols);
}
