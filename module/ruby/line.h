/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Maps a pc to its line. */
#ifndef RPROF_RUBY_LINE_H
#define RPROF_RUBY_LINE_H

#include "ruby/reader.h"

/* The line of the instruction that has just begun; 0 for a pc that is not the body's. */
s32 rprof_line(struct rprof_reader *r, u64 body, u64 pc);

#endif
