// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Spells the pieces of a label.
 *
 * This is done here and not by the collector, so that an expression sees the label that a report
 * shows, and so that no path or header leaves the kernel.
 */
#include "expr/labels.h"

/* Longer than the words in URLs, and shorter than a token of only letters would have to be. */
#define MAX_WORD 24

/* In "00-TRACE-SPAN-FLAGS"; see section 3.2 of the W3C's Trace Context. */
#define TRACE_AT 3
#define SPAN_AT (TRACE_AT + RPROF_TRACE_ID_LEN + 1)
#define FLAGS_AT (SPAN_AT + RPROF_SPAN_ID_LEN + 1)
#define TRACEPARENT_LEN (FLAGS_AT + 2)

static void put(struct rprof_spelled *out, const char *from, u32 len)
{
	const u32 fits = min_t(u32, len, out->room - out->len);

	memcpy(out->text + out->len, from, fits);
	out->len += fits;
	out->cut |= fits < len;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
	return c >= 'a' && c <= 'z';
}

/* An id of only zeroes stands for none. */
static bool put_hex(struct rprof_spelled *out, const u8 *from, u32 len)
{
	static const char digits[] = "0123456789abcdef";
	u8 any = 0;

	for (; len && out->room - out->len >= 2; len--, from++) {
		out->text[out->len++] = digits[*from >> 4];
		out->text[out->len++] = digits[*from & 0xf];
		any |= *from;
	}
	out->cut |= !!len;
	return any;
}

/* Small letters, perhaps joined by _ or -; or a version, as in "v2". */
static bool is_word(const char *text, u32 len)
{
	u32 i;

	if (len > MAX_WORD || !is_letter(*text))
		return false;
	if (*text == 'v' && (len == 2 || len == 3) && is_digit(text[1]))
		return is_digit(text[len - 1]);
	for (i = 1; i < len; i++)
		if (!is_letter(text[i]) && text[i] != '_' && text[i] != '-')
			return false;
	return true;
}

static void put_path(struct rprof_spelled *out, const char *path, u32 len)
{
	u32 end = 1;

	while (end < len && end <= MAX_WORD + 1 && path[end] != '/')
		end++;
	if (!len || (len == 1 && *path == '/')) {
		put(out, "/", 1);
		return;
	}
	if (*path == '/' && end > 1 && is_word(path + 1, end - 1)) {
		put(out, path, end);
		if (end + 1 >= len)
			return;
	}
	put(out, "/*", 2);
}

static bool is_id(const char *text, u32 len)
{
	bool any = false;

	for (; len; len--, text++) {
		if (!is_digit(*text) && (*text < 'a' || *text > 'f'))
			return false;
		any |= *text != '0';
	}
	return any && *text == '-';
}

static bool put_traceparent(struct rprof_spelled *out, bool span, const char *header, u32 len)
{
	if (len < TRACEPARENT_LEN || header[TRACE_AT - 1] != '-' ||
	    !is_id(header + TRACE_AT, RPROF_TRACE_ID_LEN) ||
	    !is_id(header + SPAN_AT, RPROF_SPAN_ID_LEN))
		return false;
	put(out, header + (span ? SPAN_AT : TRACE_AT),
	    span ? RPROF_SPAN_ID_LEN : RPROF_TRACE_ID_LEN);
	return true;
}

bool rprof_spell(struct rprof_spelled *out, enum rprof_spelling spelling, enum rprof_clause clause,
		 const char *from, u32 len)
{
	switch (spelling) {
	case RPROF_SPELL_HEX:
		return put_hex(out, (const u8 *)from, len);
	case RPROF_SPELL_TRACEPARENT:
		return put_traceparent(out, clause == RPROF_CLAUSE_SPAN_ID, from, len);
	case RPROF_SPELL_PATH:
		put_path(out, from, len);
		return true;
	default:
		put(out, from, len);
		return true;
	}
}
