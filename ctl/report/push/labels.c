// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The labels by which Pyroscope files a profile. It ignores a field that has the name of one. */
#include <stdlib.h>
#include <sys/utsname.h>

#include "lib/command.h"
#include "lib/log.h"
#include "lib/text.h"
#include "report/push/labels.h"

/* Pyroscope's own limits. */
#define MAX_NAME 1024
#define MAX_VALUE 2048
/* Each byte may become four. */
#define MAX_RAW_VALUE (MAX_VALUE / 4)

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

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

int labels_parse(struct labels *labels, char *text)
{
	const size_t len = strspn(text, NAME_CHARACTERS);

	if (!len || text[len] != '=' || strchr(DIGITS, *text) || !strncmp(text, "__", 2))
		return complain(
			EXIT_USAGE,
			"--label '%s' is not NAME=VALUE; a name has letters, digits and _, and starts with neither a digit nor __",
			text);
	text[len] = '\0';
	if (len > MAX_NAME || strlen(text + len + 1) > MAX_RAW_VALUE)
		return complain(
			EXIT_USAGE,
			"--label %.40s is too long; give a name up to %d bytes, and a value up to %d",
			text, MAX_NAME, MAX_RAW_VALUE);
	if (has(labels, text))
		return complain(EXIT_USAGE, "--label %s is given twice; drop one", text);
	if (labels->count == MAX_USER_LABELS)
		return complain(EXIT_USAGE, "more than %d of --label; drop some", MAX_USER_LABELS);
	if (!strcmp(text, "service_name") && !text[len + 1])
		return complain(
			EXIT_USAGE,
			"Pyroscope needs a service_name; give --label service_name=NAME, or leave it out");
	labels_add(labels, text, text + len + 1);
	return EXIT_DONE;
}

static bool is_wrapper(const char *program)
{
	return (!strncmp(program, "ruby", 4) && !program[4 + strspn(program + 4, DIGITS ".")]) ||
	       !strcmp(program, "bundle") || !strcmp(program, "exec");
}

/*
 * The "puma" of "puma: cluster worker 0" and of "ruby bin/bundle exec puma ...". The capture's
 * reader has left only programs and titles in @command. The caller frees the name.
 */
static char *program_name(const char *command)
{
	char *words = xstrdup(command), *rest, *name;
	const char *program = "ruby";
	int len;

	for (char *word = strtok_r(words, " ", &rest); word && is_wrapper(program);
	     word = strtok_r(NULL, " ", &rest)) {
		if (word[0] == '-' || !strcmp(word, COMMAND_MORE))
			break;
		program = basename(word);
	}
	len = strcspn(program, ":\\");
	name = len ? xasprintf("%.*s", len, program) : xstrdup("ruby");
	free(words);
	return name;
}

void labels_add_process(struct labels *labels, const struct capture *capture, uint32_t pid)
{
	const struct capture_process *process = capture_process_of(capture, pid);
	char *name = program_name(process->command.data ?: "");
	char number[sizeof("4294967295")];
	struct utsname system;

	uname(&system);
	snprintf(number, sizeof(number), "%u", pid);
	labels_add(labels, "service_name", pid ? name : "rprof");
	labels_add(labels, "host", system.nodename);
	labels_add(labels, "process", pid ? name : "");
	labels_add(labels, "pid", pid ? number : "");
	labels_add(labels, "container", process->container.data ?: "");
	free(name);
}
