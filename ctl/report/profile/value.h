/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Spells the value of a field. */
#ifndef RPROF_REPORT_PROFILE_VALUE_H
#define RPROF_REPORT_PROFILE_VALUE_H

#include "capture/capture.h"
#include "lib/json.h"

/* These return text fit for a terminal, which the caller frees. */
char *value_text(const struct capture_value *value); /* much as Ruby's inspect */
char *value_plain(const struct capture_value *value); /* without a string's quotes */

/* Writes the fields of a sample of @event into the object that is open. */
void json_fields(struct json *json, const struct capture_event *event,
		 const struct capture_values *values);

#endif
