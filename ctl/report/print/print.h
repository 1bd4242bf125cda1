/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names and numbers, as the formats that people read spell them. */
#ifndef RPROF_REPORT_PRINT_PRINT_H
#define RPROF_REPORT_PRINT_PRINT_H

#include "lib/spell.h"
#include "lib/text.h"
#include "report/profile/profile.h"

/* A time, a count or bytes, as the unit of @event has it. */
struct number spell_weight(const struct capture_event *event, uint64_t weight);
/* "time", "count" or "bytes" */
const char *unit_name(const struct capture_event *event);

double percent(uint64_t part, uint64_t whole);

/* Prints a target's text so that a terminal cannot act on it. */
void print_text(FILE *out, struct capture_text text);

/* pid 412, tid 415, "main" */
void print_thread(FILE *out, const struct capture_thread *thread);
/* app.rb:3:in 'Cart#total'. With @roots, the path is that of short_path(). */
void print_location(FILE *out, const struct capture *capture, const struct roots *roots,
		    struct capture_location location);
/* The same with the whole path, as an indented line. */
void print_frame(FILE *out, const struct capture *capture, struct capture_location location);
/* gc 1.2 ms cycle=7 major=false */
void print_event(FILE *out, const struct capture_event *event, const struct capture_entry *entry);
/* A whole line. */
void print_loss(FILE *out, const struct capture *capture, const struct capture_entry *entry);

/* These return text fit for a terminal, which the caller frees. */
char *describe_text(struct capture_text text);
/* app.rb:3, or app.rb if the line is not known. @roots may be NULL. */
char *describe_place(const struct capture *capture, const struct roots *roots, uint32_t frame);
char *describe_samples(const struct profile *profile, uint32_t event);
char *describe_loss(const struct profile *profile, uint32_t event); /* NULL for none */
/* Both, as a whole line. */
void print_totals(FILE *out, const struct profile *profile, uint32_t event);

/* "EVENT: TEXT", fit for a terminal. The caller frees it. */
char *describe_notice(const struct capture *capture, const struct capture_notice *notice);

/* Describes those that @profile shows, each text once. */
struct string_table list_notices(const struct profile *profile);

/* Prints them as lines that start with "note: ", after an empty line. */
void print_notices(FILE *out, const struct profile *profile);

/* Prints them on stderr, for a format that has no place for them. */
void say_notices(const struct profile *profile);

#endif
