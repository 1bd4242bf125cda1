/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Appends to arrays. */
#ifndef RPROF_LIB_ARRAY_H
#define RPROF_LIB_ARRAY_H

#include "lib/base.h"

/* Capacity is the next power of two, so it needs no variable of its own. */
static inline void *array_make_room(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	return xreallocarray(array, count ? 2 * count : 1, size);
}

/* Adds @item to @array, which starts as NULL, and increments @count. */
#define array_append(array, count, item)                                   \
	do {                                                               \
		(array) = array_make_room(array, count, sizeof(*(array))); \
		(array)[(count)++] = (item);                               \
	} while (0)

/* For an array that also shrinks, and so keeps its capacity in @room. Points to its new last item. */
#define array_push(array, count, room)                                          \
	({                                                                      \
		if ((count) == (room)) {                                        \
			(room) = 2 * (room) ?: 1;                               \
			(array) = xreallocarray(array, room, sizeof(*(array))); \
		}                                                               \
		&(array)[(count)++];                                            \
	})

#endif
