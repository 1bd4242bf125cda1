/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Derives a layout from DWARF: a Ruby's own, or that of its compiled headers. */
#ifndef RPROF_INSPECT_LAYOUT_DWARF_H
#define RPROF_INSPECT_LAYOUT_DWARF_H

#include <rprof/layout.h>

#include "inspect/elf/elf.h"

int dwarf_layout(const struct elf_file *file, struct rprof_layout *layout, struct error *err);

#endif
