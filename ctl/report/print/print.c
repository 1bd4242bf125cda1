// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Spells names, weights, and the totals and notices of an event. */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/array.h"
#include "lib/text.h"
#include "report/print/print.h"
#include "report/profile/value.h"

/* A session has a few. A line that lists thousands would help nobody. */
#define MAX_REASONS 8

struct number spell_weight(const struct capture_event *event, uint64_t weight)
{
	if (!weight || event->unit == CAPTURE_UNIT_COUNT)
		return spell_count(weight);
	return event->unit == CAPTURE_UNIT_NS ? spell_time(weight) : spell_bytes(weight);
}

const char *unit_name(const struct capture_event *event)
{
	static const char *const names[] = {
		[CAPTURE_UNIT_COUNT] = "count",
		[CAPTURE_UNIT_NS] = "time",
		[CAPTURE_UNIT_BYTES] = "bytes",
	};

	return names[event->unit];
}

double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

char *describe_text(struct capture_text text)
{
	return text_for_terminal(text.data, text.len);
}

void print_text(FILE *out, struct capture_text text)
{
	char *safe = describe_text(text);

	fputs(safe, out);
	free(safe);
}

void print_thread(FILE *out, const struct capture_thread *thread)
{
	fprintf(out, "pid %u, ", thread->pid);
	if (thread->tid)
		fprintf(out, "tid %u", thread->tid);
	else
		fputs("no native thread", out);
	if (thread->name.len) {
		fputs(", \"", out);
		print_text(out, thread->name);
		fputc('"', out);
	}
}

char *describe_place(const struct capture *capture, const struct roots *roots, uint32_t frame)
{
	const struct capture_text whole = capture_function_of(capture, frame)->path;
	char *path = describe_text(roots ? short_path(roots, whole) : whole), *place;

	if (!capture->frames[frame].line)
		return path;
	place = xasprintf("%s:%d", path, capture->frames[frame].line);
	free(path);
	return place;
}

void print_location(FILE *out, const struct capture *capture, const struct roots *roots,
		    struct capture_location location)
{
	if (capture_function_of(capture, location.place)->path.len) {
		char *place = describe_place(capture, roots, location.place);

		fprintf(out, "%s:", place);
		free(place);
	}
	fputs("in '", out);
	print_text(out, capture_function_of(capture, location.frame)->label);
	fputc('\'', out);
}

void print_frame(FILE *out, const struct capture *capture, struct capture_location location)
{
	fputs("    ", out);
	print_location(out, capture, NULL, location);
	fputc('\n', out);
}

void print_event(FILE *out, const struct capture_event *event, const struct capture_entry *entry)
{
	struct capture_value values[CAPTURE_MAX_FIELDS];
	const uint32_t count = capture_values(entry->values, values);
	const bool timed = event->unit == CAPTURE_UNIT_NS;
	struct context_fields context;

	print_text(out, event->name);
	if (timed)
		fprintf(out, " %s", spell_time(entry->weight).text);
	else if (entry->weight != 1)
		fprintf(out, " (weight %s)", spell_weight(event, entry->weight).text);

	for (uint32_t i = 0; i < count; i++) {
		char *text;

		if (timed && capture_text_is(event->fields[i], "duration") &&
		    values[i].kind == CAPTURE_INTEGER && values[i].address == entry->weight)
			continue;
		text = value_text(&values[i]);
		fputc(' ', out);
		print_text(out, event->fields[i]);
		fprintf(out, "=%s", text);
		free(text);
	}

	context_fields(event, entry->context, &context);
	for (uint32_t i = 0; i < context.count; i++) {
		char *text = value_text(&context.values[i]);

		fprintf(out, " %s=%s", context.names[i], text);
		free(text);
	}
}

void print_loss(FILE *out, const struct capture *capture, const struct capture_entry *entry)
{
	fprintf(out, "lost %s of ", spell_samples(entry->count).text);
	print_text(out, capture->events[entry->event].name);
	fputs(": ", out);
	print_text(out, capture->reasons[entry->reason]);
	fputc('\n', out);
}

static const char *noun_of(const struct capture_event *event)
{
	if (capture_event_is(event, "gc"))
		return "pause";
	return capture_event_is(event, "raise") ? "exception" : "sample";
}

char *describe_samples(const struct profile *profile, uint32_t event)
{
	const struct capture_event *definition = &profile->capture.events[event];
	const struct event_totals *totals = &profile->totals[event];
	const bool of_objects =
		definition->unit == CAPTURE_UNIT_COUNT &&
		(capture_event_is(definition, "alloc") || capture_event_is(definition, "free"));
	struct text_stream line;

	text_stream_open(&line);
	print_text(line.out, definition->name);
	fprintf(line.out, ": %s",
		totals->samples	     ? spell_noun(totals->samples, noun_of(definition)).text :
		totals->idle.samples ? "only idle" :
				       "no samples");
	if (totals->left_out)
		fprintf(line.out, " of %s", spell_count(totals->samples + totals->left_out).text);
	if (totals->samples && of_objects)
		fprintf(line.out, ", for %s",
			spell_noun(totals->weight,
				   profile->selection.live ? "live object" : "object")
				.text);
	else if (totals->samples &&
		 (definition->unit != CAPTURE_UNIT_COUNT || totals->weight != totals->samples))
		fprintf(line.out, ", %s in all", spell_weight(definition, totals->weight).text);
	if (profile->selection.live && !profile->shape.cohorts)
		fprintf(line.out, "%s %s",
			totals->samples && of_objects	       ? "" :
			capture_event_is(definition, "malloc") ? ", for blocks" :
								 ", for objects",
			cohort_names[profile->cohorts[event].cohort].phrase);
	return text_stream_close(&line);
}

char *describe_loss(const struct profile *profile, uint32_t event)
{
	const struct event_totals *totals = &profile->totals[event];
	const struct sums *losses = &profile->losses;
	struct text_stream line;
	unsigned int listed = 0;

	if (!totals->lost)
		return NULL;
	text_stream_open(&line);
	fprintf(line.out, "lost %s (", spell_samples(totals->lost).text);
	for (uint32_t i = 0; i < losses->keys.count && listed < MAX_REASONS; i++) {
		const struct pair key = losses->keys.pairs[i];

		if (key.first != event)
			continue;
		fputs(listed++ ? ", " : "", line.out);
		print_text(line.out, profile->capture.reasons[key.second]);
		fprintf(line.out, ": %s", spell_count(losses->amounts[i].samples).text);
	}
	fprintf(line.out, "), %.1f%% of all",
		100.0 * totals->lost / ((double)totals->lost + totals->samples + totals->left_out));
	return text_stream_close(&line);
}

void print_totals(FILE *out, const struct profile *profile, uint32_t event)
{
	char *samples = describe_samples(profile, event);
	char *loss = describe_loss(profile, event);

	fprintf(out, "%s%s%s\n", samples, loss ? "; " : "", loss ?: "");
	free(samples);
	free(loss);
}

char *describe_notice(const struct capture *capture, const struct capture_notice *notice)
{
	struct text_stream line;

	text_stream_open(&line);
	if (notice->event != CAPTURE_NONE &&
	    !capture_event_is(&capture->events[notice->event], "snapshot")) {
		print_text(line.out, capture->events[notice->event].name);
		fputs(": ", line.out);
	}
	print_text(line.out, notice->text);
	return text_stream_close(&line);
}

struct string_table list_notices(const struct profile *profile)
{
	const struct capture *capture = &profile->capture;
	struct string_table notices = {};

	for (uint32_t i = 0; i < capture->nr_notices; i++) {
		char *line;

		if (!profile_shows_notice(profile, &capture->notices[i]))
			continue;
		line = describe_notice(capture, &capture->notices[i]);
		intern_text(&notices, line);
		free(line);
	}
	return notices;
}

void print_notices(FILE *out, const struct profile *profile)
{
	struct string_table notices = list_notices(profile);

	for (uint32_t i = 0; i < notices.count; i++)
		fprintf(out, "%snote: %s\n", i ? "" : "\n", notices.strings[i]);
	string_table_free(&notices);
}

void say_notices(const struct profile *profile)
{
	struct string_table notices = list_notices(profile);

	for (uint32_t i = 0; i < notices.count; i++)
		say("%s", notices.strings[i]);
	string_table_free(&notices);
}
