// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads names such as Shop::Cart#add. */
#include <ctype.h>
#include <rprof/inspect.h>
#include <string.h>

#include "lib/method_name.h"

size_t constant_length(const char *text)
{
	size_t len = 0;

	while (isalnum((unsigned char)text[len]) || text[len] == '_' || text[len] & 0x80)
		len++;
	return isupper((unsigned char)*text) || *text & 0x80 ? len : 0;
}

const char *skip_colons(const char *text)
{
	return strncmp(text, "::", 2) ? text : text + 2;
}

int method_check_name(const char *name, struct error *err)
{
	const char *at = skip_colons(name);
	int parts = 1;

	while (constant_length(at) && ++parts <= RPROF_MAX_NAME_PARTS) {
		at += constant_length(at);
		if ((*at == '#' || *at == '.') && at[1] && !strpbrk(at, " \t\r\n("))
			return 0;
		if (skip_colons(at) == at)
			break;
		at += 2;
	}
	return fail(
		err,
		"'%s' names no method; write Shop::Cart#add for an instance's, Shop::Cart.find for a class's, or Object#main for one at the top level",
		name);
}
