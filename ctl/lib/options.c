// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What both programs share in reading their arguments. */
#include <assert.h>
#include <ctype.h>
#include <limits.h>
#include <rprof/netlink.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "lib/array.h"
#include "lib/options.h"

/* Centuries, and well inside 64 bits of nanoseconds. */
#define MAX_SECONDS 1e10
#define MAX_DURATION_DAYS 366
#define MAX_DURATION_NS (MAX_DURATION_DAYS * 86400 * NSEC_PER_SEC)
#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

const struct option *option_row(const struct option *options, int option)
{
	while (options->name && options->val != option)
		options++;
	return options;
}

int once_take(struct once *once, const struct option *options, int option, const char *value)
{
	const size_t row = option_row(options, option) - options;

	assert(row < MAX_OPTIONS);
	if (!options[row].has_arg)
		return EXIT_DONE;
	if (once->values[row] && strcmp(once->values[row], value))
		return complain(EXIT_USAGE, "--%s is given twice, and holds one value; drop one",
				options[row].name);
	once->values[row] = value;
	return EXIT_DONE;
}

int refuse_option(int option, char **argv)
{
	const char letter[] = { '-', optopt, '\0' };
	const char *given = argv[optind - 1];

	/* Amid several letters, getopt has not moved on to the next argument. */
	if (isgraph(optopt & 0xff) && optopt <= CHAR_MAX && strncmp(given, "--", 2))
		given = letter;
	if (option == ':')
		return complain(EXIT_USAGE, "%s needs a value; see: rprofctl %s --help", given,
				argv[0]);
	return complain(EXIT_USAGE, "unknown option %s; see: rprofctl %s --help", given, argv[0]);
}

int refuse_argument(const char *argument, char **argv)
{
	return complain(EXIT_USAGE, "unexpected argument '%s'; see: rprofctl %s --help", argument,
			argv[0]);
}

static bool read_number(const char *text, size_t len, uint32_t max, uint32_t *value)
{
	const unsigned long long number = strtoull(text, NULL, 10);

	*value = number;
	return len && strspn(text, DIGITS) == len && number >= 1 && number <= max;
}

int parse_amount(const char *what, const char *text, const char *unit, uint32_t max,
		 uint32_t *value)
{
	const char *start = text + strspn(text, BLANKS);
	const size_t len = strspn(start, DIGITS);
	const char *rest = start + len + strspn(start + len, BLANKS);
	const size_t unit_len = strcspn(rest, BLANKS);

	if (!read_number(start, len, max, value) || strncmp(rest, unit, unit_len) ||
	    rest[unit_len + strspn(rest + unit_len, BLANKS)])
		return complain(EXIT_USAGE, "'%s' is no %s; give a whole number from 1 to %u", text,
				what, max);
	return EXIT_DONE;
}

int parse_number(const char *what, const char *text, uint32_t max, uint32_t *value)
{
	return parse_amount(what, text, "", max, value);
}

/* A pid_t is a wchar_t in size, and the library's search is quick enough for the longest list. */
bool pid_is_listed(const struct pid_list *pids, pid_t pid)
{
	return pids->count && wmemchr(pids->pids, pid, pids->count);
}

/* Blanks part pids too, so that -p "$(pgrep puma)" works. */
int parse_pids(const char *text, struct pid_list *pids)
{
	const char *at = text + strspn(text, "," BLANKS);

	do {
		const size_t len = strcspn(at, "," BLANKS);
		uint32_t pid;

		if (!read_number(at, len, INT_MAX, &pid))
			return complain(EXIT_USAGE,
					"'%s' is no list of pids; give numbers, as in -p 412,413",
					text);
		if (!pid_is_listed(pids, pid))
			array_append(pids->pids, pids->count, pid);
		if (pids->count > RPROF_MAX_TARGETS)
			return complain(
				EXIT_USAGE,
				"more than %d pids; name fewer, as their children are followed anyway",
				RPROF_MAX_TARGETS);
		at += len + strspn(at + len, "," BLANKS);
	} while (*at);
	return EXIT_DONE;
}

bool read_time(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{ "", 1 },	     { "ns", 1e-9 }, { "us", 1e-6 }, { "\u00b5s", 1e-6 },
		{ "\u03bcs", 1e-6 }, { "ms", 1e-3 }, { "s", 1 },     { "sec", 1 },
		{ "m", 60 },	     { "min", 60 },  { "h", 3600 },
	};
	const char *start = text + strspn(text, BLANKS);
	char *end;
	const double number = strtod(start, &end);
	const char *unit = end + strspn(end, BLANKS);
	const size_t len = strcspn(unit, BLANKS);
	const bool plain = end > start && end == start + strspn(start, DIGITS ".") &&
			   !unit[len + strspn(unit + len, BLANKS)];

	for (size_t i = 0; plain && i < ARRAY_SIZE(units); i++) {
		const double seconds = number * units[i].seconds;

		if (strlen(units[i].name) == len && !strncmp(unit, units[i].name, len) &&
		    seconds < MAX_SECONDS) {
			*ns = seconds * NSEC_PER_SEC + 0.5;
			return true;
		}
	}
	return false;
}

int parse_duration(const char *text, uint64_t *ns)
{
	if (read_time(text, ns) && *ns >= NSEC_PER_MSEC && *ns <= MAX_DURATION_NS)
		return EXIT_DONE;
	return complain(
		EXIT_USAGE,
		"'%s' is no duration; give one from 1ms to %d days, as in 30, 30s, 500ms, 2m or 1h",
		text, MAX_DURATION_DAYS);
}

int parse_threshold(const char *text, uint64_t *ns)
{
	if (read_time(text, ns) && *ns && *ns <= MAX_DURATION_NS)
		return EXIT_DONE;
	return complain(EXIT_USAGE,
			"'%s' is no time; give one from 1ns to %d days, as in 50us, 10ms or 2s",
			text, MAX_DURATION_DAYS);
}
