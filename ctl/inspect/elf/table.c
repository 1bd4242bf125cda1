// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns a file's .eh_frame into the table by which the handlers unwind. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#include "base/arch.h"
#include "inspect/elf/table.h"
#include "inspect/elf/unwind.h"
#include "lib/intern.h"

#define ROW_BYTES (sizeof(uint32_t) + sizeof(uint16_t))
/* Half of a session's room, and fifty times a libruby's rows. */
#define MAX_ROWS (RPROF_MAX_TABLE_BYTES / 2 / ROW_BYTES)

#define START_BYTES 48

#define BREG(reg) (DW_OP_breg0 + (reg))

union packed_rule {
	struct rprof_rule rule;
	uint64_t word;
};

struct builder {
	struct address_table rules;
	uint32_t *starts;
	uint16_t *numbers;
	uint32_t nr_starts, nr_numbers;
};

static bool fits(Dwarf_Word number, int64_t limit)
{
	return (int64_t)number >= -limit && (int64_t)number <= limit;
}

static bool ops_are(const Dwarf_Op *ops, size_t count, const uint8_t *atoms, size_t nr_atoms)
{
	for (size_t i = 0; count == nr_atoms && i < count; i++)
		if (atoms[i] && ops[i].atom != atoms[i])
			return false;
	return count == nr_atoms;
}

/* An atom of 0 stands for any. */
#define OPS_ARE(ops, count, ...)                              \
	ops_are(ops, count, (const uint8_t[]){ __VA_ARGS__ }, \
		sizeof((const uint8_t[]){ __VA_ARGS__ }))

/* The expressions are those of the linkers' PLT, of GCC's aligned frames, and of OpenSSL. */
static struct rprof_rule rule_for_cfa(const Dwarf_Op *ops, size_t count)
{
	if (OPS_ARE(ops, count, DW_OP_bregx) && fits(ops->number2, INT32_MAX))
		return (struct rprof_rule){ ops->number2, .kind = ops->number == RPROF_DWARF_SP ?
									  RPROF_RULE_SP :
								  ops->number == RPROF_DWARF_BP ?
									  RPROF_RULE_BP :
									  RPROF_RULE_NONE };
	if (!count || !fits(ops->number, INT32_MAX))
		return (struct rprof_rule){};
	if (OPS_ARE(ops, count, BREG(RPROF_DWARF_SP), BREG(RPROF_DWARF_IP), DW_OP_lit15, DW_OP_and,
		    0, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus))
		return (struct rprof_rule){ ops->number, 0, RPROF_RULE_PLT,
					    ops[4].atom - DW_OP_lit0 };
	if (OPS_ARE(ops, count, BREG(RPROF_DWARF_BP), DW_OP_deref))
		return (struct rprof_rule){ ops->number, .kind = RPROF_RULE_BEHIND_BP };
	if (OPS_ARE(ops, count, BREG(RPROF_DWARF_SP), DW_OP_deref, DW_OP_plus_uconst) &&
	    ops[2].number <= UINT8_MAX)
		return (struct rprof_rule){ ops->number, 0, RPROF_RULE_BEHIND_SP, ops[2].number };
	return (struct rprof_rule){};
}

/* Where the caller's value of a register is. */
struct place {
	enum {
		UNCHANGED,
		UNDEFINED,
		SAVED,
		ELSEWHERE,
	} kind;
	int64_t at; /* from the CFA if it is saved, else 0 */
};

static struct place place_of(Dwarf_Frame *frame, int reg)
{
	Dwarf_Op room[3], *ops = NULL;
	size_t count = 0;

	if (dwarf_frame_register(frame, reg, room, &ops, &count))
		return (struct place){ .kind = ELSEWHERE };
	if (!count)
		return (struct place){ .kind = ops ? UNDEFINED : UNCHANGED };
	if (OPS_ARE(ops, count, DW_OP_call_frame_cfa, DW_OP_plus_uconst) &&
	    fits(ops[1].number, INT32_MAX))
		return (struct place){ SAVED, ops[1].number };
	return (struct place){ .kind = ELSEWHERE };
}

static struct rprof_rule rule_of(Dwarf_Frame *frame, Dwarf_Addr *end)
{
	bool signal;
	const struct place caller = place_of(frame, dwarf_frame_info(frame, NULL, end, &signal));
	struct rprof_rule rule;
	size_t count;
	Dwarf_Op *ops;

	if (signal)
		return (struct rprof_rule){ .kind = RPROF_RULE_SIGNAL };
	if (caller.kind == UNDEFINED)
		return (struct rprof_rule){ .kind = RPROF_RULE_OUTERMOST };
	if (dwarf_frame_cfa(frame, &ops, &count))
		return (struct rprof_rule){};
	rule = rule_for_cfa(ops, count);
	if (!RPROF_CALL_PUSHES && caller.kind == UNCHANGED && rule.kind == RPROF_RULE_SP)
		return (struct rprof_rule){ rule.cfa, .kind = RPROF_RULE_LINK };
	if (!rule.kind ||
	    !rprof_pack_saved(caller.at, place_of(frame, RPROF_DWARF_BP).at, &rule.saved))
		return (struct rprof_rule){};
	return rule;
}

/* A row ends where the next starts, so one that repeats the last rule is left out. */
static void add_row(struct builder *b, uint32_t start, struct rprof_rule rule)
{
	const union packed_rule packed = { rule };
	uint32_t number = address_find(&b->rules, packed.word);

	if (number == ADDRESS_UNKNOWN)
		number = b->rules.count <= UINT16_MAX ? address_intern(&b->rules, packed.word) : 0;
	if (b->nr_starts && b->numbers[b->nr_numbers - 1] == number)
		return;
	if (b->nr_starts && b->starts[b->nr_starts - 1] == start) {
		b->numbers[b->nr_numbers - 1] = number;
		return;
	}
	array_append(b->starts, b->nr_starts, start);
	array_append(b->numbers, b->nr_numbers, number);
}

/* Adds the rows from @address up to the next gap, and returns where that starts. */
static uint64_t add_run(struct builder *b, Dwarf_CFI *cfi, uint64_t address)
{
	Dwarf_Frame *frame;

	while (b->nr_starts < MAX_ROWS && !dwarf_cfi_addrframe(cfi, address, &frame)) {
		Dwarf_Addr end = 0;
		const struct rprof_rule rule = rule_of(frame, &end);

		free(frame);
		if (end <= address || end > UINT32_MAX)
			break;
		add_row(b, address, rule);
		address = end;
	}
	add_row(b, address, (struct rprof_rule){});
	return address;
}

/* The C library's _start, which old ones give no unwind information. */
static void add_start(struct builder *b, uint64_t entry, uint64_t next)
{
	add_row(b, entry, (struct rprof_rule){ .kind = RPROF_RULE_OUTERMOST });
	if (next - entry > START_BYTES)
		add_row(b, entry + START_BYTES, (struct rprof_rule){});
}

static struct rprof_table *pack(const struct builder *b, size_t *size)
{
	const size_t rules_size = b->rules.count * sizeof(struct rprof_rule);
	struct rprof_table *table;
	void *at;

	*size = sizeof(*table) + rules_size + b->nr_starts * ROW_BYTES;
	table = xzalloc(*size);
	table->nr_rules = b->rules.count;
	table->nr_rows = b->nr_starts;
	at = mempcpy(table->rules, b->rules.addresses, rules_size);
	at = mempcpy(at, b->starts, b->nr_starts * sizeof(*b->starts));
	memcpy(at, b->numbers, b->nr_numbers * sizeof(*b->numbers));
	return table;
}

/* Adds those of @own's rows that start before @end, and are not before the last row. */
static void add_own(struct builder *b, struct table_rows *own, uint64_t end)
{
	for (; own->count && own->list->start < end; own->list++, own->count--)
		if (own->list->start >= b->starts[b->nr_starts - 1])
			add_row(b, own->list->start, own->list->rule);
}

struct rprof_table *table_of_file(const struct elf_file *file, struct table_rows own, size_t *size)
{
	Dwarf_CFI *cfi = file->native ? dwarf_getcfi_elf(file->elf) : NULL;
	struct rprof_table *table = NULL;
	struct builder b = {};
	GElf_Ehdr header = {};
	uint64_t done = 0;
	size_t count;
	uint64_t *starts = unwind_starts(file, MAX_ROWS, &count);

	/* Rule 0 is none. */
	add_row(&b, 0, (struct rprof_rule){});
	gelf_getehdr(file->elf, &header);
	for (size_t i = 0; cfi && i < count; i++) {
		if (starts[i] <= done || starts[i] > UINT32_MAX)
			continue;
		add_own(&b, &own, starts[i]);
		if (header.e_entry && header.e_entry >= b.starts[b.nr_starts - 1] &&
		    header.e_entry >= done && header.e_entry < starts[i])
			add_start(&b, header.e_entry, starts[i]);
		done = add_run(&b, cfi, starts[i]);
	}
	add_own(&b, &own, UINT32_MAX);
	*size = 0;
	if (b.nr_starts > 1 && b.nr_starts < MAX_ROWS)
		table = pack(&b, size);

	dwarf_cfi_end(cfi);
	address_table_free(&b.rules);
	free(b.starts);
	free(b.numbers);
	free(starts);
	return table;
}
