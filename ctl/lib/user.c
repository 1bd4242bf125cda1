// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The caller: the user who ran sudo or, without sudo, whoever runs rprofctl. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/user.h"

static const struct user *chosen;

void caller_set(struct user user)
{
	static struct user kept;

	kept = user;
	chosen = &kept;
}

static bool id_from(const char *variable, unsigned int *id)
{
	const char *text = getenv(variable);
	char *end;

	if (!text || !*text)
		return false;
	*id = strtoul(text, &end, 10);
	return !*end;
}

struct user caller(void)
{
	struct user user;

	if (chosen)
		return *chosen;
	if (!geteuid() && id_from("SUDO_UID", &user.uid) && id_from("SUDO_GID", &user.gid))
		return user;
	return (struct user){ geteuid(), getegid() };
}

int become_caller(void)
{
	const struct user user = caller();
	const struct passwd *account;

	if (user.uid == geteuid())
		return 0;

	account = getpwuid(user.uid);
	if (account) {
		setenv("HOME", account->pw_dir, 1);
		setenv("USER", account->pw_name, 1);
		setenv("LOGNAME", account->pw_name, 1);
	}
	if (account ? initgroups(account->pw_name, user.gid) : setgroups(0, NULL))
		return -1;
	return setgid(user.gid) || setuid(user.uid) ? -1 : 0;
}

int caller_access(const char *path, int mode)
{
	pid_t child;

	if (caller().uid == geteuid())
		return access(path, mode);

	child = fork();
	if (child < 0)
		return -1;
	if (!child)
		_exit(become_caller() || access(path, mode) ? errno : 0);
	errno = wait_for(child);
	return errno ? -1 : 0;
}

/* A file system uid other than 0 also suspends the capabilities that override permissions. */
int open_regular_as(struct user user, int root, const char *path)
{
	int count, fd = -1, error = EPERM;
	gid_t *groups;

	if (geteuid() || !user.uid)
		return open_regular_in(root, path);

	count = getgroups(0, NULL);
	groups = xreallocarray(NULL, count, sizeof(*groups));
	if (getgroups(count, groups) == count && !setgroups(0, NULL)) {
		setfsgid(user.gid);
		setfsuid(user.uid);
		/* Neither reports a failure, but each returns the id that was in force. */
		if ((gid_t)setfsgid(-1) == user.gid && (uid_t)setfsuid(-1) == user.uid) {
			fd = open_regular_in(root, path);
			error = errno;
		}
		setfsuid(0);
		setfsgid(getegid());
		setgroups(count, groups);
	}
	free(groups);
	errno = error;
	return fd;
}

int wait_for(pid_t child)
{
	int status;

	while (waitpid(child, &status, 0) < 0)
		if (errno != EINTR)
			return EXIT_FAILURE;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
