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
#include "lib/spell.h"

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
	return pids->count && wmemchr((const wchar_t *)pids->pids, pid, pids->count);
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

bool is_pid_list(const char *word)
{
	return *word && !word[strspn(word, DIGITS "," BLANKS)];
}

int take_pids(char **argv, struct pid_list *pids)
{
	int status = parse_pids(optarg, pids);

	for (; !status && argv[optind] && is_pid_list(argv[optind]); optind++)
		status = parse_pids(argv[optind], pids);
	return status;
}

/* A plain decimal number, and the word after it. */
struct quantity {
	double number;
	char unit[8];
};

/* Moves *@text on to what follows. */
static bool read_quantity(const char **text, struct quantity *out)
{
	const char *start = *text + strspn(*text, BLANKS), *unit;
	const size_t digits = strspn(start, DIGITS ".");
	char *end;
	size_t len;

	out->number = strtod(start, &end);
	unit = end + strspn(end, BLANKS);
	len = strcspn(unit, DIGITS "." BLANKS);
	snprintf(out->unit, sizeof(out->unit), "%.*s", (int)len, unit);
	*text = unit + len + strspn(unit + len, BLANKS);
	return digits && end == start + digits && len < sizeof(out->unit);
}

/* K, kB and KiB all mean 1,024 bytes. Returns 0 for anything else. */
static double bytes_in(const char *unit)
{
	static const char prefixes[] = "KMGT";
	const char *prefix = strchr(prefixes, toupper((unsigned char)*unit));

	if (!strcasecmp(unit, "B"))
		return 1;
	if (!prefix || (strncasecmp(unit + 1, "iB", strlen(unit + 1)) && strcasecmp(unit + 1, "B")))
		return 0;
	return 1ULL << 10 * (prefix - prefixes + 1);
}

int parse_size(const char *text, uint64_t unit, uint32_t max, uint32_t *value)
{
	const char *rest = text;
	struct quantity size;

	if (read_quantity(&rest, &size) && !*rest) {
		const double units = size.number * (*size.unit ? bytes_in(size.unit) / unit : 1);

		if (units >= 1 && units <= max) {
			*value = units;
			return EXIT_DONE;
		}
	}
	return complain(EXIT_USAGE, "'%s' is no size; give one from %s to %s, as in %s", text,
			spell_bytes(unit).text, spell_bytes(unit * max).text,
			unit > 1 ? "500M or 1G" : "4096 or 512K");
}

/* Returns 0 for no unit of time. */
static double seconds_in(const char *unit)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{ "ns", 1e-9 }, { "us", 1e-6 }, { "\u00b5s", 1e-6 }, { "\u03bcs", 1e-6 },
		{ "ms", 1e-3 }, { "s", 1 },	{ "sec", 1 },	     { "m", 60 },
		{ "min", 60 },	{ "h", 3600 },	{ "d", 86400 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(unit, units[i].name))
			return units[i].seconds;
	return 0;
}

/* Each unit is smaller than the one before it. 1m30 is refused, as 1h30 would mean another. */
bool read_time(const char *text, uint64_t *ns)
{
	double seconds = 0, last = MAX_SECONDS;
	struct quantity part;

	do {
		double unit;

		if (!read_quantity(&text, &part))
			return false;
		unit = !*part.unit && !*text && last == MAX_SECONDS ? 1 : seconds_in(part.unit);
		if (!unit || unit >= last)
			return false;
		seconds += part.number * unit;
		last = unit;
	} while (*text);
	if (seconds >= MAX_SECONDS)
		return false;
	*ns = seconds * NSEC_PER_SEC + 0.5;
	return true;
}

int parse_duration(const char *text, uint64_t *ns)
{
	if (read_time(text, ns) && *ns >= NSEC_PER_MSEC && *ns <= MAX_DURATION_NS)
		return EXIT_DONE;
	return complain(
		EXIT_USAGE,
		"'%s' is no duration; give one from 1ms to %d days, as in 30, 500ms, 1m30s or 2h",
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
