// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints each method's self and total, with its path. */
#include <stdlib.h>

#include "report/print/methods.h"
#include "report/print/print.h"

/* "100.0%" after a space, and "1,000.0 ms". */
#define SHARE_COLUMNS 7
#define WEIGHT_COLUMNS 10

void add_share_columns(struct table *table, const struct method_table *methods, const char *title,
		       uint8_t spare)
{
	const char *unit = unit_name(&methods->profile->capture.events[methods->event]);

	table_add_column(table, (struct table_column){ title, .width = SHARE_COLUMNS });
	if (!methods->brief)
		table_add_column(table,
				 (struct table_column){ unit, WEIGHT_COLUMNS, .spare = spare });
}

void add_share(struct table *table, const struct method_table *methods, uint64_t weight)
{
	const struct profile *profile = methods->profile;

	table_add(table, "%.1f%%", percent(weight, profile->totals[methods->event].weight));
	if (!methods->brief)
		table_add(table, "%s",
			  spell_weight(&profile->capture.events[methods->event], weight).text);
}

void add_path_column(struct table *table)
{
	table_add_column(table, (struct table_column){ "path", .enough = PATH_COLUMNS, .spare = 1,
						       .ink = INK_FAINT });
}

char *describe_path(const struct profile *profile, const struct capture_function *function)
{
	if (function->path.len)
		return describe_text(short_path(&profile->roots, function->path));
	return function->kind < CAPTURE_GC ? xasprintf("[%s]", capture_kind_name(function->kind)) :
					     xstrdup("");
}

static char *describe_origin(const struct profile *profile, const struct method *method)
{
	const struct capture *capture = &profile->capture;
	struct capture_function function = *call_function(capture, method->function);
	char *path, *site, *both;

	if (!method->from_site || !capture_function_of(capture, method->site)->path.len)
		return describe_path(profile, &function);
	/* A library's directory would push the site off the screen. */
	function.path = base_name_of(function.path);
	path = describe_path(profile, &function);
	site = describe_place(capture, &profile->roots, method->site);
	if (method->from_site < method->total)
		both = xasprintf("%s, %.1f%% from %s", path,
				 percent(method->from_site, method->total), site);
	else
		both = xasprintf("%s, from %s", path, site);
	free(path);
	free(site);
	return both;
}

void print_methods(const struct method_table *methods)
{
	const struct profile *profile = methods->profile;
	struct table table = { .style = methods->style };

	add_share_columns(&table, methods, "self", 2);
	add_share_columns(&table, methods, "total", 3);
	table_add_column(&table, (struct table_column){ methods->of_groups ? "group" : "method",
							.enough = LABEL_COLUMNS });
	if (!methods->of_groups)
		add_path_column(&table);
	for (uint32_t i = 0; i < methods->count; i++) {
		const struct method *method = &methods->methods[i];

		add_share(&table, methods, method->self);
		add_share(&table, methods, method->total);
		table_take(
			&table,
			describe_text(call_function(&profile->capture, method->function)->label));
		if (!methods->of_groups)
			table_take(&table, describe_origin(profile, method));
	}
	table_print(&table, methods->out);
}
