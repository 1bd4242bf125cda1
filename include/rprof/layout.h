/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the walker is told about a Ruby: how its structures are laid out, and where they are. */
#ifndef RPROF_LAYOUT_H
#define RPROF_LAYOUT_H

#include <linux/types.h>

/* The value of a field that this Ruby does not have. */
#define RPROF_ABSENT 0xffffffffU

/*
 * One build of CRuby, in byte offsets unless a name says otherwise. ctl/ruby/fields.c says which
 * member of which CRuby type each field stands for.
 */
struct rprof_layout {
	__u32 vm_main_thread, vm_threads, vm_ractors, vm_lock_owner;
	__u32 ractor_node, ractor_threads, ractor_running_ec, ractor_main_thread;
	__u32 thread_node, thread_vm, thread_ractor, thread_ec, thread_name, thread_nt, thread_id;
	__u32 ec_stack, ec_stack_words, ec_cfp, ec_thread;
	__u32 cfp_sizeof, cfp_pc, cfp_sp, cfp_iseq, cfp_self, cfp_ep;
	__u32 iseq_body;
	__u32 body_type, body_words, body_encoded, body_path, body_label, body_parent, body_local;
	__u32 body_first_line, body_last_line, body_attrs, attr_c_trace_mask;
	__u32 body_insns, body_insns_count, body_insns_index, insn_sizeof, insn_line;
	__u32 me_def, me_owner, def_id, def_iseq, def_serial;
	__u32 class_singleton_mask, class_ext_ptr, class_ext;
	__u32 ext_path, ext_permanent_bit, ext_attached, ext_ivar_table, ext_ivars;
	__u32 shape_sizeof, shape_name, shape_next_index, shape_parent;
	__u32 st_entries, st_start, st_bound;
	__u32 string_len, string_ptr, string_embedded, string_embedded_len_mask;
	__u32 array_len, array_ptr, array_embedded, array_embedded_len_mask;
};

/* Where a thread's ec is kept. */
enum rprof_ec_home {
	RPROF_EC_GLOBAL, /* at address ec_at, and only for the thread that last held the GVL */
	RPROF_EC_STATIC_TLS, /* at ec_at from the thread pointer */
	RPROF_EC_DYNAMIC_TLS, /* at ec_at in the block of tls_module */
};

/* Where Rubies differ in what they do, and not in what they store. */
enum rprof_habit {
	/* A frame is made current before it is filled in. */
	RPROF_HABIT_EARLY_FRAMES = 1 << 0,
	/* A rescue or ensure clause stands for the frame around it, and has that frame's label. */
	RPROF_HABIT_MERGED_CLAUSES = 1 << 1,
};

/* One running VM. A forked child shares its parent's. */
struct rprof_vm {
	__u64 vm;
	__u64 gc_count;
	__u64 gc_flags;
	__u64 symbols;
	__u64 shapes;
	__u64 ec_at;
	/* The read-only data of the VM's file; see struct rprof_name. */
	__u64 rodata;
	__u32 rodata_size;
	__u32 ec_home;
	__u32 tls_module;
	__u32 during_gc_mask;
	/* Symbol serials, for Rubies that keep these two in a class's instance variables. */
	__u32 classpath_serial;
	__u32 attached_serial;
	/* The collector's own numbers for this VM and for its file, echoed in records. */
	__u32 id;
	__u32 binary;
	__u32 habits;
	struct rprof_layout layout;
};

#endif
