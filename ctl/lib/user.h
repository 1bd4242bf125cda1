/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The caller: the user who ran sudo or, without sudo, whoever runs rprofctl. */
#ifndef RPROF_LIB_USER_H
#define RPROF_LIB_USER_H

#include <sys/types.h>

#include "lib/base.h"

#define NOBODY 65534

struct user {
	uid_t uid;
	gid_t gid;
};

struct user caller(void);

/* Names the caller, where there is no sudo to do so. */
void caller_set(struct user user);

/* For good, in a child that is about to exec. Returns -1 and sets errno on failure. */
int become_caller(void);

/* Like access(), for the caller. */
int caller_access(const char *path, int mode);

/* Like open_regular_in() with no more than @user's rights, if this process has more. */
int open_regular_as(struct user user, int root, const char *path);

/* A shell's status for a program that cannot be run, and the dynamic linker's. */
#define EXIT_NO_PROGRAM 127

/* Waits for a child. Returns its exit status or, as a shell does, 128 plus its signal. */
int wait_for(pid_t child);

#endif
