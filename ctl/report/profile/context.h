/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sample's context as users know it: five fields that every event has. */
#ifndef RPROF_REPORT_PROFILE_CONTEXT_H
#define RPROF_REPORT_PROFILE_CONTEXT_H

#include <obstack.h>

#include "capture/reader.h"

enum context_field {
	CONTEXT_REQUEST,
	CONTEXT_REQUEST_ID,
	CONTEXT_TRACE_ID,
	CONTEXT_SPAN_ID,
	CONTEXT_SQL,
	NR_CONTEXT_FIELDS
};

/* As a set, the fields that differ from each request to the next. */
#define CONTEXT_IDS (1 << CONTEXT_REQUEST_ID | 1 << CONTEXT_TRACE_ID | 1 << CONTEXT_SPAN_ID)

extern const char *const context_field_names[NR_CONTEXT_FIELDS];

/* The field called @name, or -1. */
int context_field(const char *name);

/* Room for rprof's number of a request, which stands for an id that the framework did not give. */
struct context_digits {
	char text[sizeof("-9223372036854775808")];
};

/* None if @context, which may be NULL, lacks @field. The result may point into @digits. */
struct capture_text context_text(const struct capture_context *context, enum context_field field,
				 struct context_digits *digits);

/* The same for a sample, but a field of its event that has the same name wins. */
struct capture_text entry_text(const struct capture *capture, const struct capture_entry *entry,
			       enum context_field field, struct context_digits *digits);
/* Its field `request`, as capture_keep() has it. */
struct capture_text entry_request_name(struct capture *capture, const struct capture_entry *entry);

/* The fields that a sample shows after its event's own. They point into this and the context. */
struct context_fields {
	uint32_t count;
	enum context_field fields[NR_CONTEXT_FIELDS];
	const char *names[NR_CONTEXT_FIELDS];
	struct capture_value values[NR_CONTEXT_FIELDS];
	struct context_digits digits;
};

/* Leaves out those that @context lacks, and those whose names @event uses. */
void context_fields(const struct capture_event *event, const struct capture_context *context,
		    struct context_fields *out);

/* Copies of contexts, which last until it is freed. A zeroed one is empty. */
struct context_store {
	struct obstack copies;
	const struct capture_context **latest; /* by thread */
	uint32_t nr_threads;
};

/* Successive samples of a thread share a copy while they can. Gives NULL for NULL. */
const struct capture_context *context_keep(struct context_store *store, uint32_t thread,
					   const struct capture_context *context);
void context_store_free(struct context_store *store);

/* Distinct contexts. A zeroed one is empty. */
struct context_table {
	struct string_table ids;
	struct string_table keys;
};

/* The number of @context without the set of fields @left_out; CAPTURE_NONE if nothing is left. */
uint32_t context_intern(struct context_table *table, const struct capture_context *context,
			unsigned int left_out);
/* It lasts as long as @table. NULL for CAPTURE_NONE. */
const struct capture_context *context_at(const struct context_table *table, uint32_t number);
void context_table_free(struct context_table *table);

#endif
