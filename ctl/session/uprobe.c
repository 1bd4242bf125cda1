// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The event uprobe:[FILE:]SYMBOL. FILE is a path, or the name of a library that the target maps. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "session/event.h"
#include "util/file.h"
#include "util/proc.h"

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

static int arm_at(const struct event *event, struct link *link, pid_t pid, uint64_t address,
		  struct error *err)
{
	const int ret = link_arm_uprobe(link, event->index, pid, address);

	if (ret)
		return fail(err, "%s: the kernel refuses a probe there (%s); pick another function",
			    event->spec, strerror(-ret));
	return 0;
}

/* The module takes a file from a mapping, so one that no target maps yet is mapped here. */
static int arm_in_file(const struct event *event, struct link *link, const struct elf_file *file,
		       const char *path, struct error *err)
{
	const uint64_t page = sysconf(_SC_PAGESIZE);
	uint64_t address = 0, offset = 0;
	void *mapping;
	int ret;

	if (find_function(event, file, path, 0, &address, err))
		return -1;
	elf_file_offset(file, address, &offset);
	mapping = mmap(NULL, page, PROT_NONE, MAP_PRIVATE, file->fd, offset & -page);
	if (mapping == MAP_FAILED)
		return fail(err, "%s: cannot map %s: %m; name a file on a regular file system",
			    event->spec, path);
	ret = arm_at(event, link, getpid(), (uintptr_t)mapping + offset % page, err);
	munmap(mapping, page);
	return ret;
}

static int arm_path(const struct event *event, struct link *link, struct error *err)
{
	char *path = file_of(event);
	int ret = 0;

	if (path && strchr(path, '/')) {
		struct elf_file *file = elf_file_open(open_regular(path));

		ret = arm_in_file(event, link, file, path, err);
		elf_file_close(file);
	}
	free(path);
	return ret;
}

static int arm_in_mapping(const struct event *event, struct link *link, pid_t pid,
			  const struct proc_mapping *mapping, struct error *err)
{
	struct elf_file *file = elf_file_open(proc_open_mapping(pid, mapping));
	uint64_t address = 0, start = 0;
	int ret = find_function(event, file, mapping->path, pid, &address, err);

	if (!ret) {
		elf_file_code_address(file, mapping->offset, &start);
		ret = arm_at(event, link, pid, mapping->start - start + address, err);
	}
	elf_file_close(file);
	return ret;
}

/* "libc" and "libc.so" both name libc.so.6. */
static int arm_in_library(const struct event *event, struct link *link, pid_t pid, const char *name,
			  struct error *err)
{
	int ret = fail(err, "%s: pid %d maps no library %s; give its path", event->spec, pid, name);
	struct proc_maps maps;

	proc_maps(pid, &maps);
	for (size_t i = 0; i < maps.count; i++) {
		const char *base = basename(maps.list[i].path);

		if (!strncmp(base, name, strlen(name)) && strchr(".-", base[strlen(name)])) {
			ret = arm_in_mapping(event, link, pid, &maps.list[i], err);
			break;
		}
	}
	proc_maps_free(&maps);
	return ret;
}

static int arm_ruby(const struct event *event, struct link *link, const struct ruby *ruby,
		    struct error *err)
{
	const struct binary *binary = ruby->binary;
	char *name = file_of(event);
	uint64_t address = 0;
	int ret = 0;

	if (!name && !ruby->pid)
		ret = arm_in_file(event, link, binary->file, binary->path, err);
	else if (!name)
		ret = find_function(event, binary->file, binary->path, ruby->pid, &address, err) ?:
			      arm_at(event, link, ruby->pid, ruby->bias + address, err);
	else if (ruby->pid && !strchr(name, '/'))
		ret = arm_in_library(event, link, ruby->pid, name, err);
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
	.support = support,
};
