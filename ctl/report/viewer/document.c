// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sets a viewer's document up, and writes its texts and numbers. */
#include <stdlib.h>

#include "lib/base.h"
#include "lib/text.h"
#include "report/viewer/document.h"

#define NUMBER_SIZE sizeof("18446744073709.551615")

void document_begin(struct document *document, const struct profile *profile, FILE *out)
{
	*document = (struct document){
		.profile = profile,
		.capture = &profile->capture,
		.out = out,
		.json = json_new(out),
	};
	used_stacks_find(&document->stacks, profile);
	tracks_sort(&document->tracks, profile);
	json_object(document->json, NULL);
}

void document_end(struct document *document)
{
	json_object_end(document->json);
	json_end_line(document->json);
	json_free(document->json);
	tracks_free(&document->tracks);
	used_stacks_free(&document->stacks);
}

uint64_t document_start_of(const struct document *document, const struct capture_entry *entry)
{
	const uint64_t end = entry->time_ns - document->tracks.start_ns;

	if (entry->lost || !event_lasts(&document->capture->events[entry->event]))
		return end;
	return entry->weight < end ? end - entry->weight : 0;
}

uint64_t document_unix_ms(const struct document *document)
{
	const struct capture *capture = document->capture;

	if (!capture->start_unix_ns)
		return 0;
	return (capture->start_unix_ns + document->tracks.start_ns - capture->start_ns) /
	       NSEC_PER_MSEC;
}

void json_owned(struct json *json, const char *key, char *text)
{
	json_string(json, key, text);
	free(text);
}

void json_shown(struct json *json, const char *key, struct capture_text text)
{
	json_owned(json, key, text_for_terminal(text.data, text.len));
}

void json_literal(struct json *json, const char *key, const char *literal)
{
	json_verbatim(json, key, literal, strlen(literal));
}

void json_truth(struct json *json, const char *key, bool truth)
{
	json_literal(json, key, truth ? "true" : "false");
}

/* Writes @number so that it ends at @end, and returns where it starts. */
static char *digits_before(char *end, uint64_t number)
{
	do {
		*--end = '0' + number % 10;
		number /= 10;
	} while (number);
	return end;
}

void json_whole(struct json *json, uint64_t number)
{
	char text[NUMBER_SIZE];
	const char *start = digits_before(text + sizeof(text), number);

	json_verbatim(json, NULL, start, text + sizeof(text) - start);
}

void json_ms(struct json *json, const char *key, uint64_t ns)
{
	char text[NUMBER_SIZE], *end = text + sizeof(text);
	/* The added millisecond keeps the leading zeros, and its digit makes room for the point. */
	char *point = digits_before(end, NSEC_PER_MSEC + ns % NSEC_PER_MSEC);
	const char *start = digits_before(point, ns / NSEC_PER_MSEC);

	*point = '.';
	while (end[-1] == '0')
		end--;
	json_verbatim(json, key, start, (end == point + 1 ? point : end) - start);
}
