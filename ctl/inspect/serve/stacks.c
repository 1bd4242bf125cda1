// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers what threads are doing, where native code lies, and what it is called. */
#include <stdlib.h>
#include <string.h>

#include "inspect/ruby/memory.h"
#include "inspect/serve/answer.h"
#include "inspect/serve/need.h"
#include "inspect/stack/chart.h"
#include "inspect/stack/native.h"
#include "inspect/stack/sleepers.h"
#include "inspect/stack/snapshot.h"
#include "lib/message.h"

int answer_note_maps(struct exchange *x)
{
	native_add_vm(x->question.vm.id, x->question.pid);
	return EXIT_DONE;
}

int answer_name(struct exchange *x)
{
	const struct rprof_question *q = &x->question;
	const struct rprof_who who = { q->pid, q->cookie, q->vm.id };
	const uint64_t *addresses = (const uint64_t *)x->tail;
	struct rprof_found_name name = {};
	static struct text_stream text;

	if (!text.out)
		text_stream_open(&text);
	if (q->flags & RPROF_NAME_UNLOADS)
		native_expect_unloads();
	for (size_t i = 0; i < x->tail_size / sizeof(*addresses) && ftell(x->out) < MAX_MESSAGE / 8;
	     i++) {
		if (addresses[i] >= name.start && addresses[i] < name.end)
			continue;
		rewind(text.out);
		if (q->pid && addresses[i] <= INT64_MAX) {
			native_name(who, addresses[i], &name, text.out);
		} else {
			native_kernel_name(addresses[i], &name, text.out);
			name.in_kernel = true;
		}
		fflush(text.out);
		fwrite(&name, sizeof(name), 1, x->out);
		fwrite(text.text, 1, text.len, x->out);
		fwrite("\0", 1, memchr(text.text, '\0', text.len) ? 1 : 2, x->out);
	}
	return EXIT_DONE;
}

int answer_map(struct exchange *x)
{
	struct rprof_memory *memory = x->ruby.pid ? memory_open(x->ruby.pid) : NULL;
	struct rprof_reader reader;
	struct rprof_map *map;

	if (memory) {
		reader = memory_reader(memory, &x->ruby.vm);
		map = chart_process(&reader, &x->ruby, x->question.jit,
				    x->question.flags & RPROF_WITH_NATIVE);
	} else if (!x->ruby.pid) {
		map = chart_binary(x->ruby.binary);
	} else {
		fail(&x->err, "cannot read the memory of pid %d: %m", x->ruby.pid);
		return EXIT_FAILED;
	}
	fwrite(map, RPROF_MAP_SIZE(map->nr_regions), 1, x->out);
	free(map);
	memory_close(memory);
	return EXIT_DONE;
}

int answer_table(struct exchange *x)
{
	const uint64_t offset = x->question.offset;
	size_t size;
	const char *table = (const char *)chart_table(x->question.address, &size);

	x->answer.table_size = size;
	if (offset < size)
		fwrite(table + offset, min_t(size_t, size - offset, RPROF_TABLE_PIECE), 1, x->out);
	return EXIT_DONE;
}

int answer_sleepers(struct exchange *x)
{
	const struct rprof_program *program =
		(const void *)(x->tail + 8 * RPROF_WORDS(x->question.nr_tids * sizeof(uint32_t)));
	const char *own = (const char *)program + program->size;
	const struct sleepers_query query = { &x->question, (const uint32_t *)x->tail, program,
					      recall_frameworks(own, &x->err) };
	FILE *out = fdopen(need_output(), "w");
	int ret = out ? sleepers_write(&x->ruby, &query, out, &x->answer, &x->err) : 0;

	if (!out || fclose(out))
		ret = fail(&x->err,
			   "cannot hold the stacks of pid %d: %m; raise this process's limits",
			   x->ruby.pid);
	return ret ? EXIT_FAILED : EXIT_DONE;
}

int answer_snapshot(struct exchange *x)
{
	static struct snapshot *snapshot;
	int ret = 0;

	snapshot = snapshot ?: snapshot_begin(need_output());
	if (!x->question.pid)
		ret = snapshot_end(snapshot, &x->err);
	else if (x->question.flags & RPROF_SNAPSHOT_DESCENDANT)
		snapshot_descendant(snapshot, x->question.pid);
	else
		ret = snapshot_process(snapshot, x->question.pid, &x->err);
	return ret ? EXIT_FAILED : EXIT_DONE;
}
