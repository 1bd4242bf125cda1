// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl: finds the command, and runs it. */
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "control/cmd/cmd.h"
#include "lib/log.h"

#define RELEASE "0.1.0"

static const struct command *const commands[] = {
	&record_command,  &start_command, &stop_command,  &dump_command,
	&status_command,  &top_command,	  &trace_command, &snapshot_command,
	&inspect_command, &diff_command,  &heap_command,
};

static int show_commands(void)
{
	puts("usage: rprofctl COMMAND [ARGS]\n\nProfiles running, unmodified Ruby processes.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
	puts("\nFor a command's options, use: rprofctl COMMAND --help");
	return EXIT_DONE;
}

static int show_help(const struct command *command)
{
	printf("usage: rprofctl %s %s\n       %s\n\n%s", command->name, command->synopsis,
	       command->summary, command->help);
	return EXIT_DONE;
}

static bool is_help(const char *argument)
{
	return !strcmp(argument, "--help") || !strcmp(argument, "-h");
}

static bool wants_help(char **args)
{
	for (; *args && strcmp(*args, "--"); args++)
		if (is_help(*args))
			return true;
	return false;
}

static int dispatch(int argc, char **argv)
{
	const bool help = is_help(argv[0]) || !strcmp(argv[0], "help");
	const char *name = argv[help];

	if (!name)
		return show_commands();
	if (!strcmp(name, "--version")) {
		puts("rprofctl " RELEASE);
		return EXIT_DONE;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i]->name))
			return help || wants_help(argv) ? show_help(commands[i]) :
							  commands[i]->run(argc, argv);
	return complain(EXIT_USAGE, "unknown command '%s'; see: rprofctl --help", name);
}

int main(int argc, char **argv)
{
	int status;

	/* A closed stream's number must not go to the capture, where messages would then land. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			return EXIT_FAILED;
	/* If it is inherited as ignored, children leave no exit status. */
	signal(SIGCHLD, SIG_DFL);

	if (argc < 2)
		return complain(EXIT_USAGE, "no command given; see: rprofctl --help");
	opterr = 0;
	status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout))
		return complain(EXIT_FAILED, "cannot write the output: %m; send it elsewhere");
	if (ferror(stdout))
		return complain(EXIT_FAILED, "cannot write all of the output; send it elsewhere");
	return status;
}
