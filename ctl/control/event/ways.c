// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Arms the ways into a method that has been found in one process.
 *
 * The interpreter's takes a debug register. Those of YJIT's code take the registers that no event
 * needs for itself. A method in C takes a uprobe.
 */
#include <string.h>

#include "base/port.h"
#include "control/event/probe.h"
#include "control/event/watch.h"
#include "control/event/ways.h"

static int set_entries(struct recorder *recorder, const struct member *member,
		       const struct rprof_entry *entries, size_t count, struct error *err)
{
	const int ret =
		chart_set_entries(recorder->rig, member, recorder->event->index, entries, count);

	return ret ? fail(err, "not seen in pid %d: %s", member->ruby.pid,
			  recorder_why(recorder, ret)) :
		     0;
}

static bool names_c_argument(const struct rprof_program *program)
{
	for (uint32_t i = 0; program && i < program->nr_ops; i++)
		if (program->ops[i].code == RPROF_OP_ARG)
			return true;
	return false;
}

static int watch_bytecode(struct recorder *recorder, const struct member *member,
			  const struct rprof_found_method *method, struct error *err)
{
	const struct event *event = recorder->event;
	const struct source source = {
		.type = RPROF_SOURCE_METHOD,
		.address = method->call,
		.extra_type = RPROF_ATTR_METHOD,
		.extra = &method->description,
		.extra_size = sizeof(method->description),
	};

	if (watch_try(recorder, err))
		return -1;
	if (event->slower_than_ns)
		return fail(
			err,
			"--slower-than needs a method written in C, as one in Ruby can leave by any of many instructions; use -e wall --if 'within(\"%s\")'",
			event->argument);
	if (names_c_argument(event->filter.program))
		return fail(err,
			    "it is written in Ruby, so it has no $arg0; use the argument's name");
	if (!(method->traits & RPROF_TRAIT_DESCRIBED))
		return fail(
			err,
			"not seen in pid %d, whose interpreter is not direct-threaded; use a Ruby built by gcc or clang",
			member->ruby.pid);
	return watch_arm(recorder, member, source, err);
}

/* An event that has yet to find its method keeps a register for it. */
static uint32_t spare_registers(const struct recorder *recorder, const struct member *member)
{
	const struct config *config = recorder->rig->config;
	const struct rprof_map *map = member->chart->map;
	int spare = RPROF_MAX_WATCHES;

	for (uint32_t i = 0; i < config->nr_events; i++)
		spare -= config->events[i].type->watches;
	for (uint32_t i = 0; i < map->nr_entries; i++)
		if (map->entries[i].event != recorder->event->index)
			spare += map->entries[i].address ? -1 : 1;
	return min_t(int, max_t(int, spare, 0), RPROF_MAX_WATCHES - 1);
}

static bool has_entry(const struct ways *ways, uint64_t address)
{
	for (uint32_t i = 0; i < ways->nr_entries; i++)
		if (ways->entries[i].address == address)
			return true;
	return false;
}

static int watch_blocks(struct recorder *recorder, const struct member *member, struct ways *ways,
			const struct rprof_found_method *method, struct error *err)
{
	const uint32_t count =
		min_t(uint32_t, method->nr_entries, spare_registers(recorder, member));
	const size_t size = count * sizeof(*ways->entries);
	const bool same = count == ways->nr_entries &&
			  !memcmp(ways->entries, method->entries, size);
	uint32_t armed = 0;
	bool anew = false;
	struct error why;

	for (uint32_t i = 0; i < count; i++)
		anew |= ways->armings && !has_entry(ways, method->entries[i].address);
	if (!same || (count && ways->armings < 2)) {
		ways->nr_entries = count;
		memcpy(ways->entries, method->entries, size);
		if (set_entries(recorder, member, ways->entries, count, err))
			return -1;
		for (uint32_t i = 0; i < count; i++)
			armed += !watch_arm(recorder, member,
					    (struct source){ RPROF_SOURCE_COMPILED,
							     .address = ways->entries[i].address },
					    &why);
	} else {
		armed = count;
	}

	if (anew)
		recorder_notice(
			recorder,
			"YJIT compiled it anew in pid %d; the calls of the moment that it took to follow are not seen",
			member->ruby.pid);
	if (method->traits & RPROF_TRAIT_LOOPS)
		recorder_notice(
			recorder,
			"it starts with a loop, in which YJIT's code does not tell a call from a turn, so some calls are not seen; run Ruby without a JIT");
	if (armed < method->nr_entries || method->traits & RPROF_TRAIT_MORE_ENTRIES)
		recorder_notice(
			recorder,
			"YJIT enters it in more ways than pid %d has free debug registers, so some calls are not seen; watch it by itself, or run Ruby without a JIT",
			member->ruby.pid);
	return 0;
}

int ways_arm(struct recorder *recorder, const struct member *member, struct ways *ways,
	     const struct rprof_found_method *method, struct error *err)
{
	int ret = 0;

	if (!method->function) {
		ret = ways->armings < 2 ? watch_bytecode(recorder, member, method, err) : 0;
		ret = ret ?: watch_blocks(recorder, member, ways, method, err);
	} else if (!ways->armings) {
		ways->nr_entries = 1;
		ways->entries[0] = method->entries[0];
		ret = set_entries(recorder, member, ways->entries, 1, err) ?:
			      probe_c_method(recorder, member->ruby.pid, method->function, err);
	}
	ways->armings += !ret;
	return ret;
}
