// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Packs the pieces of a protobuf message into a stream, through gzip if asked. */
#include <stdlib.h>
#include <zlib.h>

#include "lib/base.h"
#include "report/export/pieces.h"

/* The largest window, and the 16 that asks for gzip's header. */
#define GZIP_WINDOW (15 + 16)
#define GZIP_MEMORY_LEVEL 8
#define CHUNK_SIZE 16384

struct pieces {
	FILE *out;
	bool compresses;
	z_stream gzip;
	uint8_t *packed;
	size_t room;
	size_t size;
};

static void *allocate(void *opaque, unsigned int count, unsigned int size)
{
	return xreallocarray(NULL, count, size);
}

struct pieces *pieces_new(FILE *out, bool gzip)
{
	struct pieces *pieces = xzalloc(sizeof(*pieces));

	pieces->out = out;
	pieces->compresses = gzip;
	pieces->gzip.zalloc = allocate;
	/* Only a lack of memory could make this fail. */
	if (gzip)
		deflateInit2(&pieces->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
			     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	return pieces;
}

static void compress_bytes(struct pieces *pieces, size_t len, int flush)
{
	uint8_t chunk[CHUNK_SIZE];

	pieces->gzip.next_in = pieces->packed;
	pieces->gzip.avail_in = len;
	do {
		pieces->gzip.next_out = chunk;
		pieces->gzip.avail_out = sizeof(chunk);
		deflate(&pieces->gzip, flush);
		fwrite_unlocked(chunk, 1, sizeof(chunk) - pieces->gzip.avail_out, pieces->out);
	} while (!pieces->gzip.avail_out);
}

void pieces_put(struct pieces *pieces, const ProtobufCMessage *piece)
{
	const size_t size = protobuf_c_message_get_packed_size(piece);

	if (size >= pieces->room) {
		pieces->room = size + CHUNK_SIZE;
		pieces->packed = xreallocarray(pieces->packed, pieces->room, 1);
	}
	pieces->size += protobuf_c_message_pack(piece, pieces->packed);
	if (pieces->compresses)
		compress_bytes(pieces, size, Z_NO_FLUSH);
	else
		fwrite_unlocked(pieces->packed, 1, size, pieces->out);
}

size_t pieces_finish(struct pieces *pieces)
{
	const size_t size = pieces->size;

	if (pieces->compresses) {
		compress_bytes(pieces, 0, Z_FINISH);
		deflateEnd(&pieces->gzip);
	}
	free(pieces->packed);
	free(pieces);
	return size;
}
