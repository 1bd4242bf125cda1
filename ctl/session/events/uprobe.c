// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event uprobe:[FILE:]SYMBOL. FILE is a path, or the name of a library that the target maps. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ruby/disasm.h"
#include "ruby/site.h"
#include "session/events/calls.h"
#include "session/events/probe.h"
#include "util/file.h"
#include "util/proc.h"

/* Each is a uprobe, and registering one stalls every fork for a moment. */
#define MAX_RETURNS 256

struct returns {
	uint64_t addresses[MAX_RETURNS];
	size_t count;
};

static const char *symbol_of(const struct event *event)
{
	const char *colon = strrchr(event->argument, ':');

	return colon ? colon + 1 : event->argument;
}

/* The caller frees this. NULL means the Ruby VM. */
static char *file_of(const struct event *event)
{
	const int len = symbol_of(event) - event->argument;

	return len ? xasprintf("%.*s", len - 1, event->argument) : NULL;
}

static int find_function(const struct event *event, const struct elf_file *file, const char *path,
			 pid_t pid, uint64_t *address, struct error *err)
{
	GElf_Sym symbol;
	bool found;

	if (!file)
		return fail(err, "%s: cannot read %s as an ELF file; name a program or a library",
			    event->spec, path);

	found = elf_file_symbol(file, symbol_of(event), &symbol);
	if (!found) {
		struct elf_file *debug = elf_file_open_debug(file, pid ?: getpid());

		found = debug && elf_file_symbol(debug, symbol_of(event), &symbol);
		elf_file_close(debug);
	}
	if (!found)
		return fail(err, "%s: no such symbol in %s; list its functions with: nm -D %s",
			    event->spec, path, path);

	/* A breakpoint in data would corrupt it, and an IFUNC's address is only its resolver's. */
	if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !elf_file_segment(file, symbol.st_value) ||
	    !(elf_file_segment(file, symbol.st_value)->p_flags & PF_X))
		return fail(
			err,
			"%s: that symbol is not a plain function; pick one that nm marks T in %s",
			event->spec, path);
	*address = symbol.st_value;
	return 0;
}

static bool note_return(const struct insn *insn, void *data)
{
	struct returns *returns = data;

	if (insn->kind == INSN_RETURN)
		returns->addresses[returns->count++] = insn->address;
	return returns->count == MAX_RETURNS;
}

/* A uretprobe would replace the return address, which kills a process that switches stacks. */
static int arm_returns(const struct recorder *recorder, const struct image *image, uint64_t entry,
		       struct error *err)
{
	struct source probe = { .type = RPROF_SOURCE_UPROBE, .role = RPROF_ROLE_END };
	struct returns returns = {};
	struct pieces pieces;

	if (!disasm_function(image->file, entry, &pieces, note_return, &returns) ||
	    !returns.count || returns.count == MAX_RETURNS)
		return fail(
			err,
			"%s: cannot find where that function returns, if it does; drop --slower-than, or time its caller",
			recorder->event->spec);

	for (size_t i = 0; i < returns.count; i++) {
		probe.address = returns.addresses[i];
		if (probe_arm(recorder, image, probe, err))
			return -1;
	}
	return 0;
}

static int arm_in(const struct recorder *recorder, const struct image *image, struct error *err)
{
	const struct event *event = recorder->event;
	struct source probe = { .type = RPROF_SOURCE_UPROBE };

	if (find_function(event, image->file, image->path, image->pid, &probe.address, err))
		return -1;
	if (event->slower_than_ns) {
		probe.role = RPROF_ROLE_BEGIN;
		if (arm_returns(recorder, image, probe.address, err))
			return -1;
	}
	probe.address =
		site_of_entry(image->file, probe.address, event->slower_than_ns || event->nr_conditions || event->nr_captures) ?:
			probe.address;
	return probe_arm(recorder, image, probe, err);
}

static int arm_path(struct recorder *recorder, struct error *err)
{
	char *path = file_of(recorder->event);
	int ret = 0;

	if (path && strchr(path, '/')) {
		struct elf_file *file = elf_file_open(open_regular(path));

		ret = arm_in(recorder, &(struct image){ .file = file, .path = path }, err);
		elf_file_close(file);
	}
	free(path);
	return ret;
}

static int arm_in_mapping(const struct recorder *recorder, pid_t pid,
			  const struct proc_mapping *mapping, struct error *err)
{
	struct elf_file *file = elf_file_open(proc_open_mapping(pid, mapping));
	uint64_t start = 0;
	int ret;

	if (file)
		elf_file_code_address(file, mapping->offset, &start);
	ret = arm_in(recorder, &(struct image){ file, mapping->path, pid, mapping->start - start },
		     err);
	elf_file_close(file);
	return ret;
}

/* "libc" and "libc.so" both name libc.so.6. */
static int arm_in_library(const struct recorder *recorder, pid_t pid, const char *name,
			  struct error *err)
{
	int ret = fail(err, "%s: pid %d maps no library %s; give its path", recorder->event->spec,
		       pid, name);
	struct proc_maps maps;

	proc_maps(pid, &maps);
	for (size_t i = 0; i < maps.count; i++) {
		const char *base = basename(maps.list[i].path);

		if (!strncmp(base, name, strlen(name)) && strchr(".-", base[strlen(name)])) {
			ret = arm_in_mapping(recorder, pid, &maps.list[i], err);
			break;
		}
	}
	proc_maps_free(&maps);
	return ret;
}

static int arm_ruby(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	const struct image image = ruby_image(ruby);
	char *name = file_of(recorder->event);
	int ret = 0;

	if (!name)
		ret = arm_in(recorder, &image, err);
	else if (ruby->pid && !strchr(name, '/'))
		ret = arm_in_library(recorder, ruby->pid, name, err);
	free(name);
	return ret;
}

static const char *support(const struct ruby *ruby)
{
	struct elf_file *debug = elf_file_open_debug(ruby->binary->file, ruby->pid);
	GElf_Sym symbol;
	/* Every Ruby has this function, and none exports it. */
	bool all = elf_file_symbol(debug ?: ruby->binary->file, "Init_VM", &symbol);

	elf_file_close(debug);
	return all ? "works, on any function" :
		     "works, on exported functions only: this Ruby is stripped";
}

const struct event_type uprobe_event = {
	.name = "uprobe",
	.argument = "[FILE:]SYMBOL",
	.arm = arm_path,
	.arm_ruby = arm_ruby,
	CALL_EVENT,
	.support = support,
};
