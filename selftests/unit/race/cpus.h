/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What kernel.h lacks for the handlers themselves. A thread is a CPU that runs one task at a time,
 * and takes an interrupt only where it asks for one. This comes before each file that needs it.
 */
#ifndef RPROF_TESTS_CPUS_H
#define RPROF_TESTS_CPUS_H

#include <unistd.h>

#include <rprof/netlink.h>

#include "kernel.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define container_of(at, type, member) ((type *)((char *)(at)-offsetof(type, member)))
#define GENMASK(high, low) ((BIT(high) - BIT(low)) | BIT(high))
#define DIV_ROUND_UP(n, by) (((n) + (by)-1) / (by))
#define div64_u64(n, by) ((n) / (by))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define fls(bits) ((bits) ? 32 - __builtin_clz(bits) : 0)
#define is_power_of_2(n) (hweight64(n) == 1)
#define next_bit(bits, from) ((from) + __builtin_ctzl(*(bits) >> (from) | BIT(32)))
#define for_each_set_bit(bit, bits, size) \
	for (bit = next_bit(bits, 0); bit < (size); bit = next_bit(bits, bit + 1))
#define SZ_64K (1 << 16)
#define SZ_1M (1 << 20)
#define U32_MAX (~0U)
#define IS_ERR(pointer) false
#define PTR_ERR(pointer) 0
#define module_param(...)
#define MODULE_PARM_DESC(...)
#define on_exit on_task_exit /* libc has the name */

#define barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#define xchg(at, value) __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST)
#define smp_mb__before_atomic smp_mb
#define atomic_inc(v) atomic_add(1, v)

#define __init
#define __ro_after_init
#define hash_64(value, bits) ((value) % BIT(bits))

#define gfp_t int
#define GFP_KERNEL_ACCOUNT 0
#define vzalloc_node(size, node) zeroed(size)
#define kvcalloc(count, size, gfp) calloc(count, size)
#define vfree free
#define kvfree free
#define __GFP_RETRY_MAYFAIL 0
#define kvzalloc(size, gfp) calloc(1, size)
#define struct_size(at, member, count) (sizeof(*(at)) + (count) * sizeof(*(at)->member))
#define roundup_pow_of_two(n) (1U << fls((n)-1))
#define atomic_add_return(n, v) (atomic_add(n, v), atomic_read(v))
void *zeroed(size_t size);

int xa_insert(struct xarray *xa, unsigned long index, void *entry, int gfp);

/* Per-CPU data. To another CPU, the one instruction of this_cpu_add() is one whole store. */

#define nr_cpu_ids 4
#define PER_CPU_SHIFT 13
#define __percpu

extern __thread int this_cpu;
extern __thread struct task_struct *current;

#define smp_processor_id() this_cpu
#define for_each_possible_cpu(cpu) for (cpu = 0; cpu < nr_cpu_ids; cpu++)
#define for_each_cpu(cpu, mask) for_each_possible_cpu(cpu)
#define alloc_percpu(type) \
	(assert(sizeof(type) <= BIT(PER_CPU_SHIFT)), zeroed(nr_cpu_ids << PER_CPU_SHIFT))
#define free_percpu free
#define per_cpu_ptr(at, cpu) ((typeof(at))((char *)(at) + ((cpu) << PER_CPU_SHIFT)))
#define this_cpu_ptr(at) per_cpu_ptr(at, this_cpu)
#define raw_cpu_ptr this_cpu_ptr
#define __this_cpu_read(x) READ_ONCE(*this_cpu_ptr(&(x)))
#define this_cpu_add(x, n) WRITE_ONCE(*this_cpu_ptr(&(x)), __this_cpu_read(x) + (n))
#define this_cpu_inc(x) this_cpu_add(x, 1)
#define __this_cpu_add this_cpu_add
#define __this_cpu_inc this_cpu_inc

/* Interrupts and locks. With interrupts off, a CPU is a reader of RCU. */

extern __thread int irqs_off;

void local_irq_disable(void);
void local_irq_enable(void);
#define local_irq_save(flags) (flags = 0, local_irq_disable())
#define local_irq_restore(flags) ((void)(flags), local_irq_enable())
#define lockdep_assert_irqs_disabled() assert(irqs_off)
#define might_sleep() assert(!irqs_off)
#define synchronize_rcu rcu_barrier
#define pagefault_disable barrier
#define pagefault_enable barrier

struct mutex {
	pthread_mutex_t lock;
};

#define mutex_init(m) pthread_mutex_init(&(m)->lock, NULL)
#define mutex_lock(m) (might_sleep(), pthread_mutex_lock(&(m)->lock))
#define mutex_unlock(m) pthread_mutex_unlock(&(m)->lock)

#define raw_spinlock_t struct mutex
#define raw_spin_lock_init mutex_init
#define raw_spin_lock(m) (lockdep_assert_irqs_disabled(), pthread_mutex_lock(&(m)->lock))
#define raw_spin_unlock mutex_unlock
#define raw_spin_lock_irq(m) (local_irq_disable(), raw_spin_lock(m))
#define raw_spin_unlock_irq(m) (raw_spin_unlock(m), local_irq_enable())
#define raw_spin_lock_irqsave(m, flags) (local_irq_save(flags), raw_spin_lock(m))
#define raw_spin_unlock_irqrestore(m, flags) (raw_spin_unlock(m), local_irq_restore(flags))

/* Calls to other CPUs. */

struct call {
	void (*func)(void *info);
	void *info;
	bool locked;
};

#define call_single_data_t struct call
#define INIT_CSD(call, function, data) (*(call) = (call_single_data_t){ function, data })
int smp_call_function_single_async(int cpu, struct call *call);
void take_call(void);

/* This and the hotplug core act for CPUs whose threads do not run. */
void on_each_cpu(void (*func)(void *info), void *info, bool wait);

struct hlist_node {
};

#define CPUHP_AP_ONLINE_DYN 1
int cpuhp_setup_state_multi(int state, const char *name,
			    int (*arrives)(unsigned int cpu, struct hlist_node *node),
			    int (*leaves)(unsigned int cpu, struct hlist_node *node));
int cpuhp_state_add_instance(int state, struct hlist_node *node);
int cpuhp_state_remove_instance(int state, struct hlist_node *node);
#define cpuhp_remove_multi_state(state) ((void)0)

/* Lists. The sources' is a plain one that ends in NULL. */

struct list_head {
	struct list_head *next;
};

#define list_empty(head) (!(head)->next)
#define list_for_each_entry(entry, head, member)  \
	for (struct list_head *at = (head)->next; \
	     at && (entry = container_of(at, typeof(*entry), member)); at = at->next)

struct llist_node {
	struct llist_node *next;
};

struct llist_head {
	struct llist_node *first;
};

bool llist_add(struct llist_node *node, struct llist_head *head);
#define llist_del_all(head) xchg(&(head)->first, NULL)
#define llist_for_each_entry_safe(entry, unused, node, member) \
	for (struct llist_node *at = ((void)&unused, node);    \
	     at && (entry = container_of(at, typeof(*entry), member), at = at->next, true);)

/* Work runs when it is flushed, whatever its delay. */

struct work_struct {
	void (*func)(struct work_struct *work);
	bool pending;
};

struct delayed_work {
	struct work_struct work;
};

/* An interrupt that a CPU sends to itself. */
struct irq_work {
	void (*func)(struct irq_work *work);
};

#define IRQ_WORK_INIT_HARD(function) ((struct irq_work){ function })
#define irq_work_sync(work) ((void)0)
void irq_work_queue(struct irq_work *work);

struct kref {
};

#define INIT_WORK(work, function) (*(work) = (struct work_struct){ function })
#define INIT_DELAYED_WORK(delayed, function) INIT_WORK(&(delayed)->work, function)
#define queue_work(queue, work) ((void)xchg(&(work)->pending, true))
#define queue_delayed_work(queue, delayed, delay) queue_work(queue, &(delayed)->work)
#define cancel_delayed_work_sync(delayed) ((void)0)
void flush_work(struct work_struct *work);

/* Time passes by being read. */

u64 rprof_cycles(void);
#define rprof_cycles_in(ns) (ns)
#define ktime_get_ns rprof_cycles
#define ktime_get_mono_fast_ns rprof_cycles
#define get_random_u64 rprof_cycles
#define HZ 1
#define jiffies 0UL
#define time_after(a, b) ((long)((b) - (a)) < 0)
#define schedule_timeout_interruptible(ticks) usleep(100)
#define signal_pending(task) false

/* Tasks, which are always met in userspace. */

struct pt_regs {
	u64 words[2];
};

struct pid_namespace {
};
struct linux_binprm;
extern struct pid_namespace init_pid_ns;

#define PF_IO_WORKER 0x10
#define task_pid_nr_ns(task, ns) ((task)->pid)
#define task_tgid_nr_ns(task, ns) ((task)->tgid)
#define user_mode(regs) true
#define instruction_pointer(regs) 0
#define regs_get_register(regs, at) ((regs)->words[(at) / 8])
#define rprof_kernel_stack(regs, addresses, max) 0
#define rprof_user_registers() ((struct rprof_registers){})
#define rprof_is_in_syscall() false
#define rprof_call_args(regs, args) ((void)0)
#define rprof_thread_pointer() ((u64)current->pid)
#define rprof_mute_watchpoints() false
#define rprof_unmute_watchpoints() ((void)0)

/* The target's memory. Its threads write it as they please, so reading it orders nothing. */

#define USER_BYTES (1 << 17)
extern u64 user_memory[USER_BYTES / 8];

#define rprof_copy(memory, to, address, len) copy_word(to, address, len)
bool copy_word(u64 *to, u64 address, size_t len);

/* Watchpoints. */

struct perf_event;
struct perf_sample_data;

struct perf_event_attr {
	u64 bp_addr, bp_len, bp_type, exclude_kernel;
};

struct pmu {
	void (*add)(struct perf_event *event, int flags);
	void (*del)(struct perf_event *event, int flags);
};

struct perf_event {
	struct perf_event_attr attr;
	const struct pmu *pmu;
	int state;
	u64 address, installed;
	void (*overflow_handler)(struct perf_event *event, struct perf_sample_data *data,
				 struct pt_regs *regs);
	void *overflow_handler_context;
	struct perf_context *ctx;
};

struct perf_context {
	struct perf_event event_list[RPROF_MAX_WATCHES];
};

#define list_for_each_entry_rcu(event, list, member, condition) \
	for (event = *(list); event < *(list) + RPROF_MAX_WATCHES; event++)

#define PERF_EVENT_STATE_ACTIVE 1
#define PERF_EF_START 1
#define HW_BREAKPOINT_LEN_8 8
#define HW_BREAKPOINT_W 2
#define hw_breakpoint_init(attr) memset(attr, 0, sizeof(*(attr)))
#define counter_arch_bp(event) (event)
#define perf_event_release_kernel(event) memset(event, 0, sizeof(*(event)))
struct perf_event *perf_event_create_kernel_counter(struct perf_event_attr *attr, int cpu,
						    struct task_struct *task,
						    void (*handler)(struct perf_event *event,
								    struct perf_sample_data *data,
								    struct pt_regs *regs),
						    void *context);

/* A store by the current task, which traps if this CPU watches the word. */
void user_write(u64 address, u64 word);

/* Requests, and the uprobes of compat.h. */

struct genl_info {
	const void *attrs[32];
};

#define GENL_SET_ERR_MSG(info, message) ((void)0)
#define nla_memcpy memcpy

#define compat_uprobe_sync NULL
struct compat_uprobe {
};

#endif
