// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Takes the literals out of a statement.
 *
 * Nothing says which database it is for, and they disagree on where a string ends: 'a\' is whole in
 * PostgreSQL and SQLite, but not in MySQL. So it is read both ways, and whatever is a literal or a
 * comment in either goes. A reading that leaves a whole statement unfinished does not count.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base.h"
#include "report/collect/sql.h"

#define ELLIPSIS "..."

/* What becomes of a byte. Of two readings, the later of these wins. */
enum fate {
	KEPT,
	BLANK,
	LITERAL,
};

struct reading {
	const char *sql, *end;
	bool mysql;
	unsigned char *fates;

	bool unfinished; /* it ends in a string or a comment */
	bool doubtful; /* the other dialect may read it otherwise */
	const char *last; /* the last token that was no blank, or NULL */
	size_t last_len;
	bool in_columns; /* of an INSERT */
};

static char peek(const struct reading *r, const char *at)
{
	return at < r->end ? *at : '\0';
}

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

static const char *skip_word(const struct reading *r, const char *at)
{
	while (is_in_word(peek(r, at)))
		at++;
	return at;
}

static bool spells(const char *at, size_t len, const char *word)
{
	return len == strlen(word) && !strncasecmp(at, word, len);
}

static bool follows(const struct reading *r, const char *characters)
{
	return r->last_len == 1 && is_one_of(*r->last, characters);
}

static const char *unfinished(struct reading *r)
{
	r->unfinished = true;
	return r->end;
}

static const char *skip_quoted(struct reading *r, const char *at, bool backslashes)
{
	const char quote = *at++;

	for (; at < r->end; at++) {
		r->doubtful |= *at == '\\';
		if ((*at == '\\' && backslashes) || (*at == quote && peek(r, at + 1) == quote))
			at += at + 1 < r->end;
		else if (*at == quote)
			return at + 1;
	}
	return unfinished(r);
}

/* $1 is a parameter, and $tag$ opens a string. NULL for anything else. */
static const char *skip_dollar(struct reading *r, const char *at)
{
	const char *body = at + 1, *close;

	if (isdigit((unsigned char)peek(r, body)))
		return skip_word(r, body);
	while (peek(r, body) != '$' && is_in_word(peek(r, body)))
		body++;
	if (peek(r, body++) != '$')
		return NULL;
	close = memmem(body, r->end - body, at, body - at);
	return close ? close + (body - at) : unfinished(r);
}

/* Only PostgreSQL's nest. */
static const char *skip_block_comment(struct reading *r, const char *at)
{
	int depth = 1;

	for (at += 2; at < r->end; at++) {
		if (*at == '*' && peek(r, at + 1) == '/') {
			if (!--depth)
				return at + 2;
			at++;
		} else if (*at == '/' && peek(r, at + 1) == '*') {
			r->doubtful = true;
			depth += !r->mysql;
			at += !r->mysql;
		}
	}
	return unfinished(r);
}

/* NULL if none starts here. */
static const char *skip_comment(struct reading *r, const char *at)
{
	const char next = peek(r, at + 1);
	bool to_end_of_line = false;

	if (*at == '/' && next == '*')
		return skip_block_comment(r, at);
	if (*at == '-' && next == '-') {
		r->doubtful = true;
		to_end_of_line = !r->mysql || (unsigned char)peek(r, at + 2) <= ' ';
	} else if (*at == '#' && next != '>') {
		r->doubtful = true;
		to_end_of_line = r->mysql;
	}
	return to_end_of_line ? memchr(at, '\n', r->end - at) ?: r->end : NULL;
}

/* With its sign, if that can be no subtraction. NULL if none starts here. */
static const char *skip_number(const struct reading *r, const char *at)
{
	at += is_one_of(*at, "+-") && follows(r, "([,=<>");
	at += peek(r, at) == '.';
	if (!isdigit((unsigned char)peek(r, at)))
		return NULL;
	while (is_in_word(peek(r, at)) || peek(r, at) == '.' ||
	       (is_one_of(peek(r, at), "+-") && tolower((unsigned char)at[-1]) == 'e' &&
		isdigit((unsigned char)peek(r, at + 1))))
		at++;
	return at;
}

/* MySQL and SQLite take "this" for a string too, so it is kept only where no string can stand. */
static bool is_name(const struct reading *r, const char *at, const char *end)
{
	static const char *const leaders[] = { "FROM", "JOIN", "INTO",	"UPDATE",
					       "SET",  "AS",   "TABLE", "RETURNING" };

	if (end - at < 2 || skip_word(r, at + 1) != end - 1)
		return false;
	if (follows(r, ".") || peek(r, end) == '.' || r->in_columns)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(leaders); i++)
		if (spells(r->last, r->last_len, leaders[i]))
			return true;
	/* The further columns of an UPDATE. */
	return follows(r, ",") && r->end - end >= 2 && !memcmp(end, " =", 2) &&
	       spells(r->sql, skip_word(r, r->sql) - r->sql, "UPDATE");
}

static enum fate read_word(struct reading *r, const char *at, const char **end)
{
	const size_t len = (*end = skip_word(r, at)) - at;

	/* As in x'00ff', E'\n' and _utf8'text'. */
	if (peek(r, *end) == '\'' && (len == 1 || *at == '_')) {
		*end = skip_quoted(r, *end, r->mysql || spells(at, len, "E"));
		return LITERAL;
	}
	if (!follows(r, ".") && !spells(r->last, r->last_len, "INTO"))
		r->in_columns = spells(at, len, "INTO");
	if (spells(at, len, "TRUE") || spells(at, len, "FALSE") ||
	    (spells(at, len, "NULL") && follows(r, "([,=")))
		return LITERAL;
	return KEPT;
}

static enum fate read_token(struct reading *r, const char *at, const char **end)
{
	*end = skip_comment(r, at);
	if (*end)
		return BLANK;
	*end = *at == '$' ? skip_dollar(r, at) : skip_number(r, at);
	if (*end)
		return LITERAL;
	if (is_in_word(*at))
		return read_word(r, at, end);

	if (is_one_of(*at, "'\"`")) {
		*end = skip_quoted(r, at, r->mysql && *at != '`');
		if (*at == '`')
			return r->unfinished ? LITERAL : KEPT;
		return *at == '"' && !r->unfinished && is_name(r, at, *end) ? KEPT : LITERAL;
	}
	*end = at + 1;
	return *at == '?' ? LITERAL : (unsigned char)*at <= ' ' ? BLANK : KEPT;
}

static struct reading read_as(const char *sql, size_t len, bool mysql)
{
	struct reading r = { .sql = sql, .end = sql + len, .mysql = mysql };

	r.fates = xzalloc(len + 1);
	for (const char *at = sql, *end; at < r.end; at = end) {
		const enum fate fate = read_token(&r, at, &end);

		memset(r.fates + (at - sql), fate, end - at);
		if (fate != BLANK) {
			r.last = at;
			r.last_len = end - at;
		}
	}
	return r;
}

/* The caller frees them. */
static unsigned char *find_fates(const char *sql, size_t len, bool cut)
{
	const struct reading standard = read_as(sql, len, false);
	const struct reading mysql = standard.doubtful ? read_as(sql, len, true) : standard;
	unsigned char *fates = standard.fates;

	if (standard.doubtful) {
		for (size_t i = 0; i < len && (cut || !mysql.unfinished || standard.unfinished);
		     i++)
			if (mysql.fates[i] > fates[i] ||
			    (!cut && standard.unfinished && !mysql.unfinished))
				fates[i] = mysql.fates[i];
		free(mysql.fates);
	}

	/* Where the quotes do not pair up, as in 'O'Hara', anything may have been meant as text. */
	if (!cut && standard.unfinished && mysql.unfinished) {
		const size_t first = strcspn(sql, "'\"");

		memset(fates + first, LITERAL, len - first);
	}
	return fates;
}

/* If @out ends in @tail, takes off all but its first @kept bytes. */
static bool shorten(const char *out, size_t *len, const char *tail, size_t kept)
{
	const size_t tail_len = strlen(tail);

	if (*len < tail_len || memcmp(out + *len - tail_len, tail, tail_len))
		return false;
	*len -= tail_len - kept;
	return true;
}

/* Or a statement would be another for each length of its list, and each number of its rows. */
static void fold_lists(const char *out, size_t *len)
{
	static const struct {
		const char *tail;
		size_t kept;
	} folds[] = {
		{ "(?, ?", 2 }, { "(?,?", 2 },	   { "[?, ?", 2 },
		{ "[?,?", 2 },	{ "(?), (?)", 3 }, { "(?),(?)", 3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(folds); i++)
		if (shorten(out, len, folds[i].tail, folds[i].kept))
			return;
}

char *sql_scrub(const char *given, size_t len, bool cut)
{
	char *sql = memcpy(xzalloc(len + 1), given, len), *out = xzalloc(len + sizeof(ELLIPSIS));
	unsigned char *fates = find_fates(sql, len, cut);
	size_t used = 0;

	for (size_t i = 0; i < len; i++) {
		if (fates[i] == KEPT)
			out[used++] = sql[i];
		else if (fates[i] == BLANK && used && out[used - 1] != ' ')
			out[used++] = ' ';
		else if (fates[i] == LITERAL && (!i || fates[i - 1] != LITERAL))
			out[used++] = '?';
		else
			continue;
		if (is_one_of(out[used - 1], "?)"))
			fold_lists(out, &used);
	}
	shorten(out, &used, " ", 0);
	if (cut)
		shorten(out, &used, "?,", 1);
	strcpy(out + used, cut ? ELLIPSIS : "");
	free(fates);
	free(sql);
	return out;
}
