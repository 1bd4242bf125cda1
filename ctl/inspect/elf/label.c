// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Turns a function's symbol into the name that its author gave it.
 *
 * libiberty bounds its stack, but not its time: a symbol may refer back to its own parts, and so
 * double in size every few bytes. It is stopped when it has printed too much, and is not given
 * what makes it work without printing.
 */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "inspect/elf/label.h"
#include "lib/base.h"

/* After lib/base.h, as it has an ARRAY_SIZE too. */
#if __has_include("libiberty/demangle.h")
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BASE_62 DIGITS CAPITALS "abcdefghijklmnopqrstuvwxyz"

/* libiberty refuses a longer symbol of C++, for the sake of its stack. */
#define MAX_CXX (DEMANGLE_RECURSION_LIMIT / 2)
/* Each may double the search for a parameter pack. */
#define MAX_SUBSTITUTIONS 16

/* Of GCC and of LLVM. A number may follow, or stand alone. */
static const char *const suffixes[] = {
	"cold",	      "isra", "part",	     "constprop", "lto_priv",
	"localalias", "llvm", "specialized", "__uniq",
};

/* Two dots are Rust's "::", and Go has a dot after a package. */
static bool is_suffix(const char *dot)
{
	const char *word = dot + 1;
	const size_t len = strcspn(word, ".");

	if (!len || dot[-1] == '.')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (strlen(suffixes[i]) == len && !memcmp(word, suffixes[i], len))
			return true;
	return strspn(word, DIGITS) == len;
}

static bool cut_suffixes(char *name)
{
	if (!name[0])
		return false;
	*strchrnul(name + 1, '@') = '\0';
	for (char *dot = name; (dot = strchr(dot + 1, '.'));) {
		if (is_suffix(dot)) {
			const bool cold = strstr(dot, ".cold");

			*dot = '\0';
			return cold;
		}
	}
	return false;
}

/* Whether it binds over 62 lifetimes, each of which is counted even where none is printed. */
static bool rust_is_endless(const char *name)
{
	for (const char *at = name; (at = strchr(at + 1, 'G'));) {
		const size_t digits = strspn(at + 1, BASE_62);

		if (strchr("FD", at[-1]) && digits > 1 && at[1 + digits] == '_')
			return true;
	}
	return false;
}

/* How much of it is safe. The name comes before the parameters, so that is nearly always enough. */
static size_t cxx_safe_length(const char *name)
{
	unsigned int substitutions = 0;
	bool has_pack = false;
	size_t len;

	for (len = 0; len < MAX_CXX && name[len]; len++) {
		const char *at = name + len;

		has_pack |= !strncmp(at, "Dp", 2) || !strncmp(at, "sp", 2) || !strncmp(at, "sZ", 2);
		substitutions += *at == 'S' && at[1 + strspn(at + 1, DIGITS CAPITALS)] == '_';
		if (has_pack && substitutions > MAX_SUBSTITUTIONS)
			break;
	}
	return len;
}

struct output {
	char *text;
	size_t len;
	jmp_buf full;
};

static void append(const char *text, size_t len, void *data)
{
	struct output *output = data;

	if (len >= LABEL_SIZE - output->len)
		longjmp(output->full, 1);
	memcpy(output->text + output->len, text, len);
	output->len += len;
	output->text[output->len] = '\0';
}

static bool run(typeof(rust_demangle_callback) *demangler, const char *name, char *label)
{
	struct output output = { .text = label };

	if (setjmp(output.full))
		return false;
	return demangler(name, DMGL_NO_OPTS, append, &output) && output.len;
}

static bool demangle(const char *name, char *label)
{
	char safe[MAX_CXX + 1];

	if (!strncmp(name, "_R", 2))
		return !rust_is_endless(name) && run(rust_demangle_callback, name, label);
	if (strncmp(name, "_Z", 2))
		return false;
	/* Rust's older symbols are valid as C++ too, where their hash would show. */
	if (run(rust_demangle_callback, name, label))
		return true;
	snprintf(safe, sizeof(safe), "%.*s", (int)cxx_safe_length(name), name);
	return run(cplus_demangle_v3_callback, safe, label);
}

bool label_of_symbol(const char *symbol, char label[LABEL_SIZE])
{
	char name[LABEL_SIZE];
	bool cold;

	snprintf(name, sizeof(name), "%.*s", LABEL_SIZE - 1, symbol);
	cold = cut_suffixes(name);
	if (!demangle(name, label))
		strcpy(label, name);
	return cold;
}
