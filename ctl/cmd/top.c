// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl top: a live table of the hottest methods. */
#include <stdlib.h>

#include "cmd/cmd.h"
#include "cmd/options.h"
#include "session/foreground.h"

/* The options that go to rprof-report. */
enum {
	TOP_OUTPUT,
	TOP_FOCUS,
	TOP_LINES,
	TOP_FOLD_GEMS,
	NR_TOP_OPTIONS
};

static const struct option options[] = {
	[TOP_OUTPUT] = { "output", required_argument, NULL, 'o' },
	[TOP_FOCUS] = { "focus", required_argument, NULL, OPTION_OWN + TOP_FOCUS },
	[TOP_LINES] = { "lines", no_argument, NULL, OPTION_OWN + TOP_LINES },
	[TOP_FOLD_GEMS] = { "fold-gems", no_argument, NULL, OPTION_OWN + TOP_FOLD_GEMS },
	{},
};

static int take_option(int option, const char *value, void *data)
{
	const int index = option == 'o' ? TOP_OUTPUT : option - OPTION_OWN;
	char **given = data;

	free(given[index]);
	given[index] = xasprintf("--%s%s%s", options[index].name, value ? "=" : "", value ?: "");
	return EXIT_DONE;
}

static int run(int argc, char **argv)
{
	static char *given[NR_TOP_OPTIONS];
	static struct config config;
	const char *args[NR_TOP_OPTIONS + 2] = { "--top" };
	const int status = parse_session(
		argc, argv, &config, &(struct own_options){ "o:", options, take_option, given });
	size_t count = 1;

	if (status || config.explain)
		return status;
	for (size_t i = 0; i < NR_TOP_OPTIONS; i++) {
		if (given[i])
			args[count++] = given[i];
	}
	return foreground_stream(&config, args);
}

const struct command top_command = {
	.name = "top",
	.synopsis = "[OPTIONS] TARGET",
	.summary = "a live table of the hottest methods",
	.help = SESSION_HELP
	"      --focus METHOD      only the stacks that pass through METHOD\n"
	"      --lines             tell the lines of a method apart\n"
	"      --fold-gems         show each gem as one frame\n"
	"  -o, --output FILE       print a table each second to this file, as into a pipe\n"
	"\n"
	"Keys: q quits, space pauses, s sorts, p picks a process, t a thread and e an event,\n"
	"a shows all time instead of the last 10 s, r starts afresh, and the arrows scroll.\n"
	"\n"
	"Examples:\n"
	"  sudo rprofctl top -p 412\n"
	"  sudo rprofctl top -a -e cpu -e wall --fold-gems\n"
	"  sudo rprofctl top -p 412 -d 1m | tee top.log\n",
	.run = run,
};
