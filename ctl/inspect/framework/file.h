/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads the files that describe frameworks; Documentation/requests.rst has their form. */
#ifndef RPROF_INSPECT_FRAMEWORK_FILE_H
#define RPROF_INSPECT_FRAMEWORK_FILE_H

#include <rprof/frameworks.h>

#include "lib/log.h"

/* What a line can start with. The first are those of enum rprof_clause. */
enum keyword {
	KEYWORD_FRAMEWORK = RPROF_NR_CLAUSES,
	KEYWORD_VERSION,
	KEYWORD_WITHIN,
	NR_KEYWORDS
};

struct framework_file {
	char *path;
	char *values[NR_KEYWORDS]; /* the rest of each keyword's line, or NULL */
	unsigned int lines[NR_KEYWORDS];
};

/* A file's place in this is its framework's number. A zeroed one is empty. */
struct framework_files {
	struct framework_file list[RPROF_MAX_FRAMEWORKS];
	uint32_t count;
};

/* In the form of the user's; see RPROF_FILE_MARK. */
extern const char builtin_frameworks[];

/* Reads the user's files, and then those built-in ones whose names they have not taken. */
int framework_files_read(struct framework_files *files, const char *own, struct error *err);
void framework_files_free(struct framework_files *files);

/* Fills @err with a mistake in the line of @keyword, and returns -1. */
__printf(4, 5) int framework_fail(const struct framework_file *file, unsigned int keyword,
				  struct error *err, const char *format, ...);

/* Moves *@at to the next word of a value, and returns its length. */
size_t next_word(const char **at);

#endif
