/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writes a pprof profile piece by piece, and then the tables that the pieces refer to. */
#ifndef RPROF_REPORT_EXPORT_PPROF_WIRE_H
#define RPROF_REPORT_EXPORT_PPROF_WIRE_H

#include "proto/pprof.pb-c.h"
#include "report/export/pieces.h"
#include "report/export/symbols.h"

/* A label has a text, or a number and its unit. */
struct pprof_label {
	uint32_t name, text, unit;
	int64_t number;
};

struct pprof_wire {
	struct pieces *pieces;
	struct symbols *symbols;
	uint8_t *sample; /* the last one's bytes, which start with its stack */
	size_t room, stack_size;
	uint32_t node; /* whose stack that is */
};

void pprof_wire_begin(struct pprof_wire *wire, const struct capture *capture, FILE *out);

/* A reader merges the pieces into one profile. */
void pprof_put(struct pprof_wire *wire, const Pprof__Profile *piece);

/* Its stack is the one that the symbols have now. */
void pprof_put_sample(struct pprof_wire *wire, const int64_t *values, size_t nr_values,
		      const struct pprof_label *labels, size_t nr_labels);

/* Writes the tables. Returns the profile's size before compression. */
size_t pprof_wire_finish(struct pprof_wire *wire);

#endif
