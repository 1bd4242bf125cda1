// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl dump: a report from captures, during their sessions or after them. */
#include "control/cmd/cmd.h"
#include "control/cmd/relay.h"

const struct command dump_command = {
	.name = "dump",
	.synopsis = "[CAPTURE...] [-f FORMAT] [-o FILE] [OPTIONS]",
	.summary = "report on a capture, during its session or after it",
	.help = "CAPTURE is rprof.data unless given. Several are merged, as are all in a directory.\n"
		"\n"
		"  -f, --format FORMAT     text (the default), jsonl, folded, svg, html, pprof,\n"
		"                          otlp, speedscope, firefox, callgrind or stacks\n"
		"  -o, --output FILE       write here; without -f, its extension picks the format\n" SELECTION_HELP
		"      --requests          each kind of request: how many, how slow, and on what\n"
		"      --slowest N         explain the N slowest requests\n"
		"      --callers METHOD    who calls it, and for how much of its time\n"
		"      --callees METHOD    what it calls\n"
		"      --annotate METHOD   print its source, with the share of each line\n"
		"      --source DIR        where --annotate looks for files that have moved\n"
		"\n"
		"Examples:\n"
		"  rprofctl dump --app -n 10\n"
		"  rprofctl dump -o flame.svg\n"
		"  rprofctl dump /var/lib/rprof --from 14:05 --to 14:20 --group-by gem\n"
		"  rprofctl dump --slowest 3 --request 'OrdersController#index'\n"
		"  rprofctl dump --thread 'puma srv*' --from 30s --fold-gems\n"
		"  rprofctl dump --annotate 'Shop::Cart#total'\n"
		"  rprofctl dump --live --bytes -o leak.html\n"
		"  rprofctl dump web1.data web2.data -f jsonl | jq .thread\n",
	.run = relay,
};
