/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Knows by name the functions of Ruby's VM that only run bytecode or make a call. */
#ifndef RPROF_INSPECT_ELF_INTERPRETER_H
#define RPROF_INSPECT_ELF_INTERPRETER_H

#include "lib/base.h"

bool is_interpreter_function(const char *label);

#endif
