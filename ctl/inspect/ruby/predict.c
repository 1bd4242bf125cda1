// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells which Ruby a command will run, so that a misspelt symbol is refused before the command
 * starts. It is only a guess: what the process really loads is examined like any other.
 */
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arch.h"
#include "inspect/ruby/ruby.h"
#include "lib/proc.h"

/* As many scripts as the kernel lets interpret each other. */
#define MAX_INTERPRETERS 4
#define ORIGIN "$ORIGIN"

static bool has_mode(const char *path, mode_t mode)
{
	const int fd = proc_open_file(getpid(), path);
	struct stat st;
	const bool found = fd >= 0 && !fstat(fd, &st) && st.st_mode & mode;

	if (fd >= 0)
		close(fd);
	return found;
}

/* The first file called @name in a colon-separated list of directories, or NULL. */
static char *search(const char *dirs, const char *name, const char *origin, mode_t mode)
{
	while (dirs && *dirs) {
		const size_t skip = strncmp(dirs, ORIGIN, strlen(ORIGIN)) ? 0 : strlen(ORIGIN);
		const size_t len = strcspn(dirs, ":");
		char *path = xasprintf("%s%.*s/%s", skip ? origin : "", (int)(len - skip),
				       dirs + skip, name);

		if (has_mode(path, mode))
			return path;
		free(path);
		dirs += len + !!dirs[len];
	}
	return NULL;
}

/* In the dynamic linker's order, less its cache and its defaults, which are looked at last. */
static char *find_library(const struct elf_file *file, const char *name)
{
	char real[PATH_MAX];
	const char *origin = proc_descriptor(getpid(), file->fd, real) ? dirname(real) : "";
	const char *const places[] = {
		elf_file_dynamic(file, DT_RPATH, ""),
		getenv("LD_LIBRARY_PATH"),
		elf_file_dynamic(file, DT_RUNPATH, ""),
		"/usr/local/lib:" RPROF_MULTIARCH_DIR ":/usr/lib64:/usr/lib",
	};
	char *path = NULL;

	for (size_t i = 0; !path && i < ARRAY_SIZE(places); i++)
		path = search(places[i], name, origin, 0444);
	return path;
}

/* The program on a script's #! line, looking through env. */
static bool read_interpreter(const char *script, char name[256])
{
	const int fd = proc_open_file(getpid(), script);
	char line[256] = "", argument[256];
	int words;

	if (fd < 0)
		return false;
	if (read(fd, line, sizeof(line) - 1) < 0)
		line[0] = '\0';
	close(fd);

	line[strcspn(line, "\n")] = '\0';
	words = sscanf(line, "#! %255s %255s", name, argument);
	if (words == 2 && !strcmp(basename(name), "env"))
		strcpy(name, argument);
	return words > 0;
}

static char *find_binary(const char *command, int depth)
{
	char *program = strchr(command, '/') ? xstrdup(command) :
					       search(getenv("PATH"), command, "", 0111);
	struct elf_file *file = program ? elf_file_open(proc_open_file(getpid(), program)) : NULL;
	const char *library = file ? elf_file_dynamic(file, DT_NEEDED, "libruby") : NULL;
	char *path = NULL, interpreter[256];

	if (library)
		path = find_library(file, library);
	else if (file && elf_file_links(file, "ruby_version"))
		path = xstrdup(program);
	else if (program && depth < MAX_INTERPRETERS && read_interpreter(program, interpreter))
		path = find_binary(interpreter, depth + 1);

	elf_file_close(file);
	free(program);
	return path;
}

struct binary *ruby_predict(const char *command, struct error *err)
{
	char *path = find_binary(command, 0);
	struct binary *binary = NULL;
	struct error why;

	err->text[0] = '\0';
	if (path) {
		binary = binary_open(proc_open_file(getpid(), path), path, &why);
		if (!binary)
			fail(err, "%s %s", command, why.text);
	}
	free(path);
	return binary;
}
