/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Derives a layout from DWARF: a Ruby's own, or that of its compiled headers. */
#ifndef RPROF_RUBY_DWARF_H
#define RPROF_RUBY_DWARF_H

#include <libelf.h>
#include <rprof/layout.h>

#include "util/log.h"

int dwarf_layout(Elf *elf, struct rprof_layout *layout, struct error *err);

#endif
