// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells a change from chance, taking each side's weight as a count of independent samples. */
#include <math.h>

#include "report/diff/diff.h"

/* How often two captures of the same work may show any change at all. */
#define FALSE_ALARMS 0.05
#define MIN_ERRORS 2.5
#define ERRORS_STEP 0.01
/* A pause or a call is measured and not sampled, and counts as if ticks this far apart had met it. */
#define MEASURED_NS (10 * NSEC_PER_MSEC)

double diff_quantum(const struct diff *diff, enum side side)
{
	const struct capture_event *event = &diff->profile->capture.events[diff->events[side]];
	const struct event_totals *totals = &diff->profile->totals[diff->events[side]];
	double quantum = totals->samples ? (double)totals->weight / totals->samples : event->weight;

	if (capture_event_waits(event))
		quantum = event->weight ?: MEASURED_NS;
	else if (event->unit == CAPTURE_UNIT_NS && !capture_event_is(event, "cpu"))
		quantum = totals->samples ? fmin(quantum, MEASURED_NS) : MEASURED_NS;
	return fmax(quantum, 1) * (side == BEFORE ? diff->scale : 1);
}

/*
 * Had nothing changed, each sample would have fallen to a side by a fixed chance. Each of the two
 * usual tests of that overrates some small counts, so the lesser verdict holds.
 */
double diff_errors(const struct diff *diff, struct change change)
{
	const double quanta[] = { diff_quantum(diff, BEFORE), diff_quantum(diff, AFTER) };
	const double before = change.weights[BEFORE] / quanta[BEFORE];
	const double after = change.weights[AFTER] / quanta[AFTER];
	const double chance = quanta[AFTER] / (quanta[BEFORE] + quanta[AFTER]);
	const double expected = (before + after) * chance;
	double deviance = 0;

	if (!change_of(change))
		return 0;
	if (before)
		deviance += 2 * before * log(before / expected);
	if (after)
		deviance += 2 * after * log(after / (before + after - expected));
	return fmin(sqrt(fmax(deviance, 0)),
		    fabs(before - expected) / sqrt(expected * (1 - chance)));
}

double noise_limit(uint32_t count)
{
	double errors = MIN_ERRORS;

	while (count * erfc(errors / M_SQRT2) > FALSE_ALARMS)
		errors += ERRORS_STEP;
	return errors;
}
