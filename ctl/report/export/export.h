/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The output formats. Each is a file in export/ and a row of the table in export.c. */
#ifndef RPROF_REPORT_EXPORT_EXPORT_H
#define RPROF_REPORT_EXPORT_EXPORT_H

#include "report/profile/profile.h"

struct report {
	const struct profile *profile;
	FILE *out; /* a format need not check its writes, but stops early on ferror() */
	bool to_terminal;
	uint32_t event; /* for EXPORT_ONE_EVENT; CAPTURE_NONE if the capture has none */
};

struct format {
	const char *name;
	const char *extension;
	enum export_input input;
	void (*write)(const struct report *report);
	bool tags; /* see struct shape */
	bool cohorts; /* the same */
	bool notices_aside; /* it has no place for them, so they go to stderr */
	bool binary; /* not for a terminal */
};

/* For a file that rprof has to name. */
static inline const char *format_extension(const struct format *format)
{
	return format->extension ?: ".txt";
}

/* These return NULL if there is no such format. */
const struct format *format_named(const char *name);
const struct format *format_of_path(const char *path);

/* The name that -f gives, or else the extension of -o, or else "text". Either may be NULL. */
const char *format_wanted(const char *name, const char *path);

/* What a file may hold that is no format of a report. */
#define CONTENT_CAPTURE "a capture"
#define CONTENT_JSON "JSON"

/*
 * Refuses a name that promises something else than @content, which is a format's name or one of
 * the above. @path may be NULL. Returns an exit status.
 */
int check_output_name(const char *path, const char *content);

/* Names the formats that there are, and returns EXIT_USAGE. */
int refuse_format(const char *name);

void export_text(const struct report *report);
void export_summary(const struct report *report);
void export_jsonl(const struct report *report);
void export_folded(const struct report *report);
void export_svg(const struct report *report);
void export_stacks(const struct report *report);
void export_html(const struct report *report);
void export_speedscope(const struct report *report);
void export_firefox(const struct report *report);
void export_pprof(const struct report *report);

#endif
