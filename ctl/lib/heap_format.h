/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the writer and the readers of a heap dump agree on; see Documentation/memory.rst. */
#ifndef RPROF_LIB_HEAP_FORMAT_H
#define RPROF_LIB_HEAP_FORMAT_H

/* The first and the last line are roots that hold nothing, which every reader takes in stride. */
#define DUMP_FIRST_ROOT "rprof"
#define DUMP_LAST_ROOT "rprof_end"

#define ROOT_LINE "{\"type\":\"ROOT\", \"root\":"
#define OBJECT_LINE "{\"address\":\""

/* The name of an edge that is no step in Ruby code, such as the one to an object's fields. */
#define SILENT_EDGE "(internal)"

#endif
