// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gives the native addresses in samples their frames, asking once for each function. */
#include <rprof/record.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/compare.h"
#include "report/collect/native.h"
#include "report/collect/query.h"

/* At this many, all are forgotten, and asked for again when they recur. */
#define MAX_RANGES 65536

#define IN_KERNEL 0
#define IN_VM(vm) (1ULL << 32 | (vm))
#define IN_PROCESS(cookie) (2ULL << 32 | (cookie))

/* Addresses that have one name. */
struct named_range {
	uint64_t space, start, end;
	struct native native;
};

/* In front of those: the addresses that were seen last. */
#define RECENT_BITS 13

static struct recent {
	uint64_t key;
	struct native native;
} recents[1 << RECENT_BITS];

static void *ranges;
static uint32_t nr_ranges;

/* Those that overlap are equal. */
static int by_place(const void *a, const void *b)
{
	const struct named_range *x = a, *y = b;

	return compare(x->space, y->space) ?: (x->start >= y->end) - (y->start >= x->end);
}

static const struct named_range *recall(uint64_t space, uint64_t address)
{
	struct named_range **found = tfind(
		&(struct named_range){ space, address, .end = address + 1 }, &ranges, by_place);

	return found ? *found : NULL;
}

static void remember(struct named_range range)
{
	struct named_range *copy = memcpy(xzalloc(sizeof(range)), &range, sizeof(range));
	struct named_range **kept;

	if (++nr_ranges == MAX_RANGES) {
		tdestroy(ranges, free);
		ranges = NULL;
		nr_ranges = 0;
	}
	kept = tsearch(copy, &ranges, by_place);
	if (!kept || *kept != copy)
		free(copy);
}

/* Returns whether the answer holds for good. */
static bool ask(struct capture_writer *writer, struct rprof_who who, uint64_t address,
		uint64_t landmark, struct native *native)
{
	const struct reply reply =
		query(RPROF_QUERY_NAME, &(struct rprof_query){ who, .value = address }, NULL, 0);
	const struct rprof_found_name *found = &reply.head.name;
	const char *label = *reply.tail ? reply.tail : who.pid ? "(native code)" : "[kernel]";
	const enum capture_part part = landmark ? CAPTURE_PART_INTERPRETER :
				       found->part <= CAPTURE_PART_INTERPRETER ? found->part :
										 CAPTURE_PART_OTHER;
	const size_t path_at = strlen(reply.tail) + 1;
	struct capture_text path = {};
	struct named_range range = { .space = IN_KERNEL, .start = found->start, .end = found->end };
	uint32_t function;

	if (path_at < reply.tail_size)
		path = (struct capture_text){ reply.tail + path_at, reply.tail_size - path_at };
	function = who.pid ? capture_native_function(writer, part, capture_string(label), path) :
			     capture_function(writer, CAPTURE_KERNEL, capture_string(label), path);
	*native = (struct native){ .function = found->function,
				   .frame = capture_frame(writer, function, found->line),
				   .in_vm = part != CAPTURE_PART_OTHER };
	range.native = *native;
	if (who.pid)
		range.space = found->inherited ? IN_VM(who.vm) : IN_PROCESS(who.cookie);
	if (address < range.start || address >= range.end)
		return false;
	remember(range);
	return true;
}

static struct native generated_code(struct capture_writer *writer)
{
	static struct native native;

	if (!native.in_vm)
		native.frame =
			capture_frame(writer,
				      capture_native_function(writer, CAPTURE_PART_INTERPRETER,
							      capture_string("(generated code)"),
							      capture_string(NULL)),
				      0);
	native.in_vm = true;
	return native;
}

static __attribute__((noinline)) struct native look_up(struct capture_writer *writer,
						       struct rprof_who who, uint64_t address,
						       struct recent *recent, uint64_t key)
{
	const uint64_t landmark = who.pid ? address & RPROF_IN_LANDMARK : 0;
	const struct named_range *known;
	struct native native;
	bool lasts = true;

	if (landmark & RPROF_IN_JIT) {
		*recent = (struct recent){ key, generated_code(writer) };
		return recent->native;
	}
	address ^= landmark;
	known = recall(who.pid ? IN_VM(who.vm) : IN_KERNEL, address);
	if (!known && who.pid)
		known = recall(IN_PROCESS(who.cookie), address);
	if (known)
		native = known->native;
	else
		lasts = ask(writer, who, address, landmark, &native);
	native.seam = landmark & RPROF_IN_SEAM;
	native.passing = !lasts;
	if (lasts)
		*recent = (struct recent){ key, native };
	return native;
}

struct native native_at(struct capture_writer *writer, struct rprof_who who, uint64_t address)
{
	const uint64_t key = address + (who.cookie + 1ULL) * GOLDEN_RATIO_64;
	struct recent *recent = &recents[key * GOLDEN_RATIO_64 >> (64 - RECENT_BITS)];

	return recent->key == key ? recent->native : look_up(writer, who, address, recent, key);
}
