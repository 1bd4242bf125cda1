// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The html format: one page that holds its style, its script and the profile. */
#include <stdlib.h>

#include "lib/base.h"
#include "report/export/export.h"
#include "report/html/data.h"
#include "report/print/print.h"

/* The script gets the profile as one string, and V8 has none of 512 MiB: 40 million samples. */
#define MAX_DATA_SIZE (500UL << 20)

struct data_filter {
	FILE *out;
	size_t size;
};

/* Inside a <script>, only '<' means anything to HTML. In JSON it can only be inside a string. */
static ssize_t escape_data(void *cookie, const char *bytes, size_t len)
{
	struct data_filter *filter = cookie;
	const char *const end = bytes + len;

	for (const char *found; (found = memchr(bytes, '<', end - bytes)); bytes = found + 1) {
		fwrite(bytes, 1, found - bytes, filter->out);
		fputs("\\u003C", filter->out);
	}
	fwrite(bytes, 1, end - bytes, filter->out);
	filter->size += len;
	return ferror(filter->out) ? 0 : len;
}

static void write_data(FILE *out, const struct page *page)
{
	struct data_filter filter = { .out = out };
	FILE *data = fopencookie(&filter, "w", (cookie_io_functions_t){ .write = escape_data });

	if (!data)
		exit(complain(EXIT_FAILED, "out of memory"));
	html_write_data(data, page);
	fclose(data);
	if (filter.size > MAX_DATA_SIZE)
		say("the page has %s of samples, more than a browser opens; select fewer with -e, --pid, --from or --to",
		    spell_bytes(filter.size).text);
}

/* The modules share one scope in the page, so what they import is there already. */
static void write_module(FILE *out, const char *text)
{
	for (const char *import; (import = strstr(text, "\nimport "));) {
		fwrite(text, 1, import - text, out);
		text = strchr(import, ';') + 1;
	}
	fputs(text, out);
}

/* Copies the skeleton up to @marker, and returns what follows that. */
static const char *copy_until(FILE *out, const char *skeleton, const char *marker)
{
	const char *found = strstr(skeleton, marker);

	fwrite(skeleton, 1, found - skeleton, out);
	return found + strlen(marker);
}

void write_page(FILE *out, const struct page *page)
{
	const char *rest = html_skeleton;

	rest = copy_until(out, rest, "{{style}}\n");
	for (const char *style = html_styles; *style; style += strlen(style) + 1)
		fputs(style, out);
	rest = copy_until(out, rest, "{{profile}}\n");
	write_data(out, page);
	rest = copy_until(out, rest, "{{script}}\n");
	for (const char *module = html_modules; *module; module += strlen(module) + 1)
		write_module(out, module);
	fputs(rest, out);
}

void export_html(const struct report *report)
{
	write_page(report->out,
		   &(struct page){ .profile = report->profile, .name = report->profile->name });
}
