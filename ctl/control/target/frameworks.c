// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells the module what frameworks there are, and which of them each process has loaded.
 *
 * rprof-inspect reads the files. A process is looked at when it is attached, and again whenever a
 * handler has met new code in the module of a framework that it was not known to have.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/target/roster.h"
#include "lib/user.h"

/* A framework that is loading gives many hints. The looks get a fifth of the inspector's time. */
#define REST_PER_LOOK 4
/* A table of constants is unreadable only while it grows, or during a compaction. */
#define RETRY_NS (20 * NSEC_PER_MSEC)
#define MAX_FAILURES 8

int frameworks_add_file(struct config *config, const char *path)
{
	static char text[RPROF_MAX_FRAMEWORK_FILES + 1];
	const int fd = open_regular_as(caller(), AT_FDCWD, path);
	const ssize_t len = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);

	if (len < 0)
		return complain(EXIT_USAGE, "--framework %s: %m; name a file that you can read",
				path);
	close(fd);
	text[len] = '\0';
	config->frameworks =
		xasprintf("%s%c%s\n%s", config->frameworks, RPROF_FILE_MARK, path, text);
	if (strlen(config->frameworks) > RPROF_MAX_FRAMEWORK_FILES)
		return complain(EXIT_USAGE, "--framework %s: the files may have %d KiB together",
				path, RPROF_MAX_FRAMEWORK_FILES >> 10);
	return EXIT_DONE;
}

static int ask(struct rig *rig, struct inquiry *inquiry, struct error *err)
{
	inquiry->tail = rig->config->frameworks;
	inquiry->tail_size = strlen(inquiry->tail);
	return inspector_ask(&rig->inspector, inquiry, err);
}

int frameworks_send(struct rig *rig, struct error *err)
{
	struct inquiry inquiry = { .type = RPROF_ASK_FRAMEWORKS };
	int ret;

	if (rig->config->no_requests)
		return 0;
	if (ask(rig, &inquiry, err))
		return -1;
	ret = link_frameworks(rig->link, inquiry.text, inquiry.text_size);
	return ret ? fail(err, "the module refuses the frameworks: %s; give fewer",
			  link_why(rig->link, ret)) :
		     0;
}

void frameworks_tend(struct recorder *recorder, struct member *member, uint64_t by)
{
	struct rprof_loaded_frameworks *loaded = &member->chart->map->loaded;
	struct census *census = &member->census;
	struct rig *rig = recorder->rig;
	struct inquiry inquiry;
	struct error ignored;
	uint64_t start, now;
	bool whole = false;

	if (census->next_ns > by)
		return;
	start = now_ns();
	inquiry = inquiry_about(&member->ruby, RPROF_ASK_LOADED, NULL);
	inquiry.question.loaded = *loaded;
	if (!ask(rig, &inquiry, &ignored)) {
		whole = inquiry.answer.loaded.whole;
		if (census->rested_ns && inquiry.answer.loaded.found.known & ~loaded->known)
			recorder_notice(
				recorder,
				"a framework was loaded during the session; records of the moment until rprof noticed it lack their request");
		*loaded = inquiry.answer.loaded.found;
		for (const char *at = inquiry.text, *end; (end = strchr(at, '\n')); at = end + 1)
			recorder_notice(recorder, "%.*s", (int)(end - at), at);
	}
	/* Even if nothing is new: a child may have been forked before its relative's last look. */
	if (loaded->known | loaded->unknown)
		whole &= !chart_send(rig, member);

	now = now_ns();
	census->rested_ns = now + REST_PER_LOOK * (now - start);
	census->failures = whole ? 0 : census->failures + 1;
	census->next_ns = whole || census->failures >= MAX_FAILURES ? NEVER : now + RETRY_NS;
	if (census->failures == MAX_FAILURES && !proc_is_gone(member->ruby.pid, &ignored))
		recorder_notice(
			recorder,
			"records of pid %d may lack their requests, as its constants cannot be read",
			member->ruby.pid);
}
