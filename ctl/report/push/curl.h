/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* libcurl, loaded only for --push: it brings thirty libraries, which would slow every report. */
#ifndef RPROF_REPORT_PUSH_CURL_H
#define RPROF_REPORT_PUSH_CURL_H

/* Its checks are macros, under the names of the functions. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "lib/log.h"

/* Each member is libcurl's function of that name, after "curl_". */
struct libcurl {
	typeof(curl_easy_cleanup) *easy_cleanup;
	typeof(curl_easy_getinfo) *easy_getinfo;
	typeof(curl_easy_init) *easy_init;
	typeof(curl_easy_perform) *easy_perform;
	typeof(curl_easy_setopt) *easy_setopt;
	typeof(curl_easy_strerror) *easy_strerror;
	typeof(curl_free) *free;
	typeof(curl_slist_append) *slist_append;
	typeof(curl_slist_free_all) *slist_free_all;
	typeof(curl_url) *url;
	typeof(curl_url_cleanup) *url_cleanup;
	typeof(curl_url_get) *url_get;
	typeof(curl_url_set) *url_set;
};

extern struct libcurl libcurl;

int libcurl_load(struct error *err);

#endif
