// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The event uprobe:[FILE:]SYMBOL. FILE is a path, or the name of a library.
 *
 * A probe in a file holds for whoever maps it later, so a library that is not loaded yet is probed
 * where it is likely to come from. One from elsewhere is looked for as soon as dlopen() is called.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/event/calls.h"
#include "control/event/library.h"
#include "control/event/queries.h"
#include "lib/file.h"
#include "lib/intern.h"

/* dlopen() maps its file within a millisecond. The late looks are for those that glibc loads. */
#define MIN_WAIT_NS (NSEC_PER_MSEC / 10)
#define MAX_WAIT_NS (10 * NSEC_PER_SEC)
#define AGE_PER_WAIT 2

struct state {
	char *file; /* NULL for the Ruby VM */
	bool loaded; /* some target was seen to map the library */
	struct address_table probed; /* a hash of each file's device and inode */
	struct address_table guessed; /* the binaries whose likely libraries are probed */
};

struct process {
	bool probed, watched;
	size_t nr_mapped; /* files with the library's name */
	uint64_t loading_ns; /* when it last called dlopen() */
};

/* One go at all the files of a name. It is enough that one has the function. */
struct attempt {
	struct recorder *recorder;
	bool armed, armed_anew;
	struct error err; /* the first */
};

static const char *symbol_of(const struct event *event)
{
	const char *colon = strrchr(event->argument, ':');

	return colon ? colon + 1 : event->argument;
}

static struct state *state_of(struct recorder *recorder)
{
	const char *argument = recorder->event->argument;
	const int len = symbol_of(recorder->event) - argument;
	struct state *state = recorder->state;

	if (!state) {
		state = xzalloc(sizeof(*state));
		state->file = len ? xasprintf("%.*s", len - 1, argument) : NULL;
		recorder->state = state;
	}
	return state;
}

static bool names_library(const struct state *state)
{
	return state->file && !strchr(state->file, '/');
}

static int arm_in(const struct recorder *recorder, const struct image *image, struct error *err)
{
	return probe_function(recorder, image, symbol_of(recorder->event),
			      recorder->event->slower_than_ns ? RPROF_ROLE_BEGIN : RPROF_ROLE_POINT,
			      err);
}

static bool is_new(struct address_table *table, uint64_t key)
{
	const uint32_t count = table->count;

	return address_intern(table, key) == count;
}

static void try_file(const struct image *image, void *data)
{
	struct attempt *attempt = data;
	struct state *state = attempt->recorder->state;
	struct error err;
	struct stat st;
	const int ret = arm_in(attempt->recorder, image, &err);

	if (ret) {
		/* Among the likely files are linker scripts, and those of other architectures. */
		if (!attempt->err.text[0] && (ret < 0 || image->pid))
			attempt->err = err;
		return;
	}
	attempt->armed = true;
	attempt->armed_anew |= !fstat(image->fd, &st) &&
			       is_new(&state->probed, st.st_ino ^ st.st_dev << 40);
}

static int conclude(const struct attempt *attempt, struct error *err)
{
	return attempt->armed || !attempt->err.text[0] ? 0 : fail(err, "%s", attempt->err.text);
}

static int arm_likely(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	struct attempt attempt = { .recorder = recorder };
	struct state *state = recorder->state;

	if (is_new(&state->guessed, ruby->binary->id))
		library_visit_likely(ruby, state->file, try_file, &attempt);
	/* A guess is no ground for a refusal, unless it is about a command that has yet to start. */
	return !ruby->pid && library_is_needed(&recorder->rig->inspector, ruby, state->file) ?
		       conclude(&attempt, err) :
		       0;
}

static int arm_library(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	struct attempt attempt = { .recorder = recorder };
	struct state *state = recorder->state;
	struct proc_maps maps = {};
	bool mapped;

	if (ruby->pid)
		proc_maps(ruby->pid, &maps);
	mapped = library_count(&maps, state->file);
	library_visit_mapped(ruby->pid, &maps, state->file, try_file, &attempt);
	proc_maps_free(&maps);
	state->loaded |= mapped;
	return mapped ? conclude(&attempt, err) : arm_likely(recorder, ruby, err);
}

static int arm_ruby(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	const struct state *state = state_of(recorder);
	const struct image image = ruby_image(ruby);

	if (!state->file)
		return arm_in(recorder, &image, err);
	return names_library(state) ? arm_library(recorder, ruby, err) : 0;
}

static int arm(struct recorder *recorder, struct error *err)
{
	const struct state *state = state_of(recorder);
	int ret = 0;

	if (names_library(state)) {
		if (!state->loaded && !recorder->rig->config->command)
			recorder_notice(
				recorder,
				"no target had loaded a library %s when the session began; waiting for one to",
				state->file);
	} else if (state->file) {
		const int fd = open_regular(state->file);

		ret = arm_in(recorder, &(struct image){ .fd = fd, .path = state->file }, err);
		if (fd >= 0)
			close(fd);
	}
	return ret;
}

/* Only one of the two libraries has it. Without it, the looks just come later. */
static void watch_dlopen(const struct image *image, void *recorder)
{
	struct error ignored;

	probe_function(recorder, image, "dlopen", RPROF_ROLE_LOAD, &ignored);
}

static int look(struct recorder *recorder, pid_t pid, const struct proc_maps *maps,
		struct process *process, struct error *err)
{
	struct attempt attempt = { .recorder = recorder };
	struct state *state = recorder->state;
	const size_t nr_mapped = library_count(maps, state->file);

	if (nr_mapped != process->nr_mapped)
		library_visit_mapped(pid, maps, state->file, try_file, &attempt);
	process->nr_mapped = nr_mapped;
	process->probed = attempt.armed;
	state->loaded |= nr_mapped;
	if (attempt.armed_anew)
		recorder_notice(
			recorder,
			"%s was probed just after pid %d loaded it, so its first calls may be missing; to see them all, give its path",
			state->file, pid);

	if (!process->probed && !process->watched) {
		library_visit_mapped(pid, maps, "libc", watch_dlopen, recorder);
		library_visit_mapped(pid, maps, "libdl", watch_dlopen, recorder);
		process->watched = true;
		process->loading_ns = now_ns();
	}
	return conclude(&attempt, err);
}

/* Reading the maps holds up the dlopen() that is waited for, so it gets half of the time at most. */
static uint64_t next_wait(const struct process *process, uint64_t start)
{
	const uint64_t now = now_ns();
	const uint64_t wait = MIN_WAIT_NS + (now - process->loading_ns) / AGE_PER_WAIT;

	return now - start + (wait < MAX_WAIT_NS ? wait : MAX_WAIT_NS);
}

static int tend(struct recorder *recorder, const struct member *member, struct visit *visit,
		struct error *err)
{
	struct process *process = visit->state;
	const uint64_t start = now_ns();
	struct proc_maps maps;
	int ret;

	if (!names_library(state_of(recorder)) || process->probed)
		return 0;
	proc_maps(member->ruby.pid, &maps);
	ret = look(recorder, member->ruby.pid, &maps, process, err);
	proc_maps_free(&maps);
	if (!process->probed)
		visit->next_ns = now_ns() + next_wait(process, start);
	return ret;
}

void uprobe_loading(struct visit *visit, uint64_t time_ns)
{
	struct process *process = visit->state;

	process->loading_ns = time_ns;
	visit->next_ns = 0;
}

static void settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	const struct state *state = state_of(recorder);

	calls_settle(recorder, time_ns, last);
	if (last && names_library(state) && !state->loaded && !recorder->tally->records)
		recorder_notice(
			recorder,
			"no target was seen to load a library %s, so no call was seen; check the name in /proc/PID/maps",
			state->file);
}

static void release(struct recorder *recorder)
{
	struct state *state = recorder->state;

	free(state->file);
	address_table_free(&state->probed);
	address_table_free(&state->guessed);
}

const struct event_type uprobe_event = {
	.name = "uprobe",
	.argument = "[FILE:]SYMBOL",
	.has_args = true,
	.treatment = RPROF_TREAT_CALLS,
	.arm = arm,
	.arm_ruby = arm_ruby,
	.tend = tend,
	.visit_size = sizeof(struct process),
	.settle = settle,
	.release = release,
};
