// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl trace: prints events as they happen. */
#include <string.h>

#include "cmd/cmd.h"
#include "cmd/options.h"
#include "session/foreground.h"

enum {
	OPTION_FRAMES = OPTION_OWN
};

struct trace {
	const char *format, *output, *frames;
};

static int take_option(int option, const char *value, void *data)
{
	struct trace *trace = data;
	uint32_t frames;

	if (option == 'o') {
		trace->output = value;
	} else if (option == 'f') {
		trace->format = value;
		if (strcmp(value, "text") && strcmp(value, "jsonl"))
			return complain(EXIT_USAGE,
					"trace cannot print '%s'; use -f text or -f jsonl", value);
	} else {
		trace->frames = value;
		if (strcmp(value, "0"))
			return parse_number("number of frames", value, RPROF_MAX_FRAMES, &frames);
	}
	return EXIT_DONE;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "frames", required_argument, NULL, OPTION_FRAMES },
		{},
	};
	static struct config config;
	struct trace trace = {};
	const int status = parse_session(
		argc, argv, &config, &(struct own_options){ "f:o:", options, take_option, &trace });
	const char *const given[][2] = {
		{ "--format", trace.format },
		{ "--output", trace.output },
		{ "--frames", trace.frames },
	};
	const char *args[2 * ARRAY_SIZE(given) + 2] = { "--trace" };
	size_t count = 1;

	if (status || config.explain)
		return status;
	for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
		if (given[i][1]) {
			args[count++] = given[i][0];
			args[count++] = given[i][1];
		}
	}
	return foreground_stream(&config, args);
}

const struct command trace_command = {
	.name = "trace",
	.synopsis = "[OPTIONS] TARGET",
	.summary = "print events as they happen",
	.help = SESSION_HELP
	"  -f, --format FORMAT     text (the default) or jsonl\n"
	"      --frames N          show this many frames of each event in text\n"
	"  -o, --output FILE       print to this file\n"
	"\n"
	"Examples:\n"
	"  sudo rprofctl trace -p 412 -e gc -e raise --if 'class != \"EOFError\"'\n"
	"  sudo rprofctl trace -p 412 -e 'method:Shop::Cart#add' --capture sku=item.@sku\n"
	"  sudo rprofctl trace -p 412 -e wall --slower-than 100ms -f jsonl\n",
	.run = run,
};
