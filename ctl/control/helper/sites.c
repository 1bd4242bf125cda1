// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Where in a file uprobes are to go. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/helper/sites.h"
#include "lib/view.h"

struct known_sites {
	struct known_sites *next;
	struct stat file;
	struct view view; /* from which it was asked: another may have a debug file */
	uint32_t flags;
	char *function;
	struct sites sites;
};

static void ask(const struct inspector *usual, struct sites *sites, const struct image *image,
		uint32_t flags, const char *function)
{
	struct inquiry inquiry =
		inquiry_about(&(struct ruby){ .pid = image->pid }, RPROF_ASK_SITES, function);
	struct inspector fresh = { .meanwhile = usual->meanwhile, .data = usual->data };
	struct error err;
	int status;

	inquiry.question.flags = flags;
	inquiry.subject = image->fd;
	inquiry.path = image->path;
	status = inspector_ask(&fresh, &inquiry, &err);
	inspector_stop(&fresh);
	if (status) {
		sites->status = status < 0 ? RPROF_SITES_REFUSED : status;
		sites->why = xstrdup(err.text);
		return;
	}
	sites->found = inquiry.answer.sites;
	sites->count = inquiry.text_size / sizeof(*sites->list);
	sites->list = memcpy(xzalloc(inquiry.text_size), inquiry.text, inquiry.text_size);
}

const struct sites *ask_sites(struct inspector *inspector, const struct image *image,
			      uint32_t flags, const char *function)
{
	const pid_t pid = image->pid ?: getpid();
	struct known_sites *known;
	struct stat file = {};

	fstat(image->fd, &file);
	for (known = inspector->sites; known; known = known->next)
		if (is_same_file(&known->file, &file) && known->flags == flags &&
		    !strcmp(known->function, function) &&
		    (!known->sites.status || view_is_same(known->view, view_of(pid))))
			return &known->sites;

	known = xzalloc(sizeof(*known));
	*known = (struct known_sites){ inspector->sites, file, .flags = flags, xstrdup(function) };
	inspector->sites = known;
	ask(inspector, &known->sites, image, flags, function);
	known->view = view_of(pid);
	return &known->sites;
}

void sites_forget(struct inspector *inspector)
{
	while (inspector->sites) {
		struct known_sites *known = inspector->sites;

		inspector->sites = known->next;
		free(known->function);
		free(known->sites.why);
		free(known->sites.list);
		free(known);
	}
}
