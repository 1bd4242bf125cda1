// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the x86-64 code that YJIT has generated in a live process. */
#include <capstone/capstone.h>
#include <sys/user.h>

#include "inspect/arch/steps.h"
#include "inspect/arch/disasm.h"
#include "inspect/arch/jit_code.h"
#include "ruby/cruby.h"

#define PAGE_BYTES 4096
/* Of one block, and on all the paths from one entry to the first store of its registers. */
#define MAX_INSNS 2048
#define MAX_BRANCHES 16

/* YJIT keeps Ruby's stack pointer and its control frame in these. */
#define VM_SP X86_REG_RBX
#define VM_CFP X86_REG_R13

#define NR_REGISTERS (sizeof(struct user_regs_struct) / sizeof(uint64_t))

struct decoded {
	struct insn insn;
	cs_insn raw;
	cs_detail detail;
};

static bool keep(const struct insn *insn, void *data)
{
	struct decoded *decoded = data;

	*decoded = (struct decoded){ *insn, *insn->detail, *insn->detail->detail };
	return true;
}

/* The code may end with its page. */
static bool decode_at(struct rprof_memory *memory, uint64_t address, struct decoded *decoded)
{
	const size_t in_page = PAGE_BYTES - address % PAGE_BYTES;
	uint8_t bytes[MAX_INSN_BYTES] = {};

	return (rprof_copy(memory, bytes, address, sizeof(bytes)) ||
		(in_page < sizeof(bytes) && rprof_copy(memory, bytes, address, in_page))) &&
	       disasm_bytes(bytes, (struct code_range){ address, address + sizeof(bytes) }, keep,
			    decoded);
}

struct jit_edges jit_code_edges(struct rprof_memory *memory, struct code_range code)
{
	struct jit_edges edges = {};
	struct decoded at;

	for (int i = 0; code.start < code.end; i++) {
		if (i == MAX_INSNS || !decode_at(memory, code.start, &at) ||
		    at.insn.kind == INSN_RETURN)
			return edges;
		if (at.raw.id != X86_INS_JMP) {
			code.start += at.raw.size;
			if (at.insn.kind == INSN_JUMP &&
			    edges.nr_branches < ARRAY_SIZE(edges.branches))
				edges.branches[edges.nr_branches++] = at.insn.target;
			continue;
		}
		/* A block may go on in the next page. */
		if (at.insn.target <= code.start)
			code.end = 0;
		code.start = at.insn.target;
	}
	edges.next = code.start;
	return edges;
}

/* What a register holds, in terms of the moment of entry. */
struct content {
	enum {
		AS_IT_WAS,
		STACK_POINTER, /* Ruby's, plus the offset */
		STACK_WORD, /* the word there */
		OTHER,
	} kind;
	int64_t offset;
};

struct path {
	uint64_t address;
	struct content registers[NR_REGISTERS];
	uint64_t stored; /* a bit for each slot */
	struct rprof_entry entry;
	size_t nr_held;
};

static struct content *content_of(struct path *path, unsigned int reg)
{
	const uint8_t number = register_number(reg);

	return number < NR_REGISTERS ? &path->registers[number] : NULL;
}

/* Whether @op is a word of Ruby's stack, at *@offset from the stack pointer of the entry. */
static bool is_on_stack(struct path *path, const cs_x86_op *op, int64_t *offset)
{
	const struct content *base = op->type == X86_OP_MEM && op->mem.index == X86_REG_INVALID ?
					     content_of(path, op->mem.base) :
					     NULL;

	if (!base || base->kind != STACK_POINTER)
		return false;
	*offset = base->offset + op->mem.disp;
	return true;
}

/* Only the first store tells where a variable was. The ep is the word before the stack pointer. */
static void note_store(struct path *path, int64_t offset, const cs_x86_op *from)
{
	const struct content *content = from->type == X86_OP_REG ? content_of(path, from->reg) :
								   NULL;
	const int64_t slot = -offset / 8 - 1;
	struct rprof_entry *entry = &path->entry;

	if (slot >= 64)
		entry->flags |= RPROF_ENTRY_BLIND;
	if (slot < VM_ENV_DATA_SIZE || slot >= 64 || path->stored >> slot & 1)
		return;
	path->stored |= 1ULL << slot;
	if (content && content->kind == AS_IT_WAS && path->nr_held < RPROF_MAX_HELD) {
		entry->held[path->nr_held].slot = slot;
		entry->held[path->nr_held++].reg = register_number(from->reg);
	} else if (!content || content->kind != STACK_WORD || content->offset != offset) {
		entry->unknown |= 1ULL << slot;
	}
}

static void run(struct path *path, const struct decoded *at)
{
	const cs_x86_op *to = at->detail.x86.operands, *from = to + 1;
	struct content result = { OTHER, 0 };
	struct content *changed;
	int64_t offset;

	if (at->raw.id == X86_INS_MOV && is_on_stack(path, to, &offset))
		note_store(path, offset, from);
	else if (at->raw.id == X86_INS_MOV && is_on_stack(path, from, &offset))
		result = (struct content){ STACK_WORD, offset };
	else if (at->raw.id == X86_INS_LEA && is_on_stack(path, from, &offset))
		result = (struct content){ STACK_POINTER, offset };
	else if (at->raw.id == X86_INS_MOV && from->type == X86_OP_REG &&
		 content_of(path, from->reg) && content_of(path, from->reg)->kind == STACK_POINTER)
		result = *content_of(path, from->reg);

	if (!at->detail.x86.op_count || to->type != X86_OP_REG || at->raw.id == X86_INS_CMP ||
	    at->raw.id == X86_INS_TEST)
		return;
	changed = content_of(path, to->reg);
	if (changed)
		*changed = result;
}

static bool moves_frame(const struct decoded *at)
{
	const cs_x86_op *to = at->detail.x86.operands;

	return at->detail.x86.op_count == 2 && to->type == X86_OP_REG && to->reg == VM_CFP;
}

/*
 * Before a call, and before it leaves for the interpreter, the code stores each variable that is in
 * a register. Returns whether @path has come to such a point. Branches that it passes go to @others.
 */
static bool follow(struct rprof_memory *memory, struct path *path, struct path *others,
		   size_t *nr_others, int *budget)
{
	struct decoded at;

	while (--*budget > 0 && decode_at(memory, path->address, &at)) {
		if (at.insn.kind == INSN_CALL || at.raw.id == X86_INS_POP)
			return true;
		if (moves_frame(&at))
			return at.raw.id == X86_INS_SUB;
		/* A stub pushes the registers, and leaves the rest to the compiler. */
		if (at.raw.id == X86_INS_PUSH || at.insn.kind == INSN_RETURN ||
		    (at.insn.kind == INSN_JUMP && !at.insn.target))
			return false;
		path->address += at.raw.size;
		if (at.insn.kind != INSN_JUMP) {
			run(path, &at);
			continue;
		}
		/* A guard's jump is the short way out. */
		if (at.raw.id != X86_INS_JMP && *nr_others < MAX_BRANCHES)
			others[(*nr_others)++] = *path;
		path->address = at.insn.target;
	}
	return false;
}

void jit_code_find_variables(struct rprof_memory *memory, struct rprof_entry *entry)
{
	struct path paths[MAX_BRANCHES] = { { .address = entry->address, .entry = *entry } };
	int budget = MAX_INSNS;

	content_of(paths, VM_SP)->kind = STACK_POINTER;
	for (size_t count = 1; count;) {
		struct path path = paths[--count];

		if (follow(memory, &path, paths, &count, &budget)) {
			*entry = path.entry;
			return;
		}
	}
	entry->flags |= RPROF_ENTRY_BLIND;
}
