/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names and numbers, as the formats that people read spell them. */
#ifndef RPROF_REPORT_PRINT_H
#define RPROF_REPORT_PRINT_H

#include "report/profile.h"

/* Returned by value, so that it can be an argument of printf(). */
struct number {
	char text[64];
};

/* 1,234,567 */
struct number spell_count(uint64_t count);
/* "1 sample", "2,000 samples" */
struct number spell_samples(uint64_t count);
/* "12.5 ms" */
struct number spell_time(double ns);
/* What @samples of @event add up to: a time or a count. */
struct number spell_weight(const struct capture_event *event, uint64_t samples);

double percent(uint64_t part, uint64_t whole);

/* Prints a target's text so that a terminal cannot act on it. */
void print_text(FILE *out, struct capture_text text);

/* Frees @list, which starts as NULL, and returns it with ", @item" added. */
char *list_append(char *list, const char *item);

/* These return text fit for a terminal, which the caller frees. */
char *describe_samples(const struct profile *profile, uint32_t event);
char *describe_loss(const struct profile *profile, uint32_t event); /* NULL for none */

#endif
