// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Lists a field's values. Each is spelled once, when it is first seen. */
#include <stdlib.h>

#include "lib/array.h"
#include "lib/hash.h"
#include "report/html/values.h"
#include "report/profile/value.h"

struct listed_value {
	UT_hash_handle hh;
	uint32_t number;
	char key[];
};

static uint32_t number_of(struct value_list *list, const char *key, size_t len)
{
	struct listed_value *listed;

	HASH_FIND(hh, list->known, key, len, listed);
	if (listed)
		return listed->number;
	if (list->count >= MAX_LISTED_VALUES)
		return MAX_LISTED_VALUES;
	listed = xzalloc(sizeof(*listed) + len);
	listed->number = list->count;
	memcpy(listed->key, key, len);
	HASH_ADD_KEYPTR(hh, list->known, listed->key, len, listed);
	return listed->number;
}

uint32_t value_list_add(struct value_list *list, const struct capture_value *value)
{
	char key[2 + CAPTURE_MAX_TEXT];
	struct capture_text payload = { (const char *)&value->integer, sizeof(value->integer) };
	uint32_t number;

	if (capture_value_has_text(value->kind))
		payload = value->text;
	key[0] = value->kind;
	key[1] = value->cut;
	memcpy(key + 2, payload.data ?: "", payload.len);

	number = number_of(list, key, 2 + payload.len);
	if (number == list->count)
		array_append(list->texts, list->count,
			     number < MAX_LISTED_VALUES ? value_text(value) : xstrdup("(others)"));
	return number;
}

void value_list_free(struct value_list *list)
{
	struct listed_value *listed = list->known, *next;

	HASH_CLEAR(hh, list->known);
	for (; listed; listed = next) {
		next = listed->hh.next;
		free(listed);
	}
	for (uint32_t i = 0; i < list->count; i++)
		free(list->texts[i]);
	free(list->texts);
}
