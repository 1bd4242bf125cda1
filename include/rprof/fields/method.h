/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What leads from a method's name to its bytecode. */
MAYBE(class_super, OFFSET, "RClass.super")
MAYBE(ext_super, OFFSET, "rb_classext_struct.super")
MAYBE(class_methods, OFFSET, "RClass.m_tbl")
MAYBE(ext_methods, OFFSET, "rb_classext_struct.m_tbl")
MAYBE(ext_constants, OFFSET, "rb_classext_struct.const_tbl")
MAYBE(insn_events, OFFSET, "iseq_insn_info_entry.events")
MAYBE(proc_iseq, OFFSET, "rb_block.as.captured.code.iseq")
MAYBE(proc_type, OFFSET, "rb_block.type")
