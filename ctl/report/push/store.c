// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The directory that keeps the latest intervals. Each file appears whole, or not at all. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>

#include "lib/file.h"
#include "lib/format.h"
#include "lib/place.h"
#include "report/job/job.h"
#include "report/push/store.h"

#define D2 "[0-9][0-9]"
/* Only what is named just as name_of() would is ever removed. Names sort by time. */
#define NAME_PATTERN "rprof-" D2 D2 D2 D2 "T" D2 D2 D2 "." D2 "[0-9]Z"

int store_open(struct store *store)
{
	const char *path = store->directory;
	int status = EXIT_DONE;
	struct place place;

	store->extension = store->format ? format_extension(store->format) : ".data";
	if (!store->extension)
		return refuse_format(store->format);

	store->fd = place_open_directory(&place, path, 0700);
	if (store->fd < 0 && (!place.exists || S_ISLNK(place.stat.st_mode)))
		status = complain(EXIT_FAILED,
				  "cannot create %s: %s; name another directory with -o", path,
				  place_failure(&place));
	place_close(&place);
	if (status)
		return status;
	if (store->fd < 0 || access(path, W_OK | X_OK))
		return complain(
			EXIT_FAILED,
			"cannot write in %s: %m; with --every, give -o a directory that uid %u may write",
			path, getuid());
	if (flock(store->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return complain(EXIT_FAILED,
				"another session is writing in %s; name another directory with -o",
				path);
	return EXIT_DONE;
}

static char *name_of(const struct store *store, uint64_t unix_ns)
{
	const time_t seconds = unix_ns / NSEC_PER_SEC;
	char stamp[32];
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));
	return xasprintf("rprof-%s.%03lluZ%s", stamp, unix_ns % NSEC_PER_SEC / NSEC_PER_MSEC,
			 store->extension);
}

static int write_capture(const struct slice *slice, const char *path)
{
	struct output output;
	struct error err;

	if (output_open(&output, path, -1, &err))
		return complain(EXIT_FAILED, "%s", err.text);
	if (copy_file(slice->fd, output.fd))
		output.error = errno;
	return output_commit(&output, &err) ? complain(EXIT_FAILED, "%s", err.text) : EXIT_DONE;
}

static int write_report(const struct store *store, const struct slice *slice, const char *path)
{
	struct input input = { .name = path, .fd = slice_reopen(slice) };
	const struct request request = {
		.mode = MODE_DUMP,
		.inputs = &input,
		.nr_inputs = 1,
		.format = store->format,
		.output = path,
	};
	static struct job job;

	return job_close(&job, job_open(&job, &request) ?: run_dump(&job));
}

/* @newest stays even if the clock has been set back. */
static int prune(const struct store *store, const char *newest)
{
	char *pattern = xasprintf(NAME_PATTERN "%s", store->extension);
	struct dirent **names = NULL;
	int count = scandirat(store->fd, ".", &names, NULL, alphasort);
	int status = EXIT_DONE;
	uint32_t kept = 1;

	while (count-- > 0) {
		const char *name = names[count]->d_name;

		if (!fnmatch(pattern, name, 0) && strcmp(name, newest) && kept++ >= store->keep &&
		    unlinkat(store->fd, name, 0) && errno != ENOENT)
			status = complain(EXIT_FAILED,
					  "cannot remove %s/%s: %m; remove it yourself",
					  store->directory, name);
		free(names[count]);
	}
	free(names);
	free(pattern);
	return status;
}

/* A session's last interval can be so short that the next begins in the same millisecond. */
static uint64_t next_stamp(struct store *store, uint64_t unix_ns)
{
	const uint64_t ms = unix_ns / NSEC_PER_MSEC;

	store->last_ms = ms + (ms == store->last_ms);
	return store->last_ms * NSEC_PER_MSEC;
}

int store_slice(struct store *store, const struct slice *slice)
{
	char *name = name_of(store, next_stamp(store, slice->unix_ns));
	char *path = xasprintf("%s/%s", store->directory, name);
	int status = store->format ? write_report(store, slice, path) : write_capture(slice, path);

	/* An older file goes only once a newer one is there. */
	if (!status)
		status = prune(store, name);
	free(path);
	free(name);
	return status;
}
