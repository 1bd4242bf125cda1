// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A call of one Ruby method.
 *
 * For the interpreter there is a watchpoint on the bytecode word that bears the call event. It reads
 * that word to run it, with the frame pushed and every argument in place. A retry of the whole body
 * runs it again, and so counts as a call, as it does for a TracePoint.
 *
 * YJIT's code reads no bytecode, so each block by which it enters the method has a breakpoint.
 */
#include <linux/hash.h>

#include "source/entry.h"
#include "source/watch.h"

/* A thread needs its slot for a few instructions. Two that share one then count a call twice. */
#define ENTERED_BITS 8

/* The call that each thread last began in a block, which may hand it to the interpreter at once. */
static unsigned long entered[1 << ENTERED_BITS];

struct method_source {
	struct rprof_watch watch;
	struct rprof_method method;
};

/* The frame that is being entered; 0 if that cannot be read. */
static u64 new_frame(struct rprof_hit *hit)
{
	struct rprof_reader *r = &hit->walker.reader;
	const u64 ec = rprof_hit_ec(hit);
	const u64 cfp = ec ? rprof_word(r, ec + r->vm->layout.ec_cfp) : 0;

	return rprof_recover(r) ? 0 : cfp;
}

/* Between a redefinition and the collector's next look, the memory may be anything's. */
static bool runs_other_code(struct rprof_reader *r, u64 cfp, u64 bytecode, u64 definition)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 body = rprof_iseq_body(r, rprof_word(r, cfp + l->cfp_iseq));
	bool other = rprof_word(r, body + l->body_encoded) != bytecode;

	/* One block can be the body of many methods, and be called as a plain block too. */
	if (!other && definition)
		other = rprof_definition_of(r, cfp) != definition;
	return !rprof_recover(r) && other;
}

/*
 * Tells a call that compiled code has made or taken from the next one at the same depth, unless that
 * comes from the same place, and so goes the same way. 0 for one that only the interpreter has had.
 */
static unsigned long call_mark(struct rprof_hit *hit, u64 cfp)
{
	struct rprof_reader *r = &hit->walker.reader;
	u64 origin, self;

	if (!cfp)
		return 0;
	origin = rprof_word(r, cfp + r->vm->layout.cfp_jit_return);
	self = rprof_word(r, cfp + r->vm->layout.cfp_self);
	return rprof_recover(r) || !origin ? 0 : rprof_hash(rprof_hash(cfp, origin), self);
}

static unsigned long *entered_slot(const struct rprof_hit *hit)
{
	return &entered[hash_long(rprof_hit_thread(hit), ENTERED_BITS)];
}

static bool was_counted(struct rprof_hit *hit)
{
	const unsigned long mark = call_mark(hit, new_frame(hit));

	if (!mark || READ_ONCE(*entered_slot(hit)) != mark)
		return false;
	WRITE_ONCE(*entered_slot(hit), 0);
	return true;
}

static void method_hit(struct rprof_hit *hit)
{
	const struct rprof_method *method =
		&container_of(hit->source, struct method_source, watch.source)->method;
	const u64 ip = instruction_pointer(hit->regs);
	u64 cfp;

	/* The GC, a JIT and the disassembler read bytecode too. */
	if (!rprof_in_range(method->interpreter[0], ip) &&
	    !rprof_in_range(method->interpreter[1], ip)) {
		WRITE_ONCE(hit->target->stirs, READ_ONCE(hit->target->stirs) + 1);
		rprof_hit_tell(hit);
		return;
	}
	if (rprof_space_of(hit->target) && was_counted(hit))
		return;

	hit->context.at_entry = true;
	hit->walker.pc_is_saved = true;
	if (!rprof_hit_wanted(hit))
		return;
	cfp = new_frame(hit);
	if (!cfp ||
	    !runs_other_code(&hit->walker.reader, cfp, method->bytecode, method->definition))
		rprof_hit_record(hit);
}

static int method_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct method_source *self = container_of(source, struct method_source, watch.source);

	self->method = request->method;
	return rprof_watch_arm(source, request, HW_BREAKPOINT_RW);
}

const struct rprof_source_ops rprof_method_ops = {
	.size = sizeof(struct method_source),
	.needs = RPROF_NEEDS(PID) | RPROF_NEEDS(ADDRESS) | RPROF_NEEDS(METHOD),
	.arm = method_arm,
	RPROF_WATCH_OPS,
	.hit = method_hit,
};

struct compiled_source {
	struct rprof_watch watch;
	u64 address;
};

static const struct rprof_entry *entry_in(const struct rprof_watch *watch,
					  const struct rprof_target *target)
{
	return rprof_entry_of(target, watch->source.event,
			      container_of(watch, struct compiled_source, watch)->address);
}

static void compiled_hit(struct rprof_hit *hit)
{
	const struct rprof_entry *entry =
		entry_in(container_of(hit->source, struct rprof_watch, source), hit->target);
	const u64 cfp = entry ? new_frame(hit) : 0;
	u64 held[RPROF_MAX_HELD];
	int i;

	if (!entry ||
	    (cfp && runs_other_code(&hit->walker.reader, cfp, entry->bytecode, entry->definition)))
		return;
	WRITE_ONCE(*entered_slot(hit), call_mark(hit, cfp));

	for (i = 0; i < RPROF_MAX_HELD; i++)
		held[i] = regs_get_register(hit->regs, 8 * entry->held[i].reg);
	hit->context.at_entry = true;
	hit->context.entry = entry;
	hit->context.held = held;
	rprof_sample(hit);
}

static bool is_entry_in(const struct rprof_watch *watch, const struct rprof_target *target)
{
	return entry_in(watch, target);
}

static int compiled_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct compiled_source *self = container_of(source, struct compiled_source, watch.source);

	self->address = request->address;
	self->watch.is_for = is_entry_in;
	return rprof_watch_arm(source, request, HW_BREAKPOINT_X);
}

const struct rprof_source_ops rprof_compiled_ops = {
	.size = sizeof(struct compiled_source),
	.needs = RPROF_NEEDS(PID) | RPROF_NEEDS(ADDRESS),
	.arm = compiled_arm,
	RPROF_WATCH_OPS,
	.remap = rprof_watch_review,
	.hit = compiled_hit,
};
