// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Compares, measures and searches text, a window at a time.
 *
 * Binary, US-ASCII and UTF-8 are understood. Text in another encoding is, too, if Ruby has marked
 * it as all ASCII.
 */
#include "expr/item.h"
#include "ruby/chain.h"

/* A loop over this many bytes takes as long as one read. */
#define BYTES_PER_READ 4

/* Up to this length, loading words is cheaper than setting up a copy. */
#define SHORT_TEXT 64

/* Stands for the end of the text. */
#define ALL_CHARACTERS (~0U)

void rprof_set_string(struct rprof_machine *m, struct rprof_item *item, enum rprof_type type,
		      u64 string)
{
	const u64 flags = rprof_is_object(string) ? rprof_load(m->reader, string) : 0;
	struct rprof_bytes bytes = {};

	if ((flags & T_MASK) == T_STRING)
		bytes = rprof_chain_bytes(rprof_slow_chain(m->reader), string, flags);
	else
		rprof_give_up(m, RPROF_WHY_INVALID);

	*item = (struct rprof_item){
		.type = type,
		.encoding = RUBY_ENCODING(flags),
		.ascii = RUBY_IS_7BIT(flags),
		.len = bytes.len,
		.word = bytes.address,
	};
	if (item->len != bytes.len)
		rprof_give_up(m, RPROF_WHY_OVERFLOW);
}

/* Whole words are read, so that nothing is touched beyond the page that holds the NUL. */
void rprof_set_cstring(struct rprof_machine *m, struct rprof_item *item, u64 address)
{
	struct rprof_reader *r = m->reader;
	u64 at = address, word = rprof_word(r, address);

	while ((u8)RPROF_WORD_PART(word, at))
		if (!(++at % sizeof(word)))
			word = rprof_word(r, at);
	*item = (struct rprof_item){
		.type = RPROF_T_STRING,
		.encoding = ENCINDEX_UTF_8,
		.len = at - address,
		.word = address,
	};
}

/* @len bytes of @item from @at on, in @buffer if they must be copied; NULL after a failure. */
static const u8 *view(struct rprof_machine *m, const struct rprof_item *item, u32 at, u32 len,
		      u64 *buffer)
{
	const u64 address = item->word + at, skew = address % 8;
	struct rprof_reader *r = m->reader;
	u32 i;

	if (!rprof_charge(r, 1 + len / BYTES_PER_READ))
		return NULL;
	if (item->text)
		return (const u8 *)item->text + at;

	if (len > SHORT_TEXT) {
		rprof_read_bytes(r, buffer, address, len);
		return r->failure ? NULL : (const u8 *)buffer;
	}
	for (i = 0; len && 8 * i < skew + len && !r->failure; i++)
		buffer[i] = rprof_load(r, address + 8 * i);
	return r->failure ? NULL : (const u8 *)buffer + skew;
}

/* Like memcmp(), of @len bytes from @at in @a and from the start of @b. */
static int compare_bytes(struct rprof_machine *m, const struct rprof_item *a, u32 at,
			 const struct rprof_item *b, u32 len)
{
	int difference = 0;
	u32 done, part;

	for (done = 0; done < len && !difference; done += part) {
		const u8 *x, *y;

		part = min_t(u32, len - done, sizeof(m->pattern));
		x = view(m, a, at + done, part, m->window);
		y = view(m, b, done, part, m->pattern);
		difference = x && y ? memcmp(x, y, part) : 1;
	}
	return difference;
}

bool rprof_spells(struct rprof_machine *m, const struct rprof_item *item, const char *text, u32 len)
{
	const struct rprof_item other = { .len = len, .text = text };

	return item->len == len && !compare_bytes(m, item, 0, &other, len);
}

/* Unicode's table of well-formed sequences. Returns the size of the first, or 0 if it is not. */
static u32 utf8_size(const u8 *bytes, u32 len)
{
	const u8 lead = bytes[0];
	const u32 size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	const u8 least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	const u8 most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
	u32 i;

	if (lead < 0xc2 || lead > 0xf4 || size > len || bytes[1] < least || bytes[1] > most)
		return 0;
	for (i = 2; i < size; i++)
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
	return size;
}

#define MAX_UTF8_SIZE 4

struct scan {
	u32 bytes;
	u32 characters;
	bool ascii;
	bool broken; /* it has bytes that are no character, each of which was counted as one */
};

/* Goes over the first @limit characters. */
static struct scan scan(struct rprof_machine *m, const struct rprof_item *item, u32 limit)
{
	const u32 most = min_t(u32, item->len, limit);
	struct scan s = { .ascii = true };

	if (item->ascii)
		return (struct scan){ .bytes = most, .characters = most, .ascii = true };
	if (item->encoding > ENCINDEX_US_ASCII && item->len)
		rprof_give_up(m, RPROF_WHY_ENCODING);

	while (s.bytes < item->len && s.characters < limit) {
		const u32 len = min_t(u32, item->len - s.bytes, sizeof(m->window));
		const u32 stop = s.bytes + len < item->len ? len - MAX_UTF8_SIZE : len;
		const u8 *bytes = view(m, item, s.bytes, len, m->window);
		u32 at, size;

		if (!bytes)
			break;
		for (at = 0; at < stop && s.characters < limit; at += size ?: 1, s.characters++) {
			size = 1;
			if (bytes[at] < 0x80)
				continue;
			if (item->encoding)
				size = item->encoding == ENCINDEX_UTF_8 ?
					       utf8_size(bytes + at, len - at) :
					       0;
			s.ascii = false;
			s.broken |= !size;
		}
		s.bytes += at;
	}
	return s;
}

/* Whether Ruby takes the same bytes in both for the same text; see rb_str_comparable(). */
static bool agree(struct rprof_machine *m, const struct rprof_item *a, const struct rprof_item *b)
{
	if (a->encoding == b->encoding)
		return true;
	if (a->encoding <= ENCINDEX_US_ASCII && b->encoding <= ENCINDEX_US_ASCII &&
	    (a->ascii || b->ascii))
		return true;
	return scan(m, a, ALL_CHARACTERS).ascii && scan(m, b, ALL_CHARACTERS).ascii;
}

bool rprof_same_text(struct rprof_machine *m, const struct rprof_item *a,
		     const struct rprof_item *b)
{
	return a->len == b->len && !compare_bytes(m, a, 0, b, a->len) && agree(m, a, b);
}

/* See rb_str_cmp(). */
enum rprof_order rprof_compare_text(struct rprof_machine *m, const struct rprof_item *a,
				    const struct rprof_item *b)
{
	s64 difference = compare_bytes(m, a, 0, b, min_t(u32, a->len, b->len));

	if (!difference)
		difference = (s64)a->len - b->len;
	if (!difference && !agree(m, a, b))
		difference = a->encoding - b->encoding;
	return RPROF_SAME + (difference > 0) - (difference < 0);
}

u32 rprof_count_characters(struct rprof_machine *m, const struct rprof_item *item)
{
	struct scan all;

	if (item->encoding <= ENCINDEX_US_ASCII && item->encoding != ENCINDEX_UTF_8)
		return item->len;

	/* How Ruby counts a broken character depends on where it stands. */
	all = scan(m, item, ALL_CHARACTERS);
	if (all.broken)
		rprof_give_up(m, RPROF_WHY_ENCODING);
	return all.characters;
}

void rprof_character_at(struct rprof_machine *m, struct rprof_item *item, s64 index)
{
	const u32 count = rprof_count_characters(m, item);
	u32 start;

	if (index < 0)
		index += count;
	if (index < 0 || index >= count) {
		item->type = RPROF_T_NIL;
		return;
	}

	start = scan(m, item, index).bytes;
	item->type = RPROF_T_STRING;
	item->len -= start;
	item->word += start;
	if (item->text)
		item->text += start;
	item->len = scan(m, item, 1).bytes;
}

static bool includes(struct rprof_machine *m, const struct rprof_item *text,
		     const struct rprof_item *part)
{
	const u8 *pattern = view(m, part, 0, part->len, m->pattern);
	u32 start, len, at;

	for (start = 0; pattern && text->len - start >= part->len; start += at) {
		const u8 *bytes;

		len = min_t(u32, text->len - start, sizeof(m->window));
		bytes = view(m, text, start, len, m->window);
		if (!bytes)
			break;
		for (at = 0; at <= len - part->len; at++) {
			if (bytes[at] != pattern[0] ||
			    bytes[at + part->len - 1] != pattern[part->len - 1])
				continue;
			if (!rprof_charge(m->reader, 1 + part->len / BYTES_PER_READ))
				return false;
			if (!memcmp(bytes + at, pattern, part->len))
				return true;
		}
	}
	return false;
}

/* Whether a search for bytes is one for characters. Ruby raises on two different encodings. */
static bool searchable(struct rprof_machine *m, const struct rprof_item *text,
		       const struct rprof_item *part)
{
	const struct scan wanted = scan(m, part, ALL_CHARACTERS);

	if (wanted.broken || (text->encoding > ENCINDEX_US_ASCII && !text->ascii))
		return false;
	return wanted.ascii || text->encoding == part->encoding ||
	       scan(m, text, ALL_CHARACTERS).ascii;
}

/* Rubies differ on a prefix that is followed by half a character. */
static void expect_boundary(struct rprof_machine *m, const struct rprof_item *text, u32 at)
{
	const u8 *next;

	if (text->ascii || text->encoding != ENCINDEX_UTF_8 || at == text->len)
		return;
	next = view(m, text, at, 1, m->window);
	if (next && (*next & 0xc0) == 0x80)
		rprof_give_up(m, RPROF_WHY_ENCODING);
}

bool rprof_search(struct rprof_machine *m, enum rprof_opcode code, const struct rprof_item *text,
		  const struct rprof_item *part)
{
	if (!searchable(m, text, part))
		rprof_give_up(m, RPROF_WHY_ENCODING);
	if (!part->len || part->len > text->len)
		return !part->len;

	if (code == RPROF_OP_END_WITH)
		return !compare_bytes(m, text, text->len - part->len, part, part->len);
	if (code == RPROF_OP_START_WITH) {
		if (compare_bytes(m, text, 0, part, part->len))
			return false;
		expect_boundary(m, text, part->len);
		return true;
	}
	if (part->len <= sizeof(m->pattern))
		return includes(m, text, part);
	rprof_give_up(m, RPROF_WHY_BUDGET);
	return false;
}
