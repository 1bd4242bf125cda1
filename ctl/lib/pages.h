/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes pages from the kernel together, at a third of the cost of a fault for each. */
#ifndef RPROF_LIB_PAGES_H
#define RPROF_LIB_PAGES_H

#include <stddef.h>

/* For memory that is about to be written. Before Linux 5.14 this does nothing. */
void pages_prepare(void *start, size_t size);

/* The same for the next @size bytes that malloc() hands out in small pieces. */
void pages_prepare_heap(size_t size);

#endif
