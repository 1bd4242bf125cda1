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

#define ELLIPSIS "\u2026"
#define MAX_UTF8_BYTES 4

struct name {
	char bytes[RPROF_MAX_NAME + sizeof(ELLIPSIS)];
	size_t len;
};

static void mark_cut(struct name *name)
{
	const size_t len = name->len;

	/* The last character may be incomplete, so it goes. */
	while (--name->len > len - MAX_UTF8_BYTES && (name->bytes[name->len] & 0xc0) == 0x80)
		;
	name->len = stpcpy(name->bytes + name->len, ELLIPSIS) - name->bytes;
}

static bool read_names(const struct rprof_code *record, const struct literals *literals,
		       struct name names[RPROF_NR_NAMES])
{
	size_t at = sizeof(*record);

	for (int i = 0; i < RPROF_NR_NAMES; i++) {
		const struct rprof_name *from = &record->names[i];
		const size_t len = from->len < RPROF_MAX_NAME ? from->len : RPROF_MAX_NAME;

		names[i].len = len;
		if (len && from->rodata != RPROF_NAME_COPIED) {
			memset(names[i].bytes, '?', len);
			literals_read(literals, from->rodata, names[i].bytes, len);
		} else if (at + len <= record->record.size) {
			memcpy(names[i].bytes, (const char *)record + at, len);
			at += 8 * RPROF_WORDS(len);
		} else {
			return false;
		}
		if (from->len > len)
			mark_cut(&names[i]);
	}
	return true;
}

static struct capture_text join(const struct capture_text *parts, size_t count)
{
	size_t len = 0;
	char *text, *end;

	for (size_t i = 0; i < count; i++)
		len += parts[i].len;
	text = xzalloc(len);
	end = text;
	for (size_t i = 0; i < count; i++)
		end = mempcpy(end, parts[i].data, parts[i].len);
	return (struct capture_text){ text, len };
}

/* "block in total" becomes "block in Shop::Cart#total". */
static struct capture_text make_label(const struct rprof_code *record, const struct name *names,
				      enum role role)
{
	const struct name *label = &names[RPROF_NAME_LABEL];
	const bool in_method = record->flags & RPROF_CODE_IN_METHOD &&
			       record->method_at <= label->len;
	const size_t method_at = in_method ? record->method_at : label->len;
	struct capture_text owner = { names[RPROF_NAME_OWNER].bytes, names[RPROF_NAME_OWNER].len };
	/* Internal code goes by its method's name alone, as a C method would. */
	const bool bare = role == ROLE_INTERNAL && in_method;
	const size_t skip = bare ? method_at : 0;
	char block[48] = "";

	if (record->flags & RPROF_CODE_OWNER_UNKNOWN)
		owner = capture_string("(unknown)");
	if (record->flags & RPROF_CODE_BLOCK && !bare) {
		if (record->levels > 1)
			snprintf(block, sizeof(block), "block (%u levels) in ", record->levels);
		else
			strcpy(block, "block in ");
	}

	return join((struct capture_text[]){ { block, strlen(block) },
					     { label->bytes + skip, method_at - skip },
					     owner,
					     { record->flags & RPROF_CODE_SINGLETON ? "." : "#",
					       !!owner.len },
					     { label->bytes + method_at, label->len - method_at } },
		    5);
}

struct code *code_read(const struct rprof_code *record)
{
	const struct literals *literals = literals_of(record->binary);
	struct name names[RPROF_NR_NAMES];
	const struct name *path = &names[RPROF_NAME_PATH];
	struct code *code;

	if (!literals || !read_names(record, literals, names))
		return NULL;

	code = xzalloc(sizeof(*code));
	if (literals->binary.hides_internals && path->len >= strlen(INTERNAL_PATH) &&
	    !memcmp(path->bytes, INTERNAL_PATH, strlen(INTERNAL_PATH)))
		code->role = ROLE_INTERNAL;
	else if (record->flags & (RPROF_CODE_CFUNC | RPROF_CODE_C_TRACE))
		code->role = ROLE_CFUNC;
	code->hides_caller = record->flags & RPROF_CODE_CLAUSE;
	code->label = make_label(record, names, code->role);
	code->path = join(&(struct capture_text){ path->bytes, path->len }, 1);
	return code;
}

void code_free(struct code *code)
{
	if (code) {
		free((char *)code->label.data);
		free((char *)code->path.data);
	}
	free(code);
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
