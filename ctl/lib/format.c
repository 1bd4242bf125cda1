// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the formats and their files are called. */
#include <stdlib.h>
#include <string.h>

#include "lib/format.h"
#include "lib/log.h"
#include "lib/text.h"

static const struct format {
	const char *name;
	const char *extension;
	const char *synonyms; /* what other tools and their users call such files */
	const char *alias; /* what rbspy calls the format */
} formats[] = {
	{ "text", ".txt", ".text", "summary" },
	{ "jsonl", ".jsonl", ".ndjson", NULL },
	{ "folded", ".folded", ".collapsed", "collapsed" },
	{ "svg", ".svg", ".flamegraph", "flamegraph" },
	{ "stacks", ".txt", ".stacks", NULL },
	{ "html", ".html", ".htm", NULL },
	{ "speedscope", ".speedscope.json", ".speedscope", NULL },
	{ "firefox", ".firefox.json", ".firefox", NULL },
	{ "otlp", ".otlp", ".otlp.pb", NULL },
	{ "pprof", ".pb.gz", ".pprof .pprof.gz .pb", NULL },
	{ "callgrind", ".callgrind", "callgrind.out", NULL },
};

/* Names that promise what no format gives. */
static const struct {
	const char *extensions;
	const char *content;
	const char *advice;
} misleading[] = {
	{ ".data .data.old", CONTENT_CAPTURE, "such as .txt" },
	{ ".json", CONTENT_JSON,
	  "such as .txt or, for a profile, .speedscope.json, .firefox.json or .jsonl" },
	{ ".gz .tgz .svgz .bz2 .xz .zst .lz4 .zip .tar", "a compressed file",
	  "and compress the file afterwards" },
	{ ".png .jpg .jpeg .gif .webp .pdf .ps .eps .dot", "a picture",
	  "such as .svg for a flame graph" },
	{ ".csv .tsv .xml .yaml .yml .xlsx .parquet .sqlite", "a table of data",
	  "such as .jsonl for scripts" },
	{ ".cpuprofile .cachegrind .jfr .perfetto .pftrace .nettrace", "another profiler's file",
	  "such as .pprof, .speedscope.json or .firefox.json" },
};

static const struct format *format_named(const char *name)
{
	for (const struct format *f = formats; f < formats + ARRAY_SIZE(formats); f++) {
		if (!strcmp(name, f->name) || (f->alias && !strcmp(name, f->alias)))
			return f;
	}
	return NULL;
}

/* Spaces part the @extensions. */
static bool ends_in(const char *path, const char *extensions)
{
	for (const char *at = extensions; *at; at += strspn(at, " ")) {
		const size_t len = strcspn(at, " ");

		if (strlen(path) >= len && !strncasecmp(path + strlen(path) - len, at, len))
			return true;
		at += len;
	}
	return false;
}

const char *format_of_path(const char *path)
{
	for (size_t i = 0; path && i < ARRAY_SIZE(formats); i++) {
		if (ends_in(path, formats[i].extension) || ends_in(path, formats[i].synonyms))
			return formats[i].name;
	}
	return NULL;
}

const char *format_extension(const char *name)
{
	const struct format *format = format_named(name);

	return format ? format->extension : NULL;
}

const char *format_wanted(const char *name, const char *path)
{
	if (!name)
		return format_of_path(path) ?: "text";
	return format_named(name) ? format_named(name)->name : name;
}

int check_output_name(const char *path, const char *content)
{
	const char *format = format_of_path(path);

	if (format && strcmp(format, content))
		return complain(EXIT_USAGE,
				"%s is a name for %s, but would hold %s; choose another extension",
				path, format, content);
	for (size_t i = 0; path && !format && i < ARRAY_SIZE(misleading); i++) {
		if (ends_in(path, misleading[i].extensions) &&
		    strcmp(misleading[i].content, content))
			return complain(
				EXIT_USAGE,
				"%s is a name for %s, but would hold %s; choose another extension, %s",
				path, misleading[i].content, content, misleading[i].advice);
	}
	return EXIT_DONE;
}

int refuse_format(const char *name)
{
	char *names = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		names = list_append(names, formats[i].name);
	say("unknown format '%s'; use one of: %s", name, names);
	free(names);
	return EXIT_USAGE;
}
