// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the words and literals of an expression. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "control/expr/lex.h"

#define MAX_CODE_POINT 0x10ffff

void lex_fail(struct lexer *lex, const char *where, const char *format, ...)
{
	va_list args;

	lex->at = "";
	if (lex->mistake)
		return;
	lex->mistake = where;
	va_start(args, format);
	vsnprintf(lex->why.text, sizeof(lex->why.text), format, args);
	va_end(args);
}

const char *lex_peek(struct lexer *lex)
{
	lex->at += strspn(lex->at, " \t\r\n");
	return lex->at;
}

bool lex_accept(struct lexer *lex, const char *token)
{
	if (strncmp(lex_peek(lex), token, strlen(token)))
		return false;
	lex->at += strlen(token);
	return true;
}

void lex_expect(struct lexer *lex, const char *token)
{
	if (!lex_accept(lex, token))
		lex_fail(lex, lex->at, "expected '%s'", token);
}

static bool starts_name(unsigned char c)
{
	return isalpha(c) || c == '_' || c >= 0x80;
}

struct span lex_name(struct lexer *lex)
{
	const char *start = lex->at;

	if (starts_name(*start))
		while (starts_name(*lex->at) || isdigit((unsigned char)*lex->at))
			lex->at++;
	return (struct span){ start, lex->at - start };
}

bool lex_accept_word(struct lexer *lex, const char *word)
{
	const char *start = lex_peek(lex);

	if (span_is(lex_name(lex), word))
		return true;
	lex->at = start;
	return false;
}

bool span_is(struct span span, const char *text)
{
	return span.len == strlen(text) && !memcmp(span.data, text, span.len);
}

/* More than any base for what is no digit. */
static unsigned int digit_value(unsigned char c)
{
	return isdigit(c) ? c - '0' : isxdigit(c) ? tolower(c) - 'a' + 10 : 16;
}

/* Skips digits, which single underscores may part. */
static const char *skip_digits(const char *at, unsigned int base)
{
	while (digit_value(*at) < base)
		at += at[1] == '_' && digit_value(at[2]) < base ? 2 : 1;
	return at;
}

static unsigned int read_base(const char **at)
{
	static const char letters[] = "xbod";
	static const unsigned int bases[] = { 16, 2, 8, 10 };
	const unsigned char next = (*at)[1];
	const char *letter;

	if (**at != '0' || !next)
		return 10;
	letter = strchr(letters, tolower(next));
	if (!letter)
		return isdigit(next) || next == '_' ? 8 : 10;
	*at += 2;
	return bases[letter - letters];
}

/* Where a fraction and an exponent end, if any follow the digits that end at @at. */
static const char *skip_fraction(const char *at)
{
	if (*at == '.' && digit_value(at[1]) < 10)
		at = skip_digits(at + 1, 10);
	if (*at == 'e' || *at == 'E') {
		const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');

		if (digit_value(*digits) < 10)
			at = skip_digits(digits, 10);
	}
	return at;
}

static uint64_t float_bits(const char *start, const char *end)
{
	char *text = xzalloc(end - start + 1), *to = text;
	uint64_t bits;
	double real;

	for (; start < end; start++)
		if (*start != '_')
			*to++ = *start;
	real = strtod(text, NULL);
	free(text);
	memcpy(&bits, &real, sizeof(bits));
	return bits;
}

static void read_number(struct lexer *lex, struct literal *literal)
{
	const char *start = lex->at, *at = start + (*start == '-');
	const unsigned int base = read_base(&at);
	const char *end = skip_digits(at, base);
	const uint64_t limit = (uint64_t)INT64_MAX + (*start == '-');
	uint64_t value = 0;

	lex->at = base == 10 && end > at ? skip_fraction(end) : end;
	if (end == at || starts_name(*lex->at) || digit_value(*lex->at) < 10) {
		lex_fail(lex, lex->at, "expected a digit in base %u", base);
	} else if (lex->at > end) {
		*literal = (struct literal){ .type = RPROF_T_FLOAT,
					     .word = float_bits(start, lex->at) };
		return;
	}

	for (; at < end; at++) {
		if (*at == '_')
			continue;
		if (value > (limit - digit_value(*at)) / base)
			lex_fail(lex, start, "this does not fit in 64 bits with a sign");
		value = value * base + digit_value(*at);
	}
	*literal =
		(struct literal){ .type = RPROF_T_INTEGER, .word = *start == '-' ? -value : value };
}

static uint32_t read_digits(struct lexer *lex, unsigned int base, int least, int most)
{
	uint32_t value = 0;
	int count;

	for (count = 0; count < most && digit_value(*lex->at) < base; count++)
		value = value * base + digit_value(*lex->at++);
	if (count < least)
		lex_fail(lex, lex->at, "expected a digit in base %u", base);
	return value;
}

/* What follows "\u". Returns the number of bytes. */
static size_t read_code_point(struct lexer *lex, char *to)
{
	const char *start = lex->at;
	const bool braces = *start == '{';
	uint32_t c;
	size_t len;

	lex->at += braces;
	c = braces ? read_digits(lex, 16, 1, 6) : read_digits(lex, 16, 4, 4);
	if (braces)
		lex_expect(lex, "}");
	if (c > MAX_CODE_POINT || (c >= 0xd800 && c <= 0xdfff))
		lex_fail(lex, start, "Unicode has no such character");

	len = 1 + (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
	for (size_t i = len - 1; i; i--, c >>= 6)
		to[i] = 0x80 | (c & 0x3f);
	to[0] = len > 1 ? 0xff00 >> len | c : c;
	return len;
}

/* What follows a backslash between double quotes. Returns the number of bytes. */
static size_t read_escape(struct lexer *lex, char *to)
{
	static const char letters[] = "abefnrstv", meanings[] = "\a\b\033\f\n\r \t\v";
	const char c = *lex->at;

	if (digit_value(c) < 8) {
		*to = read_digits(lex, 8, 1, 3);
		return 1;
	}

	lex->at++;
	if (c == 'u')
		return read_code_point(lex, to);
	if (strchr("cCM\n", c))
		lex_fail(lex, lex->at - 2, "write this byte as \\xNN");
	if (c == 'x')
		*to = read_digits(lex, 16, 1, 2);
	else
		*to = strchr(letters, c) ? meanings[strchr(letters, c) - letters] : c;
	return 1;
}

static struct span read_quoted(struct lexer *lex, char *buffer)
{
	const char *start = lex->at++;
	const char quote = *start;
	size_t len = 0;

	while (*lex->at && *lex->at != quote) {
		char bytes[4] = { *lex->at++ };
		const char next = *lex->at;
		size_t count = 1;

		if (bytes[0] == '\\' && quote == '"' && next)
			count = read_escape(lex, bytes);
		else if (bytes[0] == '\\' && (next == '\\' || next == quote))
			bytes[0] = *lex->at++;
		else if (bytes[0] == '#' && quote == '"' && next == '{')
			lex_fail(lex, lex->at - 1,
				 "a string cannot interpolate; capture each part, or write \\#");

		if (len + count > RPROF_MAX_TEXT) {
			lex_fail(lex, start, "a string may have %d bytes; use start_with?",
				 RPROF_MAX_TEXT);
			break;
		}
		memcpy(buffer + len, bytes, count);
		len += count;
	}

	if (*lex->at)
		lex->at++;
	else
		lex_fail(lex, start, "this string has no closing %c", quote);
	return (struct span){ buffer, len };
}

static struct span read_symbol(struct lexer *lex, char *buffer)
{
	const char *start = ++lex->at;

	if (*start == '"' || *start == '\'')
		return read_quoted(lex, buffer);

	lex->at += *start == '$' ? 1 : strspn(start, "@");
	if (!lex_name(lex).len) {
		lex_fail(lex, start, "expected a symbol's name; quote an odd one, as in :\"+\"");
		return (struct span){ start, 0 };
	}
	if (*lex->at && strchr("?!=", *lex->at) && lex->at[1] != '=' && starts_name(*start))
		lex->at++;
	return (struct span){ start, lex->at - start };
}

static bool starts_constant(const char *at)
{
	return isupper((unsigned char)at[strncmp(at, "::", 2) ? 0 : 2]);
}

static struct span read_constant(struct lexer *lex)
{
	const char *start = lex->at + strspn(lex->at, ":");

	do {
		lex->at += strspn(lex->at, ":");
		lex_name(lex);
	} while (starts_constant(lex->at));
	return (struct span){ start, lex->at - start };
}

bool lex_literal(struct lexer *lex, struct literal *literal, char buffer[RPROF_MAX_TEXT])
{
	const char *at = lex_peek(lex);

	if (digit_value(at[*at == '-']) < 10)
		read_number(lex, literal);
	else if (*at == '"' || *at == '\'')
		*literal = (struct literal){ .type = RPROF_T_STRING,
					     .text = read_quoted(lex, buffer) };
	else if (starts_constant(at))
		*literal = (struct literal){ .type = RPROF_T_CLASS, .text = read_constant(lex) };
	else if (*at == ':')
		*literal = (struct literal){ .type = RPROF_T_SYMBOL,
					     .text = read_symbol(lex, buffer) };
	else
		return false;
	return true;
}
