// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Measures and pads the cells of tables. */
#include <stdlib.h>
#include <wchar.h>

#include "lib/text.h"
#include "report/print/print.h"
#include "report/print/table.h"

#define MAX_COLUMNS 48

/* Returns the bytes that fit in *@columns, and sets that to what they take. */
static size_t fit(const char *text, size_t *columns)
{
	const size_t len = strlen(text);
	size_t used = 0, at = 0;

	while (at < len) {
		uint32_t character = 0;
		const size_t size = text_decode(text + at, len - at, &character) ?: 1;
		const size_t width = abs(wcwidth(character));

		if (used + width > *columns)
			break;
		used += width;
		at += size;
	}
	*columns = used;
	return at;
}

static size_t columns_of(const char *text)
{
	size_t columns = SIZE_MAX;

	fit(text, &columns);
	return columns;
}

size_t bytes_within(const char *text, size_t columns)
{
	return fit(text, &columns);
}

void widen_column(size_t *columns, const char *text)
{
	const size_t needed = columns_of(text);

	if (needed > *columns && needed <= MAX_COLUMNS)
		*columns = needed;
}

void print_padded(FILE *out, const char *text, size_t columns)
{
	const size_t used = columns_of(text);

	fprintf(out, "%s%*s  ", text, used < columns ? (int)(columns - used) : 0, "");
}

static void print_site(FILE *out, const struct capture *capture, const struct method *method)
{
	fputs(", ", out);
	if (method->from_site < method->total)
		fprintf(out, "%.1f%% ", percent(method->from_site, method->total));
	fputs("from ", out);
	print_place(out, capture, method->site);
}

static void print_method(FILE *out, const struct capture *capture, const struct method *method,
			 size_t columns)
{
	const struct capture_function *function = call_function(capture, method->function);
	const bool has_site = method->from_site &&
			      capture_function_of(capture, method->site)->path.len;
	char *label = text_for_terminal(function->label.data, function->label.len);

	if (function->path.len) {
		print_padded(out, label, columns);
		/* A library's directory would push the site off the screen. */
		print_text(out, has_site ? base_name_of(function->path) : function->path);
	} else if (function->kind < CAPTURE_GC) {
		print_padded(out, label, columns);
		fprintf(out, "[%s]", capture_kind_name(function->kind));
	} else {
		fputs(label, out);
	}
	if (has_site)
		print_site(out, capture, method);
	fputc('\n', out);
	free(label);
}

static void print_share(const struct method_table *table, uint64_t weight)
{
	fprintf(table->out, "%6.1f%% ", percent(weight, table->weight));
	if (!table->brief)
		fprintf(table->out, "%10s ", spell_weight(table->event, weight).text);
}

void print_methods(const struct method_table *table)
{
	const struct method *const end = table->methods + table->count;
	const char *unit = unit_name(table->event);
	size_t columns = strlen("method");
	FILE *out = table->out;

	for (const struct method *method = table->methods; method < end; method++) {
		const struct capture_text label =
			call_function(table->capture, method->function)->label;
		char *safe = text_for_terminal(label.data, label.len);

		widen_column(&columns, safe);
		free(safe);
	}
	if (table->brief)
		fprintf(out, "%7s %7s ", "self", "total");
	else
		fprintf(out, "%7s %10s %7s %10s ", "self", unit, "total", unit);
	if (table->of_groups)
		fputs(" group\n", out);
	else
		fprintf(out, " %-*s  path\n", (int)columns, "method");

	for (const struct method *method = table->methods; method < end && !ferror(out); method++) {
		print_share(table, method->self);
		print_share(table, method->total);
		fputc(' ', out);
		print_method(out, table->capture, method, columns);
	}
}

void print_rest(FILE *out, uint32_t count, uint32_t shown)
{
	if (shown < count)
		fprintf(out, "and %s more; a pipe or -o FILE gets them all\n",
			spell_count(count - shown).text);
}

bool colour_is_wanted(void)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	return !(no_color && *no_color) && term && strcmp(term, "dumb");
}
