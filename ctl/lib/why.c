// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Puts into words why a value was unreadable. */
#include <rprof/value.h>

#include "lib/why.h"

static const char *const reasons[RPROF_NR_WHYS] = {
	[RPROF_WHY_MEMORY] = "its page is not in memory",
	[RPROF_WHY_INVALID] = "not a Ruby object, or one that the GC is moving",
	[RPROF_WHY_BUDGET] = "too much to read",
	[RPROF_WHY_UNKNOWN] = "this Ruby does not show it",
	[RPROF_WHY_NO_VM] = "Ruby is starting or ending",
	[RPROF_WHY_NO_FRAME] = "the thread runs no Ruby code",
	[RPROF_WHY_NO_LOCAL] = "no such local variable",
	[RPROF_WHY_JIT] = "a JIT may hold it in a register",
	[RPROF_WHY_LAZY] = "Ruby has not computed it yet",
	[RPROF_WHY_TYPE] = "the operation does not take these types",
	[RPROF_WHY_RUBY_CODE] = "it takes Ruby code to tell",
	[RPROF_WHY_OVERFLOW] = "beyond 64 bits",
	[RPROF_WHY_ZERO] = "divided by 0",
	[RPROF_WHY_FLOAT] = "arithmetic on a Float",
	[RPROF_WHY_ENCODING] = "text that is broken, or in another encoding",
	[RPROF_WHY_IDENTITY] = "the Hash compares by identity",
	[RPROF_WHY_GENERIC_IVAR] = "the table with this object's variables was not found",
};

const char *filter_why(uint64_t why)
{
	return why && why < RPROF_NR_WHYS ? reasons[why] : reasons[RPROF_WHY_INVALID];
}
