/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The fields of struct rprof_layout, and what each stands for in CRuby's types.
 *
 * A row gives the field, its kind as in enum field_kind, and one or two sources, of which the first
 * that a Ruby has counts. Without an ALWAYS field no stack can be read. A MAYBE field that a Ruby
 * lacks is RPROF_ABSENT. Whoever includes this defines both macros.
 */
#include <rprof/fields/stack.h>
#include <rprof/fields/thread.h>
#include <rprof/fields/method.h>
#include <rprof/fields/value.h>
#include <rprof/fields/heap.h>
#include <rprof/fields/alloc.h>
