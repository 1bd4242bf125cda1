/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Posts requests to a server. */
#ifndef RPROF_REPORT_PUSH_HTTP_H
#define RPROF_REPORT_PUSH_HTTP_H

#include <stdatomic.h>

#include "lib/log.h"

/* All but the first two may be NULL. */
struct server {
	const struct protocol *protocol;
	const char *url;
	const char *token_file;
	const char *ca_file;
	const char *tenant;
};

enum http_outcome {
	HTTP_ACCEPTED,
	HTTP_REFUSED, /* and would be again */
	HTTP_BUSY, /* and may take it later */
	HTTP_SERIES_FULL, /* a 429 that is about this series alone */
	HTTP_UNREACHABLE,
};

struct http_answer {
	enum http_outcome outcome;
	long code; /* HTTP's status, or libcurl's error */
	uint64_t retry_after_ns; /* 0 unless the server named a time */
	struct error why; /* of an accepted request, a warning or nothing */
};

struct http_reply {
	const char *host;
	long status;
	const char *type; /* of the body; may be empty */
	const char *body; /* followed by a NUL */
	size_t size;
};

struct http;

/* Checks @server, without reaching it. Returns an exit status, and prints why. */
int http_new(const struct server *server, struct http **http);
void http_free(struct http *http);

/* Gives up at *@deadline_ns, which another thread may bring forward. */
void http_post(struct http *http, const void *body, size_t size, atomic_ulong *deadline_ns,
	       struct http_answer *answer);

/* For a protocol: says why with the status, the start of the server's @reason, and @advice. */
void http_explain(const struct http_reply *reply, struct http_answer *answer, const char *reason,
		  const char *advice);

#endif
