// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Spells names, counts, times and an event's totals. */
#include <inttypes.h>
#include <stdlib.h>

#include "report/print.h"
#include "util/text.h"

/* The module has two. A line that lists thousands would help nobody. */
#define MAX_REASONS 8

struct number spell_count(uint64_t count)
{
	struct number digits, number = {};
	const int len = snprintf(digits.text, sizeof(digits.text), "%" PRIu64, count);
	char *out = number.text;

	for (int i = 0; i < len; i++) {
		if (i && (len - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits.text[i];
	}
	return number;
}

struct number spell_samples(uint64_t count)
{
	struct number number;

	snprintf(number.text, sizeof(number.text), "%.32s sample%s", spell_count(count).text,
		 count == 1 ? "" : "s");
	return number;
}

struct number spell_time(double ns)
{
	struct number number;

	if (ns < NSEC_PER_MSEC)
		snprintf(number.text, sizeof(number.text), "%.0f us", ns / 1000);
	else if (ns < NSEC_PER_SEC)
		snprintf(number.text, sizeof(number.text), "%.1f ms", ns / NSEC_PER_MSEC);
	else
		snprintf(number.text, sizeof(number.text), "%.2f s", ns / NSEC_PER_SEC);
	return number;
}

struct number spell_weight(const struct capture_event *event, uint64_t samples)
{
	uint64_t count;

	if (event->unit == CAPTURE_UNIT_NS && samples)
		return spell_time((double)samples * event->weight);
	if (__builtin_mul_overflow(samples, event->weight, &count))
		count = UINT64_MAX;
	return spell_count(count);
}

double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

void print_text(FILE *out, struct capture_text text)
{
	char *safe = text_for_terminal(text.data, text.len);

	fputs(safe, out);
	free(safe);
}

char *list_append(char *list, const char *item)
{
	char *longer = list ? xasprintf("%s, %s", list, item) : xstrdup(item);

	free(list);
	return longer;
}

char *describe_samples(const struct profile *profile, uint32_t event)
{
	const struct capture_event *definition = &profile->capture.events[event];
	const struct event_totals *totals = &profile->totals[event];
	char *name = text_for_terminal(definition->name.data, definition->name.len);
	char *line;

	if (!totals->samples)
		line = xasprintf("%s: no samples", name);
	else if (definition->unit == CAPTURE_UNIT_NS)
		line = xasprintf("%s: %s, %s in all", name, spell_samples(totals->samples).text,
				 spell_weight(definition, totals->samples).text);
	else
		line = xasprintf("%s: %s", name, spell_samples(totals->samples).text);
	free(name);
	return line;
}

char *describe_loss(const struct profile *profile, uint32_t event)
{
	const struct event_totals *totals = &profile->totals[event];
	const struct tally *losses = &profile->losses;
	char *reasons = NULL, *line;
	unsigned int listed = 0;

	if (!totals->lost)
		return NULL;
	for (uint32_t i = 0; i < losses->keys.count && listed < MAX_REASONS; i++) {
		const struct pair key = losses->keys.pairs[i];
		const struct capture_text reason = profile->capture.reasons[key.second];
		char *name, *item;

		if (key.first != event)
			continue;
		name = text_for_terminal(reason.data, reason.len);
		item = xasprintf("%s: %s", name, spell_count(losses->counts[i]).text);
		reasons = list_append(reasons, item);
		listed++;
		free(item);
		free(name);
	}
	line = xasprintf("lost %s (%s), %.1f%% of all", spell_samples(totals->lost).text, reasons,
			 100.0 * totals->lost / ((double)totals->lost + totals->samples));
	free(reasons);
	return line;
}
