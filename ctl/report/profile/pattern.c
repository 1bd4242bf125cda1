// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Matches labels. Only * is a wildcard, since ? and [] are parts of many a method's name. */
#include <stdlib.h>

#include "lib/log.h"
#include "report/profile/pattern.h"

/* What may come before the part of a label that a name gives. */
#define SEPARATORS " #.:/"

static char *wildcards_as_regex(const char *text)
{
	struct text_stream regex;

	text_stream_open(&regex);
	fputs("(^|[" SEPARATORS "])", regex.out);
	for (const char *at = text; *at; at++) {
		if (*at == '*') {
			fputs(".*", regex.out);
			continue;
		}
		at += *at == '\\' && at[1] == '*';
		if (strchr(".[\\()*+?{|^$", *at))
			fputc('\\', regex.out);
		fputc(*at, regex.out);
	}
	fputc('$', regex.out);
	return text_stream_close(&regex);
}

int pattern_parse(struct pattern *pattern, const char *option, const char *text)
{
	const size_t len = strlen(text);
	const bool is_regex = len > 2 && text[0] == '/' && text[len - 1] == '/';
	char *source, why[128];
	int error;

	pattern_free(pattern);
	pattern->text = text;
	if (!is_regex && !strchr(text, '*'))
		return EXIT_DONE;
	source = is_regex ? xasprintf("%.*s", (int)len - 2, text + 1) : wildcards_as_regex(text);
	pattern->regex = xzalloc(sizeof(*pattern->regex));
	error = regcomp(pattern->regex, source, REG_EXTENDED | REG_NOSUB);
	free(source);
	if (!error)
		return EXIT_DONE;
	regerror(error, pattern->regex, why, sizeof(why));
	return complain(EXIT_USAGE, "%s '%s': %s; write it as for grep -E, or as in 'Cart#*'",
			option, text, why);
}

void pattern_free(struct pattern *pattern)
{
	if (pattern->regex)
		regfree(pattern->regex);
	free(pattern->regex);
	*pattern = (struct pattern){};
}

static bool label_matches(struct capture_text label, const struct pattern *pattern)
{
	const size_t len = strlen(pattern->text);
	regmatch_t whole = { 0, label.len };

	if (!label.data)
		return false;
	if (pattern->regex)
		return !regexec(pattern->regex, label.data, 1, &whole, REG_STARTEND);
	if (label.len < len || memcmp(label.data + label.len - len, pattern->text, len))
		return false;
	return label.len == len ||
	       memchr(SEPARATORS, label.data[label.len - len - 1], strlen(SEPARATORS));
}

/* The "Parser::parse" of "Parser::parse(void (*)(int)) const". */
static struct capture_text without_parameters(struct capture_text label)
{
	const char *last = memrchr(label.data, ')', label.len);
	size_t depth = 0;

	for (size_t at = last ? last - label.data : 0; at; at--) {
		depth += label.data[at] == ')';
		if (label.data[at] == '(' && !--depth)
			return (struct capture_text){ label.data, at };
	}
	return label;
}

bool method_matches(const struct capture_function *function, const struct pattern *pattern)
{
	return label_matches(function->label, pattern) ||
	       label_matches(function->ruby_label, pattern) ||
	       (function->kind == CAPTURE_NATIVE &&
		label_matches(without_parameters(function->label), pattern));
}
