// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of output formats. */
#include <stdlib.h>
#include <strings.h>

#include "report/export/export.h"
#include "report/print/print.h"

static const struct format formats[] = {
	{ "text", ".txt", EXPORT_DIGESTS, .write = export_text },
	{ "jsonl", ".jsonl", EXPORT_ENTRIES, .write = export_jsonl, .cohorts = true,
	  .notices_aside = true },
	{ "folded", ".folded", EXPORT_ONE_EVENT, .write = export_folded, .cohorts = true,
	  .tags = true, .notices_aside = true },
	{ "svg", ".svg", EXPORT_ONE_EVENT, .write = export_svg, .cohorts = true, .tags = true,
	  .notices_aside = true },
	{ "stacks", NULL, EXPORT_ENTRIES, .write = export_stacks, .cohorts = true },
	{ "html", ".html", EXPORT_ENTRIES, .write = export_html, .tags = true },
	{ "speedscope", ".speedscope.json", EXPORT_ENTRIES, .write = export_speedscope,
	  .tags = true, .notices_aside = true },
	{ "firefox", ".firefox.json", EXPORT_ENTRIES, .write = export_firefox, .tags = true },
	{ "pprof", ".pb.gz", EXPORT_GROUPS, .write = export_pprof, .binary = true },
};

const struct format *format_named(const char *name)
{
	/* What rbspy calls them. */
	static const char *const aliases[][2] = {
		{ "flamegraph", "svg" },
		{ "collapsed", "folded" },
		{ "summary", "text" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++) {
		if (!strcmp(aliases[i][0], name))
			name = aliases[i][1];
	}
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(formats[i].name, name))
			return &formats[i];
	}
	return NULL;
}

static bool ends_in(const char *path, const char *extension)
{
	const size_t len = strlen(path);

	return extension && len >= strlen(extension) &&
	       !strcasecmp(path + len - strlen(extension), extension);
}

const struct format *format_of_path(const char *path)
{
	/* What other tools and their users call such files. */
	static const char *const synonyms[][2] = {
		{ ".text", "text" },	    { ".ndjson", "jsonl" },
		{ ".collapsed", "folded" }, { ".stacks", "stacks" },
		{ ".htm", "html" },	    { ".speedscope", "speedscope" },
		{ ".firefox", "firefox" },  { ".pprof", "pprof" },
		{ ".pprof.gz", "pprof" },   { ".pb", "pprof" },
		{ ".flamegraph", "svg" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (ends_in(path, formats[i].extension))
			return &formats[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		if (ends_in(path, synonyms[i][0]))
			return format_named(synonyms[i][1]);
	}
	return NULL;
}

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
	{ ".cpuprofile .callgrind .cachegrind .jfr .perfetto .pftrace .nettrace",
	  "another profiler's file", "such as .pprof, .speedscope.json or .firefox.json" },
};

static bool ends_in_one_of(const char *path, const char *extensions)
{
	char *list = xstrdup(extensions), *rest = list;
	bool found = false;

	while (rest && !found)
		found = ends_in(path, strsep(&rest, " "));
	free(list);
	return found;
}

int check_output_name(const char *path, const char *content)
{
	const struct format *format = format_of_path(path ?: "");

	if (format && strcmp(format->name, content))
		return complain(EXIT_USAGE,
				"%s is a name for %s, but would hold %s; choose another extension",
				path, format->name, content);
	for (size_t i = 0; path && !format && i < ARRAY_SIZE(misleading); i++) {
		if (ends_in_one_of(path, misleading[i].extensions) &&
		    strcmp(misleading[i].content, content))
			return complain(
				EXIT_USAGE,
				"%s is a name for %s, but would hold %s; choose another extension, %s",
				path, misleading[i].content, content, misleading[i].advice);
	}
	return EXIT_DONE;
}

const char *format_wanted(const char *name, const char *path)
{
	const struct format *format = format_of_path(path ?: "");

	if (name)
		format = format_named(name);
	return format ? format->name : name ?: "text";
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
