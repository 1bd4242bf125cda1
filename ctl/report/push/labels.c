// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The labels by which a server files a profile. Pyroscope ignores a field named as one is. */
#include <stdlib.h>
#include <sys/utsname.h>

#include "lib/log.h"
#include "lib/text.h"
#include "report/push/protocol.h"

/* Pyroscope's own limits. */
#define MAX_NAME 1024
#define MAX_VALUE 2048
/* Each byte may become four. */
#define MAX_RAW_VALUE (MAX_VALUE / 4)

#define DIGITS "0123456789"
#define ALPHANUMERICS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS

static bool has(const struct labels *labels, const char *name)
{
	for (size_t i = 0; i < labels->count; i++) {
		if (!strcmp(labels->list[i].name, name))
			return true;
	}
	return false;
}

void labels_add(struct labels *labels, const char *name, const char *value)
{
	char *safe = text_for_terminal(value, strnlen(value, MAX_RAW_VALUE));
	const uint32_t number = intern_text(labels->values, safe);

	if (!has(labels, name))
		labels->list[labels->count++] =
			(struct label){ name, labels->values->strings[number] };
	free(safe);
}

int labels_parse(struct labels *labels, const struct protocol *protocol, char *text)
{
	char *characters = xasprintf(ALPHANUMERICS "%s", protocol->label_punctuation);
	const size_t len = strspn(text, characters);
	const char *name;

	free(characters);
	if (!len || text[len] != '=' || strchr(DIGITS, *text) || !strncmp(text, "__", 2))
		return complain(
			EXIT_USAGE,
			"--label '%s' is not NAME=VALUE; a name has letters, digits and '%s', and starts with neither a digit nor __",
			text, protocol->label_punctuation);
	text[len] = '\0';
	name = protocol->label_name(text);
	if (len > MAX_NAME || strlen(text + len + 1) > MAX_RAW_VALUE)
		return complain(
			EXIT_USAGE,
			"--label %.40s is too long; give a name up to %d bytes, and a value up to %d",
			text, MAX_NAME, MAX_RAW_VALUE);
	if (has(labels, name))
		return complain(EXIT_USAGE, "--label %s is given twice; drop one", text);
	if (labels->count == MAX_USER_LABELS)
		return complain(EXIT_USAGE, "more than %d of --label; drop some", MAX_USER_LABELS);
	if (!strcmp(name, protocol->label_name("service_name")) && !text[len + 1])
		return complain(EXIT_USAGE,
				"the server needs a %s; give --label %s=NAME, or leave it out",
				text, text);
	labels_add(labels, name, text + len + 1);
	return EXIT_DONE;
}

void labels_add_host(struct labels *labels, const char *name)
{
	struct utsname system;

	uname(&system);
	labels_add(labels, name, system.nodename);
}
