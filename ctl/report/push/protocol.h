/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What differs between the kinds of server. Each is a file here, and a row in fleet.c. */
#ifndef RPROF_REPORT_PUSH_PROTOCOL_H
#define RPROF_REPORT_PUSH_PROTOCOL_H

#include "report/profile/profile.h"
#include "report/push/http.h"
#include "report/push/labels.h"

/* What one request carries: some groups of one event and one set of labels, or its losses. */
struct parcel {
	const struct profile *profile;
	const struct labels *labels;
	struct string_table *requests; /* the names that have a series, in all intervals so far */
	uint32_t event;
	const struct group *groups;
	size_t nr_groups;
	bool losses;
	unsigned int number; /* from 0, if the groups need several requests */
};

struct protocol {
	const char *name; /* for --push-format */
	const char *path;
	const char *const *headers; /* NULL ends them */

	const char *label_punctuation; /* that the name of a --label may have */
	/* The server's name for one that the user gave. */
	const char *(*label_name)(const char *name);
	/* Adds the labels of a process. A @pid of 0 is the whole host. */
	void (*label_process)(struct labels *labels, const struct capture *capture, uint32_t pid);
	unsigned int unsent; /* the set of context fields that stay behind */

	size_t max_groups;
	size_t max_size;
	/* Writes the body of a request, and returns the size that @max_size is about. */
	size_t (*write)(const struct parcel *parcel, FILE *out);
	/* Sets the outcome, and says why unless all is well. */
	void (*judge)(const struct http_reply *reply, struct http_answer *answer);
};

extern const struct protocol pyroscope_protocol;
extern const struct protocol otlp_protocol;

#endif
