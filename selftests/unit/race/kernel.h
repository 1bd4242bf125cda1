/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Enough of the kernel for race_test.c to compile the module's shared structures as they are.
 *
 * Each call orders what the kernel promises that it does, and no more: any further ordering would
 * hide a race from ThreadSanitizer.
 */
#ifndef RPROF_TESTS_KERNEL_H
#define RPROF_TESTS_KERNEL_H

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "base/port.h"

#define BIT(n) (1UL << (n))
#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)
#define smp_load_acquire rprof_load_acquire
#define smp_store_release rprof_store_release
/* The sanitizer ignores fences, so this orders no plain access for it. */
#define smp_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define cond_resched sched_yield

/* compat.h. There is no tracepoint for hook.h to check a hook against. */
#define RPROF_BASE_COMPAT_H
#define COMPAT_EXIT_ARGS struct task_struct *task
#define COMPAT_SWITCH_ARGS \
	bool preempt, struct task_struct *prev, struct task_struct *next, unsigned int prev_state
#define __same_type(a, b) true

struct counter {
	int counter;
};

struct signal_struct {
	struct counter live;
};

#define TASK_COMM_LEN 16

struct task_struct {
	pid_t tgid;
	pid_t pid;
	char comm[TASK_COMM_LEN];
	unsigned int flags;
	u64 start_time;
	struct mm_struct *mm;
	struct signal_struct *signal;
};

#define atomic_t struct counter
#define atomic_read(v) READ_ONCE((v)->counter)
#define atomic_add(n, v) __atomic_add_fetch(&(v)->counter, n, __ATOMIC_RELAXED)
#define atomic_sub(n, v) __atomic_sub_fetch(&(v)->counter, n, __ATOMIC_RELAXED)
#define atomic_xchg(v, n) __atomic_exchange_n(&(v)->counter, n, __ATOMIC_SEQ_CST)

#define refcount_t struct counter
#define refcount_read atomic_read
#define refcount_set(r, n) WRITE_ONCE((r)->counter, n)
#define refcount_inc(r) assert(atomic_add(1, r) > 1)
#define refcount_dec_and_test(r) (!__atomic_sub_fetch(&(r)->counter, 1, __ATOMIC_ACQ_REL))

#define GFP_KERNEL 0
#define GFP_ATOMIC 0
#define __GFP_NOWARN 0
#define __GFP_NORETRY 0
#define kmalloc(size, gfp) malloc(size)
#define kzalloc(size, gfp) calloc(1, size)
#define kmemdup(from, size, gfp) memcpy(malloc(size), from, size)
#define kfree free

struct rcu_head {
	struct rcu_head *next;
	void *block;
};

void rcu_read_lock(void);
void rcu_read_unlock(void);
void free_later(struct rcu_head *head, void *block);
#define __rcu
#define __force
#define rcu_dereference_check(at, condition) rprof_load_acquire(&(at))
#define rcu_dereference_protected(at, condition) READ_ONCE(at)
#define rcu_replace_pointer(at, new, condition) __atomic_exchange_n(&(at), new, __ATOMIC_RELEASE)
#define kfree_rcu(block, member) free_later(&(block)->member, block)

/* Waits for a grace period, and frees what was given up before it. Returns how many blocks. */
unsigned int rcu_barrier(void);

/* A flat array stands for the tree. Marks are not kept. */
#ifndef XA_ENTRIES
#define XA_ENTRIES 512
#endif
#define XA_CHUNK_SHIFT 6
#define XA_CHUNK_MASK 63UL
#define XA_MARK_0 0
#define XA_PRESENT 0

struct xarray {
	pthread_mutex_t xa_lock;
	void *entries[XA_ENTRIES];
};

#define xa_init(xa) pthread_mutex_init(&(xa)->xa_lock, NULL)
#define xa_destroy(xa) pthread_mutex_destroy(&(xa)->xa_lock)
#define xa_lock(xa) pthread_mutex_lock(&(xa)->xa_lock)
#define xa_unlock(xa) pthread_mutex_unlock(&(xa)->xa_lock)
#define lockdep_assert_held(lock) ((void)0)
#define xa_is_err(entry) ((void)(entry), false)
#define xa_err(entry) 0
#define xa_mk_value(value) ((void *)((value) << 1 | 1))
#define xa_to_value(entry) ((unsigned long)(entry) >> 1)
#define __xa_set_mark(xa, index, mark) ((void)0)
#define __xa_clear_mark(xa, index, mark) ((void)0)
#define __xa_erase(xa, index) __xa_store(xa, index, NULL, 0)
#define xa_erase(xa, index) xa_store(xa, index, NULL, 0)
#define xa_for_each(xa, index, entry) \
	for (index = 0; (entry = xa_find(xa, &index, XA_ENTRIES, XA_PRESENT)); index++)

void *xa_load(struct xarray *xa, unsigned long index);
void *xa_find(struct xarray *xa, unsigned long *index, unsigned long last, int filter);
void *xa_store(struct xarray *xa, unsigned long index, void *entry, int gfp);
void *__xa_store(struct xarray *xa, unsigned long index, void *entry, int gfp);

#endif
