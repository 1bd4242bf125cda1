// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Defines a process in a capture, by its command line and its container. */
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "lib/proc.h"
#include "names/process.h"

/* As with Docker, Podman, containerd and CRI-O, under either cgroup driver. */
#define ID_LENGTH 64
#define LXC_PREFIX "/lxc.payload."
/* Room for the options that a launcher puts before the script. */
#define MAX_COMMAND 4096

/* NULL if it is in none. The kernel has no such notion, but runtimes name their cgroups. */
static char *container_of_process(pid_t pid)
{
	const char *id = NULL, *name;
	char cgroups[4096];
	size_t len;

	proc_text(pid, "cgroup", cgroups, sizeof(cgroups));
	/* The last, for a container within another. */
	for (const char *at = cgroups; *at; at += len ?: 1) {
		len = strspn(at, "0123456789abcdef");
		if (len == ID_LENGTH)
			id = at;
	}
	if (id)
		return xasprintf("%.*s", ID_LENGTH, id);

	name = strstr(cgroups, LXC_PREFIX);
	if (!name)
		return NULL;
	name += strlen(LXC_PREFIX);
	return xasprintf("%.*s", (int)strcspn(name, "/\n"), name);
}

/* Forked workers mostly have one command line, and redacting it costs as much as reading it. */
static const char *command_of(pid_t pid)
{
	static char last[MAX_COMMAND], *redacted;
	static size_t last_len;
	char bytes[MAX_COMMAND];
	const size_t len = proc_read(pid, "cmdline", bytes, sizeof(bytes));

	if (!redacted || len != last_len || memcmp(bytes, last, len)) {
		free(redacted);
		redacted = command_redact(memcpy(last, bytes, len), len);
		last_len = len;
	}
	return redacted;
}

/* A process that ends before its first sample is drained gets no command and no container. */
void process_define(struct capture_writer *writer, pid_t pid, const char *ruby_version)
{
	char *container = container_of_process(pid);

	capture_process(writer, pid, capture_string(command_of(pid)), ruby_version);
	if (container)
		capture_container(writer, container);
	free(container);
}
