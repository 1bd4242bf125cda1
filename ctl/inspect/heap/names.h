/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The names of the target's things, in any encoding. None of these fails the line being made. */
#ifndef RPROF_INSPECT_HEAP_NAMES_H
#define RPROF_INSPECT_HEAP_NAMES_H

#include "inspect/heap/heap.h"
#include "ruby/owner.h"

/* These last as long as the heap. */
const char *symbol_name(struct heap *heap, u64 serial);
/* The same after a #. */
const char *method_name(struct heap *heap, u64 serial);
/* NULL for an anonymous class or module, or a singleton class. */
const char *class_path(struct heap *heap, u64 class);

/* As rb_class_real(): the first that is neither a singleton class nor an included module. */
u64 class_real(const struct heap *heap, u64 class);

/* The next three add to heap->name. */

/* The start of a String. */
void name_string(struct heap *heap, u64 string);
/* As in Ruby code that looks it up: [:key], ["key"], [42] or [#<User>]. */
void name_key(struct heap *heap, u64 key);
/* FILE:LINE, without the file's directory; for a @pc of 0, the line where the code starts. */
void name_place(struct heap *heap, u64 iseq, u64 pc);

#endif
