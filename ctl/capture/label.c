// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes labels from paths. They leave out what a deployment changes, so that a diff can match them. */
#include <ctype.h>
#include <stdlib.h>

#include "capture/label.h"

#define REQUIRED "<top (required)>"
#define MAIN "<main>"
#define TILT "__tilt_"

static struct capture_text tail(struct capture_text text, size_t at)
{
	return (struct capture_text){ text.data + at, text.len - at };
}

static bool is_word(char byte)
{
	return islower((uint8_t)byte) || byte == '_';
}

static bool is_digit(char byte)
{
	return isdigit((uint8_t)byte);
}

static bool is_not_slash(char byte)
{
	return byte != '/';
}

/* Where the run of such bytes starts that ends at @end. */
static size_t run_before(struct capture_text text, size_t end, bool (*belongs)(char byte))
{
	while (end && belongs(text.data[end - 1]))
		end--;
	return end;
}

/* The same for a directory's name, in which a release's number or a gem's version is no word. */
static bool is_plain(struct capture_text name)
{
	for (size_t i = 0; i < name.len; i++) {
		if (!is_word(name.data[i]) && !(i && is_digit(name.data[i])))
			return false;
	}
	return name.len;
}

/* "app/models/order.rb", or the "rack/lint.rb" that a gem's file is required by. */
static struct capture_text file_name(struct capture_text path)
{
	static const char *const tops[] = { "app", "config", "db", "spec", "test", "bin", "exe" };
	const size_t base = run_before(path, path.len, is_not_slash);

	for (size_t start = base; start > 1;) {
		const size_t above = run_before(path, start - 1, is_not_slash);
		const struct capture_text directory = { path.data + above, start - 1 - above };

		if (!is_plain(directory) || capture_text_is(directory, "lib"))
			return tail(path, start);
		for (size_t i = 0; i < ARRAY_SIZE(tops); i++) {
			if (capture_text_is(directory, tops[i]))
				return tail(path, above);
		}
		start = above;
	}
	return tail(path, base);
}

static struct capture_text view_name(struct capture_text path)
{
	static const char *const marks[] = { "/app/views/", "/views/" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		const char *at = memmem(path.data, path.len, marks[i], strlen(marks[i]));

		if (at)
			return tail(path, at + 1 - path.data);
	}
	return file_name(path);
}

static bool is_not_space(char byte)
{
	return byte != ' ';
}

/*
 * Action View compiles a template into _app_views_orders_show_html_erb__HASH_ID, and Tilt into
 * __tilt_ID. The numbers differ in each process.
 */
static bool is_view(struct capture_text label)
{
	const size_t id = run_before(label, label.len, is_digit);
	size_t hash, start;

	if (id == label.len || id < strlen(TILT) || label.data[id - 1] != '_')
		return false;
	hash = run_before(label, id - 1, is_digit);
	start = run_before(label, hash, is_word);
	if (start && !memchr(" #.", label.data[start - 1], 3))
		return false;
	if (hash == id - 1)
		return id - start == strlen(TILT) && !memcmp(label.data + start, TILT, id - start);
	return hash - start > 3 && label.data[start] == '_' &&
	       !memcmp(label.data + hash - 2, "__", 2);
}

/* Whether @label is @name, or that of a block or a rescue clause in it. */
static bool is_in(struct capture_text label, const char *name)
{
	const size_t len = strlen(name);

	return label.len >= len && capture_text_is(tail(label, label.len - len), name) &&
	       (label.len == len || label.data[label.len - len - 1] == ' ');
}

/* The first @kept bytes of the label stay, and @name follows between @before and @after. */
static uint32_t add_renamed(struct capture *capture, struct capture_function function, size_t kept,
			    const char *before, struct capture_text name, const char *after)
{
	struct text_stream label;
	uint32_t id;

	text_stream_open(&label);
	fwrite(function.label.data, 1, kept, label.out);
	fputs(before, label.out);
	fwrite(name.data, 1, name.len, label.out);
	fputs(after, label.out);
	function.ruby_label = function.label;
	function.label.data = text_stream_close(&label);
	function.label.len = label.len;
	id = capture_add_function(capture, function);
	free(label.text);
	return id;
}

static uint32_t add_top(struct capture *capture, struct capture_function function, const char *name)
{
	return add_renamed(capture, function, function.label.len - strlen(name), "<top (",
			   file_name(function.path), ")>");
}

uint32_t label_add_function(struct capture *capture, struct capture_function function)
{
	const struct capture_text label = function.label;

	if (!capture->naming || function.kind != CAPTURE_RUBY || !function.path.len)
		return capture_add_function(capture, function);
	if (is_view(label))
		return add_renamed(capture, function, run_before(label, label.len, is_not_space),
				   "", view_name(function.path), "");
	if (capture->naming == NAME_FOR_SUMS && is_in(label, REQUIRED))
		return add_top(capture, function, REQUIRED);
	return capture_add_function(capture, function);
}

/* Ruby expands the path of every file that it requires. */
bool label_may_be_top(const struct capture *capture, const struct capture_function *function)
{
	return capture->naming == NAME_FOR_SUMS && function->kind == CAPTURE_RUBY &&
	       function->path.len && function->path.data[0] == '/' && is_in(function->label, MAIN);
}

uint32_t label_add_top(struct capture *capture, uint32_t frame)
{
	const uint32_t function = add_top(capture, *capture_function_of(capture, frame), MAIN);

	return capture_add_frame(capture, function, capture->frames[frame].line);
}
