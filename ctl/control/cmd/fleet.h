/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The options of record --every, and the session that they ask for. */
#ifndef RPROF_CONTROL_CMD_FLEET_H
#define RPROF_CONTROL_CMD_FLEET_H

#include "control/cmd/options.h"
#include "control/session/report.h"

#define FLEET_HELP                                                                              \
	"\n"                                                                                    \
	"To run for good:\n"                                                                    \
	"      --every TIME        cut a profile this often, into -o DIR or for --push\n"       \
	"      --keep N            the files that stay in DIR; default 360\n"                   \
	"      --push URL          send each profile to this Grafana Pyroscope\n"               \
	"      --label NAME=VALUE  add a label to what is sent; may be repeated\n"              \
	"      --token-file FILE   send the token in this file\n"                               \
	"      --ca-file FILE      trust these certificates, and not the system's\n"            \
	"      --tenant ID         send this X-Scope-OrgID\n"                                   \
	"      --spool MIB         hold this much while the server is down; default 32\n"       \
	"      --max-memory MIB    renew the session once it has grown this much; default 64\n" \
	"      --user USER         write and send as this user, when sudo names none\n"

/* Those from OPTION_LABEL on mean nothing without --push. */
enum {
	OPTION_EVERY = OPTION_OWN,
	OPTION_KEEP,
	OPTION_MAX_MEMORY,
	OPTION_USER,
	OPTION_PUSH,
	OPTION_LABEL,
	OPTION_TOKEN_FILE,
	OPTION_CA_FILE,
	OPTION_TENANT,
	OPTION_SPOOL,
};

/* A zeroed one has no options. Its functions return an exit status, and print why. */
struct fleet {
	uint64_t every_ns;
	uint32_t keep, spool_mib, memory_mib;
	bool pushes;
	const char *needs_every, *needs_push; /* an option that was given */
	struct report_args args;
};

int fleet_take(struct fleet *fleet, const struct option *option, const char *value);
int fleet_run(struct fleet *fleet, struct config *config);

#endif
