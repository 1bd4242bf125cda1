// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the files that describe frameworks. */
#include <rprof/inspect.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "inspect/framework/file.h"
#include "lib/method_name.h"

#define BLANKS " \t\r"

static const char *const keywords[NR_KEYWORDS] = {
	RPROF_LABEL_NAMES, "fallback", "key", "framework", "version", "within",
};

int framework_fail(const struct framework_file *file, unsigned int keyword, struct error *err,
		   const char *format, ...)
{
	struct error why;
	va_list args;

	va_start(args, format);
	vsnprintf(why.text, sizeof(why.text), format, args);
	va_end(args);
	return fail(err, "%s:%u: %s", file->path, file->lines[keyword] ?: 1, why.text);
}

size_t next_word(const char **at)
{
	*at += strspn(*at, BLANKS);
	return strcspn(*at, BLANKS "\n\f");
}

/* *@last is the keyword of the line before, which one that is indented goes on with. */
static int take_line(struct framework_file *file, const char *line, const char *end,
		     unsigned int number, unsigned int *last, struct error *err)
{
	const char *at = line;
	const size_t len = next_word(&at);
	char *before;

	if (!len || *at == '#')
		return 0;
	if (at == line || *last == NR_KEYWORDS) {
		for (*last = 0; *last < NR_KEYWORDS; ++*last)
			if (strlen(keywords[*last]) == len && !memcmp(keywords[*last], at, len))
				break;
		if (*last == NR_KEYWORDS)
			return fail(
				err,
				"%s:%u: a line starts with framework, version, within, key, request, fallback, request_id, trace_id, span_id or sql",
				file->path, number);
		if (file->values[*last])
			return fail(err, "%s:%u: %s is given twice; use a file for each framework",
				    file->path, number, keywords[*last]);
		file->lines[*last] = number;
		at += len;
		if (!next_word(&at))
			return framework_fail(file, *last, err, "%s has nothing after it",
					      keywords[*last]);
	}

	while (strchr(BLANKS, end[-1]))
		end--;
	before = file->values[*last];
	file->values[*last] =
		xasprintf("%s%s%.*s", before ?: "", before ? " " : "", (int)(end - at), at);
	free(before);
	return 0;
}

static bool is_version(const char *value)
{
	const char *at = value;

	while (constant_length(at)) {
		at += constant_length(at);
		if (skip_colons(at) == at)
			return *at && strchr(BLANKS, *at);
		at += 2;
	}
	return false;
}

static int check(const struct framework_file *file, struct error *err)
{
	static const enum rprof_clause of_requests[] = { RPROF_CLAUSE_REQUEST,
							 RPROF_CLAUSE_FALLBACK,
							 RPROF_CLAUSE_REQUEST_ID };
	char *const *values = file->values;

	if (!values[KEYWORD_FRAMEWORK])
		return framework_fail(file, KEYWORD_FRAMEWORK, err,
				      "the framework has no name; add a line like: framework Roda");
	if (values[KEYWORD_VERSION] && !is_version(values[KEYWORD_VERSION]))
		return framework_fail(
			file, KEYWORD_VERSION, err,
			"expected a constant and its known versions, as in: version Roda::RodaVersion 3 4.1");
	if (values[RPROF_CLAUSE_KEY] && !values[KEYWORD_WITHIN])
		return framework_fail(file, RPROF_CLAUSE_KEY, err,
				      "a key needs a method; add a line like: within Worker#run");
	if (values[RPROF_CLAUSE_KEY] && values[RPROF_CLAUSE_SQL])
		return framework_fail(
			file, RPROF_CLAUSE_SQL, err,
			"sql changes within a request; put it in a file without a key");
	if (values[RPROF_CLAUSE_SPAN_ID] && !values[RPROF_CLAUSE_TRACE_ID])
		return framework_fail(file, RPROF_CLAUSE_SPAN_ID, err, "span_id needs a trace_id");

	for (size_t i = 0; i < ARRAY_SIZE(of_requests); i++)
		if (values[of_requests[i]] && !values[RPROF_CLAUSE_KEY])
			return framework_fail(
				file, of_requests[i], err,
				"%s needs an object that is made for each request; add a line like: key env",
				keywords[of_requests[i]]);
	return 0;
}

/* *@text is at a file's mark, and is left at the next. */
static int read_file(struct framework_file *file, const char **text, struct error *err)
{
	const char *line = *text + 1, *end = line + strcspn(line, "\n\f");
	unsigned int last = NR_KEYWORDS;

	file->path = xasprintf("%.*s", (int)(end - line), line);
	for (unsigned int number = 1; *end == '\n'; number++) {
		line = end + 1;
		end = line + strcspn(line, "\n\f");
		if (take_line(file, line, end, number, &last, err))
			return -1;
	}
	*text = end;
	return check(file, err);
}

static void file_free(struct framework_file *file)
{
	free(file->path);
	for (int i = 0; i < NR_KEYWORDS; i++)
		free(file->values[i]);
}

static bool has_framework(const struct framework_files *files, const char *name)
{
	for (uint32_t i = 0; i < files->count; i++)
		if (!strcmp(files->list[i].values[KEYWORD_FRAMEWORK], name))
			return true;
	return false;
}

static int read_all(struct framework_files *files, const char *text, struct error *err)
{
	int ret = 0;

	while (!ret && *text == RPROF_FILE_MARK) {
		struct framework_file file = {};

		ret = read_file(&file, &text, err);
		if (!ret && files->count == RPROF_MAX_FRAMEWORKS)
			ret = fail(err,
				   "there may be %d frameworks, with those built in; give fewer",
				   RPROF_MAX_FRAMEWORKS);
		if (ret || has_framework(files, file.values[KEYWORD_FRAMEWORK]))
			file_free(&file);
		else
			files->list[files->count++] = file;
	}
	return ret;
}

int framework_files_read(struct framework_files *files, const char *own, struct error *err)
{
	return read_all(files, own, err) ?: read_all(files, builtin_frameworks, err);
}

void framework_files_free(struct framework_files *files)
{
	while (files->count)
		file_free(&files->list[--files->count]);
}
