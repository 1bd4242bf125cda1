// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What /proc says of a process. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "lib/access.h"
#include "lib/array.h"
#include "lib/proc.h"

/* Task flags, from the kernel's include/linux/sched.h. */
#define PF_EXITING 0x00000004
#define PF_KTHREAD 0x00200000

#define DELETED " (deleted)"

int proc_open(pid_t pid, const char *name)
{
	return process_access(ACCESS_OPEN, pid, name, NULL, 0);
}

bool proc_link(pid_t pid, const char *name, char target[PATH_MAX])
{
	const int len = process_access(ACCESS_LINK, pid, name, target, PATH_MAX - 1);

	target[len < 0 ? 0 : len] = '\0';
	return len >= 0;
}

bool proc_descriptor(pid_t pid, int fd, char target[PATH_MAX])
{
	char name[24];

	snprintf(name, sizeof(name), "fd/%d", fd);
	return proc_link(pid, name, target);
}

static FILE *proc_stream(pid_t pid, const char *name)
{
	int fd = proc_open(pid, name);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

size_t proc_read(pid_t pid, const char *name, char *bytes, size_t size)
{
	const int len = process_access(ACCESS_READ, pid, name, bytes, size);

	return len > 0 ? len : 0;
}

void proc_text(pid_t pid, const char *name, char *text, size_t size)
{
	size_t len = proc_read(pid, name, text, size - 1);

	while (len && (!text[len - 1] || isspace((unsigned char)text[len - 1])))
		len--;
	for (size_t i = 0; i < len; i++)
		if (!text[i])
			text[i] = ' ';
	text[len] = '\0';
}

int proc_stat(pid_t pid, struct proc_stat *stat)
{
	const char *first, *last;
	unsigned int flags;
	char line[256];

	/* The name may hold anything, but no later field holds a parenthesis. */
	proc_text(pid, "stat", line, sizeof(line));
	first = strchr(line, '(');
	last = strrchr(line, ')');
	if (!first || !last ||
	    sscanf(last, ") %c %*d %*d %*d %*d %*d %u", &stat->state, &flags) != 2) {
		errno = ESRCH;
		return -1;
	}
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(last - first - 1), first + 1);
	stat->exiting = flags & PF_EXITING;
	stat->kernel_thread = flags & PF_KTHREAD;
	return 0;
}

bool proc_is_gone(pid_t pid, struct error *err)
{
	struct proc_stat stat;

	if (proc_stat(pid, &stat))
		fail(err,
		     "there is no process with pid %d: it has exited, or never ran; find the pid with: pgrep -a ruby",
		     pid);
	else if (stat.state == 'Z')
		fail(err,
		     "pid %d is a zombie: it has exited, and waits for its parent; name a running process",
		     pid);
	else if (stat.exiting)
		fail(err,
		     "pid %d exited during attach; to catch a short run, use: rprofctl record -- COMMAND",
		     pid);
	else
		return false;
	return true;
}

long proc_status(pid_t pid, pid_t tid, const char *key)
{
	size_t len = strlen(key), size = 0;
	char name[48], *line = NULL;
	long value = -1;
	FILE *status;

	snprintf(name, sizeof(name), "task/%d/status", tid);
	status = proc_stream(pid, name);
	if (!status)
		return -1;
	while (value < 0 && getline(&line, &size, status) > 0)
		if (!strncmp(line, key, len) && line[len] == ':' && strchr(line, '\t'))
			value = atol(strrchr(line, '\t'));
	free(line);
	fclose(status);
	return value;
}

bool proc_call(pid_t pid, pid_t tid, struct proc_call *call)
{
	char name[48], text[256], *at;

	snprintf(name, sizeof(name), "task/%d/syscall", tid);
	proc_text(pid, name, text, sizeof(text));
	*call = (struct proc_call){ .nr = strtol(text, &at, 10) };
	if (at == text)
		return false;
	for (size_t i = 0; call->nr >= 0 && i < ARRAY_SIZE(call->args); i++)
		call->args[i] = strtoull(at, &at, 16);
	call->sp = strtoull(at, &at, 16);
	call->ip = strtoull(at, &at, 16);
	return true;
}

bool proc_has_our_pids(void)
{
	char self[16] = "";

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 && atoi(self) == getpid();
}

bool proc_clock_is_shifted(void)
{
	long long seconds, ns;
	char text[128];

	proc_text(getpid(), "timens_offsets", text, sizeof(text));
	return sscanf(text, "monotonic %lld %lld", &seconds, &ns) == 2 && (seconds || ns);
}

uint32_t proc_switches(pid_t pid, pid_t tid)
{
	return proc_status(pid, tid, "voluntary_ctxt_switches") +
	       proc_status(pid, tid, "nonvoluntary_ctxt_switches");
}

static bool parse_mapping(char *line, struct proc_mapping *mapping)
{
	const char *modes = strchr(line, ' ');
	unsigned int major, minor;
	char *path;
	size_t len;
	int at = 0;

	/* Most lines go here, before the costly part. */
	if (!modes || strnlen(modes, 4) < 4 || modes[3] != 'x')
		return false;
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &mapping->start, &mapping->end, &mapping->offset, &major, &minor,
		   &mapping->inode, &at) != 6)
		return false;

	path = line + at;
	len = strcspn(path, "\n");
	if (len > strlen(DELETED) &&
	    !memcmp(path + len - strlen(DELETED), DELETED, strlen(DELETED)))
		len -= strlen(DELETED);
	path[len] = '\0';
	mapping->device = (uint64_t)major << 32 | minor;
	mapping->path = xstrdup(path);
	return true;
}

int proc_maps(pid_t pid, struct proc_maps *maps)
{
	FILE *stream = proc_stream(pid, "maps");
	struct proc_mapping mapping;
	char *line = NULL;
	size_t size = 0;

	*maps = (struct proc_maps){};
	if (!stream)
		return -1;
	while (getline(&line, &size, stream) > 0)
		if (parse_mapping(line, &mapping))
			array_append(maps->list, maps->count, mapping);
	free(line);
	fclose(stream);
	return 0;
}

bool proc_is_generated(const char *path)
{
	return !path[0] || !strncmp(path, "[anon:", strlen("[anon:"));
}

/* The code is followed by pages that are shut. Some of it is writable for a moment. */
uint64_t proc_reserved_end(pid_t pid, uint64_t start)
{
	FILE *stream = proc_stream(pid, "maps");
	uint64_t next = start, end = start, from, to, inode;
	char *line = NULL, modes[5];
	bool shut = false;
	size_t size = 0;

	while (stream && getline(&line, &size, stream) > 0) {
		if (strtoull(line, NULL, 16) < start)
			continue;
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*s %*s %" SCNu64, &from, &to, modes,
			   &inode) != 4 ||
		    from != next || inode || (shut && modes[1] == 'w'))
			break;
		shut = modes[0] == '-';
		next = to;
		if (shut || modes[2] == 'x')
			end = to;
	}
	free(line);
	if (stream)
		fclose(stream);
	return end;
}

void proc_maps_free(struct proc_maps *maps)
{
	for (size_t i = 0; i < maps->count; i++)
		free(maps->list[i].path);
	free(maps->list);
	*maps = (struct proc_maps){};
}

int proc_open_file(pid_t pid, const char *path)
{
	return process_access(ACCESS_FILE, pid, path, NULL, 0);
}

static int open_mapping(pid_t pid, const struct proc_mapping *mapping)
{
	char *name = xasprintf("%" PRIx64 "-%" PRIx64 " %s", mapping->start, mapping->end,
			       mapping->path);
	const int fd = process_access(ACCESS_MAPPING, pid, name, NULL, 0);

	free(name);
	return fd;
}

/* The dynamic linker maps a whole file, and then cuts that short. So it may have another end by now. */
int proc_open_mapping(pid_t pid, const struct proc_mapping *mapping)
{
	int fd = open_mapping(pid, mapping);
	struct proc_maps maps;

	if (fd >= 0 || errno != ENOENT)
		return fd;
	proc_maps(pid, &maps);
	for (const struct proc_mapping *m = maps.list; m < maps.list + maps.count; m++)
		if (m->start == mapping->start && m->end < mapping->end &&
		    !strcmp(m->path, mapping->path))
			fd = open_mapping(pid, m);
	proc_maps_free(&maps);
	errno = ENOENT;
	return fd;
}

/* Closes @fd. */
static struct pid_list numbered_entries(int fd)
{
	struct pid_list list = {};
	const struct dirent *entry;
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return list;
	while ((entry = readdir(dir)))
		if (isdigit((unsigned char)entry->d_name[0]))
			array_append(list.pids, list.count, atoi(entry->d_name));
	closedir(dir);
	return list;
}

struct pid_list proc_processes(void)
{
	return numbered_entries(open("/proc", O_RDONLY | O_CLOEXEC));
}

struct pid_list proc_threads(pid_t pid)
{
	return numbered_entries(proc_open(pid, "task"));
}

struct pid_list proc_descriptors(pid_t pid)
{
	return numbered_entries(proc_open(pid, "fd"));
}

struct pid_list proc_children(pid_t pid)
{
	struct pid_list threads = proc_threads(pid), children = {};

	for (size_t i = 0; i < threads.count; i++) {
		char name[48];
		FILE *stream;
		pid_t child;

		snprintf(name, sizeof(name), "task/%d/children", threads.pids[i]);
		stream = proc_stream(pid, name);
		if (!stream)
			continue;
		while (fscanf(stream, "%d", &child) == 1)
			array_append(children.pids, children.count, child);
		fclose(stream);
	}
	free(threads.pids);
	return children;
}

uint64_t proc_cpu_time(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}
