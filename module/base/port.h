/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * All that the core needs from its surroundings, in the kernel and in userspace.
 *
 * rprof_peek() loads the aligned word at any address of the target, or jumps to a label. It must
 * stand between rprof_peek_begin() and rprof_peek_end(), with no function call in between.
 * For a call, end it, and go on with rprof_peek_resume().
 * rprof_peek_plain() is that as one instruction, for an address that is known to be in userspace.
 * It fails at a veiled page; see veil.h. So do these loads of the same kind, which take still less:
 * rprof_peek_expect() jumps unless the word is there and is a given one, and rprof_peek_match() if it
 * is. rprof_peek_expect_none() jumps unless the word is there and has none of the given bits.
 * These two take the address as a base and a constant.
 * rprof_peek_bits() gives the word's bits under a mask or, if it is not there, the whole mask.
 * rprof_peek_add() adds the word, if it is there, to a sum.
 * rprof_peek_masked_begin() is enough where each address has been through rprof_user_word_mask.
 * rprof_copy() copies bytes, and says whether it could.
 */
#ifndef RPROF_BASE_PORT_H
#define RPROF_BASE_PORT_H

#include "base/arch.h"

#ifdef __KERNEL__

#include <linux/bitops.h>
#include <linux/cache.h>
#include <linux/minmax.h>
#include <linux/overflow.h>
#include <linux/sched/task_stack.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "base/compat.h"
#include "base/veil.h"

/* RPROF_USER_WORD_MASK, as one operand and not as an instruction more for each load. */
extern const u64 rprof_user_word_mask;

/* The target is the current task, and the caller has disabled page faults. */
#define rprof_peek_begin() rprof_user_access_begin()
#define rprof_peek_masked_begin() rprof_masked_access_begin()
#define rprof_peek_end() rprof_user_access_end()
#define rprof_peek_resume() rprof_user_access_resume()
#define rprof_peek_plain(memory, word, address, fault) rprof_user_load(word, address, fault)
#define rprof_peek_expect(memory, address, value, otherwise) \
	rprof_user_expect(address, value, otherwise)
#define rprof_peek_match(memory, base, offset, value, found) \
	rprof_user_match(base, offset, value, found)
#define rprof_peek_expect_none(memory, base, offset, bits, otherwise) \
	rprof_user_expect_none(base, offset, bits, otherwise)
#define rprof_peek_bits(memory, address, mask) rprof_user_bits(address, mask)
#define rprof_peek_add(memory, sum, address) rprof_user_add(sum, address)

#define rprof_peek(memory, to, address, fault)                       \
	do {                                                         \
		__label__ veiled;                                    \
		const u64 from_ = (address)&rprof_user_word_mask;    \
		struct rprof_loaded loaded_;                         \
		if (likely(!rprof_may_be_veiled(memory, from_))) {   \
			rprof_peek_plain(memory, to, from_, veiled); \
			break;                                       \
		}                                                    \
veiled:                                                              \
		rprof_peek_end();                                    \
		loaded_ = rprof_load_veiled(memory, from_);          \
		rprof_peek_resume();                                 \
		if (!loaded_.ok)                                     \
			goto fault;                                  \
		to = loaded_.word;                                   \
	} while (0)

/*
 * Not copy_from_user_nofault(). In some kernels, which their headers do not tell apart, that takes
 * a lock that the interrupted code may hold, and does not check whose page tables it reads through.
 */
static inline bool rprof_copy_plain(void *to, u64 address, size_t len)
{
	return rprof_is_user_range(address, len) && rprof_own_memory_is_mapped() &&
	       rprof_user_copy(to, address, len);
}

static inline bool rprof_copy(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	address = RPROF_UNTAGGED(address);
	return (!rprof_may_be_veiled(memory, address) && rprof_copy_plain(to, address, len)) ||
	       rprof_copy_veiled(memory, to, address, len);
}

#define rprof_user_registers() rprof_registers_in(task_pt_regs(current))

#define rprof_read_barrier smp_rmb
#define rprof_load_acquire smp_load_acquire
#define rprof_store_release smp_store_release
#define rprof_write_once WRITE_ONCE

#else

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s32 s32;
typedef __s64 s64;

static const u64 rprof_user_word_mask = RPROF_USER_WORD_MASK;

struct rprof_memory {
	bool (*copy)(struct rprof_memory *memory, void *to, u64 address, size_t len);
};

static inline bool rprof_copy(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	return memory->copy(memory, to, RPROF_UNTAGGED(address), len);
}

#define rprof_peek_begin() true
#define rprof_peek_masked_begin() ((void)0)
#define rprof_peek_end() ((void)0)
#define rprof_peek_resume() ((void)0)
#define rprof_peek_plain(memory, word, address, fault)        \
	do {                                                  \
		if (!rprof_copy(memory, &(word), address, 8)) \
			goto fault;                           \
	} while (0)
#define rprof_peek(memory, word, address, fault) \
	rprof_peek_plain(memory, word, (address)&rprof_user_word_mask, fault)
#define rprof_peek_expect(memory, address, value, otherwise)    \
	do {                                                    \
		u64 found_;                                     \
		rprof_peek(memory, found_, address, otherwise); \
		if (found_ != (value))                          \
			goto otherwise;                         \
	} while (0)
#define rprof_peek_match(memory, base, offset, value, found)                                      \
	do {                                                                                      \
		u64 found_;                                                                       \
		if (rprof_copy(memory, &found_, ((base) + (offset)) & rprof_user_word_mask, 8) && \
		    found_ == (value))                                                            \
			goto found;                                                               \
	} while (0)
#define rprof_peek_expect_none(memory, base, offset, bits, otherwise) \
	do {                                                          \
		if (rprof_peek_bits(memory, (base) + (offset), bits)) \
			goto otherwise;                               \
	} while (0)

static inline u64 rprof_peek_bits(struct rprof_memory *memory, u64 address, u64 mask)
{
	u64 word;

	return rprof_copy(memory, &word, address & rprof_user_word_mask, 8) ? word & mask : mask;
}

static inline u64 rprof_peek_add(struct rprof_memory *memory, u64 sum, u64 address)
{
	u64 word;

	return rprof_copy(memory, &word, address & rprof_user_word_mask, 8) ? sum + word : sum;
}

/* Seen from outside, no page is veiled or swapped out. */
#define rprof_is_swapped_out(address) false
#define rprof_is_wary() false
#define rprof_may_be_veiled(memory, address) false
#define rprof_memory_begin(memory, budget, from_user) ((void)0)
#define rprof_load_veiled(memory, address) ((struct rprof_loaded){})
#define rprof_window_find(memory, page, at) ((void)(memory), *(at) = (page), true)
#define rprof_window_open(memory, page) (page)
#define rprof_windows_hold(memory) true
#define RPROF_WINDOW_SIZE 4096

struct rprof_loaded {
	u64 word;
	bool ok;
};

/* Each read from outside is a system call, which takes a lock. */
#define rprof_read_barrier() ((void)0)
#define rprof_load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define rprof_store_release(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
#define rprof_write_once(x, value) __atomic_store_n(&(x), value, __ATOMIC_RELAXED)

#define ____cacheline_aligned __attribute__((__aligned__(64)))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define __cold __attribute__((__cold__))
#define noinline __attribute__((__noinline__))
#define __uninitialized
#define fallthrough __attribute__((__fallthrough__))
#define check_add_overflow __builtin_add_overflow
#define check_sub_overflow __builtin_sub_overflow
#define check_mul_overflow __builtin_mul_overflow
#define hweight64 __builtin_popcountll
#define min_t(type, a, b) ((type)(a) < (type)(b) ? (type)(a) : (type)(b))
#define max_t(type, a, b) ((type)(a) > (type)(b) ? (type)(a) : (type)(b))

#endif

/* Makes the compiler forget where a value came from. */
#define rprof_hide(value) __asm__("" : "+r"(value))

#endif
