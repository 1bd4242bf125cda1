// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds which frameworks a live process has loaded, by the constants that hold their versions. */
#include "inspect/framework/detect.h"
#include "inspect/ruby/classes.h"
#include "lib/method_name.h"

#define VERSION_CHARACTERS "0123456789.-abcdefghijklmnopqrstuvwxyz"

/* The value of the constant that *@at names, or 0. Leaves *@at after the name. */
static u64 find_constant(struct rprof_reader *r, u64 object, const char **at)
{
	u64 value = object;

	do {
		const char *part = skip_colons(*at);
		const size_t len = constant_length(part);
		u64 scope = value, entry;
		u32 serial = 0;

		entry = is_class(r, value) ?
				class_lookup(r, &scope, CLASS_CONSTANTS, part, len, &serial) :
				0;
		/* A class inherits the constants of the top level, where another VERSION may be. */
		if (!entry || (scope == object && value != object))
			return 0;
		value = constant_value(r, entry);
		*at = part + len;
	} while (**at == ':' && !constant_is_autoload(value));
	return constant_is_autoload(value) ? 0 : value;
}

/* 7 stands for 7.0.8 and 7.2.2.1, but not for 70. */
static bool is_known(const char *version, const char *known)
{
	for (size_t len; (len = next_word(&known)); known += len)
		if (!strncmp(version, known, len) && (!version[len] || version[len] == '.'))
			return true;
	return false;
}

static void detect(const struct framework_file *file, u32 bit, struct rprof_reader *r, u64 object,
		   struct rprof_loaded_frameworks *loaded, FILE *notices)
{
	const char *known = file->values[KEYWORD_VERSION];
	const u64 value = find_constant(r, object, &known);
	char version[32] = "";

	if ((rprof_flags(r, value) & T_MASK) == T_STRING)
		string_text(r, value, version, sizeof(version));
	if (!value || r->failure)
		return;
	if (is_known(version, known)) {
		loaded->known |= bit;
		return;
	}
	loaded->unknown |= bit;
	version[strspn(version, VERSION_CHARACTERS)] = '\0';
	next_word(&known);
	fprintf(notices,
		"%s %s gives records no fields, as rprof knows only these versions: %s; describe yours with --framework\n",
		file->values[KEYWORD_FRAMEWORK], *version ? version : "of no readable version",
		known);
}

bool frameworks_detect(const struct framework_files *files, struct rprof_reader *r,
		       const struct ruby *ruby, struct rprof_loaded_frameworks *loaded,
		       FILE *notices)
{
	bool whole = true;

	for (uint32_t i = 0; i < files->count; i++) {
		const u32 bit = 1U << i;

		if ((loaded->known | loaded->unknown) & bit)
			continue;
		if (!files->list[i].values[KEYWORD_VERSION])
			loaded->known |= bit;
		else if (classes_readable(ruby))
			detect(&files->list[i], bit, r, object_class(r, ruby), loaded, notices);
		whole &= !rprof_recover(r);
	}
	return whole;
}
