// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Cuts a heap dump into its entries, by looking one line ahead. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/heap_format.h"
#include "report/heap/entries.h"
#include "report/heap/mend.h"

/* Of names, after their first newline: sixteen times PATH_MAX. */
#define MAX_JOINED 65536

static bool look_ahead(struct entries *entries)
{
	struct entry *ahead = &entries->ahead;

	if (ahead->len)
		return ahead->len > 0;
	ahead->len = entries->error ? -1 : getline(&ahead->text, &ahead->room, entries->in);
	/* For a line that memory cannot hold, getline() does not set the stream's error. */
	if (!entries->error && (ferror(entries->in) || (ahead->len < 0 && !feof(entries->in))))
		entries->error = errno;
	return ahead->len > 0;
}

#define STARTS(line, prefix) \
	((line)->len >= (ssize_t)strlen(prefix) && !memcmp((line)->text, prefix, strlen(prefix)))

static bool starts_entry(const struct entry *line)
{
	return STARTS(line, OBJECT_LINE "0x") || STARTS(line, ROOT_LINE);
}

static void append(struct entry *entry, const struct entry *more)
{
	const size_t size = entry->len + more->len + 1;

	if (size > entry->room) {
		entry->room = size + MAX_JOINED;
		entry->text = xreallocarray(entry->text, entry->room, 1);
	}
	memcpy(entry->text + entry->len, more->text, more->len + 1);
	entry->len += more->len;
	entry->joined = true;
}

const struct entry *entries_next(struct entries *entries, bool join)
{
	struct entry *current = &entries->current, *ahead = &entries->ahead;
	const struct entry spare = { .text = current->text, .room = current->room };
	size_t joined = 0;

	if (!look_ahead(entries))
		return NULL;
	*current = *ahead;
	*ahead = spare;
	while (join && look_ahead(entries) && !starts_entry(ahead) &&
	       is_as_ruby_wrote(current->text) && (joined += ahead->len) <= MAX_JOINED) {
		append(current, ahead);
		ahead->len = 0;
	}
	return current;
}

void entries_free(struct entries *entries)
{
	free(entries->current.text);
	free(entries->ahead.text);
}
