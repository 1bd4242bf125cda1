/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names the code that Ruby's own labels do not tell apart, or do not name alike in each process. */
#ifndef RPROF_CAPTURE_LABEL_H
#define RPROF_CAPTURE_LABEL_H

#include "capture/capture.h"

/*
 * Adds @function as it was recorded. A view gets the name of its file, and the top level of a
 * required file becomes "<top (FILE)>"; the blocks in them follow suit.
 */
uint32_t label_add_function(struct capture *capture, struct capture_function function);

/* Whether @function is a "<main>" that may be a required file's, as under Bootsnap. */
bool label_may_be_top(const struct capture *capture, const struct capture_function *function);
/* What a frame of such a function becomes where it is not the script's own. */
uint32_t label_add_top(struct capture *capture, uint32_t frame);

#endif
