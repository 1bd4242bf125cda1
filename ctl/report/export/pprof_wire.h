/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writes a pprof profile piece by piece, and keeps the tables that the pieces refer to. */
#ifndef RPROF_REPORT_EXPORT_PPROF_WIRE_H
#define RPROF_REPORT_EXPORT_PPROF_WIRE_H

#include <stdio.h>

#include "capture/capture.h"
#include "proto/pprof.pb-c.h"

struct pprof_wire;

struct pprof_wire *pprof_wire_new(const struct capture *capture, FILE *out);

/* Writes the tables and frees @wire. Returns the profile's size before compression. */
size_t pprof_wire_finish(struct pprof_wire *wire);

/* The index of a text, in which control characters are made visible. */
int64_t pprof_text(struct pprof_wire *wire, struct capture_text text);
int64_t pprof_string(struct pprof_wire *wire, const char *string);

/* These set @sample's locations, until the next call: a stack, or one frame that is no code. */
void pprof_stack(struct pprof_wire *wire, uint32_t node, Pprof__Sample *sample);
void pprof_placeholder(struct pprof_wire *wire, const char *label, Pprof__Sample *sample);

/* A reader merges the pieces into one profile. */
void pprof_put(struct pprof_wire *wire, const Pprof__Profile *piece);

#endif
