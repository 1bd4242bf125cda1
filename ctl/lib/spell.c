// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Spells counts, sizes and times for people. */
#include <inttypes.h>

#include "lib/base.h"
#include "lib/spell.h"

struct number spell_count(uint64_t count)
{
	struct number digits, number = {};
	const int len = snprintf(digits.text, sizeof(digits.text), "%" PRIu64, count);
	char *out = number.text;

	for (int i = 0; i < len; i++) {
		if (i && (len - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits.text[i];
	}
	return number;
}

struct number spell_noun(uint64_t count, const char *noun)
{
	struct number number;

	snprintf(number.text, sizeof(number.text), "%.32s %.24s%s", spell_count(count).text, noun,
		 count == 1 ? "" : "s");
	return number;
}

struct number spell_samples(uint64_t count)
{
	return spell_noun(count, "sample");
}

struct number spell_bytes(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct number number;
	size_t unit = 0;

	for (; bytes >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		bytes /= 1024;
	snprintf(number.text, sizeof(number.text), "%.*f %s", !!unit, bytes, units[unit]);
	return number;
}

struct number spell_time(double ns)
{
	struct number number;

	if (ns < 1000)
		snprintf(number.text, sizeof(number.text), "%.0f ns", ns);
	else if (ns < NSEC_PER_MSEC)
		snprintf(number.text, sizeof(number.text), "%.0f us", ns / 1000);
	else if (ns < NSEC_PER_SEC)
		snprintf(number.text, sizeof(number.text), "%.1f ms", ns / NSEC_PER_MSEC);
	else
		snprintf(number.text, sizeof(number.text), "%.2f s", ns / NSEC_PER_SEC);
	return number;
}
