// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A new object. This source holds the event's state, and records the objects that are picked. */
#include "alloc/alloc.h"
#include "hit/buffers.h"

static struct rprof_alloc *to_alloc(struct rprof_source *source)
{
	return container_of(source, struct rprof_alloc, source);
}

struct rprof_alloc *rprof_alloc_of(const struct list_head *sources, u32 event)
{
	struct rprof_source *source;

	list_for_each_entry(source, sources, node)
		if (source->ops == &rprof_alloc_ops && source->event == event)
			return to_alloc(source);
	return NULL;
}

static struct rprof_field class_field(u64 flags, u64 klass)
{
	const char *hidden = rprof_hidden_class(flags, klass);

	if (hidden)
		return (struct rprof_field){ RPROF_FIELD_TEXT, .text = hidden };
	return (struct rprof_field){ RPROF_FIELD_REAL_CLASS, .word = klass };
}

void rprof_alloc_record(struct rprof_alloc *alloc, struct rprof_heap *heap,
			struct rprof_ractor *ractor, struct rprof_hit *hit, struct rprof_pick pick)
{
	/* In the order of ctl/control/event/alloc.c. A Ruby that is not attached yet has no reader. */
	enum {
		ADDRESS,
		CLASS,
		BYTES,
		GENERATION
	};
	struct rprof_field fields[] = {
		[ADDRESS] = { RPROF_FIELD_ADDRESS, .word = pick.object },
		[CLASS] = { RPROF_FIELD_NIL },
		[BYTES] = { RPROF_FIELD_INTEGER, .word = pick.slot_size },
		[GENERATION] = { RPROF_FIELD_NIL },
	};
	const u64 *ring_full = &hit->cpu->losses[alloc->source.event].ring_full;
	const u64 lost_before = *ring_full;
	struct rprof_reader *r = rprof_hit_reader(hit);
	bool wanted;

	if (r) {
		const u64 ec = rprof_hit_ec(hit), flags = rprof_word(r, pick.object);

		fields[CLASS] = class_field(flags, rprof_word(r, pick.object + RBASIC_KLASS));
		fields[GENERATION].kind = RPROF_FIELD_INTEGER;
		fields[GENERATION].word = rprof_word(r, r->vm->gc_count);
		if (rprof_recover(r))
			fields[CLASS].kind = fields[GENERATION].kind = RPROF_FIELD_UNREADABLE;
		hit->walker.pc_is_saved = true;
		if (ec && heap->allocator.late_pc)
			hit->walker.late_pc = rprof_made_at_pc(r, ec, flags) && !r->failure;
		rprof_recover(r);
	}

	hit->weight = pick.weight;
	hit->key = pick.object;
	wanted = rprof_sample_fields(hit, fields, ARRAY_SIZE(fields));
	hit->context.fields = NULL;

	/* What the event's program rejects was seen. What is lost was not, and has no fate. */
	if (hit->skipped || *ring_full != lost_before)
		return;
	raw_spin_lock(&heap->lock);
	heap->seen += pick.weight;
	if (wanted && alloc->config.tracks && !rprof_fresh_add(&heap->ractors, ractor, pick.object))
		rprof_alloc_count(alloc, alloc->config.free_event, missed, 1);
	raw_spin_unlock(&heap->lock);
}

/*
 * Some Rubies count a move as an allocation. It shows as a collection in which the count has grown by
 * more than a page of each size has slots. The stretch that holds it cannot be compared.
 */
static bool has_compacted(const struct rprof_heap *heap, u64 allocated, u64 gc_count)
{
	const s64 most = 2 * heap->allocator.page_bytes / RPROF_BASE_SLOT;

	return gc_count != heap->gc_count && (s64)(allocated - heap->allocated) > most;
}

void rprof_alloc_compare(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit,
			 u64 noise)
{
	struct rprof_reader *r = rprof_hit_reader(hit);
	u64 ractor = 0, now, gc_count;

	if (!r || !READ_ONCE(alloc->whole))
		return;
	if (heap->allocator.cache_counter)
		ractor = rprof_ractor(r, rprof_hit_ec(hit));

	raw_spin_lock(&heap->lock);
	now = rprof_allocated(r, &heap->allocator, ractor);
	gc_count = rprof_word(r, r->vm->gc_count);
	if (!rprof_recover(r)) {
		if (has_compacted(heap, now, gc_count))
			heap->allocated = 0;
		/* Two Ractors may see different counts, so this can wrap. The sum is still right. */
		if (heap->allocated && now - heap->allocated > noise)
			rprof_alloc_count(alloc, alloc->source.event, expected,
					  now - heap->allocated);
		if (heap->allocated)
			rprof_alloc_count(alloc, alloc->source.event, seen, heap->seen);
		heap->allocated = now;
		heap->gc_count = gc_count;
		heap->seen = 0;
	}
	raw_spin_unlock(&heap->lock);
}

static bool is_valid(const struct rprof_alloc_config *config)
{
	return config->period >= (config->watchpoints ? RPROF_MIN_WATCHED_PERIOD : 1) &&
	       config->period <= RPROF_MAX_PERIOD && config->watchpoints <= RPROF_MAX_AIMS &&
	       config->free_event < RPROF_MAX_EVENTS;
}

static int alloc_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct rprof_alloc *alloc = to_alloc(source);
	int err;

	if (rprof_alloc_of(request->siblings, source->event)) {
		request->refusal = "the event is armed already";
		return -EALREADY;
	}
	alloc->config = request->alloc;
	if (!is_valid(&alloc->config)) {
		request->refusal = "the period or the number of watchpoints is out of range";
		return -ERANGE;
	}

	err = rprof_heaps_start(alloc);
	if (err || !alloc->config.watchpoints)
		return err;
	err = rprof_aims_start(alloc);
	if (err)
		rprof_heaps_stop(alloc);
	return err;
}

/* The event's uprobes use all of this until they are gone, so it stays until the release. */
static void alloc_disarm(struct rprof_source *source)
{
}

static void alloc_release(struct rprof_source *source)
{
	struct rprof_alloc *alloc = to_alloc(source);

	if (alloc->config.watchpoints)
		rprof_aims_stop(alloc);
	rprof_heaps_stop(alloc);
}

const struct rprof_source_ops rprof_alloc_ops = {
	.size = sizeof(struct rprof_alloc),
	.needs = RPROF_NEEDS(ALLOC),
	.price = RPROF_TRAP_WATCHPOINT,
	.arm = alloc_arm,
	.disarm = alloc_disarm,
	.release = alloc_release,
};
