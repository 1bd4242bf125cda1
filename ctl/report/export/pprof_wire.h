/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writes a pprof profile piece by piece, and then the tables that the pieces refer to. */
#ifndef RPROF_REPORT_EXPORT_PPROF_WIRE_H
#define RPROF_REPORT_EXPORT_PPROF_WIRE_H

#include "proto/pprof.pb-c.h"
#include "report/export/pieces.h"
#include "report/export/symbols.h"

struct pprof_wire {
	struct pieces *pieces;
	struct symbols *symbols;
};

void pprof_wire_begin(struct pprof_wire *wire, const struct capture *capture, FILE *out);

/* A reader merges the pieces into one profile. */
void pprof_put(struct pprof_wire *wire, const Pprof__Profile *piece);

/* Writes the tables. Returns the profile's size before compression. */
size_t pprof_wire_finish(struct pprof_wire *wire);

#endif
