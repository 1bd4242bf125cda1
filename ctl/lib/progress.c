// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Shows on stderr how far long work has come. */
#include <unistd.h>

#include "lib/log.h"
#include "lib/progress.h"

#define QUIET_NS NSEC_PER_SEC
#define TERMINAL_PERIOD_NS (200 * NSEC_PER_MSEC)
#define LOG_PERIOD_NS (5 * NSEC_PER_SEC)

#define CLEAR_LINE "\r\033[K"

struct progress progress_start(const char *what)
{
	return (struct progress){
		.what = what,
		.next_ns = now_ns() + QUIET_NS,
		.in_place = isatty(STDERR_FILENO),
	};
}

void progress_show(struct progress *progress, uint64_t done, uint64_t total)
{
	const uint64_t now = now_ns();
	const int share = done < total ? 100.0 * done / total : 100;

	if (now < progress->next_ns)
		return;
	if (progress->in_place)
		fprintf(stderr, CLEAR_LINE "%s: %d%%", progress->what, share);
	else
		say("%s: %d%%", progress->what, share);
	progress->shown = true;
	progress->next_ns = now + (progress->in_place ? TERMINAL_PERIOD_NS : LOG_PERIOD_NS);
}

void progress_end(struct progress *progress)
{
	if (progress->shown && progress->in_place)
		fputs(CLEAR_LINE, stderr);
	progress->shown = false;
}
