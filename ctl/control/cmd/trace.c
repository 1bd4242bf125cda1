// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl trace: prints events as they happen. */
#include <inttypes.h>
#include <string.h>

#include "control/cmd/cmd.h"
#include "control/cmd/options.h"
#include "control/session/foreground.h"

/* A request is known to have ended once the waits under way have been written. */
#define SETTLE_MS 500

enum {
	OPTION_FRAMES = OPTION_OWN,
	OPTION_VM_FRAMES,
	OPTION_REQUEST,
};

/* They all go to rprof-report. */
static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, 'f' },
	{ "frames", required_argument, NULL, OPTION_FRAMES },
	{ "vm-frames", no_argument, NULL, OPTION_VM_FRAMES },
	{ "request", required_argument, NULL, OPTION_REQUEST },
	{},
};

static struct config config;

static int take_option(int option, const char *value, void *args)
{
	uint32_t frames;

	report_pass(args, options, option, value);
	if (option == 'f' && strcmp(value, "text") && strcmp(value, "jsonl"))
		return complain(EXIT_USAGE, "trace cannot print '%s'; use -f text or -f jsonl",
				value);
	if (option == OPTION_FRAMES && strcmp(value, "0"))
		return parse_number("number of frames", value, RPROF_MAX_FRAMES, &frames);
	return EXIT_DONE;
}

static void take_requests(const char *event, uint64_t slower_than_ns, void *args)
{
	config.settle_ns = SETTLE_MS * NSEC_PER_MSEC;
	report_arg(args, "--requests");
	report_option(args, "requests-from", event);
	report_arg(args, "--settle=%dms", SETTLE_MS);
	if (slower_than_ns)
		report_arg(args, "--slower-than=%" PRIu64 "ns", slower_than_ns);
}

static int run(int argc, char **argv)
{
	static struct report_args args;
	const struct own_options own = { "f:o:", options,	 take_option,
					 &args,	 OPTION_REQUEST, take_requests };
	int status;

	report_arg(&args, "--trace");
	status = parse_session(argc, argv, &config, &own);
	return status || config.explain ? status : foreground_stream(&config, &args);
}

const struct command trace_command = {
	.name = "trace",
	.synopsis = "[OPTIONS] TARGET",
	.summary = "print events as they happen",
	.help = SESSION_HELP
	"  -f, --format FORMAT     text (the default) or jsonl\n"
	"      --frames N          show this many frames of each event in text\n"
	"      --request NAME|ID   only the events of these requests\n"
	"      --vm-frames         keep the interpreter's own frames in native stacks\n"
	"  -o, --output FILE       print to this file\n"
	"\n"
	"-e request explains each request as it ends; add --slower-than for the slow ones.\n"
	"\n"
	"Examples:\n"
	"  sudo rprofctl trace -p 412 -e request --slower-than 200ms\n"
	"  sudo rprofctl trace -p 412 -e gc -e raise --if 'class != \"EOFError\"'\n"
	"  sudo rprofctl trace -p 412 -e 'method:Shop::Cart#add' --capture sku=item.@sku\n"
	"  sudo rprofctl trace -p 412 -e wall --slower-than 100ms -f jsonl\n",
	.run = run,
};
