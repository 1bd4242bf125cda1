// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads clock times, and finds the day of one that has no date. */
#include <ctype.h>
#include <sys/param.h>

#include "report/profile/clock.h"

#define HALF_DAY_NS (12 * 3600 * NSEC_PER_SEC)

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t\n");
}

/* Moves *@text past what @format matches, if it does. */
static bool take(const char **text, const char *format, struct tm *tm)
{
	struct tm read = *tm;
	const char *rest = strptime(*text, format, &read);

	if (!rest)
		return false;
	*text = rest;
	*tm = read;
	return true;
}

bool clock_parse(const char *text, struct clock_time *time)
{
	*time = (struct clock_time){};
	text = skip_blanks(text);
	time->has_date = take(&text, "%Y-%m-%d", &time->tm);
	text += time->has_date && *text == 'T';
	if (!take(&text, " %H:%M", &time->tm) && !time->has_date)
		return false;
	if (take(&text, ":%S", &time->tm) && *text == '.') {
		text++;
		for (uint32_t unit = NSEC_PER_SEC / 10; isdigit((uint8_t)*text); unit /= 10)
			time->ns += unit * (*text++ - '0');
	}
	time->has_zone = take(&text, " UTC", &time->tm) || take(&text, " %z", &time->tm);
	time->given = !*skip_blanks(text);
	return time->given;
}

/* Without a date, it is @days after the day of @start_ns. */
static uint64_t on_day(const struct clock_time *time, uint64_t start_ns, int days)
{
	const time_t start = start_ns / NSEC_PER_SEC + time->tm.tm_gmtoff;
	struct tm tm = time->tm, day = time->tm;
	time_t seconds;

	if (!time->has_date)
		(time->has_zone ? gmtime_r : localtime_r)(&start, &day);
	tm.tm_year = day.tm_year;
	tm.tm_mon = day.tm_mon;
	tm.tm_mday = day.tm_mday + (time->has_date ? 0 : days);
	tm.tm_isdst = -1;
	seconds = time->has_zone ? timegm(&tm) - time->tm.tm_gmtoff : mktime(&tm);
	seconds = MIN(MAX(seconds, 0), (time_t)(UINT64_MAX / NSEC_PER_SEC - 1));
	return seconds * NSEC_PER_SEC + time->ns;
}

/* A time long before @earliest_ns on its day is one after the next midnight. */
static uint64_t soon_after(const struct clock_time *time, uint64_t earliest_ns)
{
	const uint64_t same_day_ns = on_day(time, earliest_ns, 0);

	return earliest_ns - MIN(same_day_ns, earliest_ns) > HALF_DAY_NS ?
		       on_day(time, earliest_ns, 1) :
		       same_day_ns;
}

struct capture_span clock_range(const struct clock_time *from, const struct clock_time *to,
				uint64_t start_ns)
{
	struct capture_span range = { .end_ns = UINT64_MAX };

	tzset();
	if (from->given)
		range.start_ns = soon_after(from, start_ns);
	if (to->given)
		range.end_ns = soon_after(to, from->given ? range.start_ns : start_ns);
	return range;
}

struct number spell_clock(uint64_t unix_ns)
{
	const time_t seconds = unix_ns / NSEC_PER_SEC;
	struct number number = {};
	struct tm tm;

	if (localtime_r(&seconds, &tm))
		strftime(number.text, sizeof(number.text), "%F %T %Z", &tm);
	return number;
}
