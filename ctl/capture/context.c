// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Copies a context. */
#include "capture/context.h"
#include "lib/base.h"

static char *move_text(char *at, struct capture_text *text)
{
	if (!text->data)
		return at;
	text->data = memcpy(at, text->data, text->len);
	at[text->len] = '\0';
	return at + text->len + 1;
}

struct capture_context *context_copy(const struct capture_context *context)
{
	struct capture_context *copy;
	size_t size;

	if (context_is_empty(context))
		return NULL;
	size = context->id.len + 1 + context->trace_id.len + 1 + context->span_id.len + 1;
	copy = xreallocarray(NULL, sizeof(*copy) + size, 1);
	*copy = *context;
	move_text(move_text(move_text((char *)(copy + 1), &copy->id), &copy->trace_id),
		  &copy->span_id);
	return copy;
}
