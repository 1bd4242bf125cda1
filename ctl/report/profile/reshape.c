// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Applies --app, --lines, --fold-gems and --group-by, and adds tags, once for each stack. */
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

#define FILE_PREFIX "file="

const char *const derived_fields[] = { "pid", "thread", "file", "gem", NULL };

/* The frames that are made from a frame of the stack's struct blame. */
enum derived {
	DERIVED_CALLEE,
	DERIVED_FILE,
	DERIVED_GEM,
	DERIVED_HOLDER,
};

/* Frees @label. */
static uint32_t group_frame(struct capture *capture, char *label)
{
	const uint32_t function = capture_add_function(
		capture,
		(struct capture_function){ .kind = CAPTURE_GROUP, .label = capture_string(label) });

	free(label);
	return capture_add_frame(capture, function, 0);
}

static uint32_t gem_frame(struct capture *capture, struct capture_text gem)
{
	return group_frame(capture, xasprintf(GEM_FRAME "%.*s]", (int)gem.len, gem.data));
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
	const struct capture_text gem = gem_of_code(&function);

	if ((function.kind != CAPTURE_RUBY && function.kind != CAPTURE_NATIVE) ||
	    !function.path.data)
		return frame;
	if (shape->fold_gems && gem.data)
		return gem_frame(capture, gem);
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
			copy = *known - 1;
			break;
		}
		path[count++] = known - reshaper->nodes;
	}
	while (count--) {
		const uint32_t frame =
			nodes->pairs[reshaper->keys.pairs[path[count]].second].second;

		if (!profile->shape.app ||
		    realm_at(&reshaper->blames, &profile->capture, frame) == REALM_APPLICATION)
			copy = add_inside(profile, root, copy, reshape_frame(profile, frame));
		reshaper->nodes[path[count]] = copy + 1;
	}
	return copy;
}

static uint32_t value_frame(struct capture *capture, const char *prefix, struct capture_text value)
{
	char *text = text_for_terminal(value.data, value.len);
	const uint32_t frame = group_frame(capture, xasprintf("%s%s", prefix, text));

	free(text);
	return frame;
}

static struct capture_text gem_value(const struct capture_function *function)
{
	const enum realm realm = realm_of(function);

	if (realm == REALM_GEM)
		return gem_of_code(function);
	return capture_string(realm == REALM_APPLICATION ? "(application)" :
			      realm == REALM_UNKNOWN	 ? "(unknown)" :
							   "(stdlib)");
}

static uint32_t derive(struct profile *profile, enum derived what, uint32_t frame)
{
	static const struct capture_function none = { .kind = CAPTURE_UNKNOWN };
	struct capture *capture = &profile->capture;
	const struct capture_function *function;
	struct capture_text value;

	if (frame != CAPTURE_NONE && what == DERIVED_HOLDER && profile->shape.lines)
		frame = reshape_frame(profile, frame);
	function = frame == CAPTURE_NONE ? &none : capture_function_of(capture, frame);
	switch (what) {
	case DERIVED_CALLEE:
		if (frame == CAPTURE_NONE)
			return group_frame(capture, xstrdup(NO_APPLICATION));
		value = gem_of_code(function);
		return value.data ? gem_frame(capture, value) :
				    capture_add_frame(capture, capture->frames[frame].function, 0);
	case DERIVED_GEM:
		return value_frame(capture, "gem=", gem_value(function));
	case DERIVED_FILE:
		value = function->path.len ? function->path : capture_string("(unknown)");
		return value_frame(capture, FILE_PREFIX, short_path(&profile->roots, value));
	default:
		value = function->label.len ? function->label :
					      capture_string("(unknown: no tick met it)");
		return value_frame(capture, HOLDER_FIELD "=", value);
	}
}

/* @frame may be CAPTURE_NONE. */
static uint32_t add_derived(struct profile *profile, uint32_t node, enum derived what,
			    uint32_t frame)
{
	struct reshaper *reshaper = &profile->reshaper;
	uint32_t *known = pair_item(&reshaper->derived_keys, reshaper->derived, what, frame);

	if (!*known)
		*known = derive(profile, what, frame) + 1;
	return intern_pair(&profile->capture.nodes, node, *known - 1);
}

static uint32_t copy_application(struct profile *profile, uint32_t root, uint32_t node)
{
	const struct blame blame = blame_of(&profile->reshaper.blames, &profile->capture, node);

	node = blame.application != CAPTURE_ROOT ?
		       copy_stack(profile, root, blame.application) :
		       add_derived(profile, root, DERIVED_CALLEE, CAPTURE_NONE);
	if (blame.callee == CAPTURE_NONE || profile->shape.hide_callees)
		return node;
	return add_derived(profile, node, DERIVED_CALLEE, blame.callee);
}

/* The frame of the stack @node that tells @what. A C method counts for the code that calls it. */
static uint32_t telling_frame(struct profile *profile, enum derived what, uint32_t node)
{
	const struct capture *capture = &profile->capture;
	struct blames *blames = &profile->reshaper.blames;
	const struct blame blame = blame_of(blames, capture, node);

	if (blame.application == CAPTURE_ROOT || (!profile->shape.app && what != DERIVED_HOLDER))
		return blame.innermost;
	if (what == DERIVED_GEM && blame.callee != CAPTURE_NONE &&
	    realm_at(blames, capture, blame.callee) >= REALM_UNKNOWN)
		return blame.callee;
	return capture->nodes.pairs[blame.application].second;
}

/* The application's directory is known only now, and no label has left the program yet. */
void reshape_conclude(struct profile *profile)
{
	const struct reshaper *reshaper = &profile->reshaper;
	struct capture *capture = &profile->capture;

	for (uint32_t i = 0; i < reshaper->derived_keys.count; i++) {
		const struct pair key = reshaper->derived_keys.pairs[i];
		const uint32_t function = capture->frames[reshaper->derived[i] - 1].function;
		uint32_t shorter;

		if (key.first != DERIVED_FILE)
			continue;
		shorter = derive(profile, DERIVED_FILE, key.second);
		capture->functions[function].label = capture_function_of(capture, shorter)->label;
	}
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

/* NULL if it has no class. */
static char *class_label(const struct profile *profile, const struct capture_entry *entry)
{
	const struct capture_event *event = &profile->capture.events[entry->event];
	struct capture_value class;
	char *text, *label;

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

/* Running needs no tag. A wait's is spelled once. */
static uint32_t add_tag(struct profile *profile, const struct capture_entry *entry, uint32_t node)
{
	struct capture *capture = &profile->capture;
	struct reshaper *reshaper = &profile->reshaper;
	enum wall_state state;
	uint32_t *frame;

	if (!capture_event_waits(&capture->events[entry->event]))
		return add_group(capture, node, class_label(profile, entry));
	state = wall_state(profile, entry);
	if (state <= WALL_GC)
		return node;
	while (reshaper->nr_tagged <= node)
		array_append(reshaper->tagged, reshaper->nr_tagged, ((struct pair){ WALL_CPU, 0 }));
	if (reshaper->tagged[node].first == state)
		return reshaper->tagged[node].second;
	frame = &reshaper->wait_frames[state];
	*frame = *frame ?: 1 + group_frame(capture, xasprintf("[%s]", wall_state_name(state)));
	reshaper->tagged[node] =
		(struct pair){ state, intern_pair(&capture->nodes, node, *frame - 1) };
	return reshaper->tagged[node].second;
}

/* Names and statements are few and long, so each is spelled once. */
static uint32_t add_context(struct profile *profile, const struct capture_entry *entry,
			    uint32_t node, enum context_field field)
{
	const char *name = context_field_names[field];
	struct capture *capture = &profile->capture;
	struct reshaper *reshaper = &profile->reshaper;
	uint32_t known = reshaper->contexts.count, index;

	index = address_intern(&reshaper->contexts,
			       2 * (uintptr_t)context_text(entry->context, field, NULL).data +
				       (field == CONTEXT_SQL));
	if (index == known)
		array_append(reshaper->context_frames, known,
			     group_frame(capture, group_label(profile, entry, name)));
	return intern_pair(&capture->nodes, node, reshaper->context_frames[index]);
}

static uint32_t add_field(struct profile *profile, const struct capture_entry *entry, uint32_t node,
			  const char *name)
{
	const bool is_own = capture_field(&profile->capture.events[entry->event], name) >= 0;
	const int field = context_field(name);
	enum derived what;

	if (!is_own && (field == CONTEXT_REQUEST || field == CONTEXT_SQL))
		return add_context(profile, entry, node, field);
	if (!strcmp(name, HOLDER_FIELD))
		return add_derived(profile, node, DERIVED_HOLDER,
				   telling_frame(profile, DERIVED_HOLDER, profile->holders.node));
	if (is_own || (strcmp(name, "file") && strcmp(name, "gem")))
		return add_group(&profile->capture, node, group_label(profile, entry, name));
	what = strcmp(name, "gem") ? DERIVED_FILE : DERIVED_GEM;
	return add_derived(profile, node, what, telling_frame(profile, what, entry->node));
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
	if (shape->app)
		node = copy_application(profile, root, node);
	else if (root != CAPTURE_ROOT || shape->lines || shape->fold_gems)
		node = copy_stack(profile, root, node);
	if (shape->tags && entry->values)
		node = add_tag(profile, entry, node);
	return node;
}

void reshaper_free(struct reshaper *reshaper)
{
	pair_table_free(&reshaper->keys);
	free(reshaper->nodes);
	free(reshaper->frames);
	free(reshaper->tagged);
	address_table_free(&reshaper->contexts);
	free(reshaper->context_frames);
	blames_free(&reshaper->blames);
	pair_table_free(&reshaper->derived_keys);
	free(reshaper->derived);
}
