/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Reads veiled pages: those that are resident, but that the kernel has made inaccessible.
 *
 * NUMA balancing veils a page until the process touches it, and migration while it copies the page.
 * On some processors, so does a fork.
 * A load from one faults, and handling that fault could sleep or move the page. So the page is found
 * in the page tables, which are only read, and loaded through the kernel's own mapping.
 */
#ifndef RPROF_BASE_VEIL_H
#define RPROF_BASE_VEIL_H

#include <linux/overflow.h>
#include <linux/percpu.h>
#include <asm/page.h>
#include <asm/processor.h>

/* In some kernels, access_ok() passes far more than userspace, and leaves it to a fault. */
static inline bool rprof_is_user_range(u64 address, size_t len)
{
	u64 end;

	return !check_add_overflow(address, (u64)len, &end) && end <= TASK_SIZE_MAX;
}

/* Where one page of the target can be loaded from, for as long as interrupts stay off. */
struct rprof_window {
	u64 page; /* or RPROF_CLOSED */
	u64 at; /* the page itself, unless it is veiled */
	const u64 *entry; /* in the page tables, of a veiled page; otherwise NULL */
	u64 value; /* of that entry */
};

#define RPROF_CLOSED 1
#define RPROF_WINDOW_SIZE PAGE_SIZE
#define RPROF_NR_WINDOWS 32
#define RPROF_NR_HINTS 4096

/* What one CPU's hits know of their targets' pages. A reader outside a hit has none. */
struct rprof_memory {
	u32 allowance; /* the work that this hit may still spend here */
	unsigned long open; /* a bit for each window that this hit has filled */
	bool from_user; /* so the current page tables are the target's */
	bool torn; /* one did not hold when it was closed */
	pmd_t *pmds; /* the table that this hit used last, or NULL */
	u64 pmds_start; /* the first address that it maps */
	struct rprof_window windows[RPROF_NR_WINDOWS];
	/* By page, modulo their number: not 0 if it was veiled of late, so that a load would fault. */
	u8 hints[RPROF_NR_HINTS];
};

/* Not 0 if this CPU has met a veiled page in its last few hits. Others skip the hints. */
DECLARE_PER_CPU(u8, rprof_wariness);

static __always_inline bool rprof_is_wary(void)
{
	return unlikely(raw_cpu_read(rprof_wariness));
}

static __always_inline bool rprof_is_hinted(const struct rprof_memory *memory, u64 address)
{
	return memory->hints[(address >> PAGE_SHIFT) % RPROF_NR_HINTS];
}

static __always_inline bool rprof_seems_veiled(const struct rprof_memory *memory, u64 address)
{
	/* Keeps the rest from being hoisted into the usual path. */
	barrier();
	return memory && rprof_is_hinted(memory, address);
}

/* A macro, so that the usual path does not even load @memory. */
#define rprof_may_be_veiled(memory, address) \
	(rprof_is_wary() && rprof_seems_veiled(memory, address))

/* Starts a hit that has @budget reads. Interrupts must stay off while it uses @memory. */
static inline void rprof_memory_begin(struct rprof_memory *memory, u32 budget, bool from_user)
{
	memory->from_user = from_user;
	memory->allowance = budget;
	memory->pmds = NULL;
	for (; unlikely(memory->open); memory->open &= memory->open - 1)
		memory->windows[__ffs(memory->open)].page = RPROF_CLOSED;
	if (rprof_is_wary())
		__this_cpu_dec(rprof_wariness);
}

struct rprof_loaded {
	u64 word;
	bool ok;
};

/* For an address in userspace whose load has faulted, or may. Page faults must be disabled. */
struct rprof_loaded rprof_load_veiled(struct rprof_memory *memory, u64 address);
bool rprof_copy_veiled(struct rprof_memory *memory, void *to, u64 address, size_t len);

/* Tells such a page from one that is not mapped. Interrupts must be off. */
bool rprof_is_swapped_out(u64 address);

static __always_inline unsigned long rprof_window_slot(u64 address)
{
	return (address >> PAGE_SHIFT) % RPROF_NR_WINDOWS;
}

/* Stores in *@at where a plain load can read @page, unless a window must be opened for that. */
static __always_inline bool rprof_window_find(const struct rprof_memory *memory, u64 page, u64 *at)
{
	const struct rprof_window *window = &memory->windows[rprof_window_slot(page)];

	*at = page;
	if (!rprof_is_hinted(memory, page))
		return true;
	*at = window->at;
	return window->page == page;
}

/* Returns that place, or 0. */
u64 rprof_window_open(struct rprof_memory *memory, u64 page);

/* Whether all that was loaded at such places, since the last call, was the target's. */
bool rprof_windows_hold(struct rprof_memory *memory);

#endif
