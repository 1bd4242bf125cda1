// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* RCU and the xarray, for race_test.c. */
#include "kernel.h"

/* A grace period is one turn of its writer. Readers order nothing among themselves. */
static pthread_rwlock_t readers = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static __thread unsigned int nesting;
static struct rcu_head *given_up;

void rcu_read_lock(void)
{
	if (!nesting++)
		pthread_rwlock_rdlock(&readers);
}

void rcu_read_unlock(void)
{
	if (!--nesting)
		pthread_rwlock_unlock(&readers);
}

void free_later(struct rcu_head *head, void *block)
{
	head->block = block;
	head->next = READ_ONCE(given_up);
	while (!__atomic_compare_exchange_n(&given_up, &head->next, head, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
}

unsigned int rcu_barrier(void)
{
	struct rcu_head *head = __atomic_exchange_n(&given_up, NULL, __ATOMIC_ACQUIRE), *next;
	unsigned int count = 0;

	pthread_rwlock_wrlock(&readers);
	pthread_rwlock_unlock(&readers);
	for (; head; head = next, count++) {
		next = head->next;
		free(head->block);
	}
	return count;
}

/* Only an entry that is there has anything to order. */
void *xa_load(struct xarray *xa, unsigned long index)
{
	assert(index < XA_ENTRIES);
	return READ_ONCE(xa->entries[index]) ? rprof_load_acquire(&xa->entries[index]) : NULL;
}

void *xa_find(struct xarray *xa, unsigned long *index, unsigned long last, int filter)
{
	for (unsigned long at = *index; at <= last && at < XA_ENTRIES; at++) {
		void *entry = xa_load(xa, at);

		if (entry) {
			*index = at;
			return entry;
		}
	}
	return NULL;
}

void *__xa_store(struct xarray *xa, unsigned long index, void *entry, int gfp)
{
	void *old = xa_load(xa, index);

	rprof_store_release(&xa->entries[index], entry);
	return old;
}

void *xa_store(struct xarray *xa, unsigned long index, void *entry, int gfp)
{
	void *old;

	xa_lock(xa);
	old = __xa_store(xa, index, entry, gfp);
	xa_unlock(xa);
	return old;
}
