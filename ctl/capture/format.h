/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the capture's writer and reader agree on; see Documentation/capture-format.rst. */
#ifndef RPROF_CAPTURE_FORMAT_H
#define RPROF_CAPTURE_FORMAT_H

/* These numbers are stored in captures: add to them, never change them. */
enum capture_kind {
	CAPTURE_RUBY = 0,
	CAPTURE_CFUNC = 1,
	CAPTURE_NATIVE = 2,
	CAPTURE_KERNEL = 3,
	CAPTURE_GC = 4,
	CAPTURE_UNKNOWN = 5,
};

enum capture_unit {
	CAPTURE_UNIT_COUNT = 0,
	CAPTURE_UNIT_NS = 1,
};

#endif
