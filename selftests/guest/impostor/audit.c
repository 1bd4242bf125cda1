// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Accounts for every byte that comes out of the rings. */
#include <stdlib.h>

#include "impostor.h"

/* Frames at either end of a stack that impostor_push() did not make. */
#define MARGIN 4
/* More than a guest has CPUs. */
#define MAX_LANES 16

struct bytes {
	u8 *data;
	size_t len;
};

static bool expect(struct audit *audit, bool truth, const char *otherwise)
{
	if (!truth && !audit->fault)
		audit->fault = otherwise;
	return truth;
}

/* Moves past @size bytes, and returns them or NULL. */
static const void *take(struct audit *audit, struct bytes *from, u64 size)
{
	if (!expect(audit, size <= from->len, "a record is cut short"))
		return NULL;
	from->data += size;
	from->len -= size;
	return from->data - size;
}

static void audit_word(struct audit *audit, u64 word)
{
	audit->foreign += word >= ~RPROF_USER_WORD_MASK;
}

static void audit_text(struct audit *audit, struct bytes *from, size_t len)
{
	static const u8 secret[] = { SECRET, SECRET, SECRET, SECRET };
	const u8 *text = take(audit, from, 8 * RPROF_WORDS(len));
	u8 all = 0;

	if (!text)
		return;
	for (size_t i = 0; i < len; i++)
		all |= text[i];
	if (all & 0x80) {
		audit->foreign++;
		audit->secrets += !!memmem(text, len, secret, sizeof(secret));
	}
	for (; len % 8; len++)
		expect(audit, !text[len], "a text's padding is not zero");
}

static void audit_name(struct audit *audit, struct bytes *from, struct rprof_name name, u32 max)
{
	if (name.rodata == RPROF_NAME_COPIED)
		audit_text(audit, from, min_t(u32, name.len, max));
}

static void audit_value(struct audit *audit, struct bytes *from)
{
	const u32 with_text = 1 << RPROF_T_STRING | 1 << RPROF_T_SYMBOL | 1 << RPROF_T_CLASS |
			      1 << RPROF_T_WORD | 1 << RPROF_T_BIGNUM | 1 << RPROF_T_OBJECT;
	const u32 without_word = 1 << RPROF_T_NIL | 1 << RPROF_T_FALSE | 1 << RPROF_T_TRUE |
				 1 << RPROF_T_STRING | 1 << RPROF_T_SYMBOL | 1 << RPROF_T_WORD;
	const struct rprof_value *value = take(audit, from, sizeof(*value));

	if (!value || !expect(audit, value->type <= RPROF_T_ADDRESS, "a value has no type"))
		return;
	expect(audit, with_text >> value->type & 1 || !value->text.len, "a value has a stray text");
	expect(audit, !(without_word >> value->type & 1) || !value->word,
	       "a value has a stray word");
	audit_word(audit, value->word);
	audit_name(audit, from, value->text, RPROF_MAX_TEXT);
	expect(audit, value->size == from->data - (const u8 *)value, "a value has spare bytes");

	if (value->type != RPROF_T_NONE)
		audit->values++;
	else if (expect(audit, value->word < RPROF_NR_WHYS, "a value has no reason"))
		audit->whys |= 1 << value->word;
}

static void audit_frames(struct audit *audit, const u64 *ids, u32 count)
{
	bool torn = false;

	for (u32 i = 0; i < count; i++) {
		if (ids[i] & RPROF_ID_HASHED)
			torn |= i > MARGIN && i + MARGIN < count && ids[i - 1] & RPROF_ID_HASHED &&
				ids[i] != ids[i - 1];
		else if (expect(audit, ids[i] && ids[i] < RPROF_NR_MARKS, "a frame has no id"))
			audit->marks |= 1 << ids[i];
	}
	audit->stacks += !!count;
	audit->torn += torn;
}

/* Returns the whole stack of @sample, with the frames that it leaves to its lane, or NULL. */
static const u64 *restore_frames(struct audit *audit, const struct rprof_sample *sample,
				 const u64 *frames)
{
	static struct lane {
		u64 ids[RPROF_MAX_FRAMES + 1]; /* the outermost is last */
		u32 count;
	} lanes[MAX_LANES];
	struct lane *lane = &lanes[sample->lane % MAX_LANES];
	const u32 count = sample->kept_frames + sample->nr_frames;

	if (!expect(audit,
		    sample->kept_frames <= (sample->lane ? lane->count : 0) &&
			    count <= RPROF_MAX_FRAMES + 1,
		    "a sample keeps frames that its lane does not have"))
		return NULL;
	lane->count = count;
	return memcpy(lane->ids + RPROF_MAX_FRAMES + 1 - count, frames, 8 * sample->nr_frames);
}

static void audit_sample(struct audit *audit, struct bytes *from)
{
	const struct rprof_sample *sample = take(audit, from, sizeof(*sample));
	const u64 *frames;

	if (!sample)
		return;
	expect(audit,
	       sample->time_ns && sample->pid && sample->cookie &&
		       sample->event < RPROF_MAX_EVENTS && sample->role < RPROF_NR_ROLES &&
		       sample->bare <= 1 && sample->whole <= 1 &&
		       sample->nr_kernel <= RPROF_MAX_KERNEL &&
		       sample->nr_native <= RPROF_MAX_NATIVE &&
		       sample->nr_frames <= RPROF_MAX_FRAMES + 1,
	       "a sample's head is out of range");
	audit_word(audit, sample->time_ns);
	audit_word(audit, sample->weight);
	/* A call's key is a hash. */
	if (sample->role != RPROF_ROLE_BEGIN && sample->role != RPROF_ROLE_END)
		audit_word(audit, sample->key);

	audit_text(audit, from, sample->name_len);
	audit->foreign += sample->nr_kernel + sample->nr_native;
	take(audit, from, 8 * (sample->nr_kernel + sample->nr_native));
	frames = take(audit, from, 8ULL * sample->nr_frames);
	frames = frames && !sample->bare ? restore_frames(audit, sample, frames) : NULL;
	if (frames)
		audit_frames(audit, frames, sample->kept_frames + sample->nr_frames);
	while (from->len && !sample->bare && !audit->fault)
		audit_value(audit, from);
}

static void audit_code(struct audit *audit, struct bytes *from)
{
	const struct rprof_code *code = take(audit, from, sizeof(*code));

	if (!code)
		return;
	expect(audit,
	       code->id & RPROF_ID_HASHED && code->flags < 2 * RPROF_CODE_BLOCK &&
		       code->method_at < RPROF_MAX_NAME && !code->unused,
	       "a code's head is out of range");
	for (int i = 0; i < RPROF_NR_NAMES; i++)
		audit_name(audit, from, code->names[i], RPROF_MAX_NAME);
}

static void audit_frame(struct audit *audit, struct bytes *from)
{
	const struct rprof_frame *frame = take(audit, from, sizeof(*frame));

	expect(audit,
	       frame && frame->id & frame->code & RPROF_ID_HASHED &&
		       frame->line == (s32)frame->line,
	       "a frame is out of range");
}

static void audit_process(struct audit *audit, struct bytes *from)
{
	const struct rprof_process *process = take(audit, from, sizeof(*process));

	if (process &&
	    expect(audit, process->command_len <= RPROF_MAX_COMMAND, "a command is too long"))
		audit_text(audit, from, process->command_len);
}

static void audit_record(struct audit *audit, struct bytes *stream)
{
	const struct rprof_record *head = (const struct rprof_record *)stream->data;
	struct bytes record = { stream->data, head->size };

	if (!take(audit, stream, head->size))
		return;
	if (head->type == RPROF_RECORD_SAMPLE)
		audit_sample(audit, &record);
	else if (head->type == RPROF_RECORD_CODE)
		audit_code(audit, &record);
	else if (head->type == RPROF_RECORD_PROCESS)
		audit_process(audit, &record);
	else if (expect(audit, head->type == RPROF_RECORD_FRAME, "a record has no type"))
		audit_frame(audit, &record);
	expect(audit, !record.len, "a record has spare bytes");
	audit->records++;
}

static void append(const void *payload, size_t len, void *data)
{
	struct bytes *stream = data;

	stream->data = xreallocarray(stream->data, stream->len + len, 1);
	memcpy(stream->data + stream->len, payload, len);
	stream->len += len;
}

int audit_rings(struct link *link, struct audit *audit)
{
	struct bytes all = {}, left;
	const int ret = link_drain(link, append, &all);

	expect(audit, all.len % 8 == 0, "the rings end inside a word");
	for (left = all; left.len && !ret && !audit->fault;)
		audit_record(audit, &left);
	free(all.data);
	return ret;
}
