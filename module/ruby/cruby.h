/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The numbers that are the same in every supported CRuby, under CRuby's names where it has them.
 * Whatever differs between two Rubies belongs in struct rprof_layout.
 */
#ifndef RPROF_RUBY_CRUBY_H
#define RPROF_RUBY_CRUBY_H

/* An object's first word holds its flags, and the second its class: include/ruby/ruby.h. */
#define RBASIC_KLASS 8
#define RBASIC_SIZEOF 16
#define T_MASK 0x1f
#define T_NONE 0x00
#define T_OBJECT 0x01
#define T_CLASS 0x02
#define T_MODULE 0x03
#define T_FLOAT 0x04
#define T_STRING 0x05
#define T_REGEXP 0x06
#define T_ARRAY 0x07
#define T_HASH 0x08
#define T_STRUCT 0x09
#define T_BIGNUM 0x0a
#define T_FILE 0x0b
#define T_DATA 0x0c
#define T_MATCH 0x0d
#define T_COMPLEX 0x0e
#define T_RATIONAL 0x0f
#define T_SYMBOL 0x14
#define T_IMEMO 0x1a
#define T_ICLASS 0x1c
#define T_ZOMBIE 0x1d
#define T_MOVED 0x1e
#define FL_PROMOTED (1 << 5)
#define FL_PROMOTED1 (1 << 6) /* see RPROF_HABIT_AGE_IN_FLAGS */
#define FL_FINALIZE (1 << 7)
#define FL_EXIVAR (1 << 10)
#define FL_FREEZE (1 << 11)
#define FL_USHIFT 12
#define FL_USER(n) (1ULL << (FL_USHIFT + (n)))
#define RUBY_IS_NIL(value) ((value) == 4 || (value) == 8) /* 8 up to Ruby 3.1 */
#define RSTRING_NOEMBED 0x2000
#define RARRAY_EMBED_FLAG 0x2000
#define SHAPE_FLAG_SHIFT 32
#define INVALID_SHAPE_ID 0xffffffffU

/* The values that are no objects: ruby_special_consts. */
#define RUBY_FIXNUM_FLAG 1
#define RUBY_FLONUM_MASK 3
#define RUBY_FLONUM_FLAG 2
#define RUBY_FLONUM_ZERO 0x8000000000000002ULL
#define RUBY_IMMEDIATE_MASK 7
#define RUBY_SYMBOL_MASK 0xff
#define RUBY_SYMBOL_FLAG 0x0c
#define RUBY_SPECIAL_SHIFT 8
#define RUBY_TRUE 0x14
#define RUBY_IS_UNDEF(value) ((value) == 0x24 || (value) == 0x34) /* 0x34 up to Ruby 3.1 */

/* A String's flags, and encindex.h. */
#define RUBY_ENCODING(flags) ((flags) >> 22 & 127)
#define RUBY_IS_7BIT(flags) (((flags)&0x300000) == 0x100000)
#define ENCINDEX_UTF_8 1
#define ENCINDEX_US_ASCII 2 /* and before it, only binary */

#define RFLOAT_VALUE 16
#define RSYMBOL_FSTR 24
#define ROBJECT_ARY 16
#define ROBJECT_EMBED_LEN_MAX 3 /* up to Ruby 3.1 */
#define SHAPE_ID_OFFSET_MASK 0x7ffff

/* variable.h: up to Ruby 3.4, struct gen_ivtbl is a count and then the values. */
#define GEN_IVTBL_VALUES 8

/* From Ruby 4.0, most of these two kinds point to the imemo that has their variables. */
#define FL_IS_TYPED_DATA (1 << 6)
#define RTYPEDDATA_FIELDS_OBJ 16
#define RSTRUCT_GEN_FIELDS FL_USER(8)
#define RSTRUCT_FIELDS_OBJ 32
#define RSTRUCT_FIELDS_LEN(flags) ((flags) >> 13 & 127) /* of one that is embedded */

/* internal/bignum.h */
#define BIGNUM_IS_POSITIVE 0x2000
#define BIGNUM_EMBED_FLAG 0x4000
#define BIGNUM_EMBED_LEN(flags) ((flags) >> 15 & 0x1ff)
#define BIGNUM_ARY 16
#define BIGNUM_LEN 16
#define BIGNUM_DIGITS 24
#define SIZEOF_BDIGIT 4

/* internal/hash.h. A small Hash has an ar_table, and any other an st_table. */
#define RHASH_PROC_DEFAULT 0x4000
#define RHASH_ST_TABLE_FLAG 0x8000
#define RHASH_AR_TABLE_SIZE(flags) ((flags) >> 16 & 15)
#define RHASH_AR_TABLE_BOUND(flags) ((flags) >> 20 & 15)
#define RHASH_TABLE_PTR 16
#define RHASH_IFNONE 24
#define RHASH_OLD_IFNONE 32 /* Ruby 2.6, whose ar_table holds the entries of an st_table */
#define RHASH_INLINE_IFNONE 16 /* these three with RPROF_HABIT_INLINE_HASHES */
#define RHASH_INLINE_TABLE 24
#define RHASH_INLINE_PAIRS 32
#define AR_PAIR_SIZEOF 16

/* id_table.c: struct rb_id_table, and its items, which start with a symbol's serial. */
#define ID_TABLE_CAPACITY 0
#define ID_TABLE_USED 8
#define ID_TABLE_ITEMS 16
#define ID_ITEM_SIZEOF 16
#define ID_ITEM_COLLIDED(word) ((word) >> 32)
#define ID_ITEM_VALUE 8

/* internal/imemo.h: an imemo's kind, together with T_IMEMO. */
#define IMEMO_MASK (0xf000 | T_MASK)
#define IMEMO_CREF (0x1000 | T_IMEMO)
#define IMEMO_SVAR (0x2000 | T_IMEMO)
#define IMEMO_MENT (0x6000 | T_IMEMO)
#define IMEMO_ISEQ (0x7000 | T_IMEMO)
#define IMEMO_FIELDS (0xd000 | T_IMEMO) /* from Ruby 4.0 */
#define SVAR_CREF_OR_ME 8

/* vm_core.h: the words at and before an ep, and the flags in the first. */
#define VM_ENV_DATA_SIZE 3
#define ENV_ME_CREF (-16)
#define ENV_SPECVAL (-8)
#define ENV_OBJECT 8 /* its imemo, once it has left the stack */
#define VM_ENV_FLAG_LOCAL 0x0002
#define VM_ENV_FLAG_ESCAPED 0x0004
#define VM_FRAME_FLAG_FINISH 0x0020
#define VM_FRAME_FLAG_BMETHOD 0x0040
#define VM_FRAME_FLAG_CFRAME 0x0080
#define VM_FRAME_FLAG_MODIFIED_BLOCK_PARAM 0x0200
#define VM_FRAME_MAGIC_MASK 0x7fff0001
#define VM_FRAME_MAGIC_METHOD 0x11110001
#define VM_FRAME_MAGIC_BLOCK 0x22220001
#define VM_FRAME_MAGIC_CLASS 0x33330001
#define VM_FRAME_MAGIC_TOP 0x44440001
#define VM_FRAME_MAGIC_CFUNC 0x55550001
#define VM_FRAME_MAGIC_EVAL 0x77770001
#define VM_FRAME_MAGIC_RESCUE 0x78880001
#define VM_FRAME_MAGIC_DUMMY 0x79990001

/* Up to Ruby 3.2, smaller numbers than this stand for an iseq that is not compiled. */
#define FIRST_JIT_ADDRESS 4

#define ISEQ_TYPE_METHOD 1
#define ISEQ_TYPE_BLOCK 2
#define ISEQ_TYPE_RESCUE 4
#define ISEQ_TYPE_ENSURE 5
#define ISEQ_TYPE_EVAL 6
#define ISEQ_TYPE_MAIN 7
#define ISEQ_TYPE_PLAIN 8 /* the code of a /#{once}/o, or around an END block */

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

/* st.h: a table's first word says how its bins are made, and they follow its size. */
#define ST_BIN_POWER(word) ((word) >> 8 & 63)
#define ST_SIZE_IND(word) ((word) >> 16 & 3)
#define ST_BINS_AFTER_SIZE 8
#define ST_EMPTY_BIN 0
#define ST_ENTRY_BASE 2

/* gc.c: the low bits of objspace->flags say whether it marks, sweeps, compacts or rests. */
/* In objspace->profile, from its latest_gc_info on; see gc_find_reason(). */
#define GC_MINOR_COUNT 44
#define GC_MAJOR_COUNT 52
#define GPR_FLAG_MAJOR_MASK 0xff

#define GC_MODE_MASK 3
#define GC_MODE_NONE 0
#define GC_MODE_MARKING 1
#define GC_MODE_SWEEPING 2

#endif
