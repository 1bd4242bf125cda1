# SPDX-License-Identifier: GPL-2.0-only OR MIT
# A library of functions that are hard to probe. Each takes a number, and returns one.

.macro function name
	.globl \name
	.type \name, @function
\name:	.cfi_startproc
.endm

.macro end
	ret
	.cfi_endproc
.endm

# Calls \name with its argument in %r8 and %xmm0 too, but not in %rax.
.macro primed name
	function call_\name
	mov %rdi, %r8
	movq %rdi, %xmm0
	mov $-1, %rax
	jmp .L\name
	end
	function \name
.L\name:
.endm

# The kernel would skip each of these first instructions. Without AVX, the first raises SIGILL.
	primed vector
	vmovq %xmm0, %rax
	end

	primed exchange
	xchg %rax, %r8
	end

# It would refuse these, and say nothing if the library is loaded later.
	primed locked
	lock orq $0, -8(%rsp)
	mov %rdi, %rax
	end

	primed padded
	.byte 0x2e
	mov %rdi, %rax
	end

# The first safe instruction is passed many times in a call.
	function looping
	lock orq $0, -8(%rsp)
1:	dec %rdi
	jg 1b
	mov %rdi, %rax
	end

# Begins the old version of \name, after a new one that doubles its argument.
.macro versions name
	function new_\name
.L\name:
	lea (%rdi, %rdi), %rax
	end
	.symver new_\name, \name@@NEW
	.symver old_\name, \name@OLD
	function old_\name
.endm

	versions apart
	mov %rdi, %rax
	end

	versions jumps
	inc %rdi
	jmp .Ljumps
	end

	versions thunk
	jmp .Lthunk
	end

	versions calls
	push %rax
	test %rdi, %rdi
	jz 1f
	call new_calls@PLT
1:	pop %rdx
	mov %rdi, %rax
	end

	versions branches
	test %rdi, %rdi
	jnz .Lbranches
	mov %rdi, %rax
	end

	.section .note.GNU-stack, "", @progbits
