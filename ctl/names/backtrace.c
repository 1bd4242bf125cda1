// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Turns what the walker saw into what this Ruby's caller_locations would say. The rules are those
 * of rb_ec_partial_backtrace_object() and location_label() in each version's vm_backtrace.c.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "names/backtrace.h"
#include "names/literals.h"

#define INTERNAL_PATH "<internal:"

/* What a required file's code is called once it runs. */
#define TOP_LABEL "<top (required)>"

#define UNKNOWN_OWNER "(unknown)"
/* The most that a label has beyond the names in it. */
#define LABEL_EXTRA sizeof("block (4294967295 levels) in " UNKNOWN_OWNER "#")

#define ELLIPSIS "\u2026"
#define MAX_UTF8_BYTES 4

/* For a name that cannot be used where it lies in its record. */
#define NAME_ROOM (RPROF_MAX_NAME + sizeof(ELLIPSIS))

static struct capture_text mark_cut(struct capture_text name, char *buffer)
{
	size_t len = name.len;

	memmove(buffer, name.data, len);
	/* The last character may be incomplete, so it goes. */
	while (--len > name.len - MAX_UTF8_BYTES && (buffer[len] & 0xc0) == 0x80)
		;
	return (struct capture_text){ buffer, stpcpy(buffer + len, ELLIPSIS) - buffer };
}

static bool read_names(const struct rprof_code *record, const struct literals *literals,
		       struct capture_text names[RPROF_NR_NAMES], char buffers[][NAME_ROOM])
{
	size_t at = sizeof(*record);

	for (int i = 0; i < RPROF_NR_NAMES; i++) {
		const struct rprof_name *from = &record->names[i];
		const size_t len = from->len < RPROF_MAX_NAME ? from->len : RPROF_MAX_NAME;

		if (len && from->rodata != RPROF_NAME_COPIED) {
			names[i] = (struct capture_text){ memset(buffers[i], '?', len), len };
			literals_read(literals, from->rodata, buffers[i], len);
		} else if (at + len <= record->record.size) {
			names[i] = (struct capture_text){ (const char *)record + at, len };
			at += 8 * RPROF_WORDS(len);
		} else {
			return false;
		}
		if (from->len > len)
			names[i] = mark_cut(names[i], buffers[i]);
	}
	return true;
}

static inline char *append(char *to, const char *bytes, size_t len)
{
	return len ? mempcpy(to, bytes, len) : to;
}

static char *write_levels(char *to, uint32_t levels)
{
	static const char words[] = "block (0 levels) in ";

	if (levels > 9)
		return to + sprintf(to, "block (%u levels) in ", levels);
	/* That takes as long as all the rest of a new block. */
	memcpy(to, words, sizeof(words));
	to[strlen("block (")] += levels;
	return to + strlen(words);
}

/* "block in total" becomes "block in Shop::Cart#total". Returns its end. */
static char *write_label(char *to, const struct rprof_code *record,
			 const struct capture_text *names, enum role role)
{
	const struct capture_text label = names[RPROF_NAME_LABEL];
	const bool in_method = record->flags & RPROF_CODE_IN_METHOD &&
			       record->method_at <= label.len;
	const size_t method_at = in_method ? record->method_at : label.len;
	struct capture_text owner = names[RPROF_NAME_OWNER];

	/* Internal code goes by its method's name alone, as a C method would. */
	if (role != ROLE_INTERNAL || !in_method) {
		if (record->flags & RPROF_CODE_BLOCK && record->levels > 1)
			to = write_levels(to, record->levels);
		else if (record->flags & RPROF_CODE_BLOCK)
			to = stpcpy(to, "block in ");
		to = append(to, label.data, method_at);
	}
	if (record->flags & RPROF_CODE_OWNER_UNKNOWN)
		owner = capture_string(UNKNOWN_OWNER);
	if (owner.len) {
		to = mempcpy(to, owner.data, owner.len);
		*to++ = record->flags & RPROF_CODE_SINGLETON ? '.' : '#';
	}
	return append(to, label.data + method_at, label.len - method_at);
}

static enum role role_of(const struct rprof_code *record, const struct literals *literals,
			 struct capture_text path)
{
	if (literals->binary.hides_internals && path.len >= strlen(INTERNAL_PATH) &&
	    !memcmp(path.data, INTERNAL_PATH, strlen(INTERNAL_PATH)))
		return ROLE_INTERNAL;
	return record->flags & (RPROF_CODE_CFUNC | RPROF_CODE_C_TRACE) ? ROLE_CFUNC : ROLE_PLAIN;
}

struct code *code_read(const struct rprof_code *record, struct arena *arena)
{
	const struct literals *literals = literals_of(record->binary);
	struct capture_text names[RPROF_NR_NAMES];
	char buffers[RPROF_NR_NAMES][NAME_ROOM];
	size_t size = sizeof(struct code) + LABEL_EXTRA;
	struct capture_text path;
	struct code *code;
	char *text;

	if (!literals || !read_names(record, literals, names, buffers))
		return NULL;
	if (record->flags & RPROF_CODE_LOADING)
		names[RPROF_NAME_LABEL] = capture_string(TOP_LABEL);
	for (int i = 0; i < RPROF_NR_NAMES; i++)
		size += names[i].len;

	path = names[RPROF_NAME_PATH];
	code = arena_alloc(arena, size);
	text = (char *)(code + 1);
	*code = (struct code){
		.role = role_of(record, literals, path),
		.hides_caller = record->flags & RPROF_CODE_CLAUSE,
		.path = { text, path.len },
	};
	text = append(text, path.data, path.len);
	code->label =
		(struct capture_text){ text, write_label(text, record, names, code->role) - text };
	return code;
}

uint32_t backtrace_apply(struct backtrace_frame *frames, uint32_t count)
{
	uint32_t kept = 0, borrowing = 0;
	bool hidden = false;

	for (uint32_t i = 0; i < count; i++) {
		const struct code *code = frames[i].code;
		const bool skip = hidden && code->role != ROLE_MARK;

		hidden = code->hides_caller;
		if (skip)
			continue;
		if (code->role == ROLE_INTERNAL) {
			kept -= borrowing;
			borrowing = 0;
		}
		frames[kept] = frames[i];
		frames[kept].borrows = code->role == ROLE_CFUNC || code->role == ROLE_INTERNAL;
		borrowing = frames[kept++].borrows ? borrowing + 1 : 0;
	}

	/* With no caller to borrow from, internal code keeps its own path and line. */
	if (borrowing && frames[kept - borrowing].code->role == ROLE_INTERNAL)
		frames[kept - borrowing].borrows = false;
	return kept;
}
