/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds which frameworks a live process has loaded, by the constants that hold their versions. */
#ifndef RPROF_INSPECT_FRAMEWORK_DETECT_H
#define RPROF_INSPECT_FRAMEWORK_DETECT_H

#include "inspect/framework/file.h"
#include "inspect/ruby/ruby.h"
#include "ruby/reader.h"

/*
 * Adds to @loaded, and prints a line to @notices for each unknown version that it adds. Returns
 * false if some constant could not be read for now.
 */
bool frameworks_detect(const struct framework_files *files, struct rprof_reader *r,
		       const struct ruby *ruby, struct rprof_loaded_frameworks *loaded,
		       FILE *notices);

#endif
