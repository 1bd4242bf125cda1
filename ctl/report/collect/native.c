// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gives the native addresses in samples their frames, asking once for each function. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/compare.h"
#include "report/collect/collector.h"
#include "report/collect/query.h"

/* At this many, all are forgotten, and asked for again when they recur. */
#define MAX_RANGES 65536

#define IN_KERNEL 0
#define IN_VM(vm) (1ULL << 32 | (vm))
#define IN_PROCESS(cookie) (2ULL << 32 | (cookie))

/* Addresses that have one name. */
struct named_range {
	uint64_t space, start, end;
	uint32_t frame;
};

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

/* A pid of 0 stands for the kernel. */
static uint32_t ask(struct capture_writer *writer, struct rprof_who who, uint64_t address)
{
	const struct reply reply =
		query(RPROF_QUERY_NAME, &(struct rprof_query){ who, .value = address }, NULL, 0);
	const struct rprof_found_name *found = &reply.head.name;
	const char *label = *reply.tail ? reply.tail : who.pid ? "(native code)" : "[kernel]";
	const size_t path_at = strlen(reply.tail) + 1;
	struct capture_text path = {};
	struct named_range range = { .space = IN_KERNEL, .start = found->start, .end = found->end };

	if (path_at < reply.tail_size)
		path = (struct capture_text){ reply.tail + path_at, reply.tail_size - path_at };
	range.frame =
		capture_frame(writer,
			      capture_function(writer, who.pid ? CAPTURE_NATIVE : CAPTURE_KERNEL,
					       capture_string(label), path),
			      0);
	if (who.pid)
		range.space = found->inherited ? IN_VM(who.vm) : IN_PROCESS(who.cookie);
	if (range.start <= address && address < range.end)
		remember(range);
	return range.frame;
}

void native_frames(struct capture_writer *writer, const struct rprof_sample *sample,
		   const __u64 *addresses, uint32_t *frames)
{
	const struct rprof_who who = { sample->pid, sample->cookie, sample->vm }, kernel = {};

	for (int i = 0; i < sample->nr_native; i++) {
		const bool in_kernel = i + 1 < sample->nr_native;
		const uint64_t address = addresses[i];
		const struct named_range *known =
			recall(in_kernel ? IN_KERNEL : IN_VM(who.vm), address);

		if (!known && !in_kernel)
			known = recall(IN_PROCESS(who.cookie), address);
		frames[i] = known ? known->frame : ask(writer, in_kernel ? kernel : who, address);
	}
}
