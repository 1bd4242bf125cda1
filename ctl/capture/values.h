/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A sample's values, kept as the capture has them: few formats need them decoded. */
#ifndef RPROF_CAPTURE_VALUES_H
#define RPROF_CAPTURE_VALUES_H

#include "capture/value.h"

/* The reader has checked @bytes. NULL stands for a sample that has no values. */
struct capture_values {
	uint32_t size;
	uint8_t bytes[];
};

/* Returns how many there are. @out holds CAPTURE_MAX_FIELDS, whose texts point into @values. */
uint32_t capture_values(const struct capture_values *values, struct capture_value *out);

/* The value of one field; nil if @field is -1 or the sample lacks it. */
struct capture_value capture_value_at(const struct capture_values *values, int field);

/* These return a copy that the caller frees, or NULL for NULL. */
struct capture_values *capture_values_copy(const struct capture_values *values);
/* Each address becomes nil, and so does each field whose bit is set in @fields. */
struct capture_values *capture_values_blank(const struct capture_values *values, uint64_t fields);
/* @field becomes @address. */
struct capture_values *capture_values_moved(const struct capture_values *values, int field,
					    uint64_t address);

/* Whether @value is the name, symbol or string @word. */
static inline bool capture_value_is(const struct capture_value *value, const char *word)
{
	return value->kind >= CAPTURE_STRING && value->kind <= CAPTURE_NAME &&
	       capture_text_is(value->text, word);
}

#endif
