/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Writes a protobuf message piece by piece. Messages that follow one another read as one, so a
 * long one need never be in memory as structures.
 */
#ifndef RPROF_REPORT_EXPORT_PIECES_H
#define RPROF_REPORT_EXPORT_PIECES_H

#include <protobuf-c/protobuf-c.h>

#include "lib/intern.h"

struct pieces;

struct pieces *pieces_new(FILE *out, bool gzip);
void pieces_put(struct pieces *pieces, const ProtobufCMessage *piece);
/* One that is packed already. */
void pieces_put_bytes(struct pieces *pieces, const uint8_t *bytes, size_t len);

/* Frees @pieces, and returns their size before compression. */
size_t pieces_finish(struct pieces *pieces);

/* Pieces that stay in memory, whose bytes the caller frees. A zeroed one is empty. */
struct packed {
	ProtobufCBinaryData bytes;
	size_t room;
};

void packed_put(struct packed *packed, const ProtobufCMessage *piece);

/*
 * The distinct pieces of one kind. They come by the million, so their bytes in the message serve
 * as their keys. A zeroed one has none.
 */
struct piece_table {
	struct address_table hashes;
	size_t *starts;
};

/* Puts @piece unless it is there, and returns its number. */
uint32_t packed_intern(struct packed *packed, struct piece_table *table,
		       const ProtobufCMessage *piece);
void piece_table_free(struct piece_table *table);

#endif
