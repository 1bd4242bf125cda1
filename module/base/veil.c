// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads veiled pages: those that are resident, but that the kernel has made inaccessible. */
#include <linux/mm.h>

#include "base/port.h"

/* A hint lasts for about as many needless looks at the page tables as one fault would cost. */
#define HINT_LIFE 16

/* In reads, of which a hit may spend as many here as its budget has. */
#define WALK_COST 2
#define FAULT_COST 32

/* A page may be veiled, moved or unveiled under a read, but hardly twice. */
#define MAX_ATTEMPTS 3

/* In place of a table of PMDs: a page of a gigabyte, which NUMA balancing leaves alone. */
#define GIGANTIC ((pmd_t *)ERR_PTR(-E2BIG))

const u64 rprof_user_word_mask = RPROF_USER_WORD_MASK;

DEFINE_PER_CPU(u8, rprof_wariness);

/*
 * Nothing pins a veiled page, and freeing one needs no TLB flush that would wait for this CPU. So
 * what was loaded through a window is the target's only if this holds afterwards.
 */
static __always_inline bool holds(const struct rprof_window *window)
{
	/* Pairs with the kernel's freeing of the page, which comes after it changes the entry. */
	smp_rmb();
	return !window->entry || READ_ONCE(*window->entry) == window->value;
}

/* The page at @entry is veiled, and in the frame @pfn. @value is a copy of the entry. */
static __always_inline bool open_on(struct rprof_window *window, const void *entry,
				    const void *value, unsigned long pfn)
{
	window->at = (unsigned long)pfn_to_kaddr(pfn);
	window->entry = entry;
	window->value = *(const u64 *)value;
	return true;
}

static __always_inline bool open_on_pte(struct rprof_window *window, pte_t *ptep)
{
	const pte_t pte = READ_ONCE(*ptep);

	/* A special page may be a device's. */
	if (pte_present(pte))
		return !rprof_pte_faults(pte) ||
		       (pte_special(pte) ? !pte_protnone(pte) :
					   open_on(window, ptep, &pte, pte_pfn(pte)));
	if (pte_none(pte))
		return false;

	/* Nobody can write a page that migrates, and it is freed only after its entry is replaced. */
	return compat_leaf_migrates(compat_leaf_of_pte(pte)) &&
	       open_on(window, ptep, &pte, compat_leaf_pfn(compat_leaf_of_pte(pte)));
}

static bool open_on_huge_pmd(struct rprof_window *window, const pmd_t *pmdp, pmd_t pmd)
{
	const unsigned long index = pte_index(window->page);

	if (!pmd_present(pmd))
		return compat_leaf_migrates(compat_leaf_of_pmd(pmd)) &&
		       open_on(window, pmdp, &pmd,
			       compat_leaf_pfn(compat_leaf_of_pmd(pmd)) + index);
	return !rprof_pmd_faults(pmd) || (pfn_valid(pmd_pfn(pmd) + index) &&
					  open_on(window, pmdp, &pmd, pmd_pfn(pmd) + index));
}

static __always_inline bool open_on_pmd(struct rprof_window *window, const pmd_t *pmdp)
{
	pmd_t pmd = READ_ONCE(*pmdp);

	if (unlikely(!pmd_present(pmd) || pmd_leaf(pmd)))
		return !pmd_none(pmd) && open_on_huge_pmd(window, pmdp, pmd);
	return open_on_pte(window, pte_offset_kernel(&pmd, window->page));
}

static bool has_own_tables(void)
{
	return current->mm && rprof_own_memory_is_mapped();
}

/* As in get_user_pages_fast(), no page table is freed while interrupts are off. */
static noinline pmd_t *find_pmds(u64 page)
{
	pgd_t *pgdp, pgd;
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;

	lockdep_assert_irqs_disabled();
	pgdp = pgd_offset(current->mm, page);
	pgd = READ_ONCE(*pgdp);
	if (pgd_none(pgd))
		return NULL;
	p4dp = p4d_offset_lockless(pgdp, pgd, page);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d))
		return NULL;
	pudp = pud_offset_lockless(p4dp, p4d, page);
	pud = READ_ONCE(*pudp);
	if (!pud_present(pud))
		return NULL;
	return pud_leaf(pud) ? GIGANTIC : pmd_offset_lockless(pudp, pud, 0);
}

static __always_inline bool open_in(struct rprof_window *window, pmd_t *pmds, u64 page)
{
	*window = (struct rprof_window){ .page = page, .at = page };
	if (IS_ERR_OR_NULL(pmds))
		return pmds == GIGANTIC;
	return open_on_pmd(window, pmds + pmd_index(page));
}

bool rprof_is_swapped_out(u64 address)
{
	pmd_t *pmds = has_own_tables() ? find_pmds(address) : NULL, pmd;
	pte_t pte;

	if (IS_ERR_OR_NULL(pmds))
		return false;
	pmd = READ_ONCE(pmds[pmd_index(address)]);
	if (!pmd_present(pmd) || pmd_leaf(pmd))
		return false;
	pte = READ_ONCE(*pte_offset_kernel(&pmd, address));
	return !pte_none(pte) && !pte_present(pte);
}

static bool pay(struct rprof_memory *memory, u32 cost)
{
	if (memory->allowance < cost)
		return false;
	memory->allowance -= cost;
	return true;
}

static __always_inline void close_window(struct rprof_memory *memory, struct rprof_window *window)
{
	if (unlikely(window->page != RPROF_CLOSED) && !holds(window))
		memory->torn = true;
	window->page = RPROF_CLOSED;
	window->entry = NULL;
}

u64 rprof_window_open(struct rprof_memory *memory, u64 page)
{
	struct rprof_window *window = &memory->windows[rprof_window_slot(page)];
	u8 *hint = &memory->hints[(page >> PAGE_SHIFT) % RPROF_NR_HINTS];

	close_window(memory, window);
	if (!pay(memory, *hint ? WALK_COST : FAULT_COST))
		return 0;
	*hint -= !!*hint;
	if (!memory->pmds || memory->pmds_start != (page & PUD_MASK)) {
		memory->pmds = memory->from_user || has_own_tables() ? find_pmds(page) : NULL;
		memory->pmds_start = page & PUD_MASK;
	}
	if (!open_in(window, memory->pmds, page)) {
		window->page = RPROF_CLOSED;
		return 0;
	}

	if (window->entry) {
		*hint = HINT_LIFE;
		__this_cpu_write(rprof_wariness, HINT_LIFE);
	}
	memory->open |= BIT(rprof_window_slot(page));
	return window->at;
}

bool rprof_windows_hold(struct rprof_memory *memory)
{
	bool torn;

	for (unsigned long left = memory->open; left; left &= left - 1)
		if (unlikely(!holds(&memory->windows[__ffs(left)])))
			close_window(memory, &memory->windows[__ffs(left)]);
	torn = memory->torn;
	memory->torn = false;
	return !torn;
}

static __always_inline struct rprof_window *window_on(struct rprof_memory *memory, u64 address)
{
	struct rprof_window *window = &memory->windows[rprof_window_slot(address)];
	const u64 page = address & PAGE_MASK;

	if (likely(window->page == page && page))
		return pay(memory, 1) ? window : NULL;
	return rprof_window_open(memory, page) ? window : NULL;
}

/* The kernel's mapping has holes, so that copy may fault too. */
static bool copy_through(const struct rprof_window *window, void *to, u64 address, size_t len)
{
	if (!window->entry)
		return rprof_copy_plain(to, address, len);
	return !copy_from_kernel_nofault(to, (const void *)window->at + offset_in_page(address),
					 len) &&
	       holds(window);
}

static bool copy_in_hit(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		struct rprof_window *window = window_on(memory, address);

		if (!window)
			return false;
		if (copy_through(window, to, address, len))
			return true;
		close_window(memory, window);
		if (!pay(memory, FAULT_COST))
			break;
	}
	return false;
}

static bool copy_outside_hit(void *to, u64 address, size_t len)
{
	const u64 page = address & PAGE_MASK;
	struct rprof_window window;
	unsigned long flags;
	bool done = false;

	local_irq_save(flags);
	for (int attempt = 0; attempt < MAX_ATTEMPTS && !done; attempt++) {
		if (!has_own_tables() || !open_in(&window, find_pmds(page), page))
			break;
		done = copy_through(&window, to, address, len);
	}
	local_irq_restore(flags);
	return done;
}

bool rprof_copy_veiled(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	if (!rprof_is_user_range(address, len))
		return false;

	for (size_t done = 0, part; done < len; done += part) {
		const u64 from = address + done;

		part = min_t(size_t, len - done, PAGE_SIZE - offset_in_page(from));
		if (memory ? copy_in_hit(memory, to + done, from, part) :
			     copy_outside_hit(to + done, from, part))
			continue;
		/* A window that did not hold may have shown another process's page. */
		memset(to, 0, len);
		return false;
	}
	return true;
}

static noinline struct rprof_loaded load_by_copy(struct rprof_memory *memory, u64 address)
{
	u64 word = 0;
	const bool ok = rprof_copy_veiled(memory, &word, address, sizeof(word));

	return (struct rprof_loaded){ word, ok };
}

struct rprof_loaded rprof_load_veiled(struct rprof_memory *memory, u64 address)
{
	const struct rprof_window *window;
	u64 word;

	/* An unaligned word may lie in two pages. */
	if (unlikely(!memory || address % sizeof(word)))
		goto copy;
	window = window_on(memory, address);
	if (unlikely(!window))
		return (struct rprof_loaded){};
	if (unlikely(!window->entry))
		goto copy;

	__get_kernel_nofault(&word, window->at + offset_in_page(address), u64, copy);
	if (likely(holds(window)))
		return (struct rprof_loaded){ word, true };
copy:
	return load_by_copy(memory, address);
}
