// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Maps words to numbers. */
#include <stdlib.h>

#include "lib/word_map.h"

/* Three pages, which do for the names of a small program. */
#define FIRST_SLOTS 1024

static struct word_map with_slots(size_t count)
{
	return (struct word_map){ xzalloc(count * sizeof(struct word_slot)), count - 1, 0 };
}

struct word_map word_map_new(void)
{
	return with_slots(FIRST_SLOTS);
}

void word_map_free(struct word_map *map)
{
	free(map->slots);
	*map = (struct word_map){};
}

void word_map_grow(struct word_map *map)
{
	struct word_map larger = with_slots(2 * (map->mask + 1));

	for (const struct word_slot *slot = map->slots; slot <= map->slots + map->mask; slot++)
		if (slot->value)
			*word_map_slot(&larger, slot->key) = *slot;
	larger.count = map->count;
	free(map->slots);
	*map = larger;
}
