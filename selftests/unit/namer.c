// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Loads a library, and asks rprof-inspect for the names of some of its addresses.
 *
 * usage: namer LIBRARY ADDRESS...
 * Prints "START END FUNCTION PART LINE LABEL PATH" for each, with tabs, in the library's addresses.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/helper/inspector.h"

static struct inquiry ask(enum rprof_question_type type, uint64_t address)
{
	struct inquiry inquiry = {
		type, { .pid = getpid(), .vm.id = 1 }, &address, sizeof(address)
	};
	static struct inspector inspector;
	struct error err;

	if (inspector_ask(&inspector, &inquiry, &err))
		exit(complain(EXIT_FAILED, "%s", err.text));
	return inquiry;
}

int main(int argc, char **argv)
{
	void *library = dlopen(argv[1], RTLD_LAZY);
	struct link_map *map;

	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map))
		return complain(EXIT_FAILED, "%s", dlerror());
	ask(RPROF_ASK_NOTE_MAPS, 0);
	for (int i = 2; i < argc; i++) {
		const uint64_t bias = map->l_addr;
		const struct inquiry inquiry = ask(RPROF_ASK_NAME, bias + atol(argv[i]));
		const struct rprof_found_name *name = (const void *)inquiry.text;
		const char *label = (const char *)(name + 1);

		printf("%llu\t%llu\t%llu\t%u\t%d\t%s\t%s\n", name->start - bias, name->end - bias,
		       name->function ? name->function - bias : 0, name->part, name->line, label,
		       label + strlen(label) + 1);
	}
	return EXIT_DONE;
}
