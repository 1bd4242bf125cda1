// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Maps words to numbers. */
#include <stdlib.h>

#include "lib/word_map.h"

struct word_map word_map_new(size_t keys)
{
	return (struct word_map){ xzalloc(2 * keys * sizeof(struct word_slot)), 2 * keys - 1, 0 };
}

void word_map_free(struct word_map *map)
{
	free(map->slots);
	*map = (struct word_map){};
}

void word_map_grow(struct word_map *map)
{
	struct word_map larger = word_map_new(map->mask + 1);

	for (const struct word_slot *slot = map->slots; slot <= map->slots + map->mask; slot++)
		if (slot->value)
			*word_map_slot(&larger, slot->key) = *slot;
	larger.count = map->count;
	free(map->slots);
	*map = larger;
}
