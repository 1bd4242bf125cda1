// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of output formats. */
#include <stdlib.h>
#include <strings.h>

#include "report/export.h"
#include "report/print.h"

static const struct format formats[] = {
	{ "text", ".txt", EXPORT_DIGESTS, .write = export_text },
	{ "jsonl", ".jsonl", EXPORT_ENTRIES, .write = export_jsonl, .notices_aside = true },
	{ "folded", ".folded", EXPORT_ONE_EVENT, .write = export_folded, .tags = true,
	  .notices_aside = true },
	{ "svg", ".svg", EXPORT_ONE_EVENT, .write = export_svg, .tags = true,
	  .notices_aside = true },
	{ "stacks", NULL, EXPORT_ENTRIES, .write = export_stacks },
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

const struct format *format_of_path(const char *path)
{
	const size_t len = strlen(path);

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *extension = formats[i].extension;

		if (extension && len >= strlen(extension) &&
		    !strcasecmp(path + len - strlen(extension), extension))
			return &formats[i];
	}
	return NULL;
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
