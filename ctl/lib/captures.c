// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Lists the captures in a directory, such as that of record --every. */
#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "lib/captures.h"
#include "lib/log.h"

/* Each is an open file and an argument of rprof-report. This is two days of --every 10s. */
#define MAX_CAPTURES 17280

/* A file that is still being written has a name that starts with a dot. */
static int is_capture(const struct dirent *entry)
{
	return (entry->d_type == DT_REG || entry->d_type == DT_LNK ||
		entry->d_type == DT_UNKNOWN) &&
	       (!fnmatch("*.data", entry->d_name, FNM_PERIOD) ||
		!fnmatch("*.data.gz", entry->d_name, FNM_PERIOD));
}

int for_captures_in(const char *path, int (*take)(char *path, void *data), void *data)
{
	struct dirent **names = NULL;
	const int count = strcmp(path, "-") ? scandir(path, &names, is_capture, alphasort) : -1;
	int status = EXIT_DONE;

	/* Opening it will say what is wrong. */
	if (count < 0)
		return take(xstrdup(path), data);
	if (!count)
		status = complain(EXIT_FAILED,
				  "%s is a directory; name one that has *.data files, or a capture",
				  path);
	if (count > MAX_CAPTURES)
		status = complain(EXIT_FAILED, "%s has more than %d captures; name some of them",
				  path, MAX_CAPTURES);
	for (int i = 0; i < count; i++) {
		const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";

		status = status ?: take(xasprintf("%s%s%s", path, slash, names[i]->d_name), data);
		free(names[i]);
	}
	free(names);
	return status;
}
