// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Grows an index into an array of keys. */
#include <stdlib.h>

#include "lib/slots.h"

#define FIRST_BITS 6

void slots_grow(struct slots *slots, const void *keys, uint32_t count)
{
	slots->bits = slots->numbers ? slots->bits + 1 : FIRST_BITS;
	/* Unforeseeable, so that no file can be made to collide. */
	slots->multiplier = random_bits() | 1;
	free(slots->numbers);
	slots->numbers = xzalloc(sizeof(*slots->numbers) << slots->bits);
	for (uint32_t i = 0; i < count; i++)
		*slots_find(slots, keys, slots_key(keys, i)) = i + 1;
}
