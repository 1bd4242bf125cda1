/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns a function's symbol into the name that its author gave it. */
#ifndef RPROF_INSPECT_ELF_LABEL_H
#define RPROF_INSPECT_ELF_LABEL_H

#include <stdbool.h>

/* With its NUL. A name that is longer when demangled stays mangled, and any other is cut. */
#define LABEL_SIZE 4096

/*
 * Demangles C++ and Rust, without parameters or a hash, and drops a version and what a compiler adds
 * to the pieces and copies of a function. Returns whether it is a cold piece, which nothing calls.
 */
bool label_of_symbol(const char *symbol, char label[LABEL_SIZE]);

#endif
