// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Packs the pieces of a protobuf message into a stream, through gzip if asked. */
#include <stdlib.h>
#include <zlib.h>

#include "lib/hash.h"
#include "report/export/pieces.h"

/* The largest window, and the 16 that asks for gzip's header. */
#define GZIP_WINDOW (15 + 16)
#define GZIP_MEMORY_LEVEL 8
#define CHUNK_SIZE 16384

struct pieces {
	ProtobufCBuffer buffer; /* comes first */
	FILE *out;
	bool compresses;
	z_stream gzip;
	uint8_t packed[CHUNK_SIZE];
	uint8_t pending[CHUNK_SIZE]; /* each call of zlib costs as much as a hundred bytes */
	size_t nr_pending;
	size_t size;
};

static void *allocate(void *opaque, unsigned int count, unsigned int size)
{
	return xreallocarray(NULL, count, size);
}

static void compress_bytes(struct pieces *pieces, const uint8_t *bytes, size_t len, int flush)
{
	uint8_t chunk[CHUNK_SIZE];

	pieces->gzip.next_in = (uint8_t *)bytes;
	pieces->gzip.avail_in = len;
	do {
		pieces->gzip.next_out = chunk;
		pieces->gzip.avail_out = sizeof(chunk);
		deflate(&pieces->gzip, flush);
		fwrite_unlocked(chunk, 1, sizeof(chunk) - pieces->gzip.avail_out, pieces->out);
	} while (!pieces->gzip.avail_out);
}

static void flush_pending(struct pieces *pieces, int flush)
{
	compress_bytes(pieces, pieces->pending, pieces->nr_pending, flush);
	pieces->nr_pending = 0;
}

void pieces_put_bytes(struct pieces *pieces, const uint8_t *bytes, size_t len)
{
	pieces->size += len;
	if (!len)
		return;
	if (!pieces->compresses) {
		fwrite_unlocked(bytes, 1, len, pieces->out);
		return;
	}
	if (len > sizeof(pieces->pending) - pieces->nr_pending)
		flush_pending(pieces, Z_NO_FLUSH);
	if (len > sizeof(pieces->pending)) {
		compress_bytes(pieces, bytes, len, Z_NO_FLUSH);
		return;
	}
	memcpy(pieces->pending + pieces->nr_pending, bytes, len);
	pieces->nr_pending += len;
}

static void append(ProtobufCBuffer *buffer, size_t len, const uint8_t *bytes)
{
	pieces_put_bytes((struct pieces *)buffer, bytes, len);
}

struct pieces *pieces_new(FILE *out, bool gzip)
{
	struct pieces *pieces = xzalloc(sizeof(*pieces));

	pieces->buffer.append = append;
	pieces->out = out;
	pieces->compresses = gzip;
	pieces->gzip.zalloc = allocate;
	/* Only a lack of memory could make this fail. */
	if (gzip)
		deflateInit2(&pieces->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW,
			     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	return pieces;
}

/* A small piece is quicker packed whole, and a large one is not to be copied. */
void pieces_put(struct pieces *pieces, const ProtobufCMessage *piece)
{
	if (protobuf_c_message_get_packed_size(piece) <= sizeof(pieces->packed))
		pieces_put_bytes(pieces, pieces->packed,
				 protobuf_c_message_pack(piece, pieces->packed));
	else
		protobuf_c_message_pack_to_buffer(piece, &pieces->buffer);
}

size_t pieces_finish(struct pieces *pieces)
{
	const size_t size = pieces->size;

	if (pieces->compresses) {
		flush_pending(pieces, Z_FINISH);
		deflateEnd(&pieces->gzip);
	}
	free(pieces);
	return size;
}

void packed_put(struct packed *packed, const ProtobufCMessage *piece)
{
	ProtobufCBinaryData *bytes = &packed->bytes;
	const size_t needed = bytes->len + protobuf_c_message_get_packed_size(piece);

	if (needed >= packed->room) {
		packed->room = 2 * needed + 1;
		bytes->data = xreallocarray(bytes->data, packed->room, 1);
	}
	bytes->len += protobuf_c_message_pack(piece, bytes->data + bytes->len);
}

uint32_t packed_intern(struct packed *packed, struct piece_table *table,
		       const ProtobufCMessage *piece)
{
	const size_t start = packed->bytes.len;
	uint32_t known = table->hashes.count;
	const uint8_t *bytes;
	size_t len;

	packed_put(packed, piece);
	bytes = packed->bytes.data;
	len = packed->bytes.len - start;
	/* Unequal pieces with one hash take the keys that follow it. A piece states its own length. */
	for (uint64_t key = (uint64_t)hash_bytes(bytes + start, len) << 32;; key++) {
		const uint32_t number = address_intern(&table->hashes, key);

		if (number == known) {
			array_append(table->starts, known, start);
			return number;
		}
		if (!memcmp(bytes + table->starts[number], bytes + start, len)) {
			packed->bytes.len = start;
			return number;
		}
	}
}

void piece_table_free(struct piece_table *table)
{
	address_table_free(&table->hashes);
	free(table->starts);
}
