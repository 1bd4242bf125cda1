// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A new object. This source holds the event's state, and records what its watchpoints find. */
#include "buffers.h"
#include "session.h"
#include "source/alloc.h"

static struct rprof_alloc *to_alloc(struct rprof_source *source)
{
	return container_of(source, struct rprof_alloc, source);
}

struct rprof_alloc *rprof_alloc_of(struct rprof_session *session, u32 event)
{
	struct rprof_source *source;

	lockdep_assert_held(&session->lock);
	list_for_each_entry(source, &session->sources, node)
		if (source->ops == &rprof_alloc_ops && source->event == event)
			return to_alloc(source);
	return NULL;
}

static void add_fresh(struct rprof_alloc *alloc, struct rprof_heap *heap, u64 object)
{
	raw_spin_lock(&heap->lock);
	if (heap->nr_fresh < RPROF_MAX_FRESH) {
		heap->fresh[heap->nr_fresh] = object;
		WRITE_ONCE(heap->nr_fresh, heap->nr_fresh + 1);
	} else {
		rprof_alloc_count(alloc, alloc->config.free_event, missed, 1);
	}
	raw_spin_unlock(&heap->lock);
}

static struct rprof_field class_field(u64 flags, u64 klass)
{
	const char *hidden = rprof_hidden_class(flags, klass);

	if (hidden)
		return (struct rprof_field){ RPROF_FIELD_TEXT, .text = hidden };
	return (struct rprof_field){ RPROF_FIELD_REAL_CLASS, .word = klass };
}

void rprof_alloc_record(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit,
			struct rprof_pick pick)
{
	/* In the order of ctl/session/events/alloc.c. A Ruby that is not attached yet has no reader. */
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
	struct rprof_reader *r = rprof_hit_reader(hit);

	if (r) {
		const u64 ec = rprof_hit_ec(hit), flags = rprof_word(r, pick.object);

		fields[CLASS] = class_field(flags, rprof_word(r, pick.object + RBASIC_KLASS));
		fields[GENERATION].kind = RPROF_FIELD_INTEGER;
		fields[GENERATION].word = rprof_word(r, r->vm->gc_count);
		if (rprof_recover(r))
			fields[CLASS].kind = fields[GENERATION].kind = RPROF_FIELD_UNREADABLE;
		if (ec && heap->allocator.late_pc)
			hit->walker.late_pc = rprof_made_at_pc(r, ec, flags) && !r->failure;
		rprof_recover(r);
	}

	if (READ_ONCE(heap->allocated) && READ_ONCE(alloc->whole))
		rprof_alloc_count(alloc, alloc->source.event, seen, pick.weight);
	hit->weight = pick.weight;
	hit->key = pick.object;
	if (rprof_sample_fields(hit, fields, ARRAY_SIZE(fields)) && alloc->config.tracks)
		add_fresh(alloc, heap, pick.object);
	hit->context.fields = NULL;
}

void rprof_alloc_compare(struct rprof_alloc *alloc, struct rprof_heap *heap, struct rprof_hit *hit,
			 u64 noise)
{
	struct rprof_reader *r = rprof_hit_reader(hit);
	u64 ractor = 0, now;

	if (!r || !READ_ONCE(alloc->whole))
		return;
	if (heap->allocator.cache_counter)
		ractor = rprof_ractor(r, rprof_hit_ec(hit));

	raw_spin_lock(&heap->lock);
	now = rprof_allocated(r, &heap->allocator, ractor);
	if (!rprof_recover(r)) {
		/* Two Ractors may see different counts, so this can wrap. The sum is still right. */
		if (heap->allocated && now - heap->allocated > noise)
			rprof_alloc_count(alloc, alloc->source.event, expected,
					  now - heap->allocated);
		WRITE_ONCE(heap->allocated, now);
	}
	raw_spin_unlock(&heap->lock);
}

static const u64 *aims_of(struct rprof_lookout *lookout, const struct task_struct *task)
{
	struct rprof_alloc *alloc = container_of(lookout, struct rprof_alloc, lookout);
	const struct rprof_heap *heap;

	if (!rprof_may_be_target(&alloc->source.session->targets, task))
		return NULL;
	heap = xa_load(&alloc->heaps, task->tgid);
	return heap ? heap->picker.aims : NULL;
}

static void written(struct rprof_lookout *lookout, u64 address, struct pt_regs *regs)
{
	struct rprof_alloc *alloc = container_of(lookout, struct rprof_alloc, lookout);
	struct rprof_heap *heap = xa_load(&alloc->heaps, current->tgid);
	struct rprof_reader *r;
	struct rprof_hit hit;

	if (!heap || !rprof_hit_begin(&hit, &alloc->source, current, regs))
		return;
	r = rprof_hit_reader(&hit);
	if (r) {
		const u64 sweeps = rprof_sweeps(r);
		struct rprof_pick pick;

		raw_spin_lock(&heap->lock);
		pick = rprof_pick_written(&heap->picker, r, address, sweeps);
		raw_spin_unlock(&heap->lock);
		rprof_lookout_update(lookout);
		if (pick.object) {
			rprof_hit_mute(&hit);
			rprof_alloc_compare(alloc, heap, &hit, 0);
			rprof_alloc_record(alloc, heap, &hit, pick);
		}
	}
	rprof_hit_end(&hit);
}

static bool is_valid(const struct rprof_alloc_config *config)
{
	return config->period >= (config->watchpoints ? RPROF_MIN_WATCHED_PERIOD : 1) &&
	       config->period <= RPROF_MAX_PERIOD && config->watchpoints <= RPROF_MAX_AIMS &&
	       config->free_event < RPROF_MAX_EVENTS;
}

static int alloc_arm(struct rprof_source *source, struct genl_info *info)
{
	struct rprof_alloc *alloc = to_alloc(source);
	int err;

	if (GENL_REQ_ATTR_CHECK(info, RPROF_ATTR_ALLOC))
		return -EINVAL;
	if (rprof_alloc_of(source->session, source->event))
		return -EALREADY;
	nla_memcpy(&alloc->config, info->attrs[RPROF_ATTR_ALLOC], sizeof(alloc->config));
	if (!is_valid(&alloc->config)) {
		GENL_SET_ERR_MSG(info, "the period or the number of watchpoints is out of range");
		return -ERANGE;
	}

	err = rprof_heaps_start(alloc);
	if (err || !alloc->config.watchpoints)
		return err;
	alloc->lookout.aims_of = aims_of;
	alloc->lookout.written = written;
	err = rprof_lookout_open(&alloc->lookout, alloc->config.watchpoints);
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

	if (alloc->lookout.count)
		rprof_lookout_close(&alloc->lookout);
	rprof_heaps_stop(alloc);
}

const struct rprof_source_ops rprof_alloc_ops = {
	.size = sizeof(struct rprof_alloc),
	.arm = alloc_arm,
	.disarm = alloc_disarm,
	.release = alloc_release,
};
