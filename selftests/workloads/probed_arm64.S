/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A library of functions that are hard to probe on arm64. Each takes a number, and returns it. */
	.arch armv8.3-a

.macro function name
	.globl \name
	.type \name, %function
\name:	.cfi_startproc
.endm

.macro end
	ret
	.cfi_endproc
.endm

/* Some kernels oops at a probe on the first, and the others refuse it. */
	function literal
	ldr x9, .Lzero
	add x0, x0, x9
	end

/* A trap anywhere before the store would make this loop for ever. */
	function exclusive
1:	ldxr x9, [sp]
	add x9, x9, #0
	stxr w10, x9, [sp]
	cbnz w10, 1b
	end

/* Its return address is signed at the second instruction, and not at the first or the last. */
	function signing
	paciasp
	stp x29, x30, [sp, #-16]!
	bl .Lleaf
	ldp x29, x30, [sp], #16
	autiasp
	end

/* The kernel can neither step nor emulate its return. */
	function checking
	paciasp
	retaa
	.cfi_endproc

/* The kernel emulates the first instruction of this one. */
	function branching
	cbz x0, .Lleaf
.Lleaf:
	end

	.balign 8
.Lzero:	.quad 0

	.section .note.GNU-stack, "", %progbits
