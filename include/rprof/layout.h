/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the walker is told about a Ruby: how its structures are laid out, and where they are. */
#ifndef RPROF_LAYOUT_H
#define RPROF_LAYOUT_H

#include <linux/types.h>

/* The value of a field that this Ruby does not have. */
#define RPROF_ABSENT 0xffffffffU

/* One build of CRuby, in byte offsets unless a name says otherwise. */
struct rprof_layout {
#define ALWAYS(field, ...) __u32 field;
#define MAYBE ALWAYS
#include <rprof/fields/all.h>
#undef MAYBE
#undef ALWAYS
};

/* Where a thread's ec is kept. */
enum rprof_ec_home {
	RPROF_EC_GLOBAL, /* at address ec_at, and only for the thread that last held the GVL */
	RPROF_EC_STATIC_TLS, /* at ec_at from the thread pointer */
	RPROF_EC_DYNAMIC_TLS, /* at ec_at in the block that dtv_entry points to */
};

/* Where Rubies differ in what they do, and not in what they store. */
enum rprof_habit {
	/* A frame is made current before it is filled in. */
	RPROF_HABIT_EARLY_FRAMES = 1 << 0,
	/* A rescue or ensure clause stands for the frame around it, and has that frame's label. */
	RPROF_HABIT_MERGED_CLAUSES = 1 << 1,
	/* Waking a thread puts it in line for the GVL, and it sleeps on until its turn. */
	RPROF_HABIT_SILENT_QUEUE = 1 << 2,
	/* A Hash's table follows it in its slot. */
	RPROF_HABIT_INLINE_HASHES = 1 << 3,
	/* Its JITs push whole frames, and write each local variable to its frame at once. */
	RPROF_HABIT_TIDY_JIT = 1 << 4,
	/* A block's level is counted for each backtrace, and not taken from its compiled label. */
	RPROF_HABIT_COUNTED_BLOCKS = 1 << 5,
	/* A thread sleeps, and takes no Mutex, while another autoloads the constant that it needs. */
	RPROF_HABIT_SLEEPY_AUTOLOAD = 1 << 6,
	/* Thread#[] looks in an st_table, and not in an rb_id_table. */
	RPROF_HABIT_ST_LOCALS = 1 << 7,
	/* Two of an object's flags count its age, and it is old only if it has both. */
	RPROF_HABIT_AGE_IN_FLAGS = 1 << 8,
};

/* One running VM. A forked child shares its parent's. */
struct rprof_vm {
	__u64 vm;
	__u64 objspace;
	__u64 gc_count;
	__u64 gc_flags;
	__u64 gc_reason; /* profile.latest_gc_info; 0 if it was not found */
	__u64 symbols;
	__u64 shapes;
	__u64 numcmp; /* the function with which a table compares keys by identity */
	__u64 generic_ivars; /* the st_table of variables that are not in their objects, or 0 */
	__u64 ec_at;
	__u64 starting_ns; /* when it was examined, if that was in Ruby's own start; or else 0 */
	/* The read-only data of the VM's file; see struct rprof_name. */
	__u64 rodata;
	__u32 rodata_size;
	__u32 ec_home;
	__u32 tcb_at; /* the thread pointer, from a pthread_t */
	__s32 dtv_at; /* the pointer to the table of TLS blocks, from the thread pointer */
	__u32 dtv_entry; /* in bytes, from the start of that table */
	__u32 during_gc_mask;
	/* Symbol serials, for Rubies that keep these two in a class's instance variables. */
	__u32 classpath_serial;
	__u32 attached_serial;
	/* The collector's own numbers for this VM and for its file, echoed in records. */
	__u32 id;
	__u32 binary;
	__u32 habits;
	__u32 fiber_self; /* where an rb_fiber_t has its Fiber */
	struct rprof_layout layout;
};

#endif
