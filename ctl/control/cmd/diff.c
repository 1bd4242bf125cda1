// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl diff: what changed between two captures, or between two heap dumps. */
#include "control/cmd/cmd.h"
#include "control/cmd/relay.h"

const struct command diff_command = {
	.name = "diff",
	.synopsis = "BEFORE AFTER [-f FORMAT] [-o FILE] [OPTIONS]",
	.summary = "what got slower or faster between two captures",
	.help = "BEFORE and AFTER are two captures, or two heap dumps.\n"
		"\n"
		"  -f, --format FORMAT     text (the default), html, svg or folded\n"
		"  -o, --output FILE       write here; without -f, its extension picks the format\n"
		"      --normalise HOW     scale BEFORE to AFTER's length (the default), to its total,\n"
		"                          to its number of requests, or by none\n" SELECTION_HELP
		"\n"
		"Examples:\n"
		"  rprofctl diff rprof.data.old rprof.data\n"
		"  rprofctl diff monday.data tuesday.data -e wall -o change.svg\n"
		"  rprofctl diff before.data after.data --normalise requests\n"
		"  rprofctl diff old-suite.data new-suite.data --normalise none\n",
	.run = relay,
};
