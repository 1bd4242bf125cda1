/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What /proc says of a process. */
#ifndef RPROF_LIB_PROC_H
#define RPROF_LIB_PROC_H

#include <limits.h>
#include <sys/types.h>

#include "lib/log.h"

struct proc_stat {
	char comm[64];
	char state;
	bool exiting;
	bool kernel_thread;
};

/* An executable mapping. */
struct proc_mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	char *path;
};

struct proc_maps {
	struct proc_mapping *list; /* by address */
	size_t count;
};

struct pid_list {
	pid_t *pids;
	size_t count;
};

/* These return -1 and set errno on failure. */
int proc_open(pid_t pid, const char *name);
int proc_stat(pid_t pid, struct proc_stat *stat);
int proc_maps(pid_t pid, struct proc_maps *maps);

/* Whether a mapping with this path has no file, and is none of the kernel's own. */
bool proc_is_generated(const char *path);

/* Where the addresses end that a JIT has set aside for the generated code at @start. */
uint64_t proc_reserved_end(pid_t pid, uint64_t start);

/* Says so in @err if the process has ended or is ending. */
bool proc_is_gone(pid_t pid, struct error *err);

/* Where a link in /proc/PID leads, or one of its descriptors. */
bool proc_link(pid_t pid, const char *name, char target[PATH_MAX]);
bool proc_descriptor(pid_t pid, int fd, char target[PATH_MAX]);

/* The nanoseconds that all its threads have run; 0 if it is gone. */
uint64_t proc_cpu_time(pid_t pid);

/* The last number on a line of a task's status file, such as "Tgid" or "NSpid". */
long proc_status(pid_t pid, pid_t tid, const char *key);

/* What a sleeping task is in. */
struct proc_call {
	long nr; /* of the system call, or -1 */
	uint64_t args[6];
	uint64_t sp, ip; /* in userspace */
};

/* False if the task is running, runnable or gone. */
bool proc_call(pid_t pid, pid_t tid, struct proc_call *call);

/* Whether /proc is mounted, and is that of this process's pid namespace. */
bool proc_has_our_pids(void);

/* Whether a time namespace sets this process's CLOCK_MONOTONIC apart from the kernel's. */
bool proc_clock_is_shifted(void);

/* How often a task has left a CPU. */
uint32_t proc_switches(pid_t pid, pid_t tid);

/* Opens a regular file to read, as the process could: within its root, and as its user. */
int proc_open_file(pid_t pid, const char *path);

/* Opens the mapped file, even if it is deleted or in a container. */
int proc_open_mapping(pid_t pid, const struct proc_mapping *mapping);

void proc_maps_free(struct proc_maps *maps);

/* Reads the start of a file. Returns its length, which is 0 on failure. */
size_t proc_read(pid_t pid, const char *name, char *bytes, size_t size);

/* The start of a file with its NULs as spaces and no space at its end; "" on failure. */
void proc_text(pid_t pid, const char *name, char *text, size_t size);

/* The caller frees @pids. */
struct pid_list proc_processes(void);
struct pid_list proc_threads(pid_t pid);
struct pid_list proc_children(pid_t pid);
struct pid_list proc_descriptors(pid_t pid);

#endif
