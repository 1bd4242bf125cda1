// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Knows which x86-64 instructions can bear a uprobe; see arch/x86/kernel/uprobes.c.
 *
 * The kernel cannot be asked. It accepts some instructions that it then gets wrong, and it looks at
 * none until a target maps the file, when a refusal has nobody to go to.
 */
#include <capstone/capstone.h>
#include <string.h>

#include "inspect/arch/steps.h"
#include "inspect/arch/site.h"

#define IS_REX(byte) (((byte)&0xf0) == 0x40)
#define REX_B 1
#define MODRM_REG(byte) ((byte) >> 3 & 7)
#define VEX_MAP(byte) ((byte)&0x1f)

struct prefixes {
	bool operand_size, repeat;
	uint8_t rex;
};

/* What good_insns_64 lacks. With 0x62, this keeps out all of EVEX, which shares the faults of VEX. */
static bool is_refused(uint8_t opcode)
{
	switch (opcode) {
	case 0x06 ... 0x07:
	case 0x0e:
	case 0x16 ... 0x17:
	case 0x1e ... 0x1f:
	case 0x27:
	case 0x2f:
	case 0x37:
	case 0x3f:
	case 0x60 ... 0x62:
	case 0x6c ... 0x6f:
	case 0x82:
	case 0x9a:
	case 0xcc ... 0xcf:
	case 0xd4 ... 0xd6:
	case 0xe4 ... 0xe7:
	case 0xea:
	case 0xec ... 0xef:
	case 0xf1:
	case 0xf4:
	case 0xfa ... 0xfb:
		return true;
	}
	return false;
}

/* The kernel emulates these, but refuses them with an operand-size prefix. */
static bool is_branch(uint8_t opcode)
{
	return (opcode & 0xf0) == 0x70 || opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb;
}

/* AVX, AVX2, FMA and BMI. Linux 6.1 cannot decode all of the later extensions. */
static bool is_known_vex(uint8_t map, uint8_t opcode)
{
	switch (map << 8 | opcode) {
	case 0x100 ... 0x247:
	case 0x258 ... 0x25a:
	case 0x28c ... 0x2af:
	case 0x2b6 ... 0x2bf:
	case 0x2f2 ... 0x2f7:
	case 0x300 ... 0x346:
	case 0x3f0:
		return true;
	}
	return false;
}

/* The kernel overlooks a VEX prefix, and treats the opcode as the plain one of that number. */
static bool is_safe_vex(uint8_t map, uint8_t opcode)
{
	switch (opcode) {
	case 0x8e: /* taken for a move to %ss, and refused */
	case 0x90: /* for a nop, and skipped */
	case 0x9d: /* for popf, and left stepping */
	case 0xc2 ... 0xc3: /* for a return, and not brought back from where it was stepped */
	case 0xca ... 0xcb:
	case 0xff:
		return false;
	}
	return is_known_vex(map, opcode) && !is_refused(opcode) && !is_branch(opcode);
}

/* The opcodes after 0x0f. The kernel means to refuse some, but lets all pass. */
static bool is_safe_escape(uint8_t opcode, const struct prefixes *prefixes)
{
	switch (opcode) {
	case 0x00 ... 0x01: /* the system's, some of which the kernel emulates after a fault */
	case 0x05 ... 0x0b: /* syscall, whose step ends an instruction late, to ud2 */
	case 0x34 ... 0x35: /* sysenter and sysexit */
	case 0x78 ... 0x79: /* AMD's extrq and insertq, which it cannot decode */
		return false;
	case 0x80 ... 0x8f: /* a conditional jump */
		return !prefixes->operand_size;
	}
	return true;
}

static bool is_safe_opcode(const uint8_t *at, const struct prefixes *prefixes)
{
	switch (at[0]) {
	case 0x0f:
		return is_safe_escape(at[1], prefixes);
	case 0x26: /* a segment prefix, which also pads code and means notrack */
	case 0x2e:
	case 0x36:
	case 0x3e:
	case 0xf0: /* lock */
	case 0x40 ... 0x4f: /* a prefix after REX, which the kernel takes for the opcode */
	case 0x64 ... 0x67:
	case 0xf2 ... 0xf3:
	case 0x8e: /* a move to a segment register */
	case 0x9c ... 0x9d: /* pushf and popf, which would keep the flag that steps */
		return false;
	case 0x8f: /* pop, or else XOP */
		return !MODRM_REG(at[1]);
	case 0x90: /* always skipped as a nop, though it may be xchg %rax,%r8 */
		return !(prefixes->rex & REX_B);
	case 0xa4 ... 0xa7: /* a string instruction, which would trap again at each repeat */
	case 0xaa ... 0xaf:
		return !prefixes->repeat;
	case 0xc4:
		return is_safe_vex(VEX_MAP(at[1]), at[3]);
	case 0xc5:
		return is_safe_vex(1, at[2]);
	case 0xc6 ... 0xc7: /* mov, or else xabort and xbegin */
		return !MODRM_REG(at[1]);
	case 0xff: /* inc and dec, or else a call, jump or push, whose 16-bit forms go wrong */
		return !prefixes->operand_size || MODRM_REG(at[1]) < 2;
	}
	return !is_refused(at[0]) && !(is_branch(at[0]) && prefixes->operand_size);
}

bool site_is_safe(const struct elf_file *file, uint64_t address)
{
	static const uint8_t harmless[] = { 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 };
	/* With room for what is_safe_opcode() reads after the most prefixes. */
	uint8_t bytes[MAX_INSN_BYTES + 5] = {};
	struct prefixes prefixes = {};
	const uint8_t *at = bytes;

	if (!elf_file_read(file, address, bytes, MAX_INSN_BYTES))
		return false;
	for (; memchr(harmless, *at, sizeof(harmless)); at++) {
		prefixes.operand_size |= *at == 0x66;
		prefixes.repeat |= *at == 0xf2 || *at == 0xf3;
	}
	if (IS_REX(*at))
		prefixes.rex = *at++;
	return is_safe_opcode(at, &prefixes);
}

/* Whether it holds an argument or the stack pointer. */
static bool belongs_to_call(unsigned int reg)
{
	static const uint16_t registers[] = { X86_REG_RDI, X86_REG_RSI, X86_REG_RDX, X86_REG_RCX,
					      X86_REG_R8,  X86_REG_R9,	X86_REG_RSP };

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++)
		if (register_number(registers[i]) == register_number(reg))
			return true;
	return reg == X86_REG_DH || reg == X86_REG_CH;
}

/* Only the first operand is written, but for an exchange. Capstone's own account has gaps. */
bool site_disturbs_call(const struct insn *decoded)
{
	const cs_insn *insn = decoded->detail;
	const cs_detail *detail = insn->detail;
	const cs_x86 *x86 = &detail->x86;
	const bool exchanges = insn->id == X86_INS_XCHG || insn->id == X86_INS_XADD;

	if (insn->id == X86_INS_TEST || insn->id == X86_INS_CMP)
		return false;
	for (int i = 0; i < x86->op_count && (!i || exchanges); i++)
		if (x86->operands[i].type == X86_OP_REG && belongs_to_call(x86->operands[i].reg))
			return true;
	for (int i = 0; i < detail->regs_write_count; i++)
		if (belongs_to_call(detail->regs_write[i]))
			return true;
	return insn->id == X86_INS_SYSCALL || insn->id == X86_INS_INVALID;
}
