// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Defines a process in a capture, by its command line and its container. */
#include <stdlib.h>
#include <string.h>

#include "lib/command.h"
#include "lib/intern.h"
#include "lib/proc.h"
#include "names/process.h"

/* As with Docker, Podman, containerd and CRI-O, under either cgroup driver. */
#define ID_LENGTH 64
#define LXC_PREFIX "/lxc.payload."

struct home {
	char *container;
	unsigned int witnesses; /* living processes in a row that were found in it */
};

/* By the module's hash of their cgroups. */
static struct address_table cgroup_sets;
static struct home *homes;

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
static const char *redact(const char *bytes, size_t len)
{
	static char last[RPROF_MAX_COMMAND], *redacted;
	static size_t last_len;

	if (!redacted || len != last_len || memcmp(bytes, last, len)) {
		free(redacted);
		redacted = command_redact(memcpy(last, bytes, len), len);
		last_len = len;
	}
	return redacted;
}

static void define(struct capture_writer *writer, pid_t pid, const char *ruby_version,
		   const char *command, const char *container)
{
	capture_process(writer, pid, capture_string(command), ruby_version);
	if (container)
		capture_container(writer, container);
}

/* A process that ends before its first sample is drained gets no command and no container. */
void process_define(struct capture_writer *writer, pid_t pid, const char *ruby_version)
{
	char *container = container_of_process(pid), bytes[RPROF_MAX_COMMAND];
	const size_t len = proc_read(pid, "cmdline", bytes, sizeof(bytes));

	define(writer, pid, ruby_version, redact(bytes, len), container);
	free(container);
}

/* The result lasts until the next call. */
static const char *container_of_cgroups(uint64_t cgroups, pid_t pid)
{
	uint32_t count = cgroup_sets.count;
	const uint32_t number = address_intern(&cgroup_sets, cgroups);
	struct home *home;
	char *container, byte;

	if (number == count)
		array_append(homes, count, (struct home){});
	home = &homes[number];
	/* One is not enough, as it may have moved before it was read. */
	if (home->witnesses > 1)
		return home->container;
	container = container_of_process(pid);
	/* One that has ended is shown in other cgroups, or in none, and has no command line. */
	if (proc_read(pid, "cmdline", &byte, sizeof(byte))) {
		if (strcmp(container ?: "", home->container ?: ""))
			home->witnesses = 0;
		home->witnesses++;
	} else if (home->witnesses) {
		free(container);
		return home->container;
	}
	free(home->container);
	home->container = container;
	return container;
}

void process_define_from(struct capture_writer *writer, pid_t pid, const char *ruby_version,
			 const struct rprof_process *record)
{
	define(writer, pid, ruby_version, redact((const char *)record->words, record->command_len),
	       container_of_cgroups(record->cgroups, pid));
}
