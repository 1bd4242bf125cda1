// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which container a process is in. The kernel has no such notion, but runtimes name their cgroups. */
#include <string.h>

#include "control/collect/container.h"
#include "lib/proc.h"

/* As with Docker, Podman, containerd and CRI-O, under either cgroup driver. */
#define ID_LENGTH 64
#define LXC_PREFIX "/lxc.payload."

char *container_of_process(pid_t pid)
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
