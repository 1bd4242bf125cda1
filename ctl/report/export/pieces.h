/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Writes a protobuf message piece by piece. Messages that follow one another read as one, so a
 * long one need never be in memory as structures.
 */
#ifndef RPROF_REPORT_EXPORT_PIECES_H
#define RPROF_REPORT_EXPORT_PIECES_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <stdio.h>

struct pieces;

struct pieces *pieces_new(FILE *out, bool gzip);
void pieces_put(struct pieces *pieces, const ProtobufCMessage *piece);

/* Frees @pieces, and returns their size before compression. */
size_t pieces_finish(struct pieces *pieces);

#endif
