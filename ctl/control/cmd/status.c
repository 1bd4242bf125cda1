// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl status: what each running session says of itself. */
#include <errno.h>
#include <stdlib.h>

#include "control/cmd/cmd.h"
#include "control/cmd/options.h"
#include "control/session/control.h"

static const char *const module_states[] = {
	[MODULE_LOADED] = "loaded",
	[MODULE_MISSING] = "missing",
	[MODULE_MISMATCH] = "mismatch",
};

static int show_sessions(bool json)
{
	struct session_ids list = control_sessions();
	int status = EXIT_DONE, shown = 0;

	for (size_t i = 0; i < list.count; i++) {
		struct error err;
		char *text;
		int ret = control_ask(list.ids[i], json ? CONTROL_STATUS_JSON : CONTROL_STATUS,
				      &text, &err);

		if (!ret)
			printf("%s%s", json && shown ? "," : "", text);
		else if (ret > 0 || errno != ENOENT)
			status = complain(EXIT_FAILED, "%s", text ?: err.text);
		shown += !ret;
		free(text);
	}
	if (!json && !shown && !status)
		puts("no session is running");
	free(list.ids);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, {} };
	enum module_state module;
	bool as_json = false;
	struct error err;
	int option, status = EXIT_DONE;

	while ((option = getopt_long(argc, argv, ":", options, NULL)) != -1) {
		if (option != 'j')
			return refuse_option(option, argv);
		as_json = true;
	}
	if (optind < argc)
		return refuse_argument(argv[optind], argv);

	control_pass_on_word();
	module = module_state(&err);
	if (as_json) {
		printf("{\"module\":\"%s\",\"sessions\":[", module_states[module]);
		status = show_sessions(true);
		puts("]}");
	} else if (module != MODULE_MISSING) {
		status = show_sessions(false);
	}
	return module == MODULE_LOADED ? status : complain(EXIT_FAILED, "%s", err.text);
}

const struct command status_command = {
	.name = "status",
	.synopsis = "[--json]",
	.summary = "sessions, their targets and events, and every loss counter",
	.help = "      --json  the same as one JSON object\n"
		"\n"
		"Example:\n"
		"  sudo rprofctl status --json | jq '.sessions[].events'\n",
	.run = run,
};
