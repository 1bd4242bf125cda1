// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Decides what rprof-inspect gets: only what its question is about. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "control/helper/copier.h"
#include "control/helper/grant.h"
#include "lib/access.h"
#include "lib/user.h"

#define NUMBER "+([0-9])"
/* Longer than any that the patterns are for, and short enough to match quickly. */
#define MAX_NAME 128

/* Of the question's process. */
static const char *const names[NR_ACCESSES] = {
	[ACCESS_OPEN] = "@(exe|maps|smaps|pagemap|mem|task|task/" NUMBER "/status)",
	[ACCESS_READ] = "@(stat|cmdline|cgroup|task/" NUMBER "/@(comm|syscall))",
	[ACCESS_LINK] = "@(exe|fd/" NUMBER ")",
};

static bool matches(const char *name, const char *pattern)
{
	return strlen(name) <= MAX_NAME && !fnmatch(pattern, name, FNM_EXTMATCH);
}

static bool is_allowed(const struct inquiry *inquiry, enum access kind, pid_t pid, const char *name)
{
	if (kind == ACCESS_KALLSYMS)
		return inquiry->type == RPROF_ASK_NAME;
	if (kind == ACCESS_CACHED || kind == ACCESS_CACHE)
		return inquiry->type != RPROF_ASK_SITES && matches(name, "+([0-9a-f])");
	if (!pid || pid != inquiry->question.pid)
		return false;
	/* Whoever may say where uprobes go reads no memory, which its target could have prepared. */
	if (inquiry->type == RPROF_ASK_SITES)
		return kind == ACCESS_FILE;
	return !names[kind] || matches(name, names[kind]);
}

/* Only the caller's own command is looked for with the caller's rights. */
static int open_ours(const struct inquiry *inquiry, const char *path)
{
	const struct user nobody = { NOBODY, NOBODY };

	return open_regular_as(inquiry->type == RPROF_ASK_PREDICT ? caller() : nobody, AT_FDCWD,
			       path);
}

static int reach(const struct companion *inspector, const struct inquiry *inquiry, enum access kind,
		 const struct rprof_need *need, const char *name, char data[PATH_MAX])
{
	const bool itself = need->pid == inspector->pid;

	if (itself && kind == ACCESS_FILE)
		return open_ours(inquiry, name);
	if (!(itself &&
	      (kind == ACCESS_VIEW || (kind == ACCESS_LINK && matches(name, names[kind])))) &&
	    !is_allowed(inquiry, kind, need->pid, name)) {
		errno = EACCES;
		return -1;
	}
	if (kind == ACCESS_CACHE)
		return access_directly(kind, 0, name, (void *)&need->layout, sizeof(need->layout));
	return access_directly(kind, need->pid, name, data, PATH_MAX);
}

int grant(const struct companion *inspector, const struct inquiry *inquiry,
	  const struct message *message)
{
	struct watcher *watcher = inquiry->watcher;
	struct rprof_grant head = {};
	struct parcel parcel = { HEAD(&head) };
	struct rprof_need need;
	const char *name = message_open(message, &need, sizeof(need));
	char data[PATH_MAX];
	int fd = -1;

	if (!name)
		return -1;
	if (message->type < NR_ACCESSES) {
		const int ret = reach(inspector, inquiry, message->type, &need, name, data);

		if (ret < 0)
			head.result = -errno;
		else if (message->type < ACCESS_READ)
			fd = ret;
		else
			head.result = ret;
		parcel = (struct parcel){ 0, HEAD(&head), data, ret < 0 ? 0 : head.result, &fd };
	} else if (message->type == RPROF_NEED_SUBJECT && inquiry->path) {
		parcel = (struct parcel){ 0, HEAD(&head), TEXT_TAIL(inquiry->path),
					  &inquiry->subject };
	} else if (message->type == RPROF_NEED_OUTPUT && inquiry->output) {
		parcel.fd = inquiry->output;
	} else if (message->type == RPROF_NEED_PROGRESS && watcher) {
		watcher->progress(watcher, need.done, need.total);
	} else if (message->type == RPROF_NEED_RESUME && watcher) {
		head.result = watcher->resume(watcher);
	} else if (message->type == RPROF_NEED_ROOM && inquiry->type == RPROF_ASK_COPY) {
		fd = need.bytes > inquiry->question.offset ? -ENOMEM : copier_open(need.bytes);
		head.result = fd < 0 ? fd : 0;
		parcel.fd = fd < 0 ? NULL : &fd;
	} else if (message->type == RPROF_NEED_COPY && inquiry->type == RPROF_ASK_COPY) {
		head.result = copier_copy(inquiry->question.pid, need.bytes, name,
					  message_tail_size(message, name));
	} else if (message->type == RPROF_NEED_SAY && watcher) {
		say("%s", name);
	} else {
		return -1;
	}
	/* If it has died, the wait for its next message shows that. */
	message_send(inspector->socket, &parcel);
	if (fd >= 0)
		close(fd);
	return 0;
}
