// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Refuses a second value for an option that holds one. */
#include <assert.h>
#include <string.h>

#include "lib/once.h"
#include "lib/options.h"

int once_take(struct once *once, const struct option *options, int option, const char *value)
{
	const size_t row = option_row(options, option) - options;

	assert(row < MAX_OPTIONS);
	if (!options[row].has_arg)
		return EXIT_DONE;
	if (once->values[row] && strcmp(once->values[row], value))
		return complain(EXIT_USAGE, "--%s is given twice, and holds one value; drop one",
				options[row].name);
	once->values[row] = value;
	return EXIT_DONE;
}
