// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* On arm64, neither the PLT nor the vDSO has unwind information. The vDSO's is read from its code. */
#include <stdlib.h>
#include <string.h>

#include "base/arch.h"
#include "inspect/arch/arm64/insn.h"
#include "inspect/arch/disasm.h"
#include "inspect/arch/rows.h"
#include "lib/array.h"

/* It leads to the loader, and pushes two registers first. */
#define PLT_HEADER 32

/* The kernel puts a nop before it, for the sake of those who look just before a return address. */
#define SIGRETURN "__kernel_rt_sigreturn"
#define SIGRETURN_INSNS 3

/* The frame just before one instruction. */
struct frame {
	uint64_t address;
	int64_t size;
	int64_t return_at, bp_at; /* from the CFA; 0 while that is in its register */
	bool lost;
};

struct survey {
	const struct elf_file *file;
	struct rprof_rule *rules; /* for each word of the file */
	struct frame *leads, now;
	size_t nr_leads;
};

static struct rprof_rule *rule_at(const struct survey *survey, uint64_t address)
{
	return address < survey->file->image_size ? &survey->rules[address / INSN_BYTES] : NULL;
}

static void follow_access(struct frame *frame, const cs_arm64_op *op, struct access access)
{
	for (int i = 0; i < access.count; i++) {
		const int64_t at = access.memory->mem.disp + i * access.size - frame->size;

		if (op[i].reg == ARM64_REG_X30)
			frame->return_at = access.stores ? at : 0;
		if (op[i].reg == ARM64_REG_X29)
			frame->bp_at = access.stores ? at : 0;
	}
	frame->size -= access.advance;
}

static void follow(struct frame *frame, const cs_insn *raw)
{
	static const struct constants none;
	const cs_arm64_op *op = raw->detail->arm64.operands;
	const struct access access = access_of(raw);
	uint64_t amount;

	if (access.count && access.memory->mem.base == ARM64_REG_SP)
		follow_access(frame, op, access);
	else if (!(clobbers_of(raw) & REGISTER_BIT(STACK_POINTER)))
		return;
	else if ((raw->id == ARM64_INS_SUB || raw->id == ARM64_INS_ADD) &&
		 op[1].reg == ARM64_REG_SP && constant_of(&none, &op[2], &amount))
		frame->size += raw->id == ARM64_INS_SUB ? amount : -amount;
	else
		frame->lost = true;
}

static bool note_insn(const struct insn *insn, void *data)
{
	struct survey *survey = data;
	struct rprof_rule *rule = rule_at(survey, insn->address);
	struct frame *now = &survey->now, lead;

	if (!rule || rule->kind || now->lost)
		return true;
	*rule = (struct rprof_rule){ now->size, .kind = RPROF_RULE_LINK };
	if (rprof_pack_saved(now->return_at, now->bp_at, &rule->saved))
		rule->kind = RPROF_RULE_SP;

	follow(now, insn->detail);
	now->address = insn->target;
	lead = *now;
	if (insn->kind == INSN_CALL)
		lead = (struct frame){ .address = insn->target };
	if (insn->target)
		array_append(survey->leads, survey->nr_leads, lead);
	return insn->last;
}

static bool note_function(const char *name, const GElf_Sym *symbol, void *data)
{
	struct survey *survey = data;

	if (!strcmp(name, SIGRETURN)) {
		for (int i = -1; i < SIGRETURN_INSNS - 1; i++)
			if (rule_at(survey, symbol->st_value + i * INSN_BYTES))
				rule_at(survey, symbol->st_value + i * INSN_BYTES)->kind =
					RPROF_RULE_SIGNAL;
	} else if (GELF_ST_TYPE(symbol->st_info) == STT_FUNC) {
		array_append(survey->leads, survey->nr_leads,
			     (struct frame){ .address = symbol->st_value });
	}
	return false;
}

static void add_row(struct table_rows *rows, uint64_t start, struct rprof_rule rule)
{
	array_append(rows->list, rows->count, ((struct table_row){ start, rule }));
}

/* Each instruction is visited once, on the first path that leads to it. */
static void survey_vdso(const struct elf_file *file, struct table_rows *rows)
{
	const size_t words = file->image_size / INSN_BYTES + 1;
	struct survey survey = { file, .rules = xzalloc(words * sizeof(*survey.rules)) };

	elf_file_symbols(file, note_function, &survey);
	for (size_t i = 0; i < survey.nr_leads; i++) {
		survey.now = survey.leads[i];
		if (survey.now.address < file->image_size)
			disasm_bytes((const uint8_t *)file->image + survey.now.address,
				     (struct code_range){ survey.now.address, file->image_size },
				     note_insn, &survey);
	}
	for (size_t i = 0; i < words; i++)
		add_row(rows, i * INSN_BYTES, survey.rules[i]);
	free(survey.rules);
	free(survey.leads);
}

struct table_rows rows_for_bare_code(const struct elf_file *file)
{
	struct table_rows rows = {};
	GElf_Shdr plt;

	if (file->image) {
		survey_vdso(file, &rows);
	} else if (elf_file_section(file, ".plt", &plt) && plt.sh_size > PLT_HEADER) {
		add_row(&rows, plt.sh_addr + PLT_HEADER,
			(struct rprof_rule){ .kind = RPROF_RULE_LINK });
		add_row(&rows, plt.sh_addr + plt.sh_size, (struct rprof_rule){});
	}
	return rows;
}
