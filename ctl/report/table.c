// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Measures and pads the cells of tables. */
#include <stdlib.h>
#include <wchar.h>

#include "report/print.h"
#include "report/table.h"
#include "util/text.h"

#define MAX_COLUMNS 48

size_t columns_of(const char *text)
{
	const size_t len = strlen(text);
	size_t columns = 0;

	for (size_t at = 0; at < len;) {
		uint32_t character = 0;
		int width;

		at += text_decode(text + at, len - at, &character) ?: 1;
		width = wcwidth(character);
		columns += width < 0 ? 1 : width;
	}
	return columns;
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

void widen_for_method(size_t *columns, const struct capture_function *function)
{
	char *label = text_for_terminal(function->label.data, function->label.len);

	widen_column(columns, label);
	free(label);
}

void print_method(FILE *out, const struct capture_function *function, size_t columns)
{
	char *label = text_for_terminal(function->label.data, function->label.len);

	if (function->path.len) {
		print_padded(out, label, columns);
		print_text(out, function->path);
	} else if (function->kind < CAPTURE_GC) {
		print_padded(out, label, columns);
		fprintf(out, "[%s]", capture_kind_name(function->kind));
	} else {
		fputs(label, out);
	}
	fputc('\n', out);
	free(label);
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
