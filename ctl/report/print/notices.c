// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Words a capture's notices. */
#include <stdlib.h>

#include "lib/array.h"
#include "lib/text.h"
#include "report/print/notices.h"

char *describe_notice(const struct capture *capture, const struct capture_notice *notice)
{
	char *text = text_for_terminal(notice->text.data, notice->text.len);
	const struct capture_event *event;
	char *name, *line;

	if (notice->event == CAPTURE_NONE)
		return text;
	event = &capture->events[notice->event];
	if (capture_event_is(event, "snapshot"))
		return text;
	name = text_for_terminal(event->name.data, event->name.len);
	line = xasprintf("%s: %s", name, text);
	free(name);
	free(text);
	return line;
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
