// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Fuzzes the compiler of expressions. The body is conditions and captures, with NULs between.
 *
 * Every program that it makes must pass the verifier.
 */
#include "expr/filter.h"
#include "control/expr/filter.h"
#include "fuzz.h"

#define MAX_TEXTS 40

static const struct filter_field fields[] = {
	{ "class" }, { "message" }, { "subject", true }, { "state" }, { "address", true },
};

/* A refusal says where the mistake is, unless no one place has it. */
static bool is_helpful(const char *message)
{
	return strstr(message, ": column ") || strstr(message, "--if: ") == message;
}

static bool run(const u8 choices[NR_CHOICES], struct bytes body)
{
	char *texts[MAX_TEXTS];
	struct filter_source source = {
		.fields = fields,
		.nr_fields = choices[0] % (ARRAY_SIZE(fields) + 1),
		.has_args = choices[1] & 1,
		.conditions = (const char *const *)texts,
	};
	struct filter filter;
	struct error err;
	size_t count = 0;
	int failed;

	for (size_t at = 0; at <= body.len && count < MAX_TEXTS; at += strlen(texts[count++]) + 1)
		texts[count] = text_from((struct bytes){ body.data + at, body.len - at });
	source.nr_captures = choices[2] % (count + 1);
	source.nr_conditions = count - source.nr_captures;
	source.captures = source.conditions + source.nr_conditions;

	failed = filter_compile(&filter, &source, &err);
	if (failed) {
		require(is_helpful(err.text));
		say("%s", err.text);
	} else {
		require(filter.size <= RPROF_MAX_PROGRAM && filter.nr_outputs <= RPROF_MAX_OUTPUTS);
		require(!rprof_verify(filter.program, filter.size));
		filter_explain(&filter, &source, stdout);
	}
	output_judge(failed ? EXIT_USAGE : EXIT_DONE, OUTPUT_TEXT);

	filter_free(&filter);
	while (count)
		free(texts[--count]);
	return !failed;
}

/* Repeats a piece, which is how an input reaches the limits on depth and size. */
static size_t mutate(u8 *body, size_t len, size_t room)
{
	size_t at, size;

	if (!len || random() % 16)
		return LLVMFuzzerMutate(body, len, room);
	at = random() % len;
	size = 1 + random() % min_t(size_t, len - at, 16);
	for (int count = 1 << random() % 11; count; count--)
		len = splice_bytes(body, len, room, at, 0, (struct bytes){ body + at, size });
	return len;
}

const struct fuzzer expression_fuzzer = {
	.name = "expression",
	.max_bytes = 1 * MB,
	.run = run,
	.mutate = mutate,
};
