/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the commands share in reading their arguments. All return an exit status, and print why. */
#ifndef RPROF_CMD_OPTIONS_H
#define RPROF_CMD_OPTIONS_H

#include <getopt.h>

#include "session/config.h"

#define SESSION_HELP                                                                             \
	"TARGET is one of:\n"                                                                    \
	"  -p, --pid PID[,PID...]  these processes and their children\n"                         \
	"  -a, --all               every Ruby on the machine, later ones too\n"                  \
	"  -- COMMAND ARGS...      a new command, run as the user who called sudo\n"             \
	"\n"                                                                                     \
	"  -e, --event EVENT       cpu (the default), uprobe:[FILE:]SYMBOL or kprobe:SYMBOL\n"   \
	"      --as NAME           rename the -e before it\n"                                    \
	"  -F, --rate HZ           samples a second, from 1 to 10000; default 99\n"              \
	"  -d, --duration TIME     stop after 30, 30s, 500ms, 2m or 1h\n"                        \
	"  -o, --output FILE       the capture, default rprof.data; or a report, as flame.svg\n" \
	"      --native            add the innermost native function and the kernel's frames\n"

/* For getopt_long()'s '?' and ':'. The command's name is argv[0]. */
int refuse_option(int option, char **argv);
int refuse_argument(const char *argument, char **argv);

int parse_number(const char *what, const char *text, uint32_t max, uint32_t *value);
int parse_pids(const char *text, struct pid_list *pids);
int parse_duration(const char *text, uint64_t *ns);

/* The arguments of record and start. */
int parse_session(int argc, char **argv, struct config *config);

#endif
