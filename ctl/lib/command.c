// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Keeps the start of a command line, for as long as each word is known to name a program or to be
 * part of a title. Nothing after the first other word is kept, since a value may have spaces.
 */
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base.h"
#include "lib/command.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BRACKETS "()[]<>,;|"
/* Far more than a server's title, and less than is read, so that no word of one has been cut. */
#define MAX_TITLE 512
/* A pattern's cost grows faster than the word's length. A longer word is not known. */
#define MAX_MATCHED MAX_TITLE

/* Ruby's options, as in proc_options() of its ruby.c. After any other, no word is the script. */
#define RUBY_SWITCHES "*([acdhlnpsSUvwy])"
#define RUBY_WITH_NEXT_WORD                                                     \
	"@(-" RUBY_SWITCHES "[CEIrX]|--@(enable|disable|*encoding|dump|parser|" \
	"backtrace-limit|crash-report))"
#define RUBY_ALONE                                                            \
	"@(-" RUBY_SWITCHES "?([CEFIKTWXirx0]*)|--|--@(enable|disable)[-=]*|" \
	"--?([mryz])jit*|--@(debug*|verbose|yydebug))"

/* In a title, what follows such a word is taken for its value. */
#define SECRET_NAME \
	"*@(pass?(w?(or)d|phrase)|pwd|secret|token|key|auth?(orization)|bearer|credential?(s))"

/* These make their titles of a version, a state and the application's name, whatever that is. */
#define KNOWN_SERVER "@(puma|sidekiq|Passenger|resque|thin|pitchfork|solid-queue)?([-:]*)"
/* Beyond a long name of a class, and a Unix time. */
#define MAX_PLAIN_LETTERS 20
#define MAX_PLAIN_DIGITS 10

struct line {
	char *word; /* NULL at the end */
	char *rest;
	char separator;
	const char *end;
	struct text_stream kept;
};

static bool is(const char *word, const char *pattern)
{
	return word && strlen(word) <= MAX_MATCHED && !fnmatch(pattern, word, FNM_EXTMATCH);
}

/* A backslash joins two words, as in what keep() writes. */
static void advance(struct line *line)
{
	char *at = line->rest;

	while (at < line->end && *at == line->separator)
		at++;
	line->word = at < line->end ? at : NULL;
	for (; *at && *at != line->separator; at++) {
		if (line->separator && at[0] == '\\' && at[1] == ' ')
			at++;
	}
	line->rest = at + (at < line->end);
	*at = '\0';
}

static void begin_word(struct line *line)
{
	if (ftell(line->kept.out))
		fputc(' ', line->kept.out);
}

static void keep(struct line *line)
{
	begin_word(line);
	for (const char *at = line->word; *at; at++) {
		if (*at == ' ' && !line->separator)
			fputc('\\', line->kept.out);
		fputc(*at, line->kept.out);
	}
	advance(line);
}

static bool is_program(const char *word)
{
	return word && *word != '-' && !strchr(word, '=') && !strstr(word, "://") &&
	       !strchr(strchrnul(word, ':'), '@') && strcmp(word, COMMAND_MORE);
}

static bool is_ruby(const char *word)
{
	return is(basename(word), "@(mini|)ruby?([-_.0-9]*([!:]))");
}

/* Returns whether the script comes next. */
static bool skip_ruby_options(struct line *line)
{
	while (is(line->word, "-?*")) {
		const bool has_next_word = is(line->word, RUBY_WITH_NEXT_WORD);

		if (is(line->word, "-" RUBY_SWITCHES "e*")) {
			fputs(" -e", line->kept.out);
			return false;
		}
		if (!has_next_word && !is(line->word, RUBY_ALONE) && !is(line->word, "--*=*")) {
			line->word = NULL;
			return false;
		}
		advance(line);
		if (has_next_word)
			advance(line);
	}
	if (line->word && !is_program(line->word))
		fputs(" -", line->kept.out);
	return true;
}

/* As in "ruby bin/bundle exec rake db:migrate". A program of any name may have a script. */
static void keep_programs(struct line *line)
{
	for (bool first = true; is_program(line->word); first = false) {
		const char *name = basename(line->word);

		keep(line);
		if (is_ruby(name)) {
			if (!skip_ruby_options(line))
				return;
		} else if (is(name, "bundle?(r)*([0-9.])") && is(line->word, "exec")) {
			keep(line);
		} else if (!first || is(name, "*.rb") || !is(line->word, "*.rb")) {
			if (is(name, "@(rails|rake)") && is(line->word, "+([a-z_:])"))
				keep(line);
			return;
		}
	}
}

/* A socket's path, or a host and perhaps its port. A user and password alone look much the same. */
static bool is_place(const char *text)
{
	if (*text == '/')
		return !strchr(text, '=');
	if (*text == '[') {
		text += 1 + strspn(text + 1, DIGITS "abcdefABCDEF:.");
		if (*text++ != ']')
			return false;
	} else {
		text += strspn(text, LETTERS DIGITS "-._*");
	}
	return !*text || (*text == ':' && text[1] && !text[1 + strspn(text + 1, DIGITS)]);
}

/* Writes the scheme, host and port of a URL that takes @len bytes, or a socket's path. */
static void keep_url(FILE *out, const char *url, size_t len)
{
	const char *end = url + len, *host = strstr(url, "://") + strlen("://");
	const char *at = memrchr(host, '@', end - host);
	const char *query = host + strcspn(host, "?#;");
	char *place;

	fwrite(url, 1, host - url, out);
	/* A password may have a question mark, and a query an at sign. */
	if (at && query < at) {
		fputs(COMMAND_MORE, out);
		return;
	}
	host = at ? at + 1 : host;
	place = xasprintf("%.*s", (int)((query < end ? query : end) - host), host);
	if (*place != '/')
		place[strcspn(place, "/")] = '\0';
	fputs(is_place(place) ? place : COMMAND_MORE, out);
	free(place);
}

/* Puma lists its addresses as "(tcp://[::]:3000,ssl://0.0.0.0:9292?key=...)". */
static bool keep_urls(struct line *line)
{
	const char *at = line->word, *end = at + strlen(at);
	const bool closed = strchr("([", *at) && strchr(")]", end[-1]);
	FILE *out = line->kept.out;

	if (!is(at + strspn(at, BRACKETS), "+([a-zA-Z0-9+.-])://*"))
		return false;
	begin_word(line);
	for (end -= closed; at < end;) {
		const char *next = strchr(strstr(at, "://"), ',');

		while (next && !is(next, ",@(tcp|ssl|unix)://*"))
			next = strchr(next + 1, ',');
		keep_url(out, at, (next ?: end) - at);
		at = next ?: end;
	}
	fputs(end, out);
	advance(line);
	/* Without a bracket, nothing shows that the URL had no space in it. */
	return closed;
}

static bool is_title_word(const char *word)
{
	const char *start = word + strspn(word, BRACKETS);

	return !strpbrk(word, "=@\"'`{?\\\t\n") && !is(start, "-?*") &&
	       !is(word, "*[],;:(|[]-[-a-z]*") &&
	       fnmatch(SECRET_NAME ":?*", word, FNM_EXTMATCH | FNM_CASEFOLD) &&
	       strcmp(word, COMMAND_MORE);
}

/* Whether it has only names, numbers and versions, as keys and most passwords have not. */
static bool is_plain(const char *word)
{
	while (*(word += strcspn(word, LETTERS DIGITS))) {
		const size_t len = strspn(word, LETTERS DIGITS), v = *word == 'v';

		if ((strspn(word, LETTERS) < len || len > MAX_PLAIN_LETTERS) &&
		    (v + strspn(word + v, DIGITS) < len || len > MAX_PLAIN_DIGITS))
			return false;
		word += len;
	}
	return true;
}

/* Any other program may have put its arguments in its title, after its name. */
static void keep_title(struct line *line)
{
	const char *name = line->word, *limit = name + MAX_TITLE;
	const bool known = is(name, KNOWN_SERVER);
	bool go_on = true;

	while (go_on && line->word && line->rest < limit) {
		if (strstr(line->word, "://")) {
			go_on = keep_urls(line);
			continue;
		}
		if (!is_title_word(line->word) ||
		    !(known || line->word == name || is_plain(line->word)))
			return;
		go_on = fnmatch(SECRET_NAME "?(:)", line->word, FNM_EXTMATCH | FNM_CASEFOLD) &&
			!is(line->word, "*.rb");
		keep(line);
	}
}

/* Bundler's title is the script's path, and then its arguments. */
static bool starts_with_program(const char *word)
{
	return is_program(word) &&
	       (strchr(word, '/') || is_ruby(word) || is(word, "@(*.rb|bundle|rails|rake)"));
}

char *command_redact(const char *bytes, size_t len)
{
	struct line line = {};
	char *copy;

	while (len && (!bytes[len - 1] || isspace((unsigned char)bytes[len - 1])))
		len--;
	copy = memcpy(xzalloc(len + 1), bytes, len);
	line.rest = copy;
	line.end = copy + len;

	/* A title is one argument, and what lies after it is left over from the real ones. */
	if (strlen(copy) == len || strchr(copy, ' ')) {
		line.separator = ' ';
		line.end = copy + strlen(copy);
	}
	text_stream_open(&line.kept);
	advance(&line);
	if (!line.separator || starts_with_program(line.word))
		keep_programs(&line);
	else if (line.word)
		keep_title(&line);
	if (line.word) {
		begin_word(&line);
		fputs(COMMAND_MORE, line.kept.out);
	}
	free(copy);
	return text_stream_close(&line.kept);
}

static bool is_wrapper(const char *program)
{
	return (!strncmp(program, "ruby", 4) && !program[4 + strspn(program + 4, "0123456789.")]) ||
	       !strcmp(program, "bundle") || !strcmp(program, "exec");
}

char *command_program(const char *command)
{
	char *words = xstrdup(command), *rest, *name;
	const char *program = "ruby";
	int len;

	for (char *word = strtok_r(words, " ", &rest); word && is_wrapper(program);
	     word = strtok_r(NULL, " ", &rest)) {
		if (word[0] == '-' || !strcmp(word, COMMAND_MORE))
			break;
		program = basename(word);
	}
	len = strcspn(program, ":\\");
	name = len ? xasprintf("%.*s", len, program) : xstrdup("ruby");
	free(words);
	return name;
}
