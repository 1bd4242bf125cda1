// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * stepper steps|ticks COUNT CAPTURE COMMAND...: waits for a Ruby to stop itself, then walks its stack
 * after every single machine instruction, which is everywhere that a tick could land, or after random
 * stretches of running. It prints where each walk began, and whether its native stack is whole.
 */
#include <fcntl.h>

#include "inspect/ruby/memory.h"
#include "inspect/stack/chart.h"
#include "inspect/stack/walker.h"
#include "tracee.h"
#include "registers.h"

#define MAX_TICK_US 200

static bool step(pid_t pid)
{
	return !ptrace(PTRACE_SINGLESTEP, pid, NULL, NULL) && stopped(pid);
}

static bool tick(pid_t pid)
{
	if (ptrace(PTRACE_CONT, pid, NULL, NULL))
		return false;
	usleep(rand() % MAX_TICK_US);
	return !kill(pid, SIGSTOP) && stopped(pid);
}

static int sample(const struct ruby *ruby, bool (*go_on)(pid_t), long count,
		  struct capture_writer *writer)
{
	struct rprof_memory *memory = memory_open(ruby->pid);
	struct rprof_reader reader = memory_reader(memory, &ruby->vm);
	const u64 thread = rprof_word(&reader, ruby->vm.vm + ruby->vm.layout.vm_main_thread);
	struct stacks *stacks = stacks_new(writer);
	struct walker *walker = walker_new(stacks, true);
	static struct walk walk;
	long done;

	walk.space = chart_space(chart_process(&reader, ruby, (struct rprof_jit){}, true));
	walk.native = true;
	capture_define_event(writer, &(struct capture_event_spec){ .name = "step",
								   .unit = CAPTURE_UNIT_COUNT,
								   .weight = 1 });
	capture_thread(writer, ruby->pid, ruby->pid, (struct capture_text){ "main", 4 });
	for (done = 0; done < count; done++) {
		if (!go_on(ruby->pid) || !read_registers(ruby->pid, &walk.registers))
			break;
		walker_run(walker, memory_reader(memory, &ruby->vm), 1, thread, &walk);
		capture_sample(writer, 0, done, 0, stacks_id(stacks, walk.frames, walk.count));
		printf("%llx %s\n", walk.registers.ip, walk.whole ? "whole" : "broken");
	}
	capture_end(writer, done);

	walker_free(walker);
	stacks_free(stacks);
	memory_close(memory);
	return done < count || capture_flush(writer) ? EXIT_FAILED : EXIT_DONE;
}

int main(int argc, char **argv)
{
	struct capture_writer *writer;
	struct error err;
	struct ruby ruby;
	int status;

	if (argc < 5)
		return complain(EXIT_USAGE, "usage: stepper steps|ticks COUNT CAPTURE COMMAND...");
	if (ruby_await(start(argv + 4), &ruby, &err) != RUBY_OK)
		return complain(EXIT_FAILED, "%s", err.text);

	writer = capture_writer_new(creat(argv[3], 0600), 0);
	status = sample(&ruby, strcmp(argv[1], "ticks") ? step : tick, atol(argv[2]), writer);
	capture_writer_free(writer);
	kill(ruby.pid, SIGKILL);
	return status;
}
