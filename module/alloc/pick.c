// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Picks the objects to record, each with a known chance, whatever the program does. */
#include "alloc/pick.h"

/* A list's heat falls by this fraction at each refill of any list. */
#define COOLING 16
/* What all the heat buys in a draw, where each list has one ticket anyway. */
#define HEAT_TICKETS 3

/* SplitMix64. */
static u32 random_below(struct rprof_picker *picker, u32 limit)
{
	u64 x = picker->random += 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return (x ^ x >> 31) % limit;
}

static void take_stride(struct rprof_picker *picker, struct rprof_stride *stride)
{
	const u32 place = random_below(picker, picker->period);

	stride->skip = stride->rest + place;
	stride->rest = picker->period - 1 - place;
}

void rprof_picker_init(struct rprof_picker *picker, u32 period, u64 seed)
{
	picker->random = seed;
	picker->period = period;
	take_stride(picker, &picker->stride);
}

bool rprof_pick_birth(struct rprof_picker *picker)
{
	if (picker->stride.skip--)
		return false;
	take_stride(picker, &picker->stride);
	return true;
}

static bool has_picks(const struct rprof_list *list)
{
	return list->next < list->count;
}

/* A free slot's link to the next is where its object's class will be. */
static u64 next_aim(const struct rprof_list *list)
{
	return has_picks(list) ? list->body + list->picks[list->next] + RBASIC_KLASS : 0;
}

static void set_aim(struct rprof_picker *picker, u32 aim, u64 word)
{
	rprof_store_release(&picker->aims[aim], word);
}

/* A sweep takes the lists back, and may release their pages. */
static bool forget_if_swept(struct rprof_picker *picker, u64 sweeps)
{
	u32 i;

	if (picker->sweeps == sweeps)
		return false;
	picker->sweeps = sweeps;
	for (i = 0; i < picker->nr_lists; i++)
		picker->lists[i].count = 0;
	for (i = 0; i < RPROF_MAX_AIMS; i++)
		set_aim(picker, i, 0);
	return true;
}

static struct rprof_list *list_of(struct rprof_picker *picker, u32 slot_size)
{
	struct rprof_list *list, *coldest = picker->lists;

	for (list = picker->lists; list < picker->lists + picker->nr_lists; list++) {
		if (list->slot_size == slot_size)
			return list;
		if (list->heat < coldest->heat)
			coldest = list;
	}
	if (picker->nr_lists < RPROF_MAX_POOLS)
		picker->nr_lists++;
	else
		list = coldest;

	*list = (struct rprof_list){ .slot_size = slot_size };
	take_stride(picker, &list->stride);
	return list;
}

/* The slot @count links after @slot, or 0. */
static u64 follow_links(struct rprof_reader *r, u64 slot, u32 count)
{
	if (!rprof_peek_begin())
		return 0;
	for (; count && slot; count--)
		rprof_peek(r->memory, slot, slot + RBASIC_KLASS, fault);
	rprof_peek_end();
	return slot;
fault:
	rprof_peek_end();
	return 0;
}

/* The count of free slots has 16 bits, which bounds the links followed. */
static void pick_slots(struct rprof_picker *picker, struct rprof_reader *r, struct rprof_list *list,
		       const struct rprof_page *page)
{
	u64 slot = page->freelist;
	u32 left = page->free_slots;

	list->body = page->body;
	list->next = 0;
	list->count = 0;
	while (list->stride.skip < left) {
		/* After the first, a step starts from the last pick. */
		slot = follow_links(r, slot, list->stride.skip + (left < page->free_slots));
		left -= list->stride.skip + 1;
		take_stride(picker, &list->stride);
		if (slot - page->body > (u16)~0U || list->count == RPROF_MAX_PICKS)
			return;
		list->links[list->count] = rprof_word(r, slot + RBASIC_KLASS);
		rprof_recover(r);
		list->picks[list->count++] = slot - page->body;
	}
	list->stride.skip -= left;
}

/* Passes the picks that became objects while nothing watched them. */
static void catch_up(struct rprof_reader *r, struct rprof_list *list)
{
	while (has_picks(list) &&
	       (rprof_word(r, list->body + list->picks[list->next]) || rprof_recover(r)))
		list->next++;
}

static void watch(struct rprof_picker *picker, u32 aim, struct rprof_list *list, u64 weight)
{
	list->weight = weight;
	picker->aimed_lists[aim] = list - picker->lists;
	set_aim(picker, aim, next_aim(list));
}

static u32 tickets(const struct rprof_list *list, u64 all_heat)
{
	return 1 + HEAT_TICKETS * (u64)list->heat / (all_heat + 1);
}

static void draw_lots(struct rprof_picker *picker, u32 aim, struct rprof_list **lists, u32 count)
{
	u32 all_tickets = 0, lot, own, i;
	u64 all_heat = 0;

	for (i = 0; i < count; i++)
		all_heat += lists[i]->heat;
	for (i = 0; i < count; i++)
		all_tickets += tickets(lists[i], all_heat);

	lot = random_below(picker, all_tickets);
	for (i = 0; lot >= (own = tickets(lists[i], all_heat)); i++)
		lot -= own;
	watch(picker, aim, lists[i], ((u64)picker->period * all_tickets + own / 2) / own);
}

/*
 * Only a refill does this, since when one comes does not depend on what was watched. A new draw
 * after each hit would give the lists that hit least more than their chance.
 */
static void aim_anew(struct rprof_picker *picker, u32 nr_aims, struct rprof_list **lists, u32 count)
{
	u32 aim, hottest, i;

	for (aim = 0; aim < RPROF_MAX_AIMS; aim++) {
		if (!count || aim >= nr_aims) {
			set_aim(picker, aim, 0);
		} else if (aim + 1 == nr_aims) {
			draw_lots(picker, aim, lists, count);
		} else {
			for (hottest = 0, i = 1; i < count; i++)
				if (lists[i]->heat > lists[hottest]->heat)
					hottest = i;
			watch(picker, aim, lists[hottest], picker->period);
			lists[hottest] = lists[--count];
		}
	}
}

void rprof_pick_refill(struct rprof_picker *picker, struct rprof_reader *r,
		       const struct rprof_page *page, u32 nr_aims, u64 sweeps)
{
	struct rprof_list *waiting[RPROF_MAX_POOLS], *list, *refilled;
	u32 count = 0;

	forget_if_swept(picker, sweeps);
	refilled = list_of(picker, page->slot_size);
	refilled->heat += page->free_slots;
	pick_slots(picker, r, refilled, page);

	for (list = picker->lists; list < picker->lists + picker->nr_lists; list++) {
		list->heat -= list->heat / COOLING;
		if (list != refilled)
			catch_up(r, list);
		if (has_picks(list))
			waiting[count++] = list;
	}
	aim_anew(picker, nr_aims, waiting, count);
}

u32 rprof_pick_aim(const struct rprof_picker *picker, u64 word)
{
	u32 aim = 0;

	while (aim < RPROF_MAX_AIMS && picker->aims[aim] != word)
		aim++;
	return aim;
}

struct rprof_pick rprof_pick_written(struct rprof_picker *picker, struct rprof_reader *r, u64 word,
				     u64 sweeps)
{
	const u32 aim = rprof_pick_aim(picker, word);
	struct rprof_list *list;
	u64 slot;

	if (!word || aim == RPROF_MAX_AIMS || forget_if_swept(picker, sweeps))
		return (struct rprof_pick){};

	list = &picker->lists[picker->aimed_lists[aim]];
	slot = list->body + list->picks[list->next];
	if (!rprof_word(r, slot)) {
		/* A compiler may write the class first. If the link is intact, nothing was written. */
		if ((u16)rprof_word(r, slot + RBASIC_KLASS) != list->links[list->next])
			set_aim(picker, aim, slot);
		rprof_recover(r);
		return (struct rprof_pick){};
	}

	list->next++;
	set_aim(picker, aim, next_aim(list));
	return (struct rprof_pick){ slot, list->weight, list->slot_size };
}
