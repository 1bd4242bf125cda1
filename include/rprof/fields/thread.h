/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a thread is waiting for. */
#define THREAD "rb_thread_struct."
MAYBE(thread_status_bit, BIT, THREAD "status")
MAYBE(thread_region, OFFSET, THREAD "blocking_region_buffer")
MAYBE(thread_mutex, OFFSET, THREAD "locking_mutex")
MAYBE(thread_held_mutexes, OFFSET, THREAD "keeping_mutexes")
MAYBE(thread_gvl_node, OFFSET, THREAD "sched.node.readyq", THREAD "native_thread_data.node.gvl")
MAYBE(vm_gvl, OFFSET, "rb_vm_struct.gvl")
MAYBE(ractor_gvl, OFFSET, "rb_ractor_struct.threads.sched", "rb_ractor_struct.threads.gvl")
MAYBE(gvl_sizeof, SIZE, "rb_thread_sched", "rb_global_vm_lock_struct")
MAYBE(gvl_queue, OFFSET, "rb_thread_sched.readyq", "rb_global_vm_lock_struct.waitq")
MAYBE(gvl_owner, OFFSET, "rb_thread_sched.running", "rb_global_vm_lock_struct.owner")
MAYBE(thread_parked_for, OFFSET, THREAD "sched.waiting_reason.flags")
MAYBE(thread_parked_fd, OFFSET, THREAD "sched.waiting_reason.data.fd")
MAYBE(thread_coroutine, OFFSET, THREAD "sched.context")
MAYBE(thread_scheduler, OFFSET, THREAD "scheduler")
MAYBE(vm_awaited_pids, OFFSET, "rb_vm_struct.waiting_pids")
MAYBE(vm_awaited_groups, OFFSET, "rb_vm_struct.waiting_grps")
#undef THREAD
