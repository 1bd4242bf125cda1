/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The numbers that are the same in every supported CRuby, under CRuby's names where it has them.
 * Whatever differs between two Rubies belongs in struct rprof_layout.
 */
#ifndef RPROF_CORE_CRUBY_H
#define RPROF_CORE_CRUBY_H

/* An object's first word holds its flags, and the second its class: include/ruby/ruby.h. */
#define RBASIC_KLASS 8
#define T_MASK 0x1f
#define T_CLASS 0x02
#define T_MODULE 0x03
#define T_STRING 0x05
#define T_ARRAY 0x07
#define T_IMEMO 0x1a
#define T_MOVED 0x1e
#define RUBY_IS_NIL(value) ((value) == 4 || (value) == 8) /* 8 up to Ruby 3.1 */
#define RSTRING_NOEMBED 0x2000
#define RARRAY_EMBED_FLAG 0x2000
#define SHAPE_FLAG_SHIFT 32
#define INVALID_SHAPE_ID 0xffffffffU

/* internal/imemo.h: an imemo's kind, together with T_IMEMO. */
#define IMEMO_MASK (0xf000 | T_MASK)
#define IMEMO_CREF (0x1000 | T_IMEMO)
#define IMEMO_SVAR (0x2000 | T_IMEMO)
#define IMEMO_MENT (0x6000 | T_IMEMO)
#define IMEMO_ISEQ (0x7000 | T_IMEMO)
#define SVAR_CREF_OR_ME 8

/* vm_core.h: the words at and before an ep, and the flags in the first. */
#define ENV_ME_CREF (-16)
#define ENV_SPECVAL (-8)
#define VM_ENV_FLAG_LOCAL 0x0002
#define VM_FRAME_FLAG_CFRAME 0x0080
#define VM_FRAME_MAGIC_MASK 0x7fff0001
#define VM_FRAME_MAGIC_METHOD 0x11110001
#define VM_FRAME_MAGIC_BLOCK 0x22220001
#define VM_FRAME_MAGIC_CLASS 0x33330001
#define VM_FRAME_MAGIC_TOP 0x44440001
#define VM_FRAME_MAGIC_CFUNC 0x55550001
#define VM_FRAME_MAGIC_EVAL 0x77770001
#define VM_FRAME_MAGIC_RESCUE 0x78880001
#define VM_FRAME_MAGIC_DUMMY 0x79990001

#define ISEQ_TYPE_METHOD 1
#define ISEQ_TYPE_RESCUE 4
#define ISEQ_TYPE_ENSURE 5
#define ISEQ_TYPE_EVAL 6

/* method.h: the low bits of a method definition. */
#define VM_METHOD_TYPE_MASK 0xf
#define VM_METHOD_TYPE_ISEQ 0

/* symbol.c: rb_symbols_t.ids holds chunks of (name, symbol) pairs, indexed by an ID's serial. */
#define SYMBOLS_IDS 16
#define ID_ENTRY_UNIT 512
#define ID_ENTRY_SIZE 2
#define ID_SCOPE_SHIFT 4
/* An operator's ID is its serial. They all lie below this, and all other IDs far above. */
#define ID_OPERATOR_LIMIT 256

/* ccan/list/list.h: a node is its next, then this. */
#define LIST_NODE_PREV 8

/* st.c: struct st_table_entry. */
#define ST_ENTRY_SIZEOF 24
#define ST_ENTRY_KEY 8
#define ST_ENTRY_RECORD 16
#define ST_ENTRY_DELETED (~0ULL)

/* gc.c: the low bits of objspace->flags say whether it marks, sweeps, compacts or rests. */
#define GC_MODE_MASK 3

#endif
