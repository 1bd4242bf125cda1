// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fuzzes the heap dump's reader, and each query behind it. A capture may follow the dump. */
#include "capture/format.h"
#include "fuzz.h"

static const struct query {
	const char *options;
	const char *key; /* the subject is one of its values in the dump */
	enum output_form form;
} queries[] = {
	{ "summary", NULL, OUTPUT_TEXT },
	{ "roots", NULL, OUTPUT_TEXT },
	{ "roots", "\"root\":\"", OUTPUT_TEXT },
	{ "refs", "\"address\":\"", OUTPUT_TEXT },
	{ "refs --to", "\"address\":\"", OUTPUT_TEXT },
	{ "valid", "\"address\":\"", OUTPUT_TEXT },
	{ "why", "\"address\":\"", OUTPUT_TEXT },
	{ "why", "\"name\":\"", OUTPUT_TEXT },
	{ "dump", NULL, OUTPUT_BINARY }, /* it copies lines as they are */
	{ NULL, NULL, OUTPUT_TEXT }, /* a diff */
};

/* Value number @rank of @key, counting round; empty if there is none. */
static struct bytes find_value(struct bytes dump, const char *key, size_t rank)
{
	const u8 *end = dump.data + dump.len, *at = dump.data, *values[256];
	size_t count = 0, len = 0;

	while (count < ARRAY_SIZE(values) && (at = memmem(at, end - at, key, strlen(key))))
		values[count++] = at += strlen(key);
	if (!count)
		return (struct bytes){ end, 0 };
	at = values[rank % count];
	while (at + len < end && !strchr("\", }", at[len]))
		len++;
	return (struct bytes){ at, len };
}

/* With the same dump less one line. */
static int compare(struct bytes dump, size_t rank, bool grows)
{
	const struct bytes address = find_value(dump, "{\"address\":\"", rank);
	const u8 *end = memchr(address.data, '\n', dump.data + dump.len - address.data);
	u8 *copy = memcpy(xzalloc(dump.len), dump.data, dump.len);
	struct bytes sides[] = { dump, dump };
	int status;

	if (end) {
		const size_t at = address.data - dump.data - strlen("{\"address\":\"");

		sides[!grows].data = copy;
		sides[!grows].len = splice_bytes(copy, dump.len, dump.len, at, end - dump.data - at,
						 (struct bytes){ copy, 0 });
	}
	status = run_report("--diff", sides, ARRAY_SIZE(sides));
	free(copy);
	return status;
}

static bool run(const u8 choices[NR_CHOICES], struct bytes body)
{
	const struct query *query = &one_of(queries, choices[0]);
	const u8 *magic = memmem(body.data, body.len, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE);
	const struct bytes dump = { body.data, magic ? (size_t)(magic - body.data) : body.len };
	const struct bytes value = query->key ? find_value(dump, query->key, choices[1]) :
						(struct bytes){ body.data, 0 };
	char *options;
	int status;

	if (query->key && !value.len)
		return false;
	options = xasprintf("--top=%d %s -- %.*s", choices[2] % 4, query->options ?: "",
			    (int)value.len, value.data);
	if (query->options)
		status = run_query(options, dump, (struct bytes){ magic, body.len - dump.len });
	else
		status = compare(dump, choices[1], choices[2] & 1);
	output_judge(status, query->form);
	free(options);
	return status == EXIT_DONE;
}

/* Makes a reference lead elsewhere or a number extreme, or changes a text or the capture. */
static size_t mutate(u8 *body, size_t len, size_t room)
{
	static const char *const numbers[] = { "\"memsize\":", "\"length\":", "\"line\":",
					       "\"time_ns\":", "\"references_scanned\":" };
	static const char *const texts[] = { "\"type\":\"", "\"name\":\"", "\"value\":\"",
					     "\"file\":\"", "\"root\":\"", "_names\":[\"" };
	const u8 *magic = memmem(body, len, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE);
	const size_t at = magic ? (size_t)(magic - body) : len;
	const struct bytes dump = { body, at };
	struct bytes old, new;
	u8 text[400];

	switch (random() % 6) {
	case 0:
		old = find_value(dump, one_of(numbers, random()), random());
		new = (struct bytes){ text, sprintf((char *)text, "%llu", random_number()) };
		break;
	case 1:
		old = find_value(dump, one_of(texts, random()), random());
		new.len = min_t(size_t, old.len, sizeof(text));
		new.data = memcpy(text, old.data, new.len);
		new.len = LLVMFuzzerMutate(text, new.len, sizeof(text));
		break;
	case 2:
		old = find_value(dump, "\"type\":\"", random());
		new = find_value(dump, "\"type\":\"", random());
		break;
	case 3:
		if (magic)
			return at + capture_fuzzer.mutate(body + at, len - at, room - at);
		fallthrough;
	default:
		old = find_value(dump, "\"0x", random());
		new = find_value(dump, "\"0x", random());
	}
	return splice_bytes(body, len, room, old.data - body, old.len, new);
}

const struct fuzzer dump_fuzzer = {
	.name = "dump",
	.max_bytes = 16 * MB,
	.run = run,
	.mutate = mutate,
};
