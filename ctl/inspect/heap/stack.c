// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What an ec holds; see rb_execution_context_mark() in vm.c. */
#include <stdlib.h>

#include "inspect/heap/blocks.h"
#include "inspect/heap/edges.h"
#include "inspect/heap/names.h"
#include "inspect/heap/stack.h"

#define ARROW " → "
/* A thousand times the default of either stack. */
#define MAX_STACK_BYTES (1ULL << 33)
/* vm_core.h: after machine.stack_end comes a size, then a jmp_buf that starts with registers. */
#define STACK_END_TO_REGS 16

struct locals locals_at(const struct heap *heap, u64 iseq, u64 ep)
{
	struct rprof_reader r = heap_aside(heap);
	struct locals locals = { .body = rprof_iseq_body(&r, iseq) };

	locals.count = rprof_int(&r, locals.body + heap->layout->body_nr_variables);
	locals.first = ep - (locals.count + VM_ENV_DATA_SIZE - 1) * WORD;
	return locals;
}

const char *locals_name(struct heap *heap, const struct locals *locals, u64 address)
{
	const u64 index = (address - locals->first) / WORD;
	u64 table;

	if (index >= locals->count)
		return NULL;
	table = glance(heap, locals->body + heap->layout->body_variables);
	return symbol_name(heap, rprof_id_serial(glance(heap, table + index * WORD)));
}

void refer_env(struct heap *heap, u64 ep, const char *name)
{
	if (glance(heap, ep) & VM_ENV_FLAG_ESCAPED)
		refer_if_live(heap, glance(heap, ep + ENV_OBJECT), name);
}

void refer_outer_env(struct heap *heap, u64 ep, const char *name)
{
	if (!(peek(heap, ep) & VM_ENV_FLAG_LOCAL))
		refer_env(heap, peek(heap, ep + ENV_SPECVAL) & ~3, name);
}

/* As in: thread "worker" → run (job.rb:12) */
static char *frame_name(struct heap *heap, u64 cfp, const struct locals *locals, const char *prefix)
{
	const struct rprof_layout *l = heap->layout;

	put(&heap->name, prefix);
	if (locals->body) {
		name_string(heap, peek(heap, locals->body + l->body_label));
		put(&heap->name, " (");
		name_place(heap, peek(heap, cfp + l->cfp_iseq), peek(heap, cfp + l->cfp_pc));
		put(&heap->name, ")");
	} else {
		put(&heap->name, "(a C method)");
	}
	return xstrdup(buffer_take(&heap->name));
}

static void refer_in_frame(struct heap *heap, u64 value, const char *frame, const char *name)
{
	put(&heap->name, frame);
	put(&heap->name, ARROW);
	put(&heap->name, name);
	refer_if_live(heap, value, buffer_take(&heap->name));
}

static void refer_slots(struct heap *heap, struct range slots, const struct locals *locals,
			const char *frame)
{
	struct items items;
	const u64 *value;

	items_start(&items, &heap->reader, slots.start, (slots.end - slots.start) / WORD, 1);
	for (u64 address = slots.start; (value = items_next(&items)); address += WORD)
		if (!is_immediate(*value))
			refer_in_frame(heap, *value, frame,
				       locals_name(heap, locals, address) ?: "(stack)");
}

static void refer_frame(struct heap *heap, u64 cfp, struct range slots, const char *prefix)
{
	const struct rprof_layout *l = heap->layout;
	const u64 iseq = peek(heap, cfp + l->cfp_iseq), ep = peek(heap, cfp + l->cfp_ep);
	const struct locals locals = locals_at(heap, iseq, ep);
	char *frame = frame_name(heap, cfp, &locals, prefix);

	refer_in_frame(heap, peek(heap, cfp + l->cfp_self), frame, "self");
	/* Variables that have left the stack come before the nameless copies that they left. */
	if (ep < slots.start || ep >= slots.end)
		refer_slots(heap,
			    (struct range){ locals.first, locals.first + locals.count * WORD },
			    &locals, frame);
	refer_slots(heap, slots, &locals, frame);
	refer_in_frame(heap, iseq, frame, "(code)");
	refer_env(heap, ep, frame);
	refer_outer_env(heap, ep, frame);
	free(frame);
}

/* Frames grow down from the end of the stack, and their values up from its start. */
void refer_frames(struct heap *heap, u64 ec, const char *prefix)
{
	const struct rprof_layout *l = heap->layout;
	const u64 stack = peek(heap, ec + l->ec_stack), top = peek(heap, ec + l->ec_cfp);
	const u64 bytes = peek(heap, ec + l->ec_stack_words) * WORD;
	u64 below = stack;

	/* A scan that came here, as from a Ractor, would take in the stale part of the stack. */
	block_claim(heap, ec);
	if (!stack)
		return;
	block_claim(heap, stack);
	if (bytes > MAX_STACK_BYTES || top - stack > bytes)
		tear(heap);
	for (u64 cfp = stack + bytes - l->cfp_sizeof; cfp >= top && !heap->reader.failure;
	     cfp -= l->cfp_sizeof) {
		const u64 sp = peek(heap, cfp + l->cfp_sp);
		const struct range slots = { below, sp >= below && sp <= top ? sp : below };

		refer_frame(heap, cfp, slots, prefix);
		below = slots.end;
	}
}

/* Its end is where the thread last gave up the GVL, or where the fiber was left. */
static u64 native_stack_end(struct heap *heap, u64 ec)
{
	const u64 end = peek(heap, ec + heap->layout->ec_machine_end);

	/* Older Rubies move it out of the ec; see fiber_setcontext() in cont.c. */
	return end || heap->series.ec_keeps_stack_end ? end : peek(heap, ec - CONT_STACK_TO_EC);
}

void refer_native_stack(struct heap *heap, u64 ec, const char *name)
{
	const u64 start = peek(heap, ec + heap->layout->ec_machine_start);
	const u64 end = native_stack_end(heap, ec) & -WORD;

	if (!end || end >= start || start - end >= MAX_STACK_BYTES)
		return;
	refer_words(heap, end, (start - end) / WORD, refer_scanned, name);
	refer_words(heap, ec + heap->layout->ec_machine_end + STACK_END_TO_REGS,
		    RPROF_JUMP_REGISTERS, refer_scanned, name);
}

static void refer_stored(struct heap *heap, u64 serial, u64 value)
{
	const char *key = symbol_name(heap, serial);

	put(&heap->name, "[:");
	put(&heap->name, key);
	put(&heap->name, "]");
	refer(heap, value, buffer_take(&heap->name));
}

void refer_storage(struct heap *heap, u64 ec)
{
	const struct rprof_layout *l = heap->layout;
	const u64 table = peek(heap, ec + l->ec_storage);
	struct id_cursor id = {};
	struct st_cursor st = {};

	if (!(heap->series.habits & RPROF_HABIT_ST_LOCALS))
		while (id_table_next(&heap->reader, table, &id))
			refer_stored(heap, id.serial, id.value);
	else
		while (st_table_next(&heap->reader, table, &st))
			refer_stored(heap, rprof_id_serial(st.key), st.value);
	refer_words(heap, ec + l->ec_storage, (l->ec_errinfo - l->ec_storage) / WORD, refer_if_live,
		    NULL);
	refer_if_live(heap, peek(heap, ec + l->ec_errinfo), "$!");
}
