// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl stop: ends a session, and returns when its capture is finished. */
#include <errno.h>
#include <stdlib.h>

#include "control/cmd/cmd.h"
#include "control/cmd/options.h"
#include "control/session/control.h"

static int only_session(uint32_t *id)
{
	struct session_ids list = control_sessions();
	int status = EXIT_DONE;

	if (!list.count && control_pass_on_word())
		status = EXIT_FAILED;
	else if (!list.count)
		status = complain(
			EXIT_FAILED,
			"no session is running; begin one with: rprofctl start -p PID, or read one that has ended with: rprofctl dump");
	else if (list.count > 1)
		status = complain(
			EXIT_USAGE,
			"%zu sessions are running; list them with: rprofctl status, and name one: rprofctl stop %u",
			list.count, list.ids[list.count - 1]);
	else
		*id = list.ids[0];
	free(list.ids);
	return status;
}

static int run(int argc, char **argv)
{
	const int option = getopt_long(argc, argv, ":", (const struct option[]){ {} }, NULL);
	struct error err;
	uint32_t id = 0;
	char *text;
	int status;

	if (option != -1)
		return refuse_option(option, argv);
	if (argc - optind > 1)
		return refuse_argument(argv[optind + 1], argv);
	status = optind < argc ? parse_number("session id", argv[optind], UINT32_MAX, &id) :
				 only_session(&id);
	if (status)
		return status;

	status = control_ask(id, CONTROL_STOP, &text, &err);
	if (status < 0 && errno == ENOENT && control_pass_on_word())
		return EXIT_FAILED;
	if (status < 0)
		return complain(EXIT_FAILED, "%s", err.text);
	say_lines(text);
	free(text);
	return status;
}

const struct command stop_command = {
	.name = "stop",
	.synopsis = "[ID]",
	.summary = "end a session and finish its capture",
	.help = "ID is what start printed. It is needed only among several sessions.\n"
		"\n"
		"Example:\n"
		"  sudo rprofctl stop 3\n",
	.run = run,
};
