// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fuzzes the capture's reader, and each report behind it. The body is one capture, or two. */
#include "capture/cursor.h"
#include "fuzz.h"

#define MAX_RECORDS 4096

static const struct mode {
	const char *options;
	enum output_form form;
	bool follows; /* it takes one capture, as that grows */
	bool compares;
} modes[] = {
	{ "-f text", OUTPUT_TEXT },
	{ "-f jsonl", OUTPUT_JSON },
	{ "-f folded", OUTPUT_TEXT },
	{ "-f svg", OUTPUT_TEXT },
	{ "-f stacks", OUTPUT_TEXT },
	{ "-f html", OUTPUT_TEXT },
	{ "-f speedscope", OUTPUT_JSON },
	{ "-f firefox", OUTPUT_JSON },
	{ "-f pprof", OUTPUT_BINARY },
	{ "-f otlp", OUTPUT_BINARY },
	{ "--summary", OUTPUT_TEXT },
	{ "--annotate main --source /nonexistent", OUTPUT_TEXT },
	{ "--callers main --callees m* -n 3", OUTPUT_TEXT },
	{ "--group-by gvl-holder", OUTPUT_TEXT, .follows = true },
	{ "-f callgrind", OUTPUT_TEXT },
	{ "--top", OUTPUT_TEXT, .follows = true },
	{ "--trace", OUTPUT_TEXT, .follows = true },
	{ "--trace -f jsonl", OUTPUT_JSON, .follows = true },
	{ "--diff", OUTPUT_TEXT, .compares = true },
	{ "--diff -f svg --normalise total", OUTPUT_TEXT, .compares = true },
	{ "--diff -f folded", OUTPUT_TEXT, .compares = true },
	{ "--diff --normalise requests", OUTPUT_TEXT, .compares = true },
	{ "--requests --slowest 3", OUTPUT_TEXT },
	{ "--trace --requests --settle 1ms", OUTPUT_TEXT, .follows = true },
	{ "--trace --requests -f jsonl", OUTPUT_JSON, .follows = true },
};

static const char *const selections[] = {
	"",
	"",
	"-e alloc",
	"-e wall",
	"-e gc",
	"-e raise",
	"-p 412",
	"--thread m*",
	"--focus main",
	"--from 1ms --to 2s",
	"--to 23:59Z",
	"--no-idle",
	"--request Orders#index",
};

static const char *const shapes[] = {
	"",
	"",
	"--bytes",
	"--lines",
	"--fold-gems",
	"--vm-frames",
	"--app",
	"--app --lines --group-by gem --group-by file",
	"--group-by class",
	"--group-by thread --lines --fold-gems",
	"--group-by pid --group-by class",
	"--group-by request --group-by sql --group-by request_id",
};

static bool run(const u8 choices[NR_CHOICES], struct bytes body)
{
	const struct mode *mode = &one_of(modes, choices[0]);
	const bool live = choices[3] % 8 == 1 && !mode->follows;
	const u8 *second =
		body.len ? memmem(body.data + 1, body.len - 1, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE) :
			   NULL;
	char *options = xasprintf("%s %s %s %s", mode->options, one_of(selections, choices[1]),
				  one_of(shapes, choices[2]), live ? "--live" : "");
	struct bytes inputs[] = { body, body };
	int status;

	if (second && !mode->follows) {
		inputs[0].len = second - body.data;
		inputs[1] = (struct bytes){ second, body.len - inputs[0].len };
	}
	status = run_report(options, inputs, mode->compares || (second && !mode->follows) ? 2 : 1);
	output_judge(status, mode->form);
	free(options);
	return status == EXIT_DONE;
}

struct record {
	size_t start, fields, end;
};

static size_t list_records(const u8 *body, size_t len, struct record *records)
{
	struct cursor in = { body, body + len };
	size_t count = 0;

	while (count < MAX_RECORDS && in.at < in.end) {
		const size_t start = in.at - body;
		u32 size;

		if (*in.at++ == (u8)CAPTURE_MAGIC[0]) {
			in.at = body + min_t(size_t, len, start + sizeof(struct capture_header));
			continue;
		}
		size = get_u32(&in);
		if (in.damage || size > in.end - in.at)
			break;
		records[count++] = (struct record){ start, in.at - body, in.at - body + size };
		in.at += size;
	}
	return count;
}

/* Changes a number among @fields, or whatever is there. */
static size_t mutate_fields(u8 *fields, size_t len, size_t room)
{
	struct cursor in = { fields, fields + len };
	u8 number[CAPTURE_MAX_VARINT] = {};
	size_t at = 0;

	if (!len || random() % 3 == 0)
		return LLVMFuzzerMutate(fields, len, room);
	for (int skip = random() % 8; skip >= 0 && in.at < in.end; skip--) {
		at = in.at - fields;
		get_uint(&in);
	}
	return splice_bytes(fields, len, room, at, in.at - fields - at,
			    (struct bytes){ number, put_uint(number, random_number()) - number });
}

/* Repeats, drops or changes one record, and keeps its length right. */
static size_t mutate(u8 *body, size_t len, size_t room)
{
	static struct record records[MAX_RECORDS];
	const size_t count = list_records(body, len, records);
	u8 fields[512], whole[1 + CAPTURE_MAX_VARINT + sizeof(fields)], *end = whole;
	struct record one;
	size_t size;

	if (!count)
		return LLVMFuzzerMutate(body, len, room);
	one = records[random() % count];
	size = min_t(size_t, one.end - one.fields, sizeof(fields));
	if (random() % 4 == 0)
		return splice_bytes(body, len, room, records[random() % count].end, 0,
				    (struct bytes){ body + one.start, one.end - one.start });

	if (random() % 6) {
		size = mutate_fields(memcpy(fields, body + one.fields, size), size, sizeof(fields));
		*end++ = body[one.start];
		end = mempcpy(put_uint(end, size), fields, size);
	}
	return splice_bytes(body, len, room, one.start, one.end - one.start,
			    (struct bytes){ whole, end - whole });
}

const struct fuzzer capture_fuzzer = {
	.name = "capture",
	.max_bytes = 32 * MB,
	.run = run,
	.mutate = mutate,
};
