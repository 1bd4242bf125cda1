// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprof-inspect: does all parsing of a target's files and memory, for rprofctl and in a sandbox. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "inspect/serve/answer.h"
#include "inspect/serve/need.h"
#include "inspect/serve/sandbox.h"
#include "lib/array.h"
#include "lib/file.h"
#include "lib/message.h"

static answer_fn *const answers[RPROF_NR_QUESTIONS] = {
	[RPROF_ASK_FIND] = answer_find,		[RPROF_ASK_PREDICT] = answer_predict,
	[RPROF_ASK_SITES] = answer_sites,	[RPROF_ASK_NOTE_MAPS] = answer_note_maps,
	[RPROF_ASK_NAME] = answer_name,		[RPROF_ASK_SNAPSHOT] = answer_snapshot,
	[RPROF_ASK_EXAMINE] = answer_examine,	[RPROF_ASK_LINKS] = answer_links,
	[RPROF_ASK_DESCRIBE] = answer_describe, [RPROF_ASK_GC] = answer_gc,
	[RPROF_ASK_METHOD] = answer_method,	[RPROF_ASK_SLEEPERS] = answer_sleepers,
	[RPROF_ASK_HEAP] = answer_heap,		[RPROF_ASK_VALID] = answer_valid,
	[RPROF_ASK_DUMP] = answer_dump,		[RPROF_ASK_MAP] = answer_map,
	[RPROF_ASK_TABLE] = answer_table,	[RPROF_ASK_FRAMEWORKS] = answer_frameworks,
	[RPROF_ASK_LOADED] = answer_loaded,	[RPROF_ASK_COPY] = answer_copy,
};

/* Each question says all that is needed, so an inspector can be replaced at any time. */
static bool recall_ruby(struct exchange *x)
{
	static struct binary **binaries; /* by rprofctl's numbers */
	static uint32_t count;
	const uint32_t id = x->question.vm.binary;
	struct error why;

	while (count <= id)
		array_append(binaries, count, NULL);
	if (!binaries[id]) {
		const char *path;
		const int fd = need_subject(&path);

		binaries[id] = binary_open(fd, path, &why);
	}
	x->ruby = (struct ruby){ .pid = x->question.pid,
				 .binary = binaries[id],
				 .bias = x->question.bias,
				 .vm = x->question.vm };
	return binaries[id] || !fail(&x->err, "pid %d %s", x->ruby.pid, why.text);
}

static int answer(const struct message *message)
{
	struct exchange x = {};
	struct text_stream tail;
	struct parcel parcel;
	int ret;

	x.tail = message_open(message, &x.question, sizeof(x.question));
	x.tail_size = x.tail ? message_tail_size(message, x.tail) : 0;
	text_stream_open(&tail);
	x.out = tail.out;
	if (message->type < RPROF_ASK_EXAMINE || recall_ruby(&x))
		x.answer.status = answers[message->type](&x);
	else
		x.answer.status = RUBY_REFUSED;
	text_stream_close(&tail);

	if (x.answer.status && x.err.text[0])
		parcel = (struct parcel){ RPROF_ANSWER, HEAD(&x.answer), TEXT_TAIL(x.err.text) };
	else
		parcel = (struct parcel){ RPROF_ANSWER, HEAD(&x.answer), tail.text, tail.len };
	ret = message_send(MESSAGE_SOCKET, &parcel);
	free(tail.text);
	return ret;
}

int main(void)
{
	static struct message message;
	socklen_t len = sizeof(int);
	int type;

	if (getsockopt(MESSAGE_SOCKET, SOL_SOCKET, SO_TYPE, &type, &len) || type != SOCK_SEQPACKET)
		return complain(EXIT_USAGE,
				"rprof-inspect is for rprofctl to run; use: rprofctl inspect");

	/* Each binary stays open. */
	allow_many_files();
	process_access = access_by_need;
	if (sandbox_enter(MESSAGE_SOCKET))
		return EXIT_NO;
	while (!message_receive(MESSAGE_SOCKET, &message, NULL))
		if (answer(&message))
			return EXIT_FAILED;
	return EXIT_DONE;
}
