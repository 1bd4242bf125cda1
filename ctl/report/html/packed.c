// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Begins and ends the tables that packed.js reads. */
#include "report/html/packed.h"

void begin_table(const struct document *document, const char *key, size_t length)
{
	json_object(document->json, key);
	json_uint(document->json, "length", length);
}

/* The JSON is not buffered, so the rest of its string can follow the opening quote directly. */
FILE *begin_numbers(const struct document *document)
{
	json_literal(document->json, "packed", "\"");
	return document->out;
}

void end_table(const struct document *document)
{
	putc('"', document->out);
	json_object_end(document->json);
}
