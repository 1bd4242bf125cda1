// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Looks names up in the classes of a live process. */
#include <stdio.h>

#include "inspect/ruby/classes.h"
#include "lib/nearest.h"

/* Names that people type are shorter. */
#define MAX_NAME 256

bool id_table_next(struct rprof_reader *r, u64 table, struct id_cursor *at)
{
	const u32 capacity = table ? rprof_int(r, table + ID_TABLE_CAPACITY) : 0;
	const u64 items = table ? rprof_word(r, table + ID_TABLE_ITEMS) : 0;

	while (at->next < capacity && !r->failure) {
		const u64 item = items + (u64)at->next++ * ID_ITEM_SIZEOF;

		at->serial = rprof_int(r, item);
		at->value = rprof_word(r, item + ID_ITEM_VALUE);
		if (at->serial)
			return !r->failure;
	}
	return false;
}

bool classes_readable(const struct ruby *ruby)
{
	const struct rprof_layout *l = &ruby->vm.layout;

	return ruby->binary->symbols[SYMBOL_OBJECT] &&
	       (l->class_super != RPROF_ABSENT || l->ext_super != RPROF_ABSENT) &&
	       l->ext_constants != RPROF_ABSENT &&
	       (l->class_methods != RPROF_ABSENT || l->ext_methods != RPROF_ABSENT);
}

u64 object_class(struct rprof_reader *r, const struct ruby *ruby)
{
	return rprof_word(r, ruby->bias + ruby->binary->symbols[SYMBOL_OBJECT]);
}

bool is_class(struct rprof_reader *r, u64 value)
{
	const u64 type = rprof_flags(r, value) & T_MASK;

	return type == T_CLASS || type == T_MODULE;
}

u64 class_table_of(struct rprof_reader *r, u64 class, enum class_table table)
{
	if (table == CLASS_METHODS)
		return rprof_class_methods(r, class);
	return rprof_word(r, rprof_class_ext(r, class) + r->vm->layout.ext_constants);
}

void string_text(struct rprof_reader *r, u64 string, char *text, size_t size)
{
	const struct rprof_bytes bytes = rprof_string(r, string);
	const size_t len = min_t(size_t, bytes.len, size - 1);

	text[!r->failure && rprof_copy(r->memory, text, bytes.address, len) ? len : 0] = '\0';
}

/* An internal ID has no name, which is no failure. */
static void name_of(struct rprof_reader *r, u32 serial, char name[MAX_NAME])
{
	string_text(r, rprof_symbol_name(r, serial), name, MAX_NAME);
	if (r->failure == RPROF_MARK_INVALID)
		rprof_recover(r);
}

u64 class_lookup(struct rprof_reader *r, u64 *class, enum class_table table, const char *name,
		 size_t len, u32 *serial)
{
	char other[MAX_NAME];

	for (; *class && !r->failure; *class = rprof_class_super(r, *class)) {
		const u64 entries = class_table_of(r, *class, table);
		struct id_cursor at = {};

		while (id_table_next(r, entries, &at)) {
			if (!*serial) {
				name_of(r, at.serial, other);
				if (strlen(other) == len && !memcmp(other, name, len))
					*serial = at.serial;
			}
			if (at.serial == *serial)
				return at.value;
		}
	}
	return 0;
}

char *class_nearest(struct rprof_reader *r, u64 class, enum class_table table, const char *name,
		    size_t len)
{
	struct nearest nearest = { .wanted = name, .len = len };
	char other[MAX_NAME];

	for (; class && !r->failure; class = rprof_class_super(r, class)) {
		const u64 entries = class_table_of(r, class, table);
		struct id_cursor at = {};

		while (id_table_next(r, entries, &at)) {
			name_of(r, at.serial, other);
			nearest_offer(&nearest, other);
		}
	}
	return nearest_list(&nearest);
}

u64 constant_value(struct rprof_reader *r, u64 entry)
{
	return rprof_word(r, entry + CONST_ENTRY_VALUE);
}

bool constant_is_autoload(u64 value)
{
	return RUBY_IS_UNDEF(value);
}

void class_name(struct rprof_reader *r, u64 class, char *text, size_t size)
{
	const struct rprof_owner owner = rprof_owner(r, class);

	if (owner.name)
		string_text(r, owner.name, text, size);
	else
		snprintf(text, size, "a module without a name");
}
