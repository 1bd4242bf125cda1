/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What may be shown of a command line, which can hold passwords. */
#ifndef RPROF_LIB_COMMAND_H
#define RPROF_LIB_COMMAND_H

#include <stddef.h>

/* Stands for what was left out. */
#define COMMAND_MORE "..."

/*
 * The program, its script and a server's title, without any argument. @bytes are those of
 * /proc/PID/cmdline, or the same with spaces for NULs. A second pass changes nothing.
 * The result is still the target's text, and the caller frees it.
 */
char *command_redact(const char *bytes, size_t len);

/*
 * The "puma" of "puma: cluster worker 0" and of "ruby bin/bundle exec puma ...". @command has been
 * redacted. The caller frees the name.
 */
char *command_program(const char *command);

#endif
