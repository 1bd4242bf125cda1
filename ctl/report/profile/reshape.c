// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Applies --lines, --fold-gems and --group-by, and adds tags. Each stack is rewritten once. */
#include <ctype.h>
#include <stdlib.h>

#include "lib/array.h"
#include "lib/text.h"
#include "report/profile/profile.h"
#include "report/profile/value.h"
#include "report/profile/wall.h"

/* Not worked out yet. */
#define UNKNOWN CAPTURE_NONE
/*
 * A line takes a few bytes of a capture, but its frame repeats the method's name and path. This
 * holds half a million lines of 250 bytes. After that, a method's new lines share one frame.
 */
#define MAX_LINE_BYTES (128 << 20)

struct capture_text base_name_of(struct capture_text path)
{
	const char *slash = memrchr(path.data, '/', path.len);

	return slash ? (struct capture_text){ slash + 1, path.data + path.len - slash - 1 } : path;
}

struct capture_text gem_of(struct capture_text path)
{
	static const char marker[] = "/gems/";
	const char *end = path.data + path.len;
	struct capture_text gem = {};

	/* The last, as in /var/lib/gems/3.1.0/gems/rack-3.0.8/lib or bundler/gems/rack-1f3a/lib. */
	for (const char *at = path.data; at && (at = memmem(at, end - at, marker, strlen(marker)));
	     at++) {
		const char *name = at + strlen(marker);
		const char *slash = memchr(name, '/', end - name);

		if (slash && memchr(name, '-', slash - name))
			gem = (struct capture_text){ name, slash - name };
	}
	return gem;
}

/* RubyGems also installs a library apart, as extensions/PLATFORM/3.1.0/oj-3.16.1/oj/oj.so. */
static struct capture_text gem_of_extension(struct capture_text path)
{
	static const char marker[] = "/extensions/";
	const char *at = strstr(path.data, marker);
	const char *version = at ? strchr(at + strlen(marker), '/') : NULL;
	const char *name = version && isdigit((uint8_t)version[1]) ? strchr(version + 1, '/') :
								     NULL;
	const char *end = name ? strchr(++name, '/') : NULL;

	if (end && memchr(name, '-', end - name))
		return (struct capture_text){ name, end - name };
	return gem_of(path);
}

/* Frees @label. */
static uint32_t group_frame(struct capture *capture, char *label)
{
	const uint32_t function = capture_add_function(
		capture,
		(struct capture_function){ .kind = CAPTURE_GROUP, .label = capture_string(label) });

	free(label);
	return capture_add_frame(capture, function, 0);
}

static uint32_t line_frame(struct profile *profile, struct capture_function function, int32_t line)
{
	const bool omitted = profile->reshaper.line_bytes >= MAX_LINE_BYTES;
	const struct capture_text file = base_name_of(function.path);
	struct text_stream label;
	uint32_t id;

	text_stream_open(&label);
	fwrite(function.label.data, 1, function.label.len, label.out);
	fputs(" (", label.out);
	fwrite(file.data, 1, file.len, label.out);
	if (omitted)
		fputs(", line omitted)", label.out);
	else
		fprintf(label.out, ":%d)", line);
	function.label.data = text_stream_close(&label);
	function.label.len = label.len;
	profile->reshaper.line_bytes += label.len + function.path.len;
	id = capture_add_function(&profile->capture, function);
	free(label.text);
	return capture_add_frame(&profile->capture, id, line);
}

static uint32_t rewrite_frame(struct profile *profile, uint32_t frame)
{
	struct capture *capture = &profile->capture;
	const struct shape *shape = &profile->shape;
	const struct capture_function function = *capture_function_of(capture, frame);
	const int32_t line = capture->frames[frame].line;
	struct capture_text gem = {};

	if ((function.kind != CAPTURE_RUBY && function.kind != CAPTURE_NATIVE) ||
	    !function.path.data)
		return frame;
	if (function.kind == CAPTURE_RUBY)
		gem = gem_of(function.path);
	else if (function.part == CAPTURE_PART_OTHER)
		gem = gem_of_extension(function.path);
	if (shape->fold_gems && gem.data)
		return group_frame(capture, xasprintf("[gem %.*s]", (int)gem.len, gem.data));
	return shape->lines && line ? line_frame(profile, function, line) : frame;
}

uint32_t reshape_frame(struct profile *profile, uint32_t frame)
{
	struct reshaper *reshaper = &profile->reshaper;

	while (reshaper->nr_frames <= frame)
		array_append(reshaper->frames, reshaper->nr_frames, UNKNOWN);
	if (reshaper->frames[frame] == UNKNOWN)
		reshaper->frames[frame] = rewrite_frame(profile, frame);
	return reshaper->frames[frame];
}

static uint32_t add_inside(struct profile *profile, uint32_t root, uint32_t node, uint32_t frame)
{
	struct capture *capture = &profile->capture;
	const uint32_t outer = capture->nodes.pairs[node].second;
	const struct capture_function *function = capture_function_of(capture, frame);

	/* A gem's frame stands for the C methods and the native code that it calls, too. */
	if (node != root && capture_function_of(capture, outer)->kind == CAPTURE_GROUP &&
	    (frame == outer || function->kind == CAPTURE_CFUNC || capture_is_native(function)))
		return node;
	return intern_pair(&capture->nodes, node, frame);
}

static uint32_t copy_stack(struct profile *profile, uint32_t root, uint32_t node)
{
	static uint32_t path[CAPTURE_MAX_DEPTH];
	const struct pair_table *nodes = &profile->capture.nodes;
	struct reshaper *reshaper = &profile->reshaper;
	uint32_t count = 0, copy = root;

	/* Lists the keys of @node and its callers, up to one that has been copied. */
	for (; node != CAPTURE_ROOT; node = nodes->pairs[node].first) {
		const uint32_t *known = pair_item(&reshaper->keys, reshaper->nodes, root, node);

		if (*known) {
			copy = *known;
			break;
		}
		path[count++] = known - reshaper->nodes;
	}
	while (count--) {
		const uint32_t old = reshaper->keys.pairs[path[count]].second;

		copy = add_inside(profile, root, copy,
				  reshape_frame(profile, nodes->pairs[old].second));
		reshaper->nodes[path[count]] = copy;
	}
	return copy;
}

static char *context_value_text(const struct capture_context *context, enum context_field field)
{
	struct context_digits digits;
	const struct capture_text text = context_text(context, field, &digits);

	return value_text(&(struct capture_value){ .kind = text.data ? CAPTURE_STRING : CAPTURE_NIL,
						   .text = text });
}

/* NULL if @entry's event has no such field. */
static char *group_label(const struct profile *profile, const struct capture_entry *entry,
			 const char *name)
{
	const struct capture_thread *thread = &profile->capture.threads[entry->thread];
	const int field = capture_field(&profile->capture.events[entry->event], name);
	const struct capture_value value = capture_value_at(entry->values, field);
	char *text, *label;

	if (field >= 0)
		text = value_text(&value);
	else if (context_field(name) >= 0)
		text = context_value_text(entry->context, context_field(name));
	else if (!strcmp(name, "pid"))
		text = xasprintf("%u", thread->pid);
	else if (!strcmp(name, "thread") && thread->name.len)
		text = text_for_terminal(thread->name.data, thread->name.len);
	else if (!strcmp(name, "thread"))
		text = xasprintf("%u", thread->tid);
	else
		return NULL;
	label = xasprintf("%s=%s", name, text);
	free(text);
	return label;
}

/* NULL if the stack says all. */
static char *tag_label(const struct profile *profile, const struct capture_entry *entry)
{
	const struct capture_event *event = &profile->capture.events[entry->event];
	struct capture_value class;
	char *text, *label;

	if (capture_event_is(event, "wall")) {
		const enum wall_state state = wall_state(profile, entry);

		return state > WALL_GC ? xasprintf("[%s]", wall_state_name(state)) : NULL;
	}
	if (!capture_event_is(event, "alloc") && !capture_event_is(event, "raise"))
		return NULL;
	class = entry_field(&profile->capture, entry, "class");
	if (class.kind == CAPTURE_NIL)
		return NULL;
	text = value_plain(&class);
	label = xasprintf("[%s]", text);
	free(text);
	return label;
}

/* Frees @label. */
static uint32_t add_group(struct capture *capture, uint32_t node, char *label)
{
	return label ? intern_pair(&capture->nodes, node, group_frame(capture, label)) : node;
}

/* Names and statements are few and long, so each is spelled once. */
static uint32_t add_field(struct profile *profile, const struct capture_entry *entry, uint32_t node,
			  const char *name)
{
	struct capture *capture = &profile->capture;
	struct reshaper *reshaper = &profile->reshaper;
	const int field = context_field(name);
	uint32_t known = reshaper->contexts.count, index;

	if ((field != CONTEXT_REQUEST && field != CONTEXT_SQL) ||
	    capture_field(&capture->events[entry->event], name) >= 0)
		return add_group(capture, node, group_label(profile, entry, name));

	index = address_intern(&reshaper->contexts,
			       2 * (uintptr_t)context_text(entry->context, field, NULL).data +
				       (field == CONTEXT_SQL));
	if (index == known)
		array_append(reshaper->context_frames, known,
			     group_frame(capture, group_label(profile, entry, name)));
	return intern_pair(&capture->nodes, node, reshaper->context_frames[index]);
}

uint32_t reshape_groups(struct profile *profile, const struct capture_entry *entry, uint32_t root,
			const char *const *fields, uint32_t nr_fields)
{
	for (uint32_t i = 0; i < nr_fields; i++)
		root = add_field(profile, entry, root, fields[i]);
	return root;
}

uint32_t reshape(struct profile *profile, const struct capture_entry *entry, const char *label)
{
	const struct shape *shape = &profile->shape;
	uint32_t root = CAPTURE_ROOT, node = entry->node;

	if (profile->capture.has_native && !shape->vm_frames)
		node = plumbing_fold(profile, entry);
	if (label)
		root = add_group(&profile->capture, root, xstrdup(label));
	if (shape->nr_group_by)
		root = reshape_groups(profile, entry, root, shape->group_by, shape->nr_group_by);
	if (root != CAPTURE_ROOT || shape->lines || shape->fold_gems)
		node = copy_stack(profile, root, node);
	if (shape->tags && entry->values)
		node = add_group(&profile->capture, node, tag_label(profile, entry));
	return node;
}

void reshaper_free(struct reshaper *reshaper)
{
	pair_table_free(&reshaper->keys);
	free(reshaper->nodes);
	free(reshaper->frames);
	address_table_free(&reshaper->contexts);
	free(reshaper->context_frames);
}
