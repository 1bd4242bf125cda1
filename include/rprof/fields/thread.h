/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a thread is waiting for, and what it has raised. */
MAYBE(thread_status_bit, BIT, "rb_thread_struct.status")
MAYBE(thread_region, OFFSET, "rb_thread_struct.blocking_region_buffer")
MAYBE(thread_mutex, OFFSET, "rb_thread_struct.locking_mutex")
MAYBE(thread_held_mutexes, OFFSET, "rb_thread_struct.keeping_mutexes")
MAYBE(thread_joiners, OFFSET, "rb_thread_struct.join_list")
MAYBE(joiner_thread, OFFSET, "rb_waiting_list.thread", "rb_thread_list_struct.th")
MAYBE(thread_gvl_node, OFFSET, "rb_thread_struct.sched.node.readyq",
      "rb_thread_struct.native_thread_data.node.gvl")
MAYBE(vm_gvl, OFFSET, "rb_vm_struct.gvl")
MAYBE(ractor_gvl, OFFSET, "rb_ractor_struct.threads.sched", "rb_ractor_struct.threads.gvl")
MAYBE(gvl_sizeof, SIZE, "rb_thread_sched", "rb_global_vm_lock_struct")
MAYBE(gvl_queue, OFFSET, "rb_thread_sched.readyq", "rb_global_vm_lock_struct.waitq")
MAYBE(gvl_owner, OFFSET, "rb_thread_sched.running", "rb_global_vm_lock_struct.owner")
MAYBE(ec_errinfo, OFFSET, "rb_execution_context_struct.errinfo")
