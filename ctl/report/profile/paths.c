// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads paths by the conventions of RubyGems, Ruby and Rails: a capture has nothing else to go by. */
#include <ctype.h>

#include "report/profile/paths.h"

#define INTERNAL "<internal:"

static bool starts_with(struct capture_text text, const char *start)
{
	return text.len >= strlen(start) && !memcmp(text.data, start, strlen(start));
}

static struct capture_text from(struct capture_text text, const char *at)
{
	return (struct capture_text){ at, text.data + text.len - at };
}

static const char *find(struct capture_text text, const char *part)
{
	return text.len ? memmem(text.data, text.len, part, strlen(part)) : NULL;
}

/* RubyGems keeps its require out of warnings by calling it <internal:/usr/lib/ruby/...>. */
static struct capture_text unwrap(struct capture_text path)
{
	if (!starts_with(path, INTERNAL "/") || path.data[path.len - 1] != '>')
		return path;
	path.len--;
	return from(path, path.data + strlen(INTERNAL));
}

struct capture_text base_name_of(struct capture_text path)
{
	const char *slash;

	path = unwrap(path);
	slash = path.len ? memrchr(path.data, '/', path.len) : NULL;
	return slash ? from(path, slash + 1) : path;
}

struct capture_text gem_of(struct capture_text path)
{
	static const char marker[] = "/gems/";
	struct capture_text gem = {};

	/* The last, as in /var/lib/gems/3.1.0/gems/rack-3.0.8/lib or bundler/gems/rack-1f3a/lib. */
	for (const char *at = find(path, marker); at; at = find(from(path, at + 1), marker)) {
		const struct capture_text rest = from(path, at + strlen(marker));
		const char *slash = find(rest, "/");

		if (slash && memchr(rest.data, '-', slash - rest.data))
			gem = (struct capture_text){ rest.data, slash - rest.data };
	}
	return gem;
}

/* As in extensions/PLATFORM/3.1.0/oj-3.16.1/oj/oj.so. */
struct capture_text gem_of_extension(struct capture_text path)
{
	static const char marker[] = "/extensions/";
	const char *at = find(path, marker);
	const char *version = at ? find(from(path, at + strlen(marker)), "/") : NULL;
	const char *name = version ? find(from(path, version + 1), "/") : NULL;
	const char *end = name ? find(from(path, ++name), "/") : NULL;

	if (end && isdigit((uint8_t)version[1]) && memchr(name, '-', end - name))
		return (struct capture_text){ name, end - name };
	return gem_of(path);
}

struct capture_text gem_of_code(const struct capture_function *function)
{
	const struct capture_text label = function->label;

	if (function->kind == CAPTURE_RUBY)
		return gem_of(function->path);
	if (function->kind == CAPTURE_NATIVE && function->part == CAPTURE_PART_OTHER)
		return gem_of_extension(function->path);
	if (function->kind == CAPTURE_GROUP && starts_with(label, GEM_FRAME))
		return (struct capture_text){ label.data + strlen(GEM_FRAME),
					      label.len - strlen(GEM_FRAME "]") };
	return (struct capture_text){};
}

/* Where the "ruby/" of the standard library's directory begins, or NULL. */
static const char *find_stdlib(struct capture_text path)
{
	static const char *const places[] = { "/lib/ruby/", "/lib64/ruby/", "-linux-gnu/ruby/" };

	if (starts_with(path, "/usr/share/ruby/"))
		return path.data + strlen("/usr/share/");
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		const char *at = find(path, places[i]);
		struct capture_text rest;

		if (!at)
			continue;
		rest = from(path, at + strlen(places[i]));
		if ((rest.len && isdigit((uint8_t)*rest.data)) ||
		    starts_with(rest, "vendor_ruby/") || starts_with(rest, "site_ruby/"))
			return rest.data - strlen("ruby/");
	}
	return NULL;
}

bool is_built_in(struct capture_text path)
{
	return starts_with(unwrap(path), INTERNAL) || capture_text_is(path, "(eval)");
}

bool is_stdlib(struct capture_text path)
{
	return starts_with(path, INTERNAL) || find_stdlib(path);
}

bool is_application(const struct capture_function *function)
{
	return function->kind == CAPTURE_RUBY && !gem_of(function->path).data &&
	       !is_stdlib(function->path) && !is_built_in(function->path);
}

static bool lies_in(struct capture_text path, struct capture_text root)
{
	return path.len >= root.len && !memcmp(path.data, root.data, root.len);
}

/* An engine or a pack has the same layout as the application that it lies in. */
static void add_root(struct roots *roots, struct capture_text root)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < roots->count; i++) {
		if (lies_in(root, roots->list[i]))
			return;
	}
	for (uint32_t i = 0; i < roots->count; i++) {
		if (!lies_in(roots->list[i], root))
			roots->list[kept++] = roots->list[i];
	}
	if (kept < MAX_ROOTS)
		roots->list[kept++] = root;
	roots->count = kept;
}

/* /app/models/order.rb may be Sinatra's in Docker's /app. Every path lies in /, so that is no root. */
static void add_marked(struct roots *roots, struct capture_text path, const char *mark)
{
	const char *at = find(path, mark);

	if (at && at != path.data)
		add_root(roots, (struct capture_text){ path.data, at + 1 - path.data });
}

static void add_conventional(struct roots *roots, struct capture_text path)
{
	static const char *const marks[] = {
		"/app/controllers/", "/app/models/",	       "/app/views/",
		"/app/jobs/",	     "/config/application.rb", "/config/environment.rb",
		"/config/boot.rb",   "/config/initializers/",  "/config.ru",
	};

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		add_marked(roots, path, marks[i]);
}

/* The directory that holds both. @directory may be none. */
static struct capture_text common_directory(struct capture_text directory, struct capture_text path)
{
	size_t len = 0;

	directory = directory.data ? directory : path;
	for (size_t i = 0; i < directory.len && i < path.len && directory.data[i] == path.data[i];
	     i++) {
		if (path.data[i] == '/')
			len = i + 1;
	}
	return (struct capture_text){ directory.data, len };
}

/* Such as /usr/local/bin/bundle, which lies wherever RubyGems has put it. */
static bool is_launcher(struct capture_text path)
{
	const struct capture_text name = base_name_of(path);

	return name.data - strlen("/bin/") == find(path, "/bin/") && !find(name, ".");
}

void roots_find(struct roots *roots, const struct capture *capture)
{
	struct capture_text common = {};
	const char *last = NULL;

	if (roots->nr_functions == capture->nr_functions)
		return;
	*roots = (struct roots){ .nr_functions = capture->nr_functions };
	for (uint32_t i = 0; i < capture->nr_functions; i++) {
		const struct capture_function *function = &capture->functions[i];
		const struct capture_text path = function->path;

		if (function->kind != CAPTURE_RUBY || path.data == last || !starts_with(path, "/"))
			continue;
		last = path.data;
		if (!is_application(function)) {
			add_marked(roots, path, "/vendor/bundle/");
		} else if (!is_launcher(path)) {
			add_conventional(roots, path);
			common = common_directory(common, path);
		}
	}
	if (common.len > strlen("/lib/") && !memcmp(common.data + common.len - 5, "/lib/", 5))
		common.len -= strlen("lib/");
	if (!roots->count && common.len > 1)
		add_root(roots, common);
}

struct capture_text short_path(const struct roots *roots, struct capture_text path)
{
	const char *start;

	path = unwrap(path);
	/* Not "(eval at /srv/app/cart.rb:3)". */
	if (!starts_with(path, "/"))
		return path;
	start = gem_of_extension(path).data ?: find_stdlib(path);
	for (uint32_t i = 0; i < roots->count && !start; i++) {
		if (lies_in(path, roots->list[i]))
			start = path.data + roots->list[i].len;
	}
	return start ? from(path, start) : path;
}
