// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds a process's Ruby binary, by what it maps and never by what it calls itself. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "inspect/ruby/ruby.h"
#include "lib/proc.h"

static enum ruby_status open_binary(struct ruby *ruby, const struct proc_mapping *mapping,
				    struct error *err)
{
	struct error why;
	uint64_t address;

	ruby->binary = binary_open(proc_open_mapping(ruby->pid, mapping), mapping->path, &why);
	if (!ruby->binary) {
		fail(err, "pid %d %s", ruby->pid, why.text);
		return RUBY_REFUSED;
	}
	/* For a moment, the dynamic linker maps the whole file as one piece. */
	if (!elf_file_code_address(ruby->binary->file, mapping->offset, &address)) {
		ruby->binary = NULL;
		fail(err, "pid %d has not finished loading %s; try again", ruby->pid,
		     mapping->path);
		return RUBY_NOT_YET;
	}
	ruby->start = mapping->start;
	ruby->end = mapping->end;
	ruby->bias = mapping->start - address;
	return RUBY_OK;
}

static const struct proc_mapping *find_mapping(const struct proc_maps *maps, const char *exe)
{
	for (size_t i = 0; i < maps->count; i++) {
		const char *path = maps->list[i].path;

		/* Not libruby_parser.so, which is some gem's. */
		if (exe ? !strncmp(path, exe, strlen(path)) && path[0] == '/' :
			  !strncmp(basename(path), "libruby", 7) &&
				    strchr(".-23456789", basename(path)[7]))
			return &maps->list[i];
	}
	return NULL;
}

static enum ruby_status other_program(pid_t pid, const char *exe, struct error *err)
{
	const char *name = basename(exe);
	char command[4096];

	proc_text(pid, "cmdline", command, sizeof(command));
	if (!strcmp(name, "java") && strstr(command, "jruby"))
		name = "JRuby";
	else if (strstr(name, "truffleruby"))
		name = "TruffleRuby";
	else
		goto not_ruby;
	fail(err, "pid %d is %s, not CRuby; use a profiler for its own VM, such as async-profiler",
	     pid, name);
	return RUBY_REFUSED;

not_ruby:
	fail(err,
	     "pid %d is %s, not Ruby; to wait for a Ruby child, use: rprofctl record -- COMMAND",
	     pid, name);
	return RUBY_NONE;
}

/* No libruby is mapped: the program is a static Ruby, has yet to load one, or is no Ruby. */
static enum ruby_status study_program(struct ruby *ruby, const struct proc_maps *maps,
				      struct error *err)
{
	struct elf_file *file = elf_file_open(proc_open(ruby->pid, "exe"));
	char exe[PATH_MAX];
	const struct proc_mapping *mapping;
	enum ruby_status status;
	GElf_Sym symbol;

	if (!proc_link(ruby->pid, "exe", exe))
		strcpy(exe, "a kernel thread");
	mapping = find_mapping(maps, exe);

	if (file && file->is_32_bit) {
		fail(err, "pid %d is a 32-bit process; rprof reads 64-bit Rubies only", ruby->pid);
		status = RUBY_REFUSED;
	} else if (!file ||
		   !(elf_file_links(file, "ruby_init") || elf_file_links(file, "ruby_setup"))) {
		status = other_program(ruby->pid, exe, err);
	} else if (mapping && elf_file_symbol(file, "ruby_init", &symbol)) {
		status = open_binary(ruby, mapping, err);
	} else {
		fail(err, "pid %d has not loaded its libruby; try again once it runs", ruby->pid);
		status = RUBY_NOT_YET;
	}
	elf_file_close(file);
	return status;
}

enum ruby_status ruby_find(pid_t pid, struct ruby *ruby, struct error *err)
{
	const struct proc_mapping *library;
	enum ruby_status status = RUBY_REFUSED;
	struct proc_maps maps;

	*ruby = (struct ruby){ .pid = pid };
	if (proc_maps(pid, &maps)) {
		fail(err, "cannot look into pid %d: %m; run rprofctl with sudo", pid);
	} else {
		library = find_mapping(&maps, NULL);
		status = library ? open_binary(ruby, library, err) :
				   study_program(ruby, &maps, err);
		for (size_t i = 0; i < maps.count; i++)
			ruby->generates |= proc_is_generated(maps.list[i].path);
		proc_maps_free(&maps);
	}
	return status != RUBY_OK && proc_is_gone(pid, err) ? RUBY_GONE : status;
}
