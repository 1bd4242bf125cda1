/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What rprofctl keeps of a Ruby, all of which rprof-inspect has told it. */
#ifndef RPROF_CONTROL_HELPER_RUBY_H
#define RPROF_CONTROL_HELPER_RUBY_H

#include <sys/stat.h>

#include "control/helper/inspector.h"

/* The file that holds a Ruby's VM. The same file gives the same one, as long as its inspector lasts. */
struct binary {
	uint32_t id;
	int fd;
	struct stat stat;
	char *path;
	struct rprof_found_binary found;
};

struct ruby {
	pid_t pid; /* 0 for one that is only predicted */
	struct binary *binary; /* set as soon as it is mapped */
	uint64_t start, bias; /* of the mapping of its code, and from the file's addresses */
	bool generates; /* when it was found, it had code that is in no file */
	struct rprof_vm vm;
};

/* These are the functions of inspect/ruby/ruby.h. A Ruby that the inspector fails on is refused. */
enum ruby_status ask_find(struct inspector *inspector, pid_t pid, struct ruby *ruby,
			  struct error *err);
enum ruby_status ask_examine(struct inspector *inspector, struct ruby *ruby, struct error *err);
enum ruby_status ask_await(struct inspector *inspector, pid_t pid, struct ruby *ruby,
			   struct error *err);
/* RUBY_NONE if it cannot be told. */
enum ruby_status ask_predict(struct inspector *inspector, const char *command, struct ruby *ruby,
			     struct error *err);

/* An inquiry about @ruby, with @text, unless that is NULL, as its tail. */
struct inquiry inquiry_about(const struct ruby *ruby, enum rprof_question_type type,
			     const char *text);

bool is_same_file(const struct stat *a, const struct stat *b);

/* Stops the inspector, and closes its binaries. */
void binaries_close(struct inspector *inspector);

#endif
