/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How the heap differs between series of Ruby, where a layout cannot tell. */
#ifndef RPROF_INSPECT_RUBY_SERIES_H
#define RPROF_INSPECT_RUBY_SERIES_H

#include "base/port.h"

struct series {
	unsigned int number; /* as RUBY_SERIES() gives it */
	bool untested;

	/* gc.c: struct heap_page. */
	u8 page_shift;
	u8 page_start;
	u8 page_flags;
	bool sized_slots; /* it starts with the size of its slots, and then has their count */
	bool darray_pages; /* the sorted pages follow their count and capacity */

	/* internal/hash.h */
	u8 hash_default;
	u8 hash_pair_words;

	/* internal/array.h and internal/struct.h */
	u64 array_root_flag;
	u64 transient_array_flag;
	u64 struct_len_mask;

	/* ractor_core.h: sync.recv_queue, and struct rb_ractor_basket. */
	u8 ractor_queue;
	u8 basket_size;
	u8 basket_type;
	u8 basket_message;

	u8 cache_counts; /* how many numbers add up to an iseq's count of inline caches */
	bool field_objects; /* what is no T_OBJECT keeps its instance variables in an imemo */
};

/* False for a Ruby whose heap is not known. */
bool series_of(unsigned int version, struct series *series);

#endif
