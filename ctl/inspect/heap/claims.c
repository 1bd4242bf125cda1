// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps count of the resident bytes that nothing has claimed yet, for each page. */
#include <stdlib.h>
#include <unistd.h>

#include "inspect/heap/claims.h"
#include "lib/base.h"
#include "lib/proc.h"

/* Its counts would take half a gigabyte of addresses. A larger one is not looked into. */
#define MAX_MAPPING_BYTES (1ULL << 39)

/*
 * Reading an untouched page maps the kernel's page of zeros there. That is not part of the resident
 * size, yet looks like a page that a fork shares, so no more of those count than smaps knows of.
 */
static u32 *list_pages(int pagemap, const struct mapping *mapping, struct memory_runs *runs)
{
	struct range left = mapping->range;
	u32 *pages = xzalloc((left.end - left.start) / PAGE_BYTES * sizeof(*pages)), *page = pages;
	u64 entries[PAGEMAP_BATCH];
	u64 shared = (mapping->shared_clean + mapping->shared_dirty) / PAGE_BYTES;

	for (size_t count; (count = pagemap_read(pagemap, left, entries));) {
		for (size_t i = 0; i < count; i++) {
			const bool own = entries[i] & PAGEMAP_EXCLUSIVE;

			if (entries[i] & PAGEMAP_PRESENT && (own || shared)) {
				page[i] = PAGE_BYTES;
				shared -= !own;
			}
		}
		if (is_read_ahead(mapping))
			runs_add(runs, mapping, left.start, entries, count, false);
		page += count;
		left.start += count * PAGE_BYTES;
	}
	return pages;
}

bool claims_open(struct claims *claims, pid_t pid, struct memory_runs *runs)
{
	const int pagemap = proc_open(pid, "pagemap");

	*claims = (struct claims){};
	if (pagemap < 0)
		return false;
	claims->mappings = mappings_read(pid, "smaps");
	claims->accounts = xzalloc((claims->mappings.count + 1) * sizeof(*claims->accounts));
	for (size_t i = 0; i < claims->mappings.count; i++) {
		const struct mapping *mapping = &claims->mappings.list[i];

		claims->resident += mapping->resident;
		if (mapping->resident && mapping->kind != MAPPING_FILE &&
		    mapping->range.end - mapping->range.start <= MAX_MAPPING_BYTES)
			claims->accounts[i].unclaimed = list_pages(pagemap, mapping, runs);
		else if (is_read_ahead(mapping) && !mapping->resident && !mapping->swapped)
			runs_add_untouched(runs, mapping);
	}
	close(pagemap);
	return claims->resident;
}

void claims_close(struct claims *claims)
{
	for (size_t i = 0; i < claims->mappings.count; i++)
		free(claims->accounts[i].unclaimed);
	free(claims->accounts);
	free(claims->mappings.list);
}

static const struct mapping *mapping_at(const struct claims *claims, u64 address)
{
	return bsearch(&address, claims->mappings.list, claims->mappings.count,
		       sizeof(*claims->mappings.list), range_compare);
}

void claims_take(struct claims *claims, u64 start, u64 end, enum resident_part part)
{
	const struct mapping *mapping;

	start = RPROF_UNTAGGED(start);
	end = RPROF_UNTAGGED(end);
	for (; start < end && (mapping = mapping_at(claims, start)); start = mapping->range.end) {
		struct account *account = &claims->accounts[mapping - claims->mappings.list];
		const u64 stop = min_t(u64, end, mapping->range.end);

		for (u64 at = start, next; account->unclaimed && at < stop; at = next) {
			u32 *left = &account->unclaimed[(at - mapping->range.start) / PAGE_BYTES];
			u64 taken;

			next = min_t(u64, stop, (at | (PAGE_BYTES - 1)) + 1);
			taken = min_t(u64, *left, next - at);
			/* A write would make the counts of a sparse mapping take memory. */
			if (!taken)
				continue;
			*left -= taken;
			account->claimed += taken;
			claims->parts[part] += taken;
		}
	}
}

u64 claims_next_unclaimed(const struct claims *claims, u64 start, u64 end)
{
	while (start < end) {
		const struct mapping *mapping = mapping_at(claims, start);
		const u32 *pages =
			mapping ? claims->accounts[mapping - claims->mappings.list].unclaimed :
				  NULL;
		const u64 stop = mapping ? min_t(u64, end, mapping->range.end) : start + PAGE_BYTES;

		for (; pages && start < stop; start += PAGE_BYTES)
			if (pages[(start - mapping->range.start) / PAGE_BYTES] == PAGE_BYTES)
				return start;
		start = stop;
	}
	return end;
}
