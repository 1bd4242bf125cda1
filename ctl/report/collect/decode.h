/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns the values that a program wrote into a capture's. */
#ifndef RPROF_REPORT_COLLECT_DECODE_H
#define RPROF_REPORT_COLLECT_DECODE_H

#include <rprof/value.h>

#include "capture/writer.h"

/* Returns @len bytes at @offset of the VM's read-only data, or NULL; see struct rprof_name. */
typedef const char *filter_rodata_fn(void *data, uint32_t offset, size_t len);

struct filter_values {
	struct capture_value values[RPROF_MAX_OUTPUTS];
	size_t count;
	char *texts[RPROF_MAX_OUTPUTS];
};

/* The result points into @encoded and into what @rodata gives. It ends early at a value that is malformed. */
void filter_decode(struct filter_values *values, const void *encoded, size_t size,
		   filter_rodata_fn *rodata, void *data);
void filter_values_free(struct filter_values *values);

#endif
