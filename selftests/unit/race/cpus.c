// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Interrupts, calls between CPUs, work, time and watchpoints, for hits.c. */
#include <rprof/netlink.h>

#include "cpus.h"

__thread int this_cpu;
__thread int irqs_off;
__thread struct task_struct *current;
struct pid_namespace init_pid_ns;
u64 user_memory[USER_BYTES / 8];

void *zeroed(size_t size)
{
	void *block;

	assert(!posix_memalign(&block, 64, size));
	return memset(block, 0, size);
}

int xa_insert(struct xarray *xa, unsigned long index, void *entry, int gfp)
{
	int err = -EBUSY;

	xa_lock(xa);
	if (!xa_load(xa, index)) {
		__xa_store(xa, index, entry, gfp);
		err = 0;
	}
	xa_unlock(xa);
	return err;
}

void local_irq_disable(void)
{
	rcu_read_lock();
	irqs_off++;
}

void local_irq_enable(void)
{
	irqs_off--;
	rcu_read_unlock();
}

static struct call *calls[nr_cpu_ids];

/* The kernel too tests and sets the lock with plain accesses, and relies on its caller. */
int smp_call_function_single_async(int cpu, struct call *call)
{
	if (call->locked)
		return -EBUSY;
	call->locked = true;
	assert(!xchg(&calls[cpu], call));
	return 0;
}

static __thread struct irq_work *own_work;

void irq_work_queue(struct irq_work *work)
{
	own_work = work;
}

void take_call(void)
{
	struct call *call = READ_ONCE(calls[this_cpu]) ? xchg(&calls[this_cpu], NULL) : NULL;
	struct irq_work *work = own_work;

	if (!call && !work)
		return;
	local_irq_disable();
	own_work = NULL;
	if (work)
		work->func(work);
	if (call) {
		call->locked = false;
		call->func(call->info);
	}
	local_irq_enable();
}

void on_each_cpu(void (*func)(void *info), void *info, bool wait)
{
	const int own = this_cpu;

	for_each_possible_cpu(this_cpu) {
		take_call();
		local_irq_disable();
		func(info);
		local_irq_enable();
	}
	this_cpu = own;
}

static int (*cpu_arrives)(unsigned int cpu, struct hlist_node *node);
static int (*cpu_leaves)(unsigned int cpu, struct hlist_node *node);

int cpuhp_setup_state_multi(int state, const char *name,
			    int (*arrives)(unsigned int cpu, struct hlist_node *node),
			    int (*leaves)(unsigned int cpu, struct hlist_node *node))
{
	cpu_arrives = arrives;
	cpu_leaves = leaves;
	return state;
}

int cpuhp_state_add_instance(int state, struct hlist_node *node)
{
	for (int cpu = 0; cpu < nr_cpu_ids; cpu++)
		assert(!cpu_arrives(cpu, node));
	return 0;
}

int cpuhp_state_remove_instance(int state, struct hlist_node *node)
{
	for (int cpu = 0; cpu < nr_cpu_ids; cpu++)
		assert(!cpu_leaves(cpu, node));
	return 0;
}

bool llist_add(struct llist_node *node, struct llist_head *head)
{
	struct llist_node *first = READ_ONCE(head->first);

	do
		node->next = first;
	while (!__atomic_compare_exchange_n(&head->first, &first, node, false, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED));
	return !first;
}

void flush_work(struct work_struct *work)
{
	if (xchg(&work->pending, false))
		work->func(work);
}

u64 rprof_cycles(void)
{
	static u64 now;

	return __atomic_add_fetch(&now, 10000, __ATOMIC_RELAXED);
}

bool copy_word(u64 *to, u64 address, size_t len)
{
	assert(len == sizeof(*to));
	if (address >= USER_BYTES)
		return false;
	*to = READ_ONCE(user_memory[address / 8]);
	return true;
}

static struct perf_context contexts[nr_cpu_ids];

static void install(struct perf_event *event, int flags)
{
	lockdep_assert_irqs_disabled();
	event->installed = flags ? event->address : 0;
}

struct perf_event *perf_event_create_kernel_counter(struct perf_event_attr *attr, int cpu,
						    struct task_struct *task,
						    void (*handler)(struct perf_event *event,
								    struct perf_sample_data *data,
								    struct pt_regs *regs),
						    void *context)
{
	static const struct pmu pmu = { install, install };
	struct perf_event *event = contexts[cpu].event_list;

	assert(!event[RPROF_MAX_WATCHES - 1].state);
	while (event->state)
		event++;
	*event = (struct perf_event){ .attr = *attr,
				      .pmu = &pmu,
				      .state = PERF_EVENT_STATE_ACTIVE,
				      .ctx = &contexts[cpu],
				      .overflow_handler = handler,
				      .overflow_handler_context = context };
	return event;
}

void user_write(u64 address, u64 word)
{
	WRITE_ONCE(user_memory[address / 8], word);
	for (int i = 0; i < RPROF_MAX_WATCHES; i++) {
		struct perf_event *event = &contexts[this_cpu].event_list[i];

		if (event->state && event->installed == address) {
			local_irq_disable();
			event->overflow_handler(event, NULL, &(struct pt_regs){});
			local_irq_enable();
		}
	}
}
