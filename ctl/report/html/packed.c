// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Begins and ends the tables that packed.js reads. */
#include <stdlib.h>

#include "report/html/packed.h"

void begin_table(struct json *json, const char *key, size_t length, struct text_stream *packed)
{
	json_object(json, key);
	json_uint(json, "length", length);
	text_stream_open(packed);
	putc('"', packed->out);
}

void end_table(struct json *json, struct text_stream *packed)
{
	putc('"', packed->out);
	text_stream_close(packed);
	json_verbatim(json, "packed", packed->text, packed->len);
	free(packed->text);
	json_object_end(json);
}
