// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The one sampling function. */
#include <linux/pid_namespace.h>
#include <linux/sched/task_stack.h>
#include <linux/timekeeping.h>

#include "hit/buffers.h"
#include "hit/process.h"
#include "hit/sample.h"
#include "ruby/thread.h"

/*
 * The reads that one sample may spend on new frames and on EP chains: enough for about 4,000
 * frames never seen before. This is what bounds the time with interrupts off. It counts reads and
 * not time, so a VM in slow device memory makes that longer.
 */
#define READ_BUDGET 262144
/* The same for a hit that holds up other CPUs too: about 60 such frames. */
#define HURRIED_BUDGET 4096

/* And its native frames. */
#define HURRIED_NATIVE 256

/* Early enough that a collector that is slow to wake still finds room. */
#define DOORBELL_LEVEL (RPROF_RING_SIZE / 4)

/* Another thread may be renaming this one, so the NUL is not relied on. */
static u32 task_name(u64 *to)
{
	u32 i, len;

	memcpy(to, current->comm, TASK_COMM_LEN);
	for (i = 0; i < TASK_COMM_LEN / 8; i++) {
		len = rprof_bytes_before_nul(to[i]);
		if (len < 8) {
			to[i] &= RPROF_FIRST_BYTES(len);
			return 8 * i + len;
		}
	}
	return TASK_COMM_LEN;
}

#define count_loss(hit, counter, n) \
	this_cpu_add((hit)->source->sampler->cpus->losses[(hit)->source->event].counter, n)

bool rprof_hit_begin(struct rprof_hit *hit, const struct rprof_source *source,
		     struct task_struct *task, struct pt_regs *regs)
{
	struct rprof_sampler *sampler = source->sampler;
	struct rprof_target *target;
	struct rprof_cpu *cpu;
	unsigned long flags;

	if (!rprof_may_be_target(&sampler->targets, task))
		return false;

	/* With interrupts off a tick waits its turn, only a kprobe can nest, and RCU frees nothing. */
	local_irq_save(flags);
	cpu = this_cpu_ptr(sampler->cpus);
	target = rprof_recent_target(&sampler->targets, &cpu->recent, task);
	if (!target || target->state == RPROF_TARGET_IGNORED)
		goto out;
	if (unlikely(cpu->busy)) {
		this_cpu_inc(sampler->cpus->losses[source->event].nested);
		goto out;
	}
	cpu->busy = true;
	/* This has the compiler barrier that keeps the flag's two stores around the work. */
	pagefault_disable();

	*hit = (struct rprof_hit){
		.source = source,
		.task = task,
		.regs = regs,
		.target = target,
		.cpu = cpu,
		.irq_flags = flags,
	};
	hit->began = rprof_cycles();
	return true;
out:
	local_irq_restore(flags);
	return false;
}

/* Two CPUs may count one hint between them, but any change will do. */
static noinline void tell_hint(struct rprof_hit *hit)
{
	WRITE_ONCE(hit->target->hints, READ_ONCE(hit->target->hints) + 1);
	rprof_hit_tell(hit);
}

u64 rprof_hit_end(struct rprof_hit *hit)
{
	struct rprof_meter __percpu *meter = hit->source->meter;
	const u64 spent = rprof_cycles() - hit->began;

	__this_cpu_inc(meter->usage.hits);
	__this_cpu_add(meter->usage.spent, spent);
	if (unlikely(hit->pace))
		rprof_meter_charge(this_cpu_ptr(meter), hit->pace, hit->began, spent);

	if (unlikely(hit->walker.hint))
		tell_hint(hit);
	if (unlikely(hit->muted))
		rprof_unmute_watchpoints();
	pagefault_enable();
	barrier();
	hit->cpu->busy = false;
	local_irq_restore(hit->irq_flags);
	return spent;
}

static u32 tid_of(const struct rprof_sampler *sampler, struct task_struct *task)
{
	return sampler->pid_ns == &init_pid_ns ? task->pid : task_pid_nr_ns(task, sampler->pid_ns);
}

/*
 * A watchpoint traps at the kernel's reads too, and any process can set one. Inside a cycle, it
 * would make the budget last ten times as long.
 */
void rprof_hit_mute(struct rprof_hit *hit)
{
	if (rprof_mute_watchpoints())
		hit->muted = true;
}

static void open_vm(struct rprof_hit *hit)
{
	const struct rprof_sampler *sampler = hit->source->sampler;
	const struct rprof_target *target = hit->target;
	struct rprof_buffers *buffers = hit->cpu->buffers;
	struct rprof_walker *w = &hit->walker;

	hit->opened = true;
	if (unlikely(!target->shared || hit->foreign_memory)) {
		hit->mark = target->shared ? RPROF_MARK_UNREADABLE : RPROF_MARK_ATTACHING;
		return;
	}

	rprof_hit_mute(hit);
	w->reader.vm = &target->shared->vm;
	w->reader.budget = w->hurried ? HURRIED_BUDGET : READ_BUDGET;
	w->reader.memory = &buffers->memory;
	w->seen = &buffers->seen;
	w->ring = &hit->cpu->ring;
	w->sent = &buffers->sent;
	w->scratch = (struct rprof_code *)buffers->code;
	w->seed = sampler->seed;
	w->from_user = hit->regs && user_mode(hit->regs);
	w->native = sampler->native;
	if (!w->from_user && rprof_is_in_syscall())
		w->pc_is_saved = true;
	w->frameworks = sampler->frameworks;
	w->unwinder.space = rprof_space_of(target);
	if (w->unwinder.space) {
		w->unwinder.memory = &buffers->memory;
		w->unwinder.cache = &buffers->rules;
		w->unwinder.registers = rprof_user_registers();
		if (w->frameworks)
			w->loaded = w->unwinder.space->map->loaded;
	}
	rprof_memory_begin(w->reader.memory, w->reader.budget, w->from_user);

	/* A worker of io_uring has the thread pointer of the thread that made it. */
	if (!w->from_user && current->flags & PF_IO_WORKER)
		return;

	/* In the middle of an exit or an exec, the Ruby is already gone. */
	if (current->mm == target->mm && rprof_walk_begin(w, target->cookie)) {
		hit->context.walker = w;
		hit->context.thread_pointer = rprof_thread_pointer();
	}
	hit->mark = rprof_recover(&w->reader);
}

struct rprof_reader *rprof_hit_reader(struct rprof_hit *hit)
{
	if (!hit->opened)
		open_vm(hit);
	return hit->context.walker ? &hit->walker.reader : NULL;
}

static __always_inline u64 hit_ec(struct rprof_hit *hit)
{
	struct rprof_reader *r = rprof_hit_reader(hit);
	struct rprof_context *context = &hit->context;

	if (r && context->thread_pointer) {
		context->ec = rprof_find_ec(r, context->thread_pointer);
		context->thread_pointer = 0;
		hit->mark = rprof_recover(r);
	}
	return context->ec;
}

u64 rprof_hit_ec(struct rprof_hit *hit)
{
	return hit_ec(hit);
}

static u32 hit_tid(struct rprof_hit *hit)
{
	if (!hit->context.tid)
		hit->context.tid = tid_of(hit->source->sampler, hit->task);
	return hit->context.tid;
}

static bool postpone(struct rprof_hit *hit)
{
	const struct rprof_walker *w = &hit->walker;

	hit->postponed = hit->may_postpone &&
			 (w->reader.faulted || (w->hurried && w->reader.overrun));
	return hit->postponed;
}

/* A hit that writes two records gets one answer. */
static noinline bool is_admitted(struct rprof_hit *hit)
{
	struct rprof_meter *meter = this_cpu_ptr(hit->source->meter);

	if (!hit->skipped && !hit->pace) {
		hit->skipped = !rprof_meter_admits(meter, hit->began);
		hit->pace = hit->skipped ? 0 : READ_ONCE(meter->pace);
	}
	return !hit->skipped;
}

bool rprof_hit_wanted(struct rprof_hit *hit)
{
	struct rprof_context *context = &hit->context;
	bool wanted;

	/*
	 * To its source a skipped hit is an unwanted one, whose pair it knows how to keep apart. So
	 * a call or a wait is skipped whole, and an object that is skipped gets no free.
	 */
	if (unlikely(__this_cpu_read(hit->source->meter->pace)) && !is_admitted(hit))
		return false;
	if (!hit->source->program)
		return true;

	rprof_hit_reader(hit);
	hit_tid(hit);
	context->pid = hit->target->pid;
	context->comm = current->comm;
	context->machine = &hit->cpu->machine->machine;
	context->values = hit->cpu->machine->values;
	wanted = rprof_filter(hit->source->program, context);

	if (context->sought) {
		struct rprof_losses *losses = &hit->cpu->losses[hit->source->event];

		WRITE_ONCE(losses->sought, losses->sought | context->sought);
		WRITE_ONCE(losses->found, losses->found | context->found);
	}
	if (unlikely(context->unreadable) && !postpone(hit)) {
		count_loss(hit, unreadable, context->unreadable);
		WRITE_ONCE(hit->cpu->losses[hit->source->event].why, context->why);
	}
	return wanted;
}

static __always_inline struct rprof_sample *begin_sample(struct rprof_hit *hit)
{
	struct rprof_sample *sample = (struct rprof_sample *)hit->cpu->buffers->head;
	const struct rprof_target *target = hit->target;
	const u32 tid = hit_tid(hit);

	if (!hit->time_ns)
		hit->time_ns = ktime_get_mono_fast_ns();
	*sample = (struct rprof_sample){
		.record.type = RPROF_RECORD_SAMPLE,
		.time_ns = hit->time_ns,
		.weight = hit->weight,
		.key = hit->key,
		.sequence = hit->sequence,
		.pid = target->pid,
		.tid = tid,
		.cookie = target->cookie,
		.vm = target->shared ? target->shared->vm.id : 0,
		.event = hit->source->event,
		.role = hit->role,
	};
	return sample;
}

static __always_inline void after_write(struct rprof_hit *hit, bool written)
{
	struct rprof_sampler *sampler = hit->source->sampler;

	if (unlikely(!written))
		atomic_inc(&sampler->gaps[hit->source->event]);
	if (rprof_ring_used(&hit->cpu->ring) >= DOORBELL_LEVEL)
		rprof_sampler_ring(sampler);
}

bool rprof_mark_time(struct rprof_hit *hit)
{
	struct rprof_sample *sample = begin_sample(hit);
	bool written;

	sample->record.size = sizeof(*sample);
	sample->bare = true;
	written = rprof_ring_write(&hit->cpu->ring, sample, sizeof(*sample));
	after_write(hit, written);
	return written;
}

/* Returns the ids that the sample must carry. */
static struct rprof_part walk(struct rprof_hit *hit, struct rprof_sample *sample)
{
	struct rprof_trail *trail = &hit->cpu->buffers->seen.trail;
	struct rprof_context *context = &hit->context;

	if (!context->ec) {
		hit->lone_mark = hit->mark;
		sample->nr_frames = !!hit->mark;
		return (struct rprof_part){ &hit->lone_mark, 8 * sample->nr_frames };
	}
	if (!context->walked) {
		context->walked = true;
		context->nr_frames = rprof_walk_trail(&hit->walker, context->ec);
		context->frames = rprof_trail_ids(trail, context->nr_frames);
	}
	sample->kept_frames = min(trail->kept, context->nr_frames);
	sample->nr_frames = context->nr_frames - sample->kept_frames;
	return (struct rprof_part){ context->frames, 8 * sample->nr_frames };
}

void rprof_hit_tell(struct rprof_hit *hit)
{
	/* Whoever sees the count in rprof_session_poll() also sees what is new in the target. */
	smp_mb__before_atomic();
	atomic_inc(&hit->source->sampler->news);
	rprof_sampler_ring(hit->source->sampler);
}

/* If two CPUs race here, the next hit makes up for it. */
static noinline void ask_for_map(struct rprof_hit *hit)
{
	const u8 asked = READ_ONCE(hit->target->wants_map);

	if (hit->walker.wants_map & ~asked) {
		WRITE_ONCE(hit->target->wants_map, asked | hit->walker.wants_map);
		rprof_hit_tell(hit);
	}
}

static noinline void walk_native(struct rprof_hit *hit, struct rprof_sample *sample, u64 *out)
{
	struct rprof_walker *w = &hit->walker;
	struct rprof_buffers *buffers = hit->cpu->buffers;
	struct rprof_unwinder *u = &w->unwinder;
	const struct rprof_registers registers = u->registers;

	if (!buffers->unwound || !sample->lane || !u->space)
		buffers->trail.count = 0;
	buffers->unwound = false;
	if (hit->regs && !user_mode(hit->regs))
		sample->nr_kernel = rprof_kernel_stack(hit->regs, out, RPROF_MAX_KERNEL);
	out += sample->nr_kernel;

	if (!hit->context.walker || !u->space) {
		w->wants_map |= !!hit->context.walker << RPROF_LACKS_REGION;
		*out = rprof_user_registers().ip & ~RPROF_IN_LANDMARK;
		sample->nr_native = 1;
		return;
	}
	sample->nr_native = rprof_unwind(u, &buffers->trail, out,
					 w->hurried ? HURRIED_NATIVE : RPROF_MAX_NATIVE);
	sample->kept_native = u->kept;
	sample->whole = u->end == RPROF_UNWOUND_WHOLE;
	if (unlikely(u->end == RPROF_UNWOUND_TOO_DEEP))
		w->reader.overrun = true;
	else if (unlikely(u->end == RPROF_UNWOUND_UNMAPPED))
		w->wants_map |= 1 << RPROF_LACKS_REGION;
	else if (unlikely(!sample->whole))
		w->wants_map |= 1 << RPROF_LACKS_RULE;
	u->registers = registers;
}

/* After @sample, which is in this CPU's lane, has been written. */
static void advance_lane(struct rprof_hit *hit, const struct rprof_sample *sample)
{
	struct rprof_buffers *buffers = hit->cpu->buffers;

	buffers->seen.trail.kept = hit->context.nr_frames;
	buffers->unwound = true;
	if (sample->labels != RPROF_LABELS_OWN)
		hit->context.machine->labeller.kept = hit->context.labels;
}

/* Returns those that the sample must carry. */
static __always_inline struct rprof_part add_labels(struct rprof_sample *sample,
						    const struct rprof_labeller *labeller,
						    const struct rprof_labels *labels)
{
	const char *from = (const char *)labels;

	if (labels == labeller->kept) {
		sample->labels = RPROF_LABELS_KEPT | labels->sql_len << RPROF_WHOSE_BITS;
		if (!labels->sql_len)
			return (struct rprof_part){};
		from = labels->text + rprof_statement_word(labels);
	} else if ((const u64 *)labels != labeller->labels) {
		sample->labels = *labels->trace_id ? RPROF_LABELS_TO_KEEP : RPROF_LABELS_UNTRACED;
		from = *labels->trace_id ? from : (const char *)&labels->key;
	}
	return (struct rprof_part){ from, (const char *)labels + rprof_labels_size(labels) - from };
}

/* The collector may have to read /proc for a process's first record, so must not leave that long. */
static noinline bool write_first(struct rprof_hit *hit, const struct rprof_part *parts,
				 size_t count)
{
	if (hit->context.walker)
		rprof_introduce(hit);
	if (!rprof_ring_write_parts(&hit->cpu->ring, parts, count))
		return false;
	WRITE_ONCE(hit->target->recorded, true);
	irq_work_queue(&hit->source->sampler->reminder_irq);
	return true;
}

void rprof_hit_record(struct rprof_hit *hit)
{
	struct rprof_sample *sample = begin_sample(hit);
	struct rprof_context *context = &hit->context;
	u64 *words = sample->words;
	struct rprof_part parts[4] __uninitialized, *part = parts + 2;
	bool written;

	if (hit_ec(hit)) {
		sample->lane = hit->cpu->lane;
		sample->name_len = rprof_thread_name(&hit->walker.reader, context->ec, words);
	}
	if (!sample->name_len)
		sample->name_len = task_name(words);
	words += RPROF_WORDS(sample->name_len);

	if (hit->source->sampler->native) {
		walk_native(hit, sample, words);
		words += sample->nr_kernel + sample->nr_native;
	}

	parts[1] = walk(hit, sample);
	if (unlikely(hit->walker.wants_map))
		ask_for_map(hit);
	if (hit->walker.loaded.known) {
		context->machine = &hit->cpu->machine->machine;
		rprof_label(context);
	}
	if (postpone(hit))
		return;

	if (context->labels) {
		*part = add_labels(sample, &context->machine->labeller, context->labels);
		if (part->len)
			sample->labels_size = part++->len;
	}
	if (context->values_size)
		*part++ = (struct rprof_part){ context->values, context->values_size };
	parts[0] = (struct rprof_part){ sample, (u8 *)words - (u8 *)sample };
	sample->record.size =
		parts[0].len + parts[1].len + sample->labels_size + context->values_size;

	if (unlikely(hit->walker.ring_full))
		written = false;
	else if (unlikely(!READ_ONCE(hit->target->recorded)) && sample->vm)
		written = write_first(hit, parts, part - parts);
	else
		written = rprof_ring_write_parts(&hit->cpu->ring, parts, part - parts);
	if (unlikely(!written))
		count_loss(hit, ring_full, 1);
	else if (sample->lane)
		advance_lane(hit, sample);
	after_write(hit, written);
}
