// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers what the files of frameworks say, and which of them a process has loaded. */
#include <stdlib.h>

#include "inspect/framework/compile.h"
#include "inspect/framework/detect.h"
#include "inspect/ruby/memory.h"
#include "inspect/serve/answer.h"

/* An inspector serves one session, whose files stay the same. */
static struct framework_files files;

const struct rprof_frameworks *recall_frameworks(const char *own, struct error *err)
{
	static struct rprof_frameworks *frameworks;

	if (!frameworks) {
		framework_files_free(&files);
		if (!framework_files_read(&files, own, err))
			frameworks = frameworks_compile(&files, err);
	}
	return frameworks;
}

int answer_frameworks(struct exchange *x)
{
	const struct rprof_frameworks *frameworks = recall_frameworks(x->tail, &x->err);

	if (!frameworks)
		return EXIT_USAGE;
	fwrite(frameworks, frameworks_size(frameworks), 1, x->out);
	return EXIT_DONE;
}

int answer_loaded(struct exchange *x)
{
	struct rprof_memory *memory =
		recall_frameworks(x->tail, &x->err) ? memory_open(x->ruby.pid) : NULL;
	struct rprof_reader reader;

	if (!memory)
		return EXIT_FAILED;
	reader = memory_reader(memory, &x->ruby.vm);
	x->answer.loaded.found = x->question.loaded;
	x->answer.loaded.whole =
		frameworks_detect(&files, &reader, &x->ruby, &x->answer.loaded.found, x->out);
	memory_close(memory);
	return EXIT_DONE;
}
