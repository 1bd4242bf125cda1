// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * stepper STEPS CAPTURE COMMAND...: waits for a Ruby to stop itself, then walks its stack after
 * every single machine instruction, which is everywhere that a tick could land.
 */
#include <fcntl.h>

#include "inspect/ruby/memory.h"
#include "inspect/ruby/ruby.h"
#include "inspect/stack/walker.h"
#include "tracee.h"

static int step(const struct ruby *ruby, long steps, struct capture_writer *writer)
{
	struct rprof_memory *memory = memory_open(ruby->pid);
	struct rprof_reader reader = memory_reader(memory, &ruby->vm);
	const u64 thread = rprof_word(&reader, ruby->vm.vm + ruby->vm.layout.vm_main_thread);
	struct stacks *stacks = stacks_new(writer);
	struct walker *walker = walker_new(stacks, true);
	static struct walk walk;
	long done;

	capture_define_event(writer, &(struct capture_event_spec){ .name = "step",
								   .unit = CAPTURE_UNIT_COUNT,
								   .weight = 1 });
	capture_thread(writer, ruby->pid, ruby->pid, (struct capture_text){ "main", 4 });
	for (done = 0; done < steps; done++) {
		if (ptrace(PTRACE_SINGLESTEP, ruby->pid, NULL, NULL) || !stopped(ruby->pid))
			break;
		walker_run(walker, memory_reader(memory, &ruby->vm), 1, thread, &walk);
		capture_sample(writer, 0, done, 0,
			       stacks_id(stacks, walk.frames, walk.count, NULL, 0));
	}
	capture_end(writer, done);

	walker_free(walker);
	stacks_free(stacks);
	memory_close(memory);
	return done < steps || capture_flush(writer) ? EXIT_FAILED : EXIT_DONE;
}

int main(int argc, char **argv)
{
	struct capture_writer *writer;
	struct error err;
	struct ruby ruby;
	int status;

	if (argc < 4)
		return complain(EXIT_USAGE, "usage: stepper STEPS CAPTURE COMMAND...");
	if (ruby_await(start(argv + 3), &ruby, &err) != RUBY_OK)
		return complain(EXIT_FAILED, "%s", err.text);

	writer = capture_writer_new(creat(argv[2], 0600), 0);
	status = step(&ruby, atol(argv[1]), writer);
	capture_writer_free(writer);
	kill(ruby.pid, SIGKILL);
	return status;
}
