/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the handlers are told about a process's machine code, which changes while it runs.
 *
 * A map says where its files and its JIT's code lie. A table says, for each address of one file, how
 * to get from a frame to its caller. Both come from what the target chose, and neither is trusted.
 */
#ifndef RPROF_MAP_H
#define RPROF_MAP_H

#include <linux/types.h>

/* A large Rails application maps 150 files. */
#define RPROF_MAX_REGIONS 768
/* Of one session. A libruby's table takes half a megabyte. */
#define RPROF_MAX_TABLES 4096
#define RPROF_MAX_TABLE_BYTES (64 << 20)
/* A table is sent in pieces of at most this size. */
#define RPROF_TABLE_PIECE 30000

/* How to find the CFA, the stack pointer before the call. */
enum rprof_rule_kind {
	RPROF_RULE_NONE,
	RPROF_RULE_SP, /* sp + cfa */
	RPROF_RULE_BP, /* bp + cfa */
	RPROF_RULE_BEHIND_SP, /* the word at sp + cfa, plus extra */
	RPROF_RULE_BEHIND_BP, /* the word at bp + cfa; the caller's bp is at bp */
	RPROF_RULE_PLT, /* sp + cfa, and a word more from byte number extra of each entry on */
	RPROF_RULE_SIGNAL, /* the registers are in the context at sp */
	RPROF_RULE_OUTERMOST,
	RPROF_RULE_LINK, /* sp + cfa, and the return address is still in its register */
	RPROF_NR_RULE_KINDS
};

struct rprof_rule {
	__s32 cfa;
	__s16 saved; /* where the return address and the caller's bp are; see base/arch.h */
	__u8 kind;
	__u8 extra;
};

/*
 * After the rules come a __u32 for each row, the address in the file at which it starts, and then a
 * __u16 for each, the number of its rule. The rows are in order of address.
 */
struct rprof_table {
	__u32 nr_rules;
	__u32 nr_rows;
	struct rprof_rule rules[];
};

struct rprof_range {
	__u64 start, size;
};

/* An executable mapping. */
struct rprof_region {
	struct rprof_range range;
	__u64 bias; /* from its file's addresses */
	/* A session numbers its tables from 1, and rprof-inspect has a key for each. 0 for none. */
	__u64 table;
};

/* A Rust Vec has this size, and ends in its length. */
#define RPROF_VEC_SIZEOF 24
#define RPROF_VEC_LEN 16

/*
 * The way from an iseq to YJIT's blocks, in byte offsets; see core.rs there. The payload has a Vec
 * with, for each word of bytecode, a Vec of the blocks that start there.
 */
struct rprof_yjit {
	__u16 payload; /* in the iseq's body; 0 if the way is not known */
	__u16 versions; /* in the payload */
	__u16 items; /* in a Vec */
	__u16 words; /* in a block: two __u16, its first word of bytecode and that after its last */
	__u16 start, end; /* a __u32 each, from the start of the code */
};

struct rprof_jit {
	struct rprof_range code; /* all that is set aside for it */
	struct rprof_yjit yjit;
	__u32 chained; /* its frames have frame pointers, as ZJIT's do */
};

/* Each is a function or its cold part. */
struct rprof_landmarks {
	struct rprof_range interpreter[2]; /* vm_exec_core() */
	struct rprof_range seams[4]; /* vm_exec(), whose frame goes with a Ruby frame */
};

/* The registers in which YJIT passes arguments. */
#define RPROF_MAX_HELD 5

enum rprof_entry_flags {
	RPROF_ENTRY_EARLY = 1 << 0, /* some defaults may be still to come */
	RPROF_ENTRY_BLIND = 1 << 1, /* any variable may be in a register */
};

/* A way into the method of an event: a block of compiled code or, without an address, C. */
struct rprof_entry {
	__u64 address;
	__u64 bytecode, definition; /* as in struct rprof_method */
	__u64 unknown; /* a bit for each variable that may be in a register, by its slot */
	struct {
		__u8 slot; /* words below the ep; 0 for none */
		__u8 reg; /* its place in struct pt_regs */
	} held[RPROF_MAX_HELD];
	__u16 flags;
	__u16 event;
	__s16 arity; /* of the C function, as in rb_define_method() */
};

/* One for each event, and one for each debug register. */
#define RPROF_MAX_ENTRIES 36

/* The frameworks that a process has loaded, a bit for each; see rprof/frameworks.h. */
struct rprof_loaded_frameworks {
	__u32 known;
	__u32 unknown; /* in a version that their files do not name */
};

struct rprof_map {
	struct rprof_loaded_frameworks loaded;
	struct rprof_jit jit;
	struct rprof_landmarks landmarks;
	__u32 nr_entries;
	__u32 nr_regions;
	struct rprof_entry entries[RPROF_MAX_ENTRIES];
	struct rprof_region regions[]; /* in order of address */
};

/* Why a handler asks for a new map. */
enum rprof_lack {
	RPROF_LACKS_REGION,
	RPROF_LACKS_JIT,
	RPROF_LACKS_RULE, /* a table does not fit, so its library may have given way to another */
	RPROF_NR_LACKS
};

#define RPROF_MAP_SIZE(nr_regions) \
	(sizeof(struct rprof_map) + (nr_regions) * sizeof(struct rprof_region))

static inline int rprof_in_range(struct rprof_range range, __u64 address)
{
	return address - range.start < range.size;
}

#endif
