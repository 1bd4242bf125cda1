/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Posts requests to a Pyroscope server. */
#ifndef RPROF_REPORT_PUSH_HTTP_H
#define RPROF_REPORT_PUSH_HTTP_H

#include <stdatomic.h>

#include "lib/log.h"

/* All but @url may be NULL. */
struct server {
	const char *url;
	const char *token_file;
	const char *ca_file;
	const char *tenant;
};

enum http_outcome {
	HTTP_ACCEPTED,
	HTTP_REFUSED, /* and would be again */
	HTTP_BUSY, /* 408, 429 or 5xx */
	HTTP_SERIES_FULL, /* a 429 that is about this series alone */
	HTTP_UNREACHABLE,
};

struct http_answer {
	enum http_outcome outcome;
	long code; /* HTTP's status, or libcurl's error */
	uint64_t retry_after_ns; /* 0 unless the server named a time */
	struct error why;
};

struct http;

/* Checks @server, without reaching it. Returns an exit status, and prints why. */
int http_new(const struct server *server, struct http **http);
void http_free(struct http *http);

/* Gives up at *@deadline_ns, which another thread may bring forward. */
void http_post(struct http *http, const void *body, size_t size, atomic_ulong *deadline_ns,
	       struct http_answer *answer);

#endif
