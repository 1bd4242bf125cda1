/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Reads veiled pages: those that are resident, but that the kernel has made inaccessible.
 *
 * NUMA balancing veils a page until the process touches it, and migration while it copies the page.
 * A load from one faults, and handling that fault could sleep or move the page. So the page is found
 * in the page tables, which are only read, and loaded through the kernel's own mapping.
 */
#ifndef RPROF_VEIL_H
#define RPROF_VEIL_H

#include <linux/percpu.h>
#include <asm/page.h>

/* Where one page of the target can be loaded from, for as long as interrupts stay off. */
struct rprof_window {
	u64 page;
	u64 at; /* the page itself, unless it is veiled */
	const u64 *entry; /* in the page tables, of a veiled page; otherwise NULL */
	u64 value; /* of that entry */
};

#define RPROF_WINDOW_SIZE PAGE_SIZE
#define RPROF_NR_WINDOWS 32
#define RPROF_NR_HINTS 4096

/* What one CPU's hits know of their targets' pages. A reader outside a hit has none. */
struct rprof_memory {
	u32 allowance; /* the work that this hit may still spend here */
	unsigned long open; /* a bit for each window that this hit has filled */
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

static __always_inline bool rprof_may_be_veiled(const struct rprof_memory *memory, u64 address)
{
	return rprof_is_wary() && memory && memory->hints[(address >> PAGE_SHIFT) % RPROF_NR_HINTS];
}

/* Starts a hit that has @budget reads. Interrupts must stay off while it uses @memory. */
static inline void rprof_memory_begin(struct rprof_memory *memory, u32 budget)
{
	memory->allowance = budget;
	memory->open = 0;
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

/* Moves @window to the page of @address. False if there is none. */
bool rprof_window_move(struct rprof_memory *memory, struct rprof_window *window, u64 address);

/*
 * Nothing pins a veiled page, and freeing one needs no TLB flush that would wait for this CPU. So
 * what was loaded through a window is the target's only if this holds afterwards.
 */
static __always_inline bool rprof_window_holds(const struct rprof_window *window)
{
	/* Pairs with the kernel's freeing of the page, which comes after it changes the entry. */
	smp_rmb();
	return !window->entry || READ_ONCE(*window->entry) == window->value;
}

#endif
