// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Parses one line of JSON. It does without yajl, which alone would take twice as long as all the
 * rest of a query.
 *
 * Each function takes the place where a thing starts, and returns what follows it, or NULL. Only
 * white space and strings test for the end, since every other token stops at a newline or a NUL.
 */
#include <ctype.h>
#include <endian.h>

#include "lib/text.h"
#include "lib/words.h"
#include "report/heap/line.h"

/* A dump has two levels. */
#define MAX_DEPTH 64
#define KEY_HASH_BITS 8
#define HEX_ESCAPE_DIGITS 4
#define MAX_UTF8 4

enum key_kind {
	KEY_OTHER,
	KEY_TEXT,
	KEY_TITLE, /* a text that Ruby may leave unescaped */
	KEY_NUMBER, /* or a boolean */
	KEY_ADDRESS,
	KEY_REFERENCES,
	KEY_NAMES,
	KEY_GENERATION,
};

/* The members of an allocation site, in the order in which Ruby writes them. */
enum site_step {
	NO_SITE,
	SITE_FILE,
	SITE_LINE,
	SITE_METHOD,
	SITE_GENERATION,
};

struct key {
	char name[24];
	uint8_t kind, index, step;
	uint8_t len;
};

static const struct key keys[] = {
	{ "address", .kind = KEY_ADDRESS, .index = LINE_ADDRESS },
	{ "type", .kind = KEY_TEXT, .index = LINE_TYPE },
	{ "class", .kind = KEY_ADDRESS, .index = LINE_CLASS },
	{ "memsize", .kind = KEY_NUMBER, .index = LINE_MEMSIZE },
	{ "references", .kind = KEY_REFERENCES },
	{ "reference_names", .kind = KEY_NAMES },
	{ "value", .kind = KEY_TEXT, .index = LINE_VALUE },
	{ "length", .kind = KEY_NUMBER, .index = LINE_LENGTH },
	{ "size", .kind = KEY_NUMBER, .index = LINE_LENGTH },
	{ "imemo_type", .kind = KEY_TEXT, .index = LINE_DETAIL },
	{ "struct", .kind = KEY_TITLE, .index = LINE_DETAIL },
	{ "file", .kind = KEY_TEXT, .index = LINE_FILE, .step = SITE_FILE },
	{ "line", .kind = KEY_NUMBER, .index = LINE_LINE, .step = SITE_LINE },
	{ "method", .kind = KEY_TEXT, .index = LINE_METHOD, .step = SITE_METHOD },
	{ "generation", .kind = KEY_GENERATION, .step = SITE_GENERATION },
	{ "name", .kind = KEY_TITLE, .index = LINE_NAME },
	{ "real_class_name", .kind = KEY_TITLE, .index = LINE_NAME },
	{ "singleton", .kind = KEY_NUMBER, .index = LINE_SINGLETON },
	{ "references_scanned", .kind = KEY_NUMBER, .index = LINE_SCANNED },
	{ "references_unknown", .kind = KEY_NUMBER, .index = LINE_UNKNOWN },
	{ "root", .kind = KEY_TEXT, .index = LINE_ROOT },
	{ "note", .kind = KEY_TEXT, .index = LINE_NOTE },
	{ "pid", .kind = KEY_NUMBER, .index = LINE_PID },
	{ "time_ns", .kind = KEY_NUMBER, .index = LINE_TIME },
	{ "complete", .kind = KEY_NUMBER, .index = LINE_COMPLETE },
	{ "objects", .kind = KEY_NUMBER, .index = LINE_OBJECTS },
};

/* Open addressing. An empty place stands for all other keys. */
static struct key key_table[1 << KEY_HASH_BITS];

struct parser {
	const char *end;
	struct dump_line *line;
	struct graph *graph;
	uint32_t next_named; /* an edge */
	enum site_step step;
	char decoded[LINE_TEXT_SIZE + MAX_UTF8];
};

/* Of a string. With escapes, it is in parser->decoded, and may be cut. */
struct text {
	const char *bytes;
	size_t len;
};

static __always_inline uint8_t key_hash(const char *name, size_t len)
{
	return name[0] + 7 * name[len / 2] + 29 * len;
}

static __attribute__((__constructor__)) void fill_key_table(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const size_t len = strlen(keys[i].name);
		uint8_t at = key_hash(keys[i].name, len);

		while (key_table[at].len)
			at++;
		key_table[at] = keys[i];
		key_table[at].len = len;
	}
}

static __always_inline const struct key *find_key(struct text name)
{
	uint8_t at = key_hash(name.bytes, name.len);

	while (key_table[at].len &&
	       (key_table[at].len != name.len || memcmp(key_table[at].name, name.bytes, name.len)))
		at++;
	return &key_table[at];
}

static __always_inline const char *skip_space(const struct parser *p, const char *at)
{
	while ((unsigned char)*at <= ' ' && at < p->end &&
	       (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
		at++;
	return at;
}

/* After a token, and the white space around it. NULL unless @token is there. */
static __always_inline const char *expect(const struct parser *p, const char *at, char token)
{
	if (__builtin_expect(*at != token, 0))
		at = skip_space(p, at);
	if (*at != token || at >= p->end)
		return NULL;
	return at[1] == ' ' && at[2] > ' ' ? at + 2 : skip_space(p, at + 1);
}

/* The first quote, backslash or control character. */
static __always_inline const char *plain_end(const struct parser *p, const char *at)
{
	for (; p->end - at >= (ptrdiff_t)sizeof(uint64_t); at += sizeof(uint64_t)) {
		const uint64_t found = bytes_ending_json(le64toh(word_at(at)));

		if (found)
			return at + __builtin_ctzll(found) / 8;
	}
	while ((unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
		at++;
	return at;
}

/* After \u. Returns -1 unless four digits follow. */
static int32_t code_unit(const char *at)
{
	uint64_t unit;

	for (int i = 0; i < HEX_ESCAPE_DIGITS; i++)
		if (!isxdigit((unsigned char)at[i]))
			return -1;
	return address_parse(at, HEX_ESCAPE_DIGITS, &unit) ? (int32_t)unit : -1;
}

static size_t put_utf8(char *to, uint32_t character)
{
	const size_t more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	for (size_t i = more; i; i--, character >>= 6)
		to[i] = 0x80 | (character & 0x3f);
	to[0] = more ? (0xff80 >> more & 0xff) | character : character;
	return more + 1;
}

/* After the backslash. Writes at most MAX_UTF8 bytes, and says how many. */
static const char *decode_escape(const char *at, char *to, size_t *len)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	const char *letter = *at ? strchr(letters, *at) : NULL;
	int32_t character, low;

	if (letter) {
		*to = meanings[letter - letters];
		*len = 1;
		return at + 1;
	}
	character = *at == 'u' ? code_unit(at + 1) : -1;
	if (character < 0)
		return NULL;
	at += 1 + HEX_ESCAPE_DIGITS;
	/* A character above 0xffff comes as a pair of surrogates. */
	low = character >> 10 == 0xd800 >> 10 && at[0] == '\\' && at[1] == 'u' ? code_unit(at + 2) :
										 0;
	if (low >> 10 == 0xdc00 >> 10) {
		character = 0x10000 + ((character & 0x3ff) << 10) + (low & 0x3ff);
		at += 2 + HEX_ESCAPE_DIGITS;
	}
	*len = put_utf8(to, character);
	return at;
}

static const char *decode_string(struct parser *p, const char *at, struct text *text)
{
	size_t len = 0, more;

	for (;;) {
		const char *stop = plain_end(p, at);

		more = (size_t)(stop - at) < LINE_TEXT_SIZE - len ? (size_t)(stop - at) :
								    LINE_TEXT_SIZE - len;
		memcpy(p->decoded + len, at, more);
		len += more;
		*text = (struct text){ p->decoded, len };
		if (*stop != '\\')
			return *stop == '"' ? stop + 1 : NULL;
		at = decode_escape(stop + 1, p->decoded + len, &more);
		if (!at)
			return NULL;
		len = len + more < LINE_TEXT_SIZE ? len + more : LINE_TEXT_SIZE;
	}
}

static __always_inline const char *parse_string(struct parser *p, const char *at, struct text *text)
{
	const char *stop;
	struct text decoded;

	if (*at != '"' || at >= p->end)
		return NULL;
	stop = plain_end(p, ++at);
	if (*stop == '"') {
		*text = (struct text){ at, stop - at };
		return stop + 1;
	}
	at = decode_string(p, at, &decoded);
	*text = decoded;
	return at;
}

static __always_inline bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static const char *skip_digits(const char *at)
{
	return is_digit(*at) ? at + strspn(at, "0123456789") : NULL;
}

static __always_inline bool starts(const struct parser *p, const char *at, const char *word)
{
	return p->end - at >= (ptrdiff_t)strlen(word) && !memcmp(at, word, strlen(word));
}

/* A number or a literal. One that is too large, or is no natural number, refuses no line. */
static __always_inline const char *parse_scalar(const struct parser *p, const char *at,
						uint64_t *number)
{
	uint64_t sum = 0;

	*number = *at == 't';
	if (*at == 't' || *at == 'n')
		return starts(p, at, "true") || starts(p, at, "null") ? at + strlen("true") : NULL;
	if (*at == 'f')
		return starts(p, at, "false") ? at + strlen("false") : NULL;
	if (is_digit(*at)) {
		for (; is_digit(*at); at++)
			sum = 10 * sum + *at - '0';
		*number = sum;
	} else {
		at = *at == '-' ? skip_digits(at + 1) : NULL;
	}
	if (at && *at == '.')
		at = skip_digits(at + 1);
	if (at && (*at | ' ') == 'e')
		at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
	return at;
}

/* Runs its body at each item of an array or an object. Afterwards @at is past the end, or NULL. */
#define for_each_item(p, at, closer)                         \
	for (bool more = first_item(p, &(at), closer); more; \
	     more = (at) && next_item(p, &(at), closer))

static __always_inline bool first_item(const struct parser *p, const char **at, char closer)
{
	*at = skip_space(p, *at + 1);
	if (**at != closer || *at >= p->end)
		return true;
	++*at;
	return false;
}

static __always_inline bool next_item(const struct parser *p, const char **at, char closer)
{
	const char *next = **at == closer ? NULL : expect(p, *at, ',');

	*at = next ?: expect(p, *at, closer);
	return next;
}

static __always_inline const char *parse_key(struct parser *p, const char *at, struct text *name)
{
	at = parse_string(p, at, name);
	return at ? expect(p, at, ':') : NULL;
}

static const char *skip_nested(struct parser *p, const char *at, unsigned int depth);

static __always_inline const char *skip_value(struct parser *p, const char *at, unsigned int depth)
{
	struct text text;
	uint64_t number;

	if (at >= p->end)
		return NULL;
	if (*at == '"')
		return parse_string(p, at, &text);
	return *at == '{' || *at == '[' ? skip_nested(p, at, depth) : parse_scalar(p, at, &number);
}

static const char *skip_nested(struct parser *p, const char *at, unsigned int depth)
{
	const char closer = *at == '{' ? '}' : ']';
	struct text name;

	if (depth == MAX_DEPTH)
		return NULL;
	for_each_item(p, at, closer) {
		if (closer == '}')
			at = parse_key(p, at, &name);
		if (at)
			at = skip_value(p, at, depth + 1);
	}
	return at;
}

/* Nearly all are "0x" and twelve small digits, which with their quotes fill a vector. */
static __always_inline bool parse_usual_address(const char *at, uint64_t *address)
{
	typedef uint16_t pairs __attribute__((__vector_size__(16)));
	typedef uint8_t bytes __attribute__((__vector_size__(8)));
	const vector frame = { '"', '0', 'x', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, '"' };
	const vector inside = frame == 0;
	vector text, digits, letters;
	pairs values;

	memcpy(&text, at, sizeof(text));
	digits = (text >= '0') & (text <= '9');
	letters = (text >= 'a') & (text <= 'f');
	if (any_marked((inside & ~(digits | letters)) | (~inside & (text ^ frame))))
		return false;
	values = (pairs)(((text & 15) + (letters & 9)) & inside);
	*address = be64toh((uint64_t) __builtin_convertvector(values << 4 | values >> 8, bytes)) >>
		   4;
	return true;
}

static __always_inline const char *parse_address(struct parser *p, const char *at,
						 uint64_t *address)
{
	struct text text;

	if (p->end - at >= (ptrdiff_t)sizeof(vector) && parse_usual_address(at, address))
		return at + sizeof(vector);
	at = parse_string(p, at, &text);
	return at && address_parse(text.bytes, text.len, address) ? at : NULL;
}

static const char *parse_references(struct parser *p, const char *at)
{
	uint64_t address;

	for_each_item(p, at, ']') {
		if (*at != '"') {
			at = skip_value(p, at, 1);
			continue;
		}
		at = parse_address(p, at, &address);
		if (at && !graph_refer(p->graph, address))
			return NULL;
	}
	return at;
}

static const char *parse_names(struct parser *p, const char *at)
{
	struct graph *graph = p->graph;

	for_each_item(p, at, ']') {
		struct text name = {};
		uint64_t index = GRAPH_MAX_NAME;
		struct edge *edge;

		at = is_digit(*at) && at < p->end ? parse_scalar(p, at, &index) :
		     *at == '"'			  ? parse_string(p, at, &name) :
						    skip_value(p, at, 1);
		if (!at || p->next_named == graph->nr_edges)
			continue;
		edge = &graph->edges[p->next_named++];
		if (name.len)
			edge->name = graph_add_text(graph, name.bytes, name.len);
		else
			edge_set_index(edge, index);
	}
	return at;
}

static __always_inline const char *parse_text(struct parser *p, const char *at,
					      const struct key *key)
{
	struct text text;

	at = parse_string(p, at, &text);
	if (!at)
		return NULL;
	line_set_text(p->line, key->index, text.bytes, text.len);
	p->line->may_be_raw |= key->kind == KEY_TITLE || (key->step && text.bytes == p->decoded);
	return at;
}

/* Most lines have the same flags of the GC as the one before. */
static const char *skip_object(struct parser *p, const char *at)
{
	struct dump_line *line = p->line;
	const char *end;

	if (line->skipped_len && line->skipped_len <= p->end - at &&
	    !memcmp(at, line->skipped, line->skipped_len))
		return at + line->skipped_len;
	end = skip_nested(p, at, 1);
	if (end && end - at <= (ptrdiff_t)sizeof(line->skipped)) {
		line->skipped_len = end - at;
		memcpy(line->skipped, at, end - at);
	}
	return end;
}

/* A value of another kind than its key calls for is passed over. */
static __always_inline const char *parse_value(struct parser *p, const char *at,
					       const struct key *key)
{
	if (at >= p->end)
		return NULL;
	switch (key->kind) {
	case KEY_TEXT:
	case KEY_TITLE:
		if (*at == '"')
			return parse_text(p, at, key);
		break;
	case KEY_ADDRESS:
		if (*at == '"')
			return parse_address(p, at, &p->line->numbers[key->index]);
		break;
	case KEY_NUMBER:
		if (is_digit(*at) || *at == 't')
			return parse_scalar(p, at, &p->line->numbers[key->index]);
		break;
	case KEY_REFERENCES:
		if (*at == '[')
			return parse_references(p, at);
		break;
	case KEY_NAMES:
		if (*at == '[')
			return parse_names(p, at);
		break;
	case KEY_GENERATION:
		p->line->has_generation = is_digit(*at);
		break;
	}
	return *at == '{' ? skip_object(p, at) : skip_value(p, at, 1);
}

/* A quote in a file's or a method's name can pass for its end, but not with all members in order. */
static __always_inline void follow_site(struct parser *p, const struct key *key)
{
	if (!key->step && (p->step == NO_SITE || p->step == SITE_GENERATION))
		return;
	p->line->may_be_raw |= key->step <= p->step;
	p->step = key->step;
}

bool line_parse(struct dump_line *line, struct graph *graph, const char *text, size_t len)
{
	struct parser p;
	const char *at;

	p.end = text + len;
	p.line = line;
	p.graph = graph;
	p.next_named = graph->nr_edges;
	p.step = NO_SITE;
	line_clear(line);
	at = skip_space(&p, text);
	if (*at != '{' || at == p.end)
		return false;
	for_each_item(&p, at, '}') {
		const struct key *key;
		struct text name;

		at = parse_key(&p, at, &name);
		if (!at)
			return false;
		key = find_key(name);
		follow_site(&p, key);
		at = parse_value(&p, at, key);
	}
	return at && skip_space(&p, at) == p.end && line->lengths[LINE_TYPE];
}
