// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The event malloc. Each allocator that a process maps is probed: one that another has replaced is
 * never called, and so costs nothing.
 */
#include <stdlib.h>

#include "control/event/library.h"
#include "control/target/roster.h"

/* Some 1,600 records for 100 MB, which cost far less than the traps of the calls between them. */
#define DEFAULT_PERIOD 65536

static const char *const allocators[] = { "libc", "libjemalloc" };

/* In the order of module/alloc/malloc.c. */
static const struct filter_field fields[] = {
	{ .name = "address" },
	{ .name = "bytes" },
	{ .name = "generation" },
};

struct state {
	struct address_table files; /* a hash of the device and inode of each that is probed */
	bool started;
};

/* One go at the files of a process. */
struct attempt {
	struct recorder *recorder;
	bool found, anew, failed;
	struct error *err;
};

static void try_file(const struct image *image, void *data)
{
	struct attempt *attempt = data;
	const struct recorder *recorder = attempt->recorder;
	const bool tracks = event_of_type(recorder->rig->config, &free_event);
	const struct sites *sites = sites_of(
		recorder, image, RPROF_SITES_MALLOC | (tracks ? RPROF_SITES_RETURNS : 0), "");
	struct state *state = recorder->state;
	const uint32_t known = state->files.count;
	struct stat st;

	if (!sites->count || fstat(image->fd, &st))
		return;
	attempt->found = true;
	if (address_intern(&state->files, st.st_ino ^ st.st_dev << 40) < known)
		return;
	attempt->anew = true;
	for (size_t i = 0; i < sites->count && !attempt->failed; i++) {
		const struct source source = {
			.type = RPROF_SOURCE_MALLOC_POINT,
			.extra_type = RPROF_ATTR_CALL,
			.extra = &sites->list[i].point.kind,
			.extra_size = sizeof(__u32),
		};

		attempt->failed = probe_arm(recorder, image, &sites->list[i], source, attempt->err);
	}
}

static int start(struct recorder *recorder, struct error *err)
{
	const struct rprof_alloc_config config = { .period = recorder->event->period ?:
								     DEFAULT_PERIOD };
	int ret;

	if (recorder->state)
		return 0;
	ret = probe_prepare(recorder, RPROF_SOURCE_MALLOC, config);
	if (ret)
		return fail(err, "%s: the module cannot arm it: %s; try again",
			    recorder->event->spec, recorder_why(recorder, ret));
	recorder->state = xzalloc(sizeof(struct state));
	return 0;
}

/* A Ruby that is only starting may have yet to map them. */
static int arm_mapped(struct attempt *attempt, const struct ruby *ruby)
{
	const struct image own = ruby_image(ruby);
	const struct state *state;
	struct proc_maps maps;

	if (start(attempt->recorder, attempt->err))
		return -1;
	try_file(&own, attempt);
	if (ruby->pid) {
		proc_maps(ruby->pid, &maps);
		for (size_t i = 0; i < ARRAY_SIZE(allocators); i++)
			library_visit_mapped(ruby->pid, &maps, allocators[i], try_file, attempt);
		proc_maps_free(&maps);
	}
	state = attempt->recorder->state;
	if (attempt->anew && state->started)
		recorder_notice(
			attempt->recorder,
			"the allocator of pid %d was probed just after that began, so its first calls may be missing",
			ruby->pid);
	return -attempt->failed;
}

static int arm_ruby(struct recorder *recorder, const struct ruby *ruby, struct error *err)
{
	return arm_mapped(&(struct attempt){ recorder, .err = err }, ruby);
}

/* A command is likely to use one of the system's, and is then seen from its first call. */
static int arm(struct recorder *recorder, struct error *err)
{
	struct state *state;

	if (start(recorder, err))
		return -1;
	for (size_t i = 0; recorder->rig->config->command && i < ARRAY_SIZE(allocators); i++)
		library_visit_likely(NULL, allocators[i], try_file,
				     &(struct attempt){ recorder, .err = err });
	state = recorder->state;
	state->started = true;
	return 0;
}

static int tend(struct recorder *recorder, const struct member *member, struct visit *visit,
		struct error *err)
{
	struct attempt attempt = { recorder, .err = err };
	bool *probed = visit->state;

	if (*probed)
		return 0;
	if (arm_mapped(&attempt, &member->ruby))
		return -1;
	*probed = attempt.found;
	if (attempt.found || proc_is_gone(member->ruby.pid, err))
		return 0;
	return fail(err,
		    "pid %d has no malloc of glibc, musl or jemalloc; use -e uprobe:FILE:malloc",
		    member->ruby.pid);
}

static void settle(struct recorder *recorder, uint64_t time_ns, bool last)
{
	if (last && !recorder->tally->records && !recorder->event->nr_conditions)
		recorder_notice(
			recorder,
			"nothing was recorded; an allocator other than glibc's, musl's or jemalloc is not seen");
}

static void release(struct recorder *recorder)
{
	struct state *state = recorder->state;

	address_table_free(&state->files);
}

const struct event_type malloc_event = {
	.name = "malloc",
	.treatment = RPROF_TREAT_ALLOC,
	.weighs_bytes = true,
	.untimed = "an allocation has no length; put --slower-than after the -e that it is for",
	.serial = RPROF_ID_FIELD,
	.missed = "blocks were not recorded, as the return of their call was not seen",
	EVENT_FIELDS(fields),
	.arm = arm,
	.arm_ruby = arm_ruby,
	.tend = tend,
	.visit_size = sizeof(bool),
	.settle = settle,
	.release = release,
};
