// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A file without a name, for more data than memory should hold. */
#include <stdlib.h>

#include "lib/log.h"
#include "lib/place.h"
#include "lib/scratch.h"

/* Not /tmp, which is often memory. */
static const char *directory(void)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : "/var/tmp";
}

/* Not every filesystem has O_TMPFILE. */
int scratch_open(void)
{
	char *path = xasprintf("%s/", directory());
	struct place place;
	const int fd = place_find(&place, path) ?: place_create(&place);

	place_close(&place);
	free(path);
	return fd;
}

const char *scratch_advice(const char *verb)
{
	static struct error advice;

	fail(&advice, "cannot %s a temporary file in %s: %m; set TMPDIR to a directory with room",
	     verb, directory());
	return advice.text;
}
