/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tables that all of an OpenTelemetry message's profiles refer to. Each item is there once. */
#ifndef RPROF_REPORT_EXPORT_OTLP_DICTIONARY_H
#define RPROF_REPORT_EXPORT_OTLP_DICTIONARY_H

#include "capture/context.h"
#include "proto/otlp.pb-c.h"
#include "report/export/pieces.h"
#include "report/export/symbols.h"

/* The indices that a thread's samples have in common, each 0 for none. */
struct thread_items {
	bool known;
	int32_t tid, name;
	struct capture_context *context; /* the last one that had ids */
	int32_t link, request_id; /* of that; -1 until a sample needs it */
};

/* It must not move. */
struct dictionary {
	const struct capture *capture;
	struct symbols *symbols;

	struct packed packed;
	struct piece_table links;
	struct piece_table attributes;
	struct piece_table stacks;
	int32_t *node_stacks; /* the index for each node, or 0 */
	uint32_t nr_nodes;
	struct lasting_text *lasting; /* the latest of dictionary_lasting_text() */
	struct thread_items *threads;
	uint32_t nr_threads;
};

void dictionary_begin(struct dictionary *dictionary, const struct capture *capture);
/* Adds the dictionary to the message in @out. */
void dictionary_finish(struct dictionary *dictionary, struct pieces *out);
void dictionary_free(struct dictionary *dictionary);

/* The rest return an index. */
int32_t dictionary_stack(struct dictionary *dictionary, uint32_t node);
/* Of a stack whose one frame is no code. */
int32_t dictionary_placeholder(struct dictionary *dictionary, const char *label);
/* @unit may be empty. */
int32_t dictionary_attribute(struct dictionary *dictionary, const char *name, Otlp__Value value,
			     const char *unit);
/* Of an attribute that has a target's @text. */
int32_t dictionary_text(struct dictionary *dictionary, const char *name, struct capture_text text);
/* The same, but quicker, if @name and @text stay where they are as long as the dictionary. */
int32_t dictionary_lasting_text(struct dictionary *dictionary, const char *name,
				struct capture_text text);
/* 0 unless both are valid ids, in hex. */
int32_t dictionary_link(struct dictionary *dictionary, struct capture_text trace_id,
			struct capture_text span_id);

/* The result moves with the next call. @context may be NULL. */
struct thread_items *dictionary_thread(struct dictionary *dictionary, uint32_t thread,
				       const struct capture_context *context);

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

#define THREAD_ID_NAME "thread.id"
#define THREAD_NAME_NAME "thread.name"

#endif
