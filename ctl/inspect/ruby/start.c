// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells whether a process is still in Ruby's own start. */
#include "inspect/ruby/memory.h"
#include "inspect/ruby/start.h"
#include "lib/proc.h"
#include "ruby/frame.h"
#include "ruby/thread.h"

#define INTERNAL_PATH "<internal:"

/* The main() of the ruby command ends in this call. */
bool start_is_ruby(pid_t pid)
{
	struct elf_file *file = elf_file_open(proc_open(pid, "exe"));
	const bool runs_script = file && elf_file_links(file, "ruby_run_node");

	elf_file_close(file);
	return runs_script;
}

/* The parts of the core that are written in Ruby, and the prelude that loads RubyGems. */
static bool is_internal(struct rprof_reader *r, u64 cfp)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 body = rprof_word(r, rprof_word(r, cfp + l->cfp_iseq) + l->iseq_body);
	const struct rprof_bytes path = rprof_string(r, rprof_iseq_path(r, body));
	u64 words[RPROF_WORDS(sizeof(INTERNAL_PATH))] = {};

	rprof_read_bytes(r, words, path.address, min_t(u64, path.len, strlen(INTERNAL_PATH)));
	return !strcmp((const char *)words, INTERNAL_PATH);
}

bool start_is_under_way(struct rprof_memory *memory, const struct ruby *ruby)
{
	struct rprof_reader reader = memory_reader(memory, &ruby->vm), *r = &reader;
	const struct rprof_layout *l = &ruby->vm.layout;
	const u64 thread = rprof_word(r, ruby->vm.vm + l->vm_main_thread);
	const u64 ec = rprof_word(r, thread + l->thread_ec);
	const struct rprof_stack stack = rprof_stack(r, ec);

	if (r->failure || (stack.cfp < stack.end && !is_internal(r, stack.end - l->cfp_sizeof)))
		return false;
	return rprof_is_starting(r, ec) && start_is_ruby(ruby->pid);
}
