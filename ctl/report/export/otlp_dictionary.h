/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tables that all of an OpenTelemetry message's profiles refer to. Each item is there once. */
#ifndef RPROF_REPORT_EXPORT_OTLP_DICTIONARY_H
#define RPROF_REPORT_EXPORT_OTLP_DICTIONARY_H

#include "proto/otlp.pb-c.h"
#include "report/export/pieces.h"
#include "report/export/symbols.h"

/* It must not move. */
struct dictionary {
	struct symbols *symbols;

	struct text_stream bytes;
	struct pieces *pieces;
	struct string_table links;
	struct string_table attributes;
	struct string_table stacks;
};

void dictionary_begin(struct dictionary *dictionary, const struct capture *capture);
/* Adds the dictionary to the message in @out, and frees it. */
void dictionary_finish(struct dictionary *dictionary, struct pieces *out);

/* The rest return an index. */
/* Of the stack that the symbols have now. */
int32_t dictionary_stack(struct dictionary *dictionary);
/* @unit may be empty. */
int32_t dictionary_attribute(struct dictionary *dictionary, const char *name, Otlp__Value value,
			     const char *unit);
/* 0 unless both are valid ids, in hex. */
int32_t dictionary_link(struct dictionary *dictionary, struct capture_text trace_id,
			struct capture_text span_id);

/* @text is UTF-8, and is not copied. */
static inline Otlp__Value otlp_text(const char *text)
{
	Otlp__Value value = OTLP__VALUE__INIT;

	value.kind_case = OTLP__VALUE__KIND_TEXT;
	value.text = (char *)text;
	return value;
}

static inline Otlp__Value otlp_number(int64_t number)
{
	Otlp__Value value = OTLP__VALUE__INIT;

	value.kind_case = OTLP__VALUE__KIND_NUMBER;
	value.number = number;
	return value;
}

#endif
