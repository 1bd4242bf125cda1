/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Learns from live memory how YJIT's tables are laid out, which is the Rust compiler's choice. */
#ifndef RPROF_INSPECT_RUBY_YJIT_H
#define RPROF_INSPECT_RUBY_YJIT_H

#include <rprof/map.h>

#include "ruby/reader.h"

/* Three are mostly enough. */
#define MAX_WITNESSES 24

/* Iseqs that the interpreter enters by compiled code. */
struct witnesses {
	struct witness {
		u64 iseq, body, entry;
	} list[MAX_WITNESSES];
	size_t count;
};

/* Finds the one layout that fits all of them, if the code starts at @base. */
bool yjit_calibrate(struct rprof_reader *r, const struct witnesses *witnesses, u64 base,
		    struct rprof_yjit *yjit);

/* Whether the code starts at @base. */
bool yjit_starts_at(struct rprof_reader *r, const struct witnesses *witnesses, u64 base,
		    const struct rprof_yjit *yjit);

#endif
