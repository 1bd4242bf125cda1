// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads veiled pages: those that are resident, but that the kernel has made inaccessible. */
#include <linux/mm.h>
#include <linux/swap.h>
#include <linux/swapops.h>

#include "core/port.h"

/* A hint lasts for about as many needless looks at the page tables as one fault would cost. */
#define HINT_LIFE 16

/* In reads, of which a hit may spend as many here as its budget has. */
#define WALK_COST 2
#define FAULT_COST 32

/* A page may be veiled, moved or unveiled under a read, but hardly twice. */
#define MAX_ATTEMPTS 3

const u64 rprof_user_word_mask = RPROF_USER_WORD_MASK;

DEFINE_PER_CPU(u8, rprof_wariness);

/* The page at @entry is veiled, and in the frame @pfn. */
static bool open_on(struct rprof_window *window, const void *entry, u64 value, unsigned long pfn)
{
	window->at = (unsigned long)pfn_to_kaddr(pfn);
	window->entry = entry;
	window->value = value;
	return pfn_valid(pfn);
}

static bool open_on_pte(struct rprof_window *window, pte_t *ptep)
{
	const pte_t pte = READ_ONCE(*ptep);
	swp_entry_t entry;

	/* A special page may be a device's. */
	if (pte_present(pte))
		return !pte_protnone(pte) ||
		       (!pte_special(pte) && open_on(window, ptep, pte_val(pte), pte_pfn(pte)));
	if (pte_none(pte))
		return false;

	/* Nobody can write a page that migrates, and it is freed only after its entry is replaced. */
	entry = pte_to_swp_entry(pte);
	return is_migration_entry(entry) &&
	       open_on(window, ptep, pte_val(pte), swp_offset_pfn(entry));
}

static bool open_on_pmd(struct rprof_window *window, pmd_t *pmdp)
{
	const unsigned long index = pte_index(window->page);
	pmd_t pmd = READ_ONCE(*pmdp);

	if (pmd_none(pmd))
		return false;
	if (!pmd_present(pmd))
		return is_pmd_migration_entry(pmd) &&
		       open_on(window, pmdp, pmd_val(pmd),
			       swp_offset_pfn(pmd_to_swp_entry(pmd)) + index);
	if (pmd_leaf(pmd))
		return !pmd_protnone(pmd) ||
		       open_on(window, pmdp, pmd_val(pmd), pmd_pfn(pmd) + index);
	return open_on_pte(window, pte_offset_kernel(&pmd, window->page));
}

/* As in get_user_pages_fast(), no page table is freed while interrupts are off. */
static bool open_window(struct rprof_window *window, u64 page)
{
	struct mm_struct *mm = current->mm;
	pgd_t *pgdp, pgd;
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;

	lockdep_assert_irqs_disabled();
	*window = (struct rprof_window){ .page = page, .at = page };
	if (!mm || !rprof_own_memory_is_mapped())
		return false;

	pgdp = pgd_offset(mm, page);
	pgd = READ_ONCE(*pgdp);
	if (pgd_none(pgd))
		return false;
	p4dp = p4d_offset_lockless(pgdp, pgd, page);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d))
		return false;
	pudp = pud_offset_lockless(p4dp, p4d, page);
	pud = READ_ONCE(*pudp);
	if (!pud_present(pud))
		return false;
	return pud_leaf(pud) || open_on_pmd(window, pmd_offset_lockless(pudp, pud, page));
}

static bool pay(struct rprof_memory *memory, u32 cost)
{
	if (memory->allowance < cost)
		return false;
	memory->allowance -= cost;
	return true;
}

static unsigned int slot_of(u64 address)
{
	return (address >> PAGE_SHIFT) % RPROF_NR_WINDOWS;
}

static noinline bool fill_window(struct rprof_memory *memory, u64 page)
{
	struct rprof_window *window = &memory->windows[slot_of(page)];
	u8 *hint = &memory->hints[(page >> PAGE_SHIFT) % RPROF_NR_HINTS];
	const bool hinted = *hint;

	__clear_bit(slot_of(page), &memory->open);
	if (!pay(memory, hinted ? WALK_COST : FAULT_COST))
		return false;
	*hint -= hinted;
	if (!open_window(window, page))
		return false;

	if (window->entry) {
		*hint = HINT_LIFE;
		__this_cpu_write(rprof_wariness, HINT_LIFE);
	}
	__set_bit(slot_of(page), &memory->open);
	return true;
}

/* NULL if the page is not there, or the allowance is spent. */
static __always_inline const struct rprof_window *window_on(struct rprof_memory *memory,
							    u64 address)
{
	const struct rprof_window *window = &memory->windows[slot_of(address)];
	const u64 page = address & PAGE_MASK;

	if (likely(memory->open & BIT(slot_of(address)) && window->page == page))
		return pay(memory, 1) ? window : NULL;
	return fill_window(memory, page) ? window : NULL;
}

bool rprof_window_move(struct rprof_memory *memory, struct rprof_window *window, u64 address)
{
	const u64 page = address & PAGE_MASK;
	const struct rprof_window *found;

	if (!rprof_may_be_veiled(memory, address)) {
		*window = (struct rprof_window){ .page = page, .at = page };
		return true;
	}
	found = window_on(memory, address);
	if (found)
		*window = *found;
	return found;
}

/* The kernel's mapping has holes, so that copy may fault too. */
static bool copy_through(const struct rprof_window *window, void *to, u64 address, size_t len)
{
	if (!window->entry)
		return rprof_copy_plain(to, address, len);
	return !copy_from_kernel_nofault(to, (const void *)window->at + offset_in_page(address),
					 len) &&
	       rprof_window_holds(window);
}

static bool copy_in_hit(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		const struct rprof_window *window = window_on(memory, address);

		if (!window)
			return false;
		if (copy_through(window, to, address, len))
			return true;
		__clear_bit(slot_of(address), &memory->open);
		if (!pay(memory, FAULT_COST))
			break;
	}
	return false;
}

static bool copy_outside_hit(void *to, u64 address, size_t len)
{
	struct rprof_window window;
	unsigned long flags;
	bool done = false;

	local_irq_save(flags);
	for (int attempt = 0; attempt < MAX_ATTEMPTS && !done; attempt++) {
		if (!open_window(&window, address & PAGE_MASK))
			break;
		done = copy_through(&window, to, address, len);
	}
	local_irq_restore(flags);
	return done;
}

bool rprof_copy_veiled(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	if (!access_ok((const void __user *)address, len))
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
	if (likely(rprof_window_holds(window)))
		return (struct rprof_loaded){ word, true };
copy:
	return load_by_copy(memory, address);
}
