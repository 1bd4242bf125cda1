// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starts the live Rubies. */
#include <sys/personality.h>

#include "../unit/tracee.h"
#include "inspect/ruby/memory.h"
#include "subject.h"

static struct subject subjects[16];
static size_t nr_subjects;

struct subject *subject_start(const char *ruby, const char *script)
{
	const char *const command[] = { ruby, "--disable-gems", "-W0", script, NULL };
	struct subject *subject = &subjects[nr_subjects++];
	const struct rprof_layout *l = &subject->ruby.vm.layout;
	struct rprof_reader r;
	struct error err;
	u64 cfp;

	require(nr_subjects <= ARRAY_SIZE(subjects));
	/* Where this is allowed, an input meets the same addresses each time. */
	personality(ADDR_NO_RANDOMIZE);
	if (ruby_await(start((char **)command), &subject->ruby, &err) != RUBY_OK)
		exit(complain(EXIT_FAILED, "%s", err.text));
	subject->memory = memory_open(subject->ruby.pid);
	require(subject->memory);

	r = memory_reader(subject->memory, &subject->ruby.vm);
	subject->threads = ruby_threads(&r);
	require(subject->threads.count > 1);
	cfp = rprof_word(&r,
			 rprof_word(&r, subject->threads.threads[0] + l->thread_ec) + l->ec_cfp);
	rprof_read_bytes(&r, subject->values,
			 rprof_word(&r, cfp + l->cfp_sp) - sizeof(subject->values),
			 sizeof(subject->values));
	require(!r.failure);
	return subject;
}

struct subject *subject_at(u8 choice)
{
	return nr_subjects ? &subjects[choice % nr_subjects] : NULL;
}

struct rprof_reader subject_reader(const struct subject *subject)
{
	return (struct rprof_reader){
		.memory = subject->memory,
		.vm = &subject->ruby.vm,
		.budget = READ_BUDGET,
	};
}
