// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Picks the names that are most like a misspelt one. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/nearest.h"
#include "lib/text.h"

/* Nobody types a longer name. */
#define MAX_LEN 255

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes, and swaps of neighbours; case is free. */
static size_t distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	size_t rows[3][MAX_LEN + 1];

	for (size_t i = 0; i <= a_len; i++) {
		const size_t *last = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];
		size_t *row = rows[i % 3];

		for (size_t j = 0; j <= b_len; j++) {
			row[j] = i + j;
			if (i && j)
				row[j] = MIN(MIN(last[j], row[j - 1]) + 1,
					     last[j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], before[j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	const size_t len = strlen(name), far = nearest->len / 3 + 2;
	size_t steps, at = 0;

	if (!len || len > MAX_LEN || nearest->len > MAX_LEN)
		return;
	steps = distance(nearest->wanted, nearest->len, name, len);
	/* The start of a name is near it, however much is left out. */
	if (len > nearest->len && !strncmp(name, nearest->wanted, nearest->len))
		steps = MIN(steps, far - 1);
	if (steps >= far)
		return;

	for (; at < MAX_NEAREST && nearest->best[at].name && nearest->best[at].distance <= steps;
	     at++)
		if (!strcmp(nearest->best[at].name, name))
			return;
	if (at == MAX_NEAREST)
		return;
	free(nearest->best[MAX_NEAREST - 1].name);
	memmove(&nearest->best[at + 1], &nearest->best[at],
		(MAX_NEAREST - 1 - at) * sizeof(*nearest->best));
	nearest->best[at].name = xstrdup(name);
	nearest->best[at].distance = steps;
}

char *nearest_list(struct nearest *nearest)
{
	char *list = NULL;

	for (size_t i = 0; i < MAX_NEAREST && nearest->best[i].name; i++) {
		list = list_append(list, nearest->best[i].name);
		free(nearest->best[i].name);
	}
	return list;
}
