/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The page's requests, and the number by which each sample names its own. */
#ifndef RPROF_REPORT_HTML_REQUESTS_H
#define RPROF_REPORT_HTML_REQUESTS_H

#include "report/viewer/document.h"

/*
 * A sample's owner is 0 outside any request. From 1 come the names, for the samples of requests that
 * wall did not see, and then the selected requests.
 */
struct owners {
	const struct profile *profile;
	struct address_table names;
	uint32_t *of_served; /* NULL if no request was timed, and then samples have no owner */
};

/* Writes the member "requests", and prepares @owners. */
void write_requests(const struct document *document, struct owners *owners);
/* @name is the address of the request's name, or 0. */
uint32_t owner_of(const struct owners *owners, uint64_t request, uint64_t name);
void owners_free(struct owners *owners);

#endif
