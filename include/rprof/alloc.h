/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the module is told about a Ruby's allocator, and what it tells of tracked objects. */
#ifndef RPROF_ALLOC_H
#define RPROF_ALLOC_H

#include <rprof/layout.h>

/* The largest period: a billion objects take the busiest process a minute. */
#define RPROF_MAX_PERIOD 1000000000
/* Below this, a trap for every object costs about as much as the samples do. */
#define RPROF_MIN_WATCHED_PERIOD 64

/* Slots come in at most this many sizes, each twice the last. */
#define RPROF_MAX_POOLS 5
#define RPROF_BASE_SLOT 40

/* One build's allocator. No header declares its structures; see ctl/inspect/ruby/series.c. */
struct rprof_allocator {
	__u32 page_bytes; /* a page's body is aligned to its size */
	__u32 nr_pools;

	/* In struct heap_page. The pointer to its first slot is the word before its freelist. */
	__u32 page_slot_size; /* RPROF_ABSENT where there is only one */
	__u32 page_free_slots;
	__u32 page_freelist;

	/* total_allocated_objects, from rprof_vm.gc_flags; with a @pool_sizeof, one in each pool. */
	__u32 counter;
	__u32 pool_sizeof;
	__u32 pool_slot_size; /* the first pool's, from there too */
	/* What a Ractor has yet to add to those, in its newobj_cache; 0 if it keeps no count. */
	__u32 cache_counter;
	__u32 cache_sizeof;

	__u32 late_pc; /* an instruction that calls no method advances the pc when it ends */
	__u32 shares_threads; /* a native thread may go from one Ractor to another */
};

enum rprof_point_kind {
	RPROF_POINT_BIRTH, /* @reg is a new object, with its flags and class */
	RPROF_POINT_REFILL, /* @reg is a page whose free slots are about to be handed out */
	RPROF_POINT_SWEPT, /* @reg is a page that has just been swept */
	RPROF_POINT_MOVE, /* a compaction has copied the object @reg to @to */
	RPROF_NR_POINT_KINDS
};

/* What a probe finds in the registers, which are numbered by their place in struct pt_regs. */
struct rprof_point {
	__u32 kind;
	__u16 reg;
	__u16 to;
};

/* RPROF_SOURCE_ALLOC_POINT: one uprobe of an event whose RPROF_SOURCE_ALLOC is armed. */
struct rprof_alloc_probe {
	struct rprof_point point;
	struct rprof_allocator allocator;
	__u32 last; /* with this one armed, all are, and the VM's count can be compared */
};

/* Two watch the busiest pool always and the others in turn, and leave two for other events. */
#define RPROF_MAX_AIMS 2

/* RPROF_SOURCE_ALLOC, and RPROF_SOURCE_MALLOC, whose period is in bytes. */
struct rprof_alloc_config {
	__u32 period;
	__u32 watchpoints; /* the most to take on each CPU; with none, births are probed */
	__u32 tracks; /* whether notes follow what becomes of the recorded objects */
	__u32 free_event; /* takes the count of the notes that are lost */
};

/* RPROF_SOURCE_MALLOC_POINT: the arguments of the function that it stands at the start of. */
enum rprof_call {
	RPROF_CALL_MALLOC, /* size */
	RPROF_CALL_NEW, /* size; like the next four, it may hand its work on to another */
	RPROF_CALL_CALLOC, /* count, size */
	RPROF_CALL_REALLOC, /* block, size */
	RPROF_CALL_MEMALIGN, /* alignment, size */
	RPROF_CALL_POSIX_MEMALIGN, /* where to store the block, alignment, size */
	RPROF_CALL_FREE, /* block */
	RPROF_CALL_RETURN, /* it stands at a return instruction instead */
	RPROF_CALL_FILL, /* or at a jump to memset() or its like, which returns its first argument */
	RPROF_NR_CALLS
};

/* A sample's key is its object. A bare sample is a note, whose sequence is one of these. */
enum rprof_alloc_note {
	RPROF_NOTE_DIED, /* the object at the key */
	RPROF_NOTE_MOVED, /* the object at the key, to the weight */
	RPROF_NOTE_FORKED, /* the key is the child's pid */
	RPROF_NOTE_EXECED,
	RPROF_NOTE_EXITED,
};

#endif
