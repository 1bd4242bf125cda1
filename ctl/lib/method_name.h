/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads names such as Shop::Cart#add. */
#ifndef RPROF_LIB_METHOD_NAME_H
#define RPROF_LIB_METHOD_NAME_H

#include "lib/log.h"

/* Of the constant that @text starts with; 0 if there is none. */
size_t constant_length(const char *text);
const char *skip_colons(const char *text);

/* Whether @name has the form Class#method or Class.method. */
int method_check_name(const char *name, struct error *err);

#endif
