// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Has rprof-inspect find and examine a Ruby, and checks what it says. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/helper/ruby.h"
#include "lib/array.h"
#include "lib/proc.h"
#include "lib/user.h"

/* Time for a Ruby to start on a slow machine, or to show a stack that proves a table. */
#define AWAIT_NS (10 * NSEC_PER_SEC)
#define RETRY_US 10000

bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       !memcmp(&a->st_mtim, &b->st_mtim, sizeof(a->st_mtim));
}

/* Takes over @fd. */
static struct binary *keep_binary(struct inspector *inspector, int fd,
				  const struct inquiry *inquiry)
{
	struct binary new = { inspector->nr_binaries, fd, .found = inquiry->answer.binary };
	struct binary *binary;

	if (fd < 0 || fstat(fd, &new.stat))
		return NULL;
	for (uint32_t i = 0; i < inspector->nr_binaries; i++) {
		if (is_same_file(&inspector->binaries[i]->stat, &new.stat)) {
			close(fd);
			return inspector->binaries[i];
		}
	}
	new.path = xasprintf("%.*s", PATH_MAX, inquiry->text);
	new.found.version[sizeof(new.found.version) - 1] = '\0';
	binary = memcpy(xzalloc(sizeof(new)), &new, sizeof(new));
	array_append(inspector->binaries, inspector->nr_binaries, binary);
	inspector_trim(inspector);
	return binary;
}

void binaries_close(struct inspector *inspector)
{
	inspector_stop(inspector);
	while (inspector->nr_binaries) {
		struct binary *binary = inspector->binaries[--inspector->nr_binaries];

		close(binary->fd);
		free(binary->path);
		free(binary);
	}
	free(inspector->binaries);
	inspector->binaries = NULL;
}

struct inquiry inquiry_about(const struct ruby *ruby, enum rprof_question_type type,
			     const char *text)
{
	struct inquiry inquiry = {
		.type = type,
		.question = { .pid = ruby->pid, .bias = ruby->bias, .vm = ruby->vm },
		.tail = text,
		.tail_size = text ? strnlen(text, PATH_MAX) : 0,
	};

	if (ruby->binary) {
		inquiry.question.vm.binary = ruby->binary->id;
		inquiry.subject = ruby->binary->fd;
		inquiry.path = ruby->binary->path;
	}
	return inquiry;
}

static enum ruby_status ask(struct inspector *inspector, struct inquiry *inquiry, struct error *err)
{
	const int status = inspector_ask(inspector, inquiry, err);

	return status < 0 ? RUBY_REFUSED : status;
}

/* The file is opened here, and from the mapping: uprobes will be put in it. */
enum ruby_status ask_find(struct inspector *inspector, pid_t pid, struct ruby *ruby,
			  struct error *err)
{
	struct inquiry inquiry = { RPROF_ASK_FIND, .question.pid = pid };
	const struct rprof_found_binary *found = &inquiry.answer.binary;
	const enum ruby_status status = ask(inspector, &inquiry, err);
	const struct proc_mapping mapping = { found->start, found->end,
					      .path = (char *)inquiry.text };

	*ruby = (struct ruby){ .pid = pid };
	if (status != RUBY_OK)
		return status;
	ruby->start = found->start;
	ruby->bias = found->bias;
	ruby->generates = found->generates;
	ruby->binary = keep_binary(inspector, proc_open_mapping(pid, &mapping), &inquiry);
	if (ruby->binary)
		return RUBY_OK;
	fail(err, "pid %d maps %s, which cannot be opened: %m; try again", pid, mapping.path);
	return proc_is_gone(pid, err) ? RUBY_GONE : RUBY_NOT_YET;
}

enum ruby_status ask_examine(struct inspector *inspector, struct ruby *ruby, struct error *err)
{
	struct inquiry inquiry = inquiry_about(ruby, RPROF_ASK_EXAMINE, NULL);
	const enum ruby_status status = ask(inspector, &inquiry, err);

	ruby->vm.starting_ns = status == RUBY_NOT_YET ? inquiry.answer.vm.starting_ns : 0;
	/* The module checks the layout, and trusts no address. */
	if (status == RUBY_OK) {
		ruby->vm = inquiry.answer.vm;
		ruby->vm.id = 0;
		ruby->vm.binary = ruby->binary->id;
	}
	return status;
}

enum ruby_status ask_await(struct inspector *inspector, pid_t pid, struct ruby *ruby,
			   struct error *err)
{
	const uint64_t deadline = now_ns() + AWAIT_NS;

	for (;;) {
		const enum ruby_status status = ask_find(inspector, pid, ruby, err) ?:
							ask_examine(inspector, ruby, err);

		if (status != RUBY_NOT_YET || now_ns() > deadline)
			return status;
		usleep(RETRY_US);
	}
}

enum ruby_status ask_predict(struct inspector *inspector, const char *command, struct ruby *ruby,
			     struct error *err)
{
	struct inquiry inquiry;
	enum ruby_status status;

	*ruby = (struct ruby){};
	inquiry = inquiry_about(ruby, RPROF_ASK_PREDICT, command);
	status = ask(inspector, &inquiry, err);
	if (status != RUBY_OK)
		return status;
	ruby->binary =
		keep_binary(inspector, open_regular_as(caller(), AT_FDCWD, inquiry.text), &inquiry);
	return ruby->binary ? RUBY_OK : RUBY_NONE;
}
