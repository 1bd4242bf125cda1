/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes fields from a record's bytes, and trusts none of them. */
#ifndef RPROF_CAPTURE_CURSOR_H
#define RPROF_CAPTURE_CURSOR_H

#include "capture/value.h"

/* Once @damage is set, every field reads as zero. */
struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	const char *damage;
};

static inline uint64_t damaged(struct cursor *in, const char *damage)
{
	if (!in->damage)
		in->damage = damage;
	in->at = in->end;
	return 0;
}

static inline uint64_t get_uint(struct cursor *in)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; in->at < in->end; shift += 7) {
		const uint8_t byte = *in->at++;

		if (shift == 63 && byte > 1)
			return damaged(in, "a number has over 64 bits");
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	return damaged(in, "a record lacks a field");
}

static inline uint32_t get_at_most(struct cursor *in, uint32_t max, const char *damage)
{
	const uint64_t value = get_uint(in);

	return value <= max ? value : damaged(in, damage);
}

static inline uint32_t get_u32(struct cursor *in)
{
	return get_at_most(in, UINT32_MAX, "a number has over 32 bits");
}

static inline int64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

/* The result points into the record. */
static inline struct capture_text get_text(struct cursor *in)
{
	const uint32_t size = get_at_most(in, CAPTURE_MAX_TEXT + 1, "a text is too long");
	const struct capture_text text = { (const char *)in->at, size - 1 };

	if (!size)
		return (struct capture_text){};
	if (text.len > (size_t)(in->end - in->at)) {
		damaged(in, "a text runs past its record");
		return (struct capture_text){};
	}
	in->at += text.len;
	return text;
}

struct capture_value get_value(struct cursor *in);

#endif
