// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A call of one Ruby method: a watchpoint on the bytecode word that bears its call event.
 *
 * The interpreter reads that word to run it, with the frame pushed and every argument in place.
 * A retry of the whole body runs it again, and so counts as a call, as it does for a TracePoint.
 */
#include "source/watch.h"

struct method_source {
	struct rprof_watch watch;
	struct rprof_method method;
};

/* The GC, a JIT and the disassembler read bytecode too. */
static bool in_interpreter(const struct rprof_method *method, u64 ip)
{
	return ip - method->interpreter[0].start < method->interpreter[0].size ||
	       ip - method->interpreter[1].start < method->interpreter[1].size;
}

/* Between a redefinition and the collector's next look, the memory may be anything's. */
static bool runs_other_code(struct rprof_hit *hit, const struct rprof_method *method)
{
	struct rprof_reader *r = &hit->walker.reader;
	const struct rprof_layout *l;
	u64 cfp, body;
	bool other;

	if (!rprof_hit_ec(hit))
		return false;
	l = &r->vm->layout;
	cfp = rprof_word(r, hit->context.ec + l->ec_cfp);
	body = rprof_iseq_body(r, rprof_word(r, cfp + l->cfp_iseq));
	other = rprof_word(r, body + l->body_encoded) != method->bytecode;

	/* One block can be the body of many methods, and be called as a plain block too. */
	if (!other && method->definition) {
		u64 cme = rprof_word(r, rprof_word(r, cfp + l->cfp_ep) + ENV_ME_CREF);

		other = (rprof_flags(r, cme) & IMEMO_MASK) != IMEMO_MENT ||
			rprof_word(r, cme + l->me_def) != method->definition;
	}
	return !rprof_recover(r) && other;
}

static void method_hit(struct rprof_hit *hit)
{
	const struct rprof_method *method =
		&container_of(hit->source, struct method_source, watch.source)->method;

	hit->context.at_entry = true;
	if (in_interpreter(method, instruction_pointer(hit->regs)) && rprof_hit_wanted(hit) &&
	    !runs_other_code(hit, method))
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
