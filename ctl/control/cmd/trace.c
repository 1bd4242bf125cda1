// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl trace: prints events as they happen. */
#include <string.h>

#include "control/cmd/cmd.h"
#include "control/cmd/options.h"
#include "control/session/foreground.h"

enum {
	OPTION_FRAMES = OPTION_OWN,
	OPTION_VM_FRAMES,
};

/* They all go to rprof-report. */
static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "format", required_argument, NULL, 'f' },
	{ "frames", required_argument, NULL, OPTION_FRAMES },
	{ "vm-frames", no_argument, NULL, OPTION_VM_FRAMES },
	{},
};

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

static int run(int argc, char **argv)
{
	static struct report_args args;
	static struct config config;
	int status;

	report_arg(&args, "--trace");
	status =
		parse_session(argc, argv, &config,
			      &(struct own_options){ "f:o:", options, take_option, .data = &args });
	return status || config.explain ? status : foreground_stream(&config, &args);
}

const struct command trace_command = {
	.name = "trace",
	.synopsis = "[OPTIONS] TARGET",
	.summary = "print events as they happen",
	.help = SESSION_HELP
	"  -f, --format FORMAT     text (the default) or jsonl\n"
	"      --frames N          show this many frames of each event in text\n"
	"      --vm-frames         keep the interpreter's own frames in native stacks\n"
	"  -o, --output FILE       print to this file\n"
	"\n"
	"Examples:\n"
	"  sudo rprofctl trace -p 412 -e gc -e raise --if 'class != \"EOFError\"'\n"
	"  sudo rprofctl trace -p 412 -e 'method:Shop::Cart#add' --capture sku=item.@sku\n"
	"  sudo rprofctl trace -p 412 -e wall --slower-than 100ms -f jsonl\n",
	.run = run,
};
