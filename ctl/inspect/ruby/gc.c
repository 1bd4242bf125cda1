// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Whether the GC is running, and where it notes why it ran.
 *
 * No header declares objspace->profile. In gc.c it begins the same in every version, and holds the
 * count that rb_gc_count() led to, at a distance that varies:
 *
 *	int run, latest_gc_info; records, current_record, next_index, size;
 *	double invoke_time; size_t minor_gc_count, major_gc_count; ...; size_t count;
 */
#include "inspect/ruby/gc.h"

#define MAX_DISTANCE 512
#define REASON_BEFORE_TIME 36

bool gc_is_running(struct rprof_reader *r)
{
	return rprof_int(r, r->vm->gc_flags) & r->vm->during_gc_mask;
}

/* The CPU time at which the heap was made. */
static bool is_invoke_time(u64 bits)
{
	double seconds;

	memcpy(&seconds, &bits, sizeof(seconds));
	return seconds > 1e-6 && seconds < 1e8;
}

u64 gc_find_reason(struct rprof_reader *r)
{
	const u64 at = r->vm->gc_count, count = rprof_word(r, at);

	for (u64 time = at - 24; time >= at - MAX_DISTANCE && !r->failure; time -= 8) {
		const u64 cycles = rprof_word(r, time + 8) + rprof_word(r, time + 16);

		/* A cycle is counted a moment before it is found to be minor or major. */
		if (is_invoke_time(rprof_word(r, time)) && cycles + 2 >= count &&
		    cycles <= count + 2)
			return time - REASON_BEFORE_TIME;
	}
	return 0;
}
