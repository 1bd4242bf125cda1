// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the files that a library's short name stands for: "libc" and "libc.so" name libc.so.6. */
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/arch.h"
#include "control/event/library.h"
#include "lib/text.h"

#define SYSTEM_DIRS "/usr/local/lib," RPROF_MULTIARCH_DIR ",/usr/lib64,/usr/lib"
/* As in pg_ext.so, json/ext/parser.so and nokogiri/3.4/nokogiri.so. */
#define NESTED "{,/*,/*/*}"
#define IN_GEMS "/{gems/*/lib,extensions/*/*/*}" NESTED
#define GLOB_SPECIALS "*?[{,}\\"

/* A library has two or three names in a directory, and may be in a few. */
#define MAX_LIKELY 64

/* Several times the names in a large bundle. A target could link its directories in loops. */
#define MAX_ENTRIES 200000

/* What glob()'s callbacks, which have no argument for it, know of the search under way. */
static struct {
	int root; /* the target's, or AT_FDCWD */
	long entries_left;
} search;

/* musl is one file, which Alpine names after the dynamic linker that is in it too. */
static bool is_part_of_musl(const char *name)
{
	static const char *const parts[] = { "libc", "libdl", "libm", "libpthread", "librt" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (!strncmp(name, parts[i], strlen(parts[i])) &&
		    strchr(".", name[strlen(parts[i])]))
			return true;
	return false;
}

static bool is_named(const char *path, const char *name)
{
	const char *base = basename(path);

	if ((!strncmp(base, "ld-musl-", 8) || strstr(path, "-musl/libc.so")) &&
	    is_part_of_musl(name))
		return true;
	return !strncmp(base, name, strlen(name)) && strchr(".-", base[strlen(name)]);
}

size_t library_count(const struct proc_maps *maps, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < maps->count; i++)
		count += is_named(maps->list[i].path, name);
	return count;
}

static void visit_file(struct image image, library_visitor *visit, void *data)
{
	visit(&image, data);
	if (image.fd >= 0)
		close(image.fd);
}

void library_visit_mapped(pid_t pid, const struct proc_maps *maps, const char *name,
			  library_visitor *visit, void *data)
{
	for (const struct proc_mapping *m = maps->list; m < maps->list + maps->count; m++)
		if (is_named(m->path, name))
			visit_file((struct image){ proc_open_mapping(pid, m), m->path, pid,
						   m->start },
				   visit, data);
}

/* A command inherits these from the caller, who chose them. A running target's are its own. */
static void put_own_places(FILE *out)
{
	static const char *const variables[] = { "LD_LIBRARY_PATH", "RUBYLIB" };

	fputs(",.,{lib,ext}" NESTED ",vendor/bundle/ruby/*" IN_GEMS, out);
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *list = getenv(variables[i]);

		if (!list || !*list || strpbrk(list, GLOB_SPECIALS))
			continue;
		fputc(',', out);
		for (; *list; list++)
			fputc(*list == ':' ? ',' : *list, out);
	}
}

/* The caller frees this. Extensions lie under the directory of libruby, or beside bin/. */
static char *likely_pattern(const struct ruby *ruby, const char *name)
{
	const struct binary *binary = ruby->binary;
	char *home = xasprintf("%.*s{.,../lib}", (int)(basename(binary->path) - binary->path),
			       binary->path);
	unsigned int major, minor;
	struct text_stream text;
	char *series;

	if (sscanf(binary->found.version, "%3u.%3u", &major, &minor) == 2)
		series = xasprintf("%u.%u.*", major, minor);
	else
		series = xstrdup("*");

	text_stream_open(&text);
	fprintf(text.out, "{" SYSTEM_DIRS ",%s,%s/ruby{,/vendor_ruby}/%s" NESTED, home, home,
		series);
	fprintf(text.out, ",{%s/{ruby/gems,rubygems-integration},/var/lib/gems}/%s" IN_GEMS, home,
		series);
	if (!ruby->pid)
		put_own_places(text.out);
	fprintf(text.out, "}/%s*", name);
	free(series);
	free(home);
	return text_stream_close(&text);
}

static const char *in_root(const char *path)
{
	return search.root == AT_FDCWD ? path : path + strspn(path, "/");
}

static void *open_directory(const char *path)
{
	const int fd = search.entries_left-- > 0 ? openat(search.root, in_root(path),
							  O_RDONLY | O_DIRECTORY | O_CLOEXEC) :
						   -1;

	return fd < 0 ? NULL : fdopendir(fd);
}

static struct dirent *read_directory(void *directory)
{
	return search.entries_left-- > 0 ? readdir(directory) : NULL;
}

static void close_directory(void *directory)
{
	closedir(directory);
}

static int look_up(const char *path, struct stat *st)
{
	return fstatat(search.root, in_root(path), st, 0);
}

/* Only lists names. The files are then opened as the target would open them. */
static glob_t find_likely(const struct ruby *ruby, const char *name)
{
	glob_t found = { .gl_opendir = open_directory,
			 .gl_readdir = read_directory,
			 .gl_closedir = close_directory,
			 .gl_stat = look_up,
			 .gl_lstat = look_up };
	char *pattern = ruby ? likely_pattern(ruby, name) :
			       xasprintf("{" SYSTEM_DIRS "}/%s*", name);

	search.root = ruby && ruby->pid ? proc_open(ruby->pid, "root") : AT_FDCWD;
	search.entries_left = MAX_ENTRIES;
	if ((!ruby || !strpbrk(ruby->binary->path, GLOB_SPECIALS)) && !strpbrk(name, GLOB_SPECIALS))
		glob(pattern, GLOB_BRACE | GLOB_ALTDIRFUNC, NULL, &found);
	if (search.root >= 0)
		close(search.root);
	free(pattern);
	return found;
}

void library_visit_likely(const struct ruby *ruby, const char *name, library_visitor *visit,
			  void *data)
{
	glob_t found = find_likely(ruby, name);
	const pid_t pid = ruby && ruby->pid ? ruby->pid : getpid();
	size_t opened = 0;

	for (size_t i = 0; i < found.gl_pathc && opened < MAX_LIKELY; i++) {
		const char *path = found.gl_pathv[i];

		if (!is_named(path, name) || !strstr(basename(path), ".so"))
			continue;
		opened++;
		visit_file((struct image){ proc_open_file(pid, path), .path = path }, visit, data);
	}
	globfree(&found);
}

bool library_is_needed(struct inspector *inspector, const struct ruby *ruby, const char *name)
{
	struct inquiry inquiry = inquiry_about(ruby, RPROF_ASK_LINKS, name);
	struct error ignored;

	return !inspector_ask(inspector, &inquiry, &ignored) && inquiry.answer.links;
}
