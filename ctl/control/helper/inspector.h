/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts questions to rprof-inspect, which is started when it is needed, and again if it has died. */
#ifndef RPROF_CONTROL_HELPER_INSPECTOR_H
#define RPROF_CONTROL_HELPER_INSPECTOR_H

#include <rprof/inspect.h>

#include "control/helper/companion.h"
#include "lib/message.h"

struct inquiry {
	enum rprof_question_type type;
	struct rprof_question question;
	const void *tail;
	size_t tail_size;

	/* What the inspector may ask for, beside the files of the question's process. */
	int subject;
	const char *path; /* of the subject, or NULL if there is none */
	const int *output;
	struct watcher *watcher;

	struct rprof_answer answer; /* untrusted */
	const char *text; /* its tail, with a NUL after it; it lasts until the next inquiry */
	size_t text_size;
};

/* Whoever follows a heap dump. */
struct watcher {
	void (*progress)(struct watcher *watcher, uint32_t done, uint32_t total);
	enum rprof_pause_end (*resume)(struct watcher *watcher);
};

/* A zeroed one is ready for use. */
struct inspector {
	struct companion process;
	bool used; /* it has answered since it started */
	bool for_heap; /* it gets more memory */
	uint64_t copy_bytes; /* and this much on top, for a copy of the process */
	/* If it is set, it is called ten times a second while a question takes longer than that. */
	void (*meanwhile)(void *data);
	void *data;

	struct binary **binaries; /* by id; see ruby.h */
	uint32_t nr_binaries;
	struct known_sites *sites;
};

/*
 * Returns the answer's status, and unless that is 0 copies its text to @err. Returns -1 if there is
 * no answer that makes sense, and then too @err says why.
 */
int inspector_ask(struct inspector *inspector, struct inquiry *inquiry, struct error *err);

/* Ahead of the first question. It does not wait. */
int inspector_start(struct inspector *inspector, struct error *err);
void inspector_stop(struct inspector *inspector);

/* Stops it if what it has kept takes much of its memory, so that the next binary has room. */
void inspector_trim(struct inspector *inspector);

#endif
