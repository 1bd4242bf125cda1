/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a format for a viewer is made from, and the JSON that all of them write. */
#ifndef RPROF_REPORT_VIEWER_DOCUMENT_H
#define RPROF_REPORT_VIEWER_DOCUMENT_H

#include "lib/json.h"
#include "report/viewer/stacks.h"
#include "report/viewer/tracks.h"

struct document {
	const struct profile *profile;
	const struct capture *capture;
	struct used_stacks stacks;
	struct tracks tracks;
	FILE *out;
	struct json *json;
};

/* These also open and close the outermost object. */
void document_begin(struct document *document, const struct profile *profile, FILE *out);
void document_end(struct document *document);

/* When @entry began, in ns from the start of the tracks. */
uint64_t document_start_of(const struct document *document, const struct capture_entry *entry);

/* The time of day at which the tracks start, in ms since 1970; 0 if it is unknown. */
uint64_t document_unix_ms(const struct document *document);

/* A viewer shows what it is given, so control characters go in as \xNN. None is "". */
void json_shown(struct json *json, const char *key, struct capture_text text);
/* Frees @text. */
void json_owned(struct json *json, const char *key, char *text);
void json_literal(struct json *json, const char *key, const char *literal);
void json_truth(struct json *json, const char *key, bool truth);

/* An array under @key. The statement that follows writes the item for each @i below @count. */
#define json_for_each(i, json, key, count)                                                        \
	for (size_t i = (json_array(json, key), 0); i < (count) || (json_array_end(json), false); \
	     i++)

/* These two are for the columns of samples, where printf() would take most of the time. */
void json_whole(struct json *json, uint64_t number);
void json_ms(struct json *json, const char *key, uint64_t ns);

#endif
