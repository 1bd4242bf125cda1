// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl top: a live table of the hottest methods. */
#include "control/cmd/cmd.h"
#include "control/cmd/options.h"
#include "control/session/foreground.h"

enum {
	OPTION_FOCUS = OPTION_OWN,
	OPTION_LINES,
	OPTION_FOLD_GEMS,
	OPTION_VM_FRAMES,
	OPTION_GROUP_BY,
	OPTION_REQUEST,
	OPTION_APP,
	OPTION_IDLE,
};

/* They all go to rprof-report. */
static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "focus", required_argument, NULL, OPTION_FOCUS },
	{ "lines", no_argument, NULL, OPTION_LINES },
	{ "fold-gems", no_argument, NULL, OPTION_FOLD_GEMS },
	{ "vm-frames", no_argument, NULL, OPTION_VM_FRAMES },
	{ "group-by", required_argument, NULL, OPTION_GROUP_BY },
	{ "request", required_argument, NULL, OPTION_REQUEST },
	{ "app", no_argument, NULL, OPTION_APP },
	{ "idle", no_argument, NULL, OPTION_IDLE },
	{},
};

static int take_option(int option, const char *value, void *args)
{
	report_pass(args, options, option, value);
	return EXIT_DONE;
}

static int run(int argc, char **argv)
{
	static struct report_args args;
	static struct config config;
	int status;

	report_arg(&args, "--top");
	status = parse_session(argc, argv, &config,
			       &(struct own_options){ "o:", options, take_option, &args,
						      .repeats = OPTION_FOCUS });
	return status || config.explain ? status : foreground_stream(&config, &args);
}

const struct command top_command = {
	.name = "top",
	.synopsis = "[OPTIONS] TARGET",
	.summary = "a live table of the hottest methods",
	.help = SESSION_HELP
	"      --focus METHOD      only the stacks that pass through METHOD\n"
	"      --request NAME|ID   only the samples of these requests\n"
	"      --group-by FIELD    list request, sql or any field's values, and not methods\n"
	"      --app               charge each sample to your own code\n"
	"      --idle              count wall's waits for work too\n"
	"      --lines             tell the lines of a method apart\n"
	"      --fold-gems         show each gem as one frame\n"
	"      --vm-frames         keep the interpreter's own frames in native stacks\n"
	"  -o, --output FILE       print a table each second to this file, as into a pipe\n"
	"\n"
	"Keys: q quits, space pauses, s sorts, p picks a process, t a thread and e an event,\n"
	"g groups by request, a shows all time instead of the last 10 s, r starts afresh,\n"
	"and the arrows scroll.\n"
	"\n"
	"Examples:\n"
	"  sudo rprofctl top -p 412\n"
	"  sudo rprofctl top -p 412 --group-by request\n"
	"  sudo rprofctl top -a -e cpu -e wall --fold-gems\n"
	"  sudo rprofctl top -p 412 -d 1m | tee top.log\n",
	.run = run,
};
