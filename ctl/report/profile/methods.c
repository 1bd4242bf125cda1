// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums a call tree by method. */
#include <stdlib.h>

#include "report/profile/methods.h"

/* Only a method's outermost call adds to its total, so recursion counts once. */
static void add_calls(struct method *methods, uint32_t nr_functions, const struct call *calls,
		      uint32_t count)
{
	uint32_t *active = xzalloc(nr_functions * sizeof(*active));
	uint32_t *path = xreallocarray(NULL, CAPTURE_MAX_DEPTH, sizeof(*path));
	uint32_t depth = 0;

	for (const struct call *call = calls; call < calls + count; call++) {
		struct method *method = &methods[call->function];

		while (depth > call->depth)
			active[path[--depth]]--;
		path[depth++] = call->function;

		method->function = call->function;
		method->self += call->self;
		if (!active[call->function]++)
			method->total += call->total;
	}
	free(path);
	free(active);
}

static int hottest_first(const void *left, const void *right, void *capture)
{
	const struct method *a = left, *b = right;
	const int order = compare(b->self, a->self) ?: compare(b->total, a->total);

	return order ?: compare_functions(capture, a->function, b->function);
}

struct method *methods_of_event(const struct profile *profile, uint32_t event,
				enum call_merge merge, uint32_t *count)
{
	const uint32_t nr_functions = nr_call_functions(&profile->capture);
	struct method *methods = xzalloc(nr_functions * sizeof(*methods));
	struct call *calls;
	uint32_t nr_calls;

	calls = calls_of_event(profile, event, CAPTURE_NONE, merge, &nr_calls);
	add_calls(methods, nr_functions, calls, nr_calls);
	free(calls);

	*count = 0;
	for (uint32_t i = 0; i < nr_functions; i++) {
		if (methods[i].total)
			methods[(*count)++] = methods[i];
	}
	qsort_r(methods, *count, sizeof(*methods), hottest_first, (void *)&profile->capture);
	return methods;
}
