/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The records in a ring.
 *
 * A sample lists frames by id. Earlier in the same ring, a frame record has given each id its line
 * and its code, and a code record has given that its names. Ids are hashes of what they stand for,
 * so every CPU and every process arrives at the same ones.
 *
 * A sample in a lane leaves out what it shares with the one before it in that lane. Each ring has one.
 */
#ifndef RPROF_RECORD_H
#define RPROF_RECORD_H

#include <linux/types.h>

/* Ruby's default VM stack overflows near 10,000 to 13,000 frames. */
#define RPROF_MAX_FRAMES 16384
/* As long as a path can be. */
#define RPROF_MAX_NAME 4096
#define RPROF_MAX_THREAD_NAME 248
#define RPROF_MAX_KERNEL 64
/* A Rails request has about a hundred. */
#define RPROF_MAX_NATIVE 4096

#define RPROF_WORDS(bytes) (((bytes) + 7) / 8)

enum rprof_record_type {
	RPROF_RECORD_SAMPLE,
	RPROF_RECORD_FRAME,
	RPROF_RECORD_CODE,
	RPROF_RECORD_PROCESS,
};

struct rprof_record {
	__u32 size; /* of the whole record; a multiple of 8 */
	__u32 type;
};

/* Frame ids that need no record. All others have RPROF_ID_HASHED set. */
enum rprof_mark {
	RPROF_MARK_NONE,
	RPROF_MARK_GC,
	RPROF_MARK_ATTACHING,
	RPROF_MARK_STARTING,
	RPROF_MARK_OMITTED,
	RPROF_MARK_UNREADABLE,
	RPROF_MARK_INVALID,
	RPROF_MARK_OVER_BUDGET,
	RPROF_MARK_CHANGED,
	RPROF_MARK_BETWEEN_TICKS,
	RPROF_MARK_HIDDEN, /* no backtrace shows this frame */
	RPROF_NR_MARKS
};

#define RPROF_ID_HASHED (1ULL << 63)
/* No id has this bit. Beside native frames, a sample adds it where a call of vm_exec() begins. */
#define RPROF_ID_SEAM 0x20ULL
/* These bits are no part of the hash. They number, from 1, the anchor that the frame runs. */
#define RPROF_ID_ANCHOR_SHIFT 57
#define RPROF_ID_ANCHOR (0x3fULL << RPROF_ID_ANCHOR_SHIFT)

/* What a sample adds to a native address in userspace; see struct rprof_landmarks. */
#define RPROF_IN_SEAM (1ULL << 63)
#define RPROF_IN_INTERPRETER (1ULL << 62)
#define RPROF_IN_JIT (1ULL << 61)
#define RPROF_IN_LANDMARK (RPROF_IN_SEAM | RPROF_IN_INTERPRETER | RPROF_IN_JIT)

/* The module keeps no table of what is under way. The collector pairs these up. */
enum rprof_role {
	RPROF_ROLE_POINT,
	RPROF_ROLE_BEGIN, /* of a call, or of a stretch off the CPU */
	RPROF_ROLE_END,
	RPROF_ROLE_EXIT, /* of a thread */
	RPROF_ROLE_EXITING, /* a tick in a thread's exit, which may come after its EXIT */
	RPROF_ROLE_IF_QUEUED, /* what the BEGIN before it turns into at a QUEUED */
	RPROF_ROLE_QUEUED, /* the thread at @key is in line for the GVL */
	RPROF_ROLE_DEFERRED, /* a bare BEGIN, whose weight is the wait's kind; a whole one follows */
	RPROF_ROLE_PARK, /* the fiber or M:N thread at @key begins to wait */
	RPROF_ROLE_PARK_IF_QUEUED, /* as IF_QUEUED, for a PARK */
	RPROF_ROLE_UNPARK,
	RPROF_ROLE_LOAD, /* the process is about to load a library */
	RPROF_ROLE_FORWARD, /* one version of a function hands its call on to another; never sent */
	RPROF_ROLE_KEEP, /* it has not, as the jump was not taken; never sent */
	RPROF_NR_ROLES
};

enum rprof_whose_labels {
	RPROF_LABELS_OWN, /* if it has any */
	RPROF_LABELS_TO_KEEP, /* its own, whose request later samples of its lane may have too */
	RPROF_LABELS_UNTRACED, /* the same without a trace, and so from their key on */
	/*
	 * The last such, which it does not repeat. With a statement, it has only their text from the
	 * word in which that begins, and the statement's length is in the bits above these two.
	 */
	RPROF_LABELS_KEPT,
};

#define RPROF_WHOSE_BITS 2

struct rprof_sample {
	struct rprof_record record;
	__u64 time_ns;
	__u64 weight; /* 0 for the event's own */
	__u64 key; /* the same in a BEGIN and its END */
	__u32 sequence; /* shows when records between two others are missing */
	__u32 pid;
	__u32 tid;
	__u32 cookie; /* changes with each fork and exec */
	__u32 vm; /* 0 until the target is attached */
	__u16 nr_frames;
	__u16 labels_size; /* 0 if it has none */
	__u8 event;
	__u8 role;
	__u8 bare; /* only a mark in time: it has no words, and is no record of its event */
	__u8 name_len;
	__u8 nr_kernel;
	__u8 whole; /* the native addresses reach the start of the thread or the fiber */
	__u16 nr_native;
	__u16 lane; /* from 1; 0 for a sample that stands alone */
	/* How many outermost of the lane's last lie outside those that are counted above. */
	__u16 kept_frames, kept_native;
	__u16 labels;
	/*
	 * The thread's name, padded with zeroes; the addresses in the kernel, and the native ones; the
	 * frame ids; its labels; a struct rprof_value for each output of the event's program.
	 * Addresses and ids run innermost first, and a caller's address lies within its call.
	 */
	__u64 words[];
};

/* All that comes before the frame ids. */
#define RPROF_MAX_SAMPLE_HEAD          \
	(sizeof(struct rprof_sample) + \
	 8 * (RPROF_WORDS(RPROF_MAX_THREAD_NAME) + RPROF_MAX_KERNEL + RPROF_MAX_NATIVE))

/* A long description of an RSpec example, and the longest id that Rails accepts. */
#define RPROF_MAX_REQUEST_NAME 512
#define RPROF_MAX_REQUEST_ID 256
#define RPROF_MAX_SQL 4096
#define RPROF_TRACE_ID_LEN 32
#define RPROF_SPAN_ID_LEN 16

/* What a thread works on. Each sample has all of it, so that a lost one takes nothing along. */
struct rprof_labels {
	char trace_id[RPROF_TRACE_ID_LEN], span_id[RPROF_SPAN_ID_LEN]; /* zeroes for none */
	__u64 key; /* the address of the request's own object; 0 outside any request */
	__u64 fiber; /* its ec */
	__u32 epoch; /* within one, an address stays the same object's */
	__u32 named; /* the name is no fallback that a later one may replace */
	__u16 name_len, id_len, sql_len;
	__u16 sql_cut;
	char text[]; /* the name, the id and the statement as it was written; then zeroes */
};

#define RPROF_MAX_REQUEST_LABELS \
	(sizeof(struct rprof_labels) + RPROF_MAX_REQUEST_NAME + RPROF_MAX_REQUEST_ID)
#define RPROF_MAX_LABELS (RPROF_MAX_REQUEST_LABELS + RPROF_MAX_SQL)

static inline __u32 rprof_labels_size(const struct rprof_labels *labels)
{
	return sizeof(*labels) +
	       8 * RPROF_WORDS(labels->name_len + labels->id_len + labels->sql_len);
}

/* Where in their text the word lies in which the statement begins. */
static inline __u32 rprof_statement_word(const struct rprof_labels *labels)
{
	return (labels->name_len + labels->id_len) & -8;
}

struct rprof_frame {
	struct rprof_record record;
	__u64 id;
	__u64 code;
	__s64 line;
	__u64 function; /* of a C method, beside native frames; else 0 */
};

/*
 * A name is copied into the record, unless it is a literal in the VM's file: a forked child has no
 * page table entries for those until it touches them, so the collector reads them from the file.
 */
struct rprof_name {
	__u32 len; /* in the target; at most RPROF_MAX_NAME bytes are copied */
	__u32 rodata; /* an offset from rprof_vm.rodata, or RPROF_NAME_COPIED */
};

#define RPROF_NAME_COPIED 0xffffffffU

enum rprof_code_flags {
	RPROF_CODE_CFUNC = 1 << 0,
	RPROF_CODE_IN_METHOD = 1 << 1, /* the label ends in a method's name, at method_at */
	RPROF_CODE_SINGLETON = 1 << 2,
	RPROF_CODE_OWNER_UNKNOWN = 1 << 3,
	RPROF_CODE_CLAUSE = 1 << 4, /* see RPROF_HABIT_MERGED_CLAUSES */
	RPROF_CODE_C_TRACE = 1 << 5, /* Ruby code that backtraces show as a C method */
	RPROF_CODE_BLOCK = 1 << 6, /* the label is that of the code @levels blocks further out */
	RPROF_CODE_LOADING =
		1 << 7, /* the file is being parsed and compiled, and has no label yet */
};

enum rprof_code_name {
	RPROF_NAME_LABEL,
	RPROF_NAME_OWNER,
	RPROF_NAME_PATH,
	RPROF_NR_NAMES,
};

struct rprof_code {
	struct rprof_record record;
	__u64 id;
	__u32 binary;
	__u16 flags;
	__u16 method_at;
	__u32 levels;
	__u32 unused;
	struct rprof_name names[RPROF_NR_NAMES];
	__u64 words[]; /* the copied names, each padded with zeroes */
};

#define RPROF_MAX_CODE (sizeof(struct rprof_code) + RPROF_NR_NAMES * RPROF_MAX_NAME)

/* Room for the options that a launcher puts before the script. */
#define RPROF_MAX_COMMAND 4096

/* May come just before a process's first sample, and spares the collector a look at /proc. */
struct rprof_process {
	struct rprof_record record;
	__u64 cgroups; /* a hash, which processes in the same cgroups share */
	__u32 cookie;
	__u32 command_len;
	__u64 words[]; /* all of /proc/PID/cmdline, padded with zeroes */
};

/*
 * Folds @word into @hash, which starts from a random seed. Both halves of the product count: in the
 * lower alone, a later word could undo a flipped top bit whatever the seed. It is not cryptographic.
 */
static inline __u64 rprof_hash(__u64 hash, __u64 word)
{
	const unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15ULL;

	return (__u64)product ^ (__u64)(product >> 64);
}

/* The same for @pairs of words, at least one, at half the cost. The @seed must be secret. */
static inline __u64 rprof_hash_pairs(__u64 seed, __u64 hash, const void *words, __u64 pairs)
{
	const char *at = words, *const end = at + 16 * pairs;
	const __u64 key = seed ^ 0x9e3779b97f4a7c15ULL;
	__u64 a, b;

	do {
		__builtin_memcpy(&a, at, sizeof(a));
		__builtin_memcpy(&b, at + 8, sizeof(b));
		a ^= hash;
		b ^= key;
		/* Given one wide product, GCC takes it through the stack. */
		hash = a * b ^ (__u64)((unsigned __int128)a * b >> 64);
		at += 16;
	} while (at < end);
	return hash;
}

#endif
