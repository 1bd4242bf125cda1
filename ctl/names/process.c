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

/* A process that ends before its first sample is drained gets no command and no container. */
void process_define(struct capture_writer *writer, pid_t pid, const char *ruby_version)
{
	char *container = container_of_process(pid);
	char *command = command_of_process(pid);

	capture_process(writer, pid, capture_string(command), ruby_version);
	if (container)
		capture_container(writer, container);
	free(container);
	free(command);
}
