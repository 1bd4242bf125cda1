/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the commands share in reading their arguments. All return an exit status, and print why. */
#ifndef RPROF_CONTROL_CMD_OPTIONS_H
#define RPROF_CONTROL_CMD_OPTIONS_H

#include "control/target/config.h"
#include "lib/options.h"

#define SESSION_HELP                                                                            \
	"TARGET is one of:\n"                                                                   \
	"  -p, --pid PID[,PID...]  these processes and their children\n"                        \
	"  -a, --all               every Ruby on the machine, later ones too\n"                 \
	"  -- COMMAND ARGS...      a new command, run as the user who called sudo\n"            \
	"\n"                                                                                    \
	"  -e, --event EVENT       cpu (the default), wall, gc, raise, alloc, malloc, free,\n"  \
	"                          method:CLASS#NAME, uprobe:[FILE:]SYMBOL or kprobe:SYMBOL;\n" \
	"                          may be repeated, or a list: cpu,wall\n"                      \
	"      --as NAME           rename the -e before it\n"                                   \
	"      --if EXPR           keep its events only when EXPR holds\n"                      \
	"      --capture NAME=EXPR add a value to their fields\n"                               \
	"      --slower-than TIME  keep only its calls, waits or pauses that last this long\n"  \
	"      --explain           print the expressions' operations, and exit\n"               \
	"  -F, --rate HZ           samples a second, from 1 to 10000; default 99\n"             \
	"  -c, --count N           alloc records one object in N; default 512, and 1 for all\n" \
	"                          after -e malloc, one byte in N; default 64K\n"               \
	"      --max-overhead PCT  throttle all events to this share of one CPU; 100 for\n"     \
	"                          never; by default each gets 50, unless -F or -c is for it\n" \
	"  -d, --duration TIME     stop after 30, 500ms, 1m30s or 2h\n"                         \
	"      --native            add the frames of C code and of the kernel\n"                \
	"      --no-requests       do not give records their request, trace and statement\n"    \
	"      --framework FILE    find requests as FILE says; may be repeated\n"

#define OUTPUT_HELP                                                                              \
	"  -o, --output FILE       the capture, default rprof.data; or a report, as flame.svg\n" \
	"      --max-size SIZE     stop when the capture has this size, as 500M; default 4G\n"

#define MIB (1 << 20)

/* A command's long options without a letter count from here. */
#define OPTION_OWN 512

/* What a command adds to a session's options. With "o:" among its letters, -o is its own. */
struct own_options {
	const char *letters; /* as for getopt() */
	const struct option *options;
	int (*take)(int option, const char *value, void *data);
	void *data;
	int repeats; /* the one option that may have several values, if any */
	/* To a session, -e request is all of wall. A command that takes it gets its --slower-than. */
	void (*take_requests)(const char *event, uint64_t slower_than_ns, void *data);
};

/* The arguments of a command that runs a session. @own may be NULL. */
int parse_session(int argc, char **argv, struct config *config, const struct own_options *own);

#endif
