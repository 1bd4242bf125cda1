/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Adds members to the line being made, as JSON or packed. A key is a literal. A remark is a member
 * that no query uses, which a packed line leaves out.
 */
#ifndef RPROF_INSPECT_HEAP_LINE_H
#define RPROF_INSPECT_HEAP_LINE_H

#include "inspect/heap/heap.h"
#include "lib/heap_format.h"

#define KEY(key) ", \"" key "\":"

#define remark_if(heap, key, truth) \
	(!(heap)->packed && (truth) ? put(&(heap)->out, KEY(key) "true") : (void)0)

#define remark_count(heap, key, count) \
	((heap)->packed ? (void)0 : put_counted(&(heap)->out, KEY(key), count))

#define remark_address(heap, key, address) \
	((heap)->packed ? (void)0 : put_any_address(&(heap)->out, KEY(key) "\"0x", address))

#define remark_text(heap, key, text) \
	((heap)->packed ? (void)0 : put_quoted(&(heap)->out, KEY(key) "\"", text, strlen(text)))

#define tell_if(heap, key, which, truth)                                   \
	((heap)->packed && (truth) ? pack_number(&(heap)->out, which, 1) : \
				     remark_if(heap, key, truth))

#define tell_count(heap, key, which, count)                         \
	((heap)->packed ? pack_number(&(heap)->out, which, count) : \
			  put_counted(&(heap)->out, KEY(key), count))

#define tell_bytes(heap, key, which, bytes, len)                       \
	((heap)->packed ? pack_text(&(heap)->out, which, bytes, len) : \
			  put_quoted(&(heap)->out, KEY(key) "\"", bytes, len))

#define tell_text(heap, key, which, text) tell_bytes(heap, key, which, text, strlen(text))

static __always_inline void put_any_address(struct buffer *out, const char *opening, u64 address)
{
	const struct stem stem = stem_of(address);

	put_addressed(out, opening, &stem, address);
}

static __always_inline void put_quoted(struct buffer *out, const char *opening, const char *bytes,
				       size_t len)
{
	put(out, opening);
	if (!put_if_plain(out, bytes, len))
		put_escaped(out, bytes, len);
}

static __always_inline void pack_word(struct buffer *out, u8 tag, u64 word)
{
	char *to = buffer_extend(out, sizeof(tag) + sizeof(word));

	*to = tag;
	memcpy(to + sizeof(tag), &word, sizeof(word));
}

static __always_inline void pack_bytes(struct buffer *out, const void *bytes, size_t len)
{
	const u16 kept = min_t(size_t, len, PACKED_MAX_TEXT);

	memcpy(mempcpy(buffer_extend(out, sizeof(kept) + kept), &kept, sizeof(kept)), bytes, kept);
}

static __always_inline void pack_number(struct buffer *out, enum line_number which, u64 number)
{
	pack_word(out, PACKED_NUMBER + which, number);
}

static inline void pack_text(struct buffer *out, enum line_text which, const void *bytes,
			     size_t len)
{
	*buffer_extend(out, 1) = PACKED_TEXT + which;
	pack_bytes(out, bytes, len);
}

static inline void line_start_root(struct heap *heap, const char *kind)
{
	if (heap->packed)
		pack_text(&heap->out, LINE_TYPE, "ROOT", strlen("ROOT"));
	else
		put(&heap->out, "{\"type\":\"ROOT\"");
	tell_text(heap, "root", LINE_ROOT, kind);
}

static inline void line_end_root(struct heap *heap)
{
	if (heap->packed)
		*buffer_extend(&heap->out, 1) = PACKED_ROOT;
	else
		put(&heap->out, "}\n");
}

#endif
