/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the formats and their files are called. */
#ifndef RPROF_LIB_FORMAT_H
#define RPROF_LIB_FORMAT_H

/* These two return NULL if there is no such format. The second is for a file that rprof names. */
const char *format_of_path(const char *path);
const char *format_extension(const char *name);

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

#endif
