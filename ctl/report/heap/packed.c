// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Takes a packed line apart, member by member. */
#include <errno.h>
#include <unistd.h>

#include "lib/words.h"
#include "report/heap/packed.h"

/* Then a whole member can be read with no further test, though near the end it may be stale. */
static __attribute__((__noinline__)) void refill(struct packed_input *in)
{
	in->len -= in->at;
	memmove(in->bytes, in->bytes + in->at, in->len);
	in->at = 0;
	while (!in->ended && in->len < PACKED_MAX_MEMBER) {
		const ssize_t len = read(in->fd, in->bytes + in->len, PACKED_BLOCK_BYTES);

		in->error = len < 0 ? errno : 0;
		in->ended = len <= 0;
		in->len += in->ended ? 0 : len;
	}
}

static size_t length_at(const char *at)
{
	uint16_t len;

	memcpy(&len, at, sizeof(len));
	return len < PACKED_MAX_TEXT ? len : PACKED_MAX_TEXT;
}

/* Returns what follows the edge, or NULL. */
static const char *unpack_edge(struct graph *graph, enum packed_tag tag, const char *at)
{
	struct edge *edge = graph_refer(graph, word_at(at));
	uint32_t index;

	at += sizeof(uint64_t);
	if (!edge || tag == PACKED_EDGE)
		return edge ? at : NULL;
	if (tag == PACKED_NAMED) {
		edge->name = graph_add_text(graph, at + sizeof(uint16_t), length_at(at));
		return at + sizeof(uint16_t) + length_at(at);
	}
	memcpy(&index, at, sizeof(index));
	edge_set_index(edge, index);
	return at + sizeof(index);
}

static const char *unpack_object(struct dump_line *line, const char *at)
{
	const struct packed_object *object = (const void *)at;

	line->numbers[LINE_ADDRESS] = object->address;
	line->numbers[LINE_CLASS] = object->class;
	line->numbers[LINE_MEMSIZE] = object->memsize;
	line->kind = object->kind;
	return at + sizeof(*object);
}

bool line_unpack(struct dump_line *line, struct graph *graph, struct packed_input *in)
{
	const char *at = in->bytes + in->at, *end = in->bytes + in->len;

	line_clear(line);
	for (;;) {
		uint8_t tag;

		if (end - at < (ptrdiff_t)PACKED_MAX_MEMBER) {
			in->at = at - in->bytes;
			if (!in->ended)
				refill(in);
			if (in->at >= in->len)
				return false;
			at = in->bytes + in->at;
			end = in->bytes + in->len;
		}
		tag = *at++;
		if (tag >= PACKED_EDGE && tag <= PACKED_NAMED) {
			at = unpack_edge(graph, tag, at);
			if (!at)
				return false;
		} else if (tag == PACKED_OBJECT) {
			in->at = unpack_object(line, at) - in->bytes;
			return in->at <= in->len;
		} else if (tag < PACKED_TEXT) {
			line->numbers[tag - PACKED_NUMBER] = word_at(at);
			at += sizeof(uint64_t);
		} else if (tag < PACKED_EDGE) {
			line_set_text(line, tag - PACKED_TEXT, at + sizeof(uint16_t),
				      length_at(at));
			at += sizeof(uint16_t) + length_at(at);
		} else {
			in->at = at - in->bytes;
			return tag == PACKED_ROOT;
		}
	}
}
