/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns a target's bytes into text. Results end in a NUL, and the caller frees them. */
#ifndef RPROF_UTIL_TEXT_H
#define RPROF_UTIL_TEXT_H

#include <stddef.h>

/* Valid UTF-8: each byte that is not becomes \xNN. NULs stay, so *out_len gives the length. */
char *text_as_utf8(const char *bytes, size_t len, size_t *out_len);

/* The same, with control characters (C0, DEL, C1, bidirectional overrides) as \xNN too. */
char *text_for_terminal(const char *bytes, size_t len);

#endif
