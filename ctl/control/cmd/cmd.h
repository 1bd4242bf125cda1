/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The commands. Each is a file here and a row in main.c, and returns an exit status. */
#ifndef RPROF_CONTROL_CMD_CMD_H
#define RPROF_CONTROL_CMD_CMD_H

struct command {
	const char *name;
	const char *synopsis;
	const char *summary;
	const char *help; /* options and examples */
	int (*run)(int argc, char **argv);
};

extern const struct command record_command, start_command, stop_command, dump_command,
	status_command, top_command, trace_command, snapshot_command, inspect_command, diff_command,
	heap_command;

#endif
