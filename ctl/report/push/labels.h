/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The labels by which a server files a profile. */
#ifndef RPROF_REPORT_PUSH_LABELS_H
#define RPROF_REPORT_PUSH_LABELS_H

#include "capture/capture.h"

/* Pyroscope takes 30, of which rprof's own and an event's fields need the rest. */
#define MAX_USER_LABELS 16
#define MAX_SERIES_LABELS (MAX_USER_LABELS + 8)

struct protocol;

struct label {
	const char *name;
	const char *value;
};

/* Zero all but @values, which keeps those of the list: so equal ones have one address. */
struct labels {
	struct string_table *values;
	struct label list[MAX_SERIES_LABELS];
	size_t count;
};

/* Adds the NAME=VALUE of a --label, and keeps @text. Returns an exit status, and prints why. */
int labels_parse(struct labels *labels, const struct protocol *protocol, char *text);

/* Does nothing if @labels has that name. An empty value stands for no label. */
void labels_add(struct labels *labels, const char *name, const char *value);

/* The same, with this machine's name as the value. */
void labels_add_host(struct labels *labels, const char *name);

#endif
