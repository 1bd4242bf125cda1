/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The numbers of CRuby's heap that no installed header gives, or that never change. */
#ifndef RPROF_INSPECT_HEAP_CRUBY_H
#define RPROF_INSPECT_HEAP_CRUBY_H

#include "ruby/cruby.h"

/* include/ruby/internal/value_type.h */
#define T_NONE 0x00
#define T_REGEXP 0x06
#define T_STRUCT 0x09
#define T_FILE 0x0b
#define T_DATA 0x0c
#define T_MATCH 0x0d
#define T_COMPLEX 0x0e

/* include/ruby/internal/fl_type.h */
#define FL_FINALIZE (1 << 7)
#define FL_EXIVAR (1 << 10)
#define FL_FREEZE (1 << 11)
#define FL_USHIFT 12
#define FL_USER(n) (1ULL << (FL_USHIFT + (n)))

/* What follows an object's flags and class. */
#define SLOT_BODY 16
/* gc.c: the smallest slot, and the bytes of a page that one bit of its bitmaps stands for. */
#define BASE_SLOT_SIZE 40

/* vm_core.h: the word after an ep is its imemo, once it has left the stack. */
#define VM_ENV_FLAG_ESCAPED 0x0004
#define ENV_OBJECT 8

/* internal/imemo.h, from Ruby 4.0 */
#define IMEMO_FIELDS (0xd000 | T_IMEMO)

#define WORD sizeof(u64)

#endif
