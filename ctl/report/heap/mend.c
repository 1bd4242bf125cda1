// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Escapes the names that ObjectSpace.dump_all writes as they are. A name may have any byte, so its
 * end is known only by the members that follow it; see dump_object() in objspace_dump.c.
 */
#include <ctype.h>
#include <string.h>

#include "lib/heap_format.h"
#include "report/heap/mend.h"

#define KEY(name) ", \"" name "\":"
#define TEXT_KEY(name) KEY(name) "\""

/*
 * In a method's name, Ruby 3.0 and 3.1 write this for each byte above 127: the start of an escape,
 * a NUL, and whatever their buffer held before.
 */
#define LOST_BYTE "\\u00ff\0"
#define LOST_BYTE_SIZE 12
#define REPLACEMENT "\\ufffd"
#define UNICODE_ESCAPE_SIZE 6

struct span {
	const char *start, *end;
};

struct mender {
	struct text_stream copy; /* opened by the first name that needs it */
	const char *copied; /* up to here */
};

static bool has_at(struct span text, const char *at, const char *word)
{
	return (size_t)(text.end - at) >= strlen(word) && !memcmp(at, word, strlen(word));
}

static const char *find_first(struct span text, const char *word)
{
	return memmem(text.start, text.end - text.start, word, strlen(word));
}

static const char *find_last(struct span text, const char *word)
{
	const char *at = text.end;

	do
		at = memrchr(text.start, *word, at - text.start);
	while (at && !has_at(text, at, word));
	return at;
}

/* Of a line that starts with OBJECT_LINE. */
static const char *after_address(const char *line)
{
	line += strlen(OBJECT_LINE);
	return line + strspn(line, "0123456789abcdefx");
}

bool is_as_ruby_wrote(const char *line)
{
	return !strncmp(line, OBJECT_LINE, strlen(OBJECT_LINE)) &&
	       !strncmp(after_address(line), "\"" KEY("type"), strlen("\"" KEY("type")));
}

const char *mark_as_mended(FILE *out, const char *line)
{
	const char *space = after_address(line) + strlen("\",");

	fwrite(line, 1, space - line, out);
	return space + 1;
}

static bool needs_escape(char byte)
{
	return (unsigned char)byte < ' ' || byte == '"' || byte == '\\';
}

static bool is_lost_byte(struct span name, const char *at)
{
	return name.end - at >= LOST_BYTE_SIZE && !memcmp(at, LOST_BYTE, sizeof(LOST_BYTE) - 1);
}

/* The size of the escape at @at, if it is one that dump_append_string_value() writes; else 0. */
static size_t escape_size(struct span name, const char *at)
{
	if (name.end - at < 2 || *at != '\\')
		return 0;
	if (at[1] && strchr("\"\\btfnr", at[1]))
		return 2;
	if (is_lost_byte(name, at))
		return LOST_BYTE_SIZE;
	if (has_at(name, at, "\\u007f") ||
	    (name.end - at >= UNICODE_ESCAPE_SIZE &&
	     (has_at(name, at, "\\u000") || has_at(name, at, "\\u001")) &&
	     isxdigit((unsigned char)at[UNICODE_ESCAPE_SIZE - 1])))
		return UNICODE_ESCAPE_SIZE;
	return 0;
}

/* Some members are escaped by the newer Rubies alone, and a dump does not say which wrote it. */
static bool is_escaped(struct span name)
{
	for (const char *at = name.start; at < name.end; at += escape_size(name, at) ?: 1)
		if (needs_escape(*at) && !escape_size(name, at))
			return false;
	return true;
}

/* Returns where to write what stands for @name. */
static FILE *replace(struct mender *m, struct span name)
{
	if (!m->copy.out) {
		text_stream_open(&m->copy);
		m->copied = mark_as_mended(m->copy.out, m->copied);
	}
	fwrite(m->copied, 1, name.start - m->copied, m->copy.out);
	m->copied = name.end;
	return m->copy.out;
}

static void mend_raw(struct mender *m, struct span name)
{
	const char *at = name.start;
	FILE *out;

	while (at < name.end && !needs_escape(*at))
		at++;
	if (at == name.end)
		return;
	out = replace(m, name);
	for (at = name.start; at < name.end; at++)
		if (needs_escape(*at))
			fprintf(out, "\\u%04x", *at);
		else
			fputc(*at, out);
}

static void mend_unless_escaped(struct mender *m, struct span name)
{
	if (!is_escaped(name)) {
		mend_raw(m, name);
	} else if (memchr(name.start, '\0', name.end - name.start)) {
		FILE *out = replace(m, name);

		for (const char *at = name.start; at < name.end; at += escape_size(name, at) ?: 1)
			if (is_lost_byte(name, at))
				fputs(REPLACEMENT, out);
			else
				fwrite(at, 1, escape_size(name, at) ?: 1, out);
	}
}

/* The members that can follow a title. A class always has references, and a T_DATA may have none. */
#define CLASS_FOLLOWERS 2
static const char *const followers[] = {
	KEY("singleton") "true", KEY("references") "[", TEXT_KEY("file"),
	KEY("generation"),	 KEY("memsize"),
};

/* The quote that ends the name of a class or of a T_DATA's type. */
static const char *end_of_title(struct span rest, size_t nr_followers)
{
	for (const char *at = rest.start; (at = memchr(at, '"', rest.end - at)); at++)
		for (size_t i = 0; i < nr_followers; i++)
			if (has_at(rest, at + 1, followers[i]))
				return at;
	return NULL;
}

/* An object has one of these at most, before its references. Returns what follows it. */
static struct span mend_title(struct mender *m, struct span text)
{
	static const struct {
		const char *key;
		void (*mend)(struct mender *m, struct span name);
		size_t nr_followers;
	} titles[] = {
		{ TEXT_KEY("name"), mend_unless_escaped, CLASS_FOLLOWERS },
		{ TEXT_KEY("real_class_name"), mend_raw, CLASS_FOLLOWERS },
		{ TEXT_KEY("struct"), mend_raw, ARRAY_SIZE(followers) },
	};

	for (const char *at = text.start; (at = memchr(at, ',', text.end - at)); at++) {
		if (has_at(text, at, KEY("references")) || has_at(text, at, TEXT_KEY("file")))
			return (struct span){ at, text.end };
		for (size_t i = 0; i < ARRAY_SIZE(titles); i++) {
			struct span name;

			if (!has_at(text, at, titles[i].key))
				continue;
			name.start = at + strlen(titles[i].key);
			name.end = end_of_title((struct span){ name.start, text.end },
						titles[i].nr_followers);
			if (name.end)
				titles[i].mend(m, name);
			return (struct span){ name.end ?: name.start, text.end };
		}
	}
	return (struct span){ text.end, text.end };
}

/* The text of the member whose key starts at @key, if a quote is the last byte before @end. */
static bool text_of(const char *key, const char *spelling, const char *end, struct span *name)
{
	*name = (struct span){ key + strlen(spelling), end - 1 };
	return name->start <= name->end && *name->end == '"';
}

/* A file comes with a generation, and a line and a method may stand between the two. */
static void mend_site(struct mender *m, struct span text)
{
	const char *file_key = find_first(text, TEXT_KEY("file")), *method_key, *line_key, *end;
	struct span file, method;

	if (!file_key)
		return;
	text.start = file_key + strlen(TEXT_KEY("file"));
	text.end = find_last(text, KEY("generation"));
	if (!text.end)
		return;

	method_key = find_last(text, TEXT_KEY("method"));
	if (method_key && text_of(method_key, TEXT_KEY("method"), text.end, &method))
		text.end = method_key;
	else
		method_key = NULL;
	line_key = find_last(text, KEY("line"));
	end = line_key && isdigit((unsigned char)text.end[-1]) ? line_key : text.end;

	if (text_of(file_key, TEXT_KEY("file"), end, &file))
		mend_raw(m, file);
	if (method_key)
		mend_unless_escaped(m, method);
}

char *mend(const char *text, size_t *len)
{
	const struct span all = { text, text + *len };
	struct mender m = { .copied = text };

	mend_site(&m, mend_title(&m, all));
	if (!m.copy.out)
		return NULL;
	fwrite(m.copied, 1, all.end - m.copied, m.copy.out);
	text_stream_close(&m.copy);
	*len = m.copy.len;
	return m.copy.text;
}
