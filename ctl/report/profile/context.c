// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns contexts into fields, and keeps them for the formats. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "report/profile/context.h"

/* Holds some thousands of contexts. */
#define CHUNK_SIZE (1 << 20)

const char *const context_field_names[] = {
	[CONTEXT_REQUEST] = "request",	 [CONTEXT_REQUEST_ID] = "request_id",
	[CONTEXT_TRACE_ID] = "trace_id", [CONTEXT_SPAN_ID] = "span_id",
	[CONTEXT_SQL] = "sql",
};

int context_field(const char *name)
{
	for (int field = 0; field < NR_CONTEXT_FIELDS; field++) {
		if (!strcmp(context_field_names[field], name))
			return field;
	}
	return -1;
}

struct capture_text context_text(const struct capture_context *context, enum context_field field,
				 struct context_digits *digits)
{
	if (!context)
		return (struct capture_text){};
	switch (field) {
	case CONTEXT_REQUEST:
		return context->name;
	case CONTEXT_REQUEST_ID:
		if (context->id.data || !context->request)
			return context->id;
		snprintf(digits->text, sizeof(digits->text), "%" PRIu64, context->request);
		return capture_string(digits->text);
	case CONTEXT_TRACE_ID:
		return context->trace_id;
	case CONTEXT_SPAN_ID:
		return context->span_id;
	default:
		return context->sql;
	}
}

struct capture_text entry_text(const struct capture *capture, const struct capture_entry *entry,
			       enum context_field field, struct context_digits *digits)
{
	const int own = capture_field(&capture->events[entry->event], context_field_names[field]);
	const struct capture_value value = capture_value_at(entry->values, own);

	if (own < 0)
		return context_text(entry->context, field, digits);
	if (value.kind == CAPTURE_INTEGER) {
		snprintf(digits->text, sizeof(digits->text), "%" PRId64, value.integer);
		return capture_string(digits->text);
	}
	return value.kind != CAPTURE_UNREADABLE && capture_value_has_text(value.kind) ?
		       value.text :
		       (struct capture_text){};
}

struct capture_text entry_request_name(struct capture *capture, const struct capture_entry *entry)
{
	struct context_digits digits;
	const struct capture_text name = entry_text(capture, entry, CONTEXT_REQUEST, &digits);

	return entry->context && name.data == entry->context->name.data ?
		       name :
		       capture_keep(capture, name);
}

void context_fields(const struct capture_event *event, const struct capture_context *context,
		    struct context_fields *out)
{
	out->count = 0;
	for (int field = 0; context && field < NR_CONTEXT_FIELDS; field++) {
		const struct capture_text text = context_text(context, field, &out->digits);

		if (!text.data || capture_field(event, context_field_names[field]) >= 0)
			continue;
		out->fields[out->count] = field;
		out->names[out->count] = context_field_names[field];
		out->values[out->count++] =
			(struct capture_value){ .kind = CAPTURE_STRING, .text = text };
	}
}

static void keep_text(struct context_store *store, struct capture_text *text,
		      struct capture_text earlier)
{
	if (capture_texts_equal(*text, earlier))
		*text = earlier;
	else if (text->data)
		text->data = obstack_copy0(&store->copies, text->data, text->len);
}

const struct capture_context *context_keep(struct context_store *store, uint32_t thread,
					   const struct capture_context *context)
{
	static const struct capture_context none;
	const struct capture_context *latest;
	struct capture_context copy;

	if (!context)
		return NULL;
	if (!store->nr_threads)
		obstack_specify_allocation(&store->copies, CHUNK_SIZE,
					   __alignof__(struct capture_context), xzalloc, free);
	while (store->nr_threads <= thread)
		array_append(store->latest, store->nr_threads, &none);
	latest = store->latest[thread];
	if (contexts_agree(latest, context) && latest->sql.data == context->sql.data)
		return latest;

	copy = *context;
	keep_text(store, &copy.id, latest->id);
	keep_text(store, &copy.trace_id, latest->trace_id);
	keep_text(store, &copy.span_id, latest->span_id);
	store->latest[thread] = obstack_copy(&store->copies, &copy, sizeof(copy));
	return store->latest[thread];
}

void context_store_free(struct context_store *store)
{
	if (store->nr_threads)
		obstack_free(&store->copies, NULL);
	free(store->latest);
}

static struct capture_text intern_id(struct context_table *table, struct capture_text id)
{
	if (id.data) {
		const uint32_t number = intern_string(&table->ids, id.data, id.len);

		id.data = table->ids.strings[number];
	}
	return id;
}

/* Equal texts have one address by then, so the bytes of a context are its key. */
uint32_t context_intern(struct context_table *table, const struct capture_context *context,
			unsigned int left_out)
{
	struct capture_context key = {};

	if (!context)
		return CAPTURE_NONE;
	if (!(left_out & 1 << CONTEXT_REQUEST))
		key.name = context->name;
	if (!(left_out & 1 << CONTEXT_REQUEST_ID)) {
		key.request = context->request;
		key.id = intern_id(table, context->id);
	}
	if (!(left_out & 1 << CONTEXT_TRACE_ID))
		key.trace_id = intern_id(table, context->trace_id);
	if (!(left_out & 1 << CONTEXT_SPAN_ID))
		key.span_id = intern_id(table, context->span_id);
	if (!(left_out & 1 << CONTEXT_SQL))
		key.sql = context->sql;
	return context_is_empty(&key) ? CAPTURE_NONE :
					intern_string(&table->keys, &key, sizeof(key));
}

const struct capture_context *context_at(const struct context_table *table, uint32_t number)
{
	return number == CAPTURE_NONE ? NULL : (const void *)table->keys.strings[number];
}

void context_table_free(struct context_table *table)
{
	string_table_free(&table->ids);
	string_table_free(&table->keys);
}
