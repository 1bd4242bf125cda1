/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Where a Ractor takes its new objects from. */
MAYBE(ractor_newobj_cache, OFFSET, "rb_ractor_struct.newobj_cache")
