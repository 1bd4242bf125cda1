/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* kselftest's harness, with a limit on time that only a hang reaches. */
#ifndef RPROF_TESTS_HARNESS_H
#define RPROF_TESTS_HARNESS_H

#include <kselftest_harness.h>

/* Its own 30 seconds go by the clock, and a loaded or emulated CPU can need more. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300

#endif
