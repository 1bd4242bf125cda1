// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Messages to the user. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/log.h"
#include "lib/text.h"

int fail(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->text, sizeof(err->text), format, args);
	va_end(args);
	return -1;
}

static __printf(1, 0) void vsay(const char *format, va_list args)
{
	char message[8192];
	char *safe;

	vsnprintf(message, sizeof(message), format, args);
	safe = text_for_terminal(message, strlen(message));
	fprintf(stderr, "rprofctl: %s\n", safe);
	free(safe);
}

void say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
}

void say_lines(const char *text)
{
	while (*text) {
		const int len = strcspn(text, "\n");

		say("%.*s", len, text);
		text += len + !!text[len];
	}
}

int complain(enum exit_status status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
	return status;
}

void print_lines(const char *text)
{
	while (*text) {
		const int len = strcspn(text, "\n");
		char *safe = text_for_terminal(text, len);

		puts(safe);
		free(safe);
		text += len + !!text[len];
	}
}
