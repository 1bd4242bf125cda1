/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds the Ruby in a process, and learns enough about it to walk its stacks. */
#ifndef RPROF_INSPECT_RUBY_RUBY_H
#define RPROF_INSPECT_RUBY_RUBY_H

#include <rprof/inspect.h>

#include "inspect/ruby/binary.h"

struct ruby {
	pid_t pid;
	struct binary *binary; /* set as soon as it is mapped */
	uint64_t start, end; /* of the mapping of its code */
	uint64_t bias; /* from the file's addresses to the process's */
	bool generates; /* when it was found, it had code that is in no file */
	struct rprof_vm vm;
};

/* With any other status than RUBY_OK, these leave a whole message in @err. */

/* Finds the binary. */
enum ruby_status ruby_find(pid_t pid, struct ruby *ruby, struct error *err);

/* Fills in the VM of a Ruby that was found, with a layout that has passed its check. */
enum ruby_status ruby_examine(struct ruby *ruby, struct error *err);

/* Both, waiting for a Ruby that is starting. */
enum ruby_status ruby_await(pid_t pid, struct ruby *ruby, struct error *err);

/*
 * The binary that running @command will probably load. NULL if that cannot be told, and then @err
 * is empty, or if that binary cannot be read.
 */
struct binary *ruby_predict(const char *command, struct error *err);

/* Does the slow part of examining a binary ahead of its first process. */
void ruby_prepare(struct binary *binary);

#endif
