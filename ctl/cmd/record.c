// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl record: a session in the foreground. */
#include "cmd/cmd.h"
#include "cmd/options.h"
#include "session/foreground.h"

static int run(int argc, char **argv)
{
	static struct config config;
	const int status = parse_session(argc, argv, &config, NULL);

	return status || config.explain ? status : foreground_run(&config);
}

const struct command record_command = {
	.name = "record",
	.synopsis = "[OPTIONS] TARGET",
	.summary = "profile until Ctrl-C, -d, or the last target's exit",
	.help = SESSION_HELP OUTPUT_HELP
	"\n"
	"Examples:\n"
	"  sudo rprofctl record -p 412 -d 30s -o flame.svg\n"
	"  sudo rprofctl record -p 412 -e wall -o wall.svg\n"
	"  sudo rprofctl record -e uprobe:rb_make_exception -- bundle exec rspec\n",
	.run = run,
};
