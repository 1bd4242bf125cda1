/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Whose code a path names, and the part of it that a reader needs. */
#ifndef RPROF_REPORT_PROFILE_PATHS_H
#define RPROF_REPORT_PROFILE_PATHS_H

#include "capture/capture.h"

/* Merged captures may span deployments, each in a directory of its own. Further ones stay whole. */
#define MAX_ROOTS 16

/* How the label starts of a frame that stands for a gem, as in "[gem rack-3.0.8]". */
#define GEM_FRAME "[gem "

/* The application's directories, each with its last slash. A zeroed one knows none. */
struct roots {
	struct capture_text list[MAX_ROOTS];
	uint32_t count;
	uint32_t nr_functions; /* that the capture had when they were found */
};

/* Tells them from the paths that @capture has by now. */
void roots_find(struct roots *roots, const struct capture *capture);

/*
 * These return a part of @path, which no NUL need follow.
 *
 * "app/models/order.rb", "rack-3.0.8/lib/rack.rb" or "ruby/3.3.0/set.rb"; failing those, all of it.
 */
struct capture_text short_path(const struct roots *roots, struct capture_text path);
/* The "cart.rb" of "/srv/app/cart.rb". */
struct capture_text base_name_of(struct capture_text path);
/* The "rack-3.0.8" in the path of one of that gem's files, or none. */
struct capture_text gem_of(struct capture_text path);
/* The same for a library, which may also be installed apart from its gem. */
struct capture_text gem_of_extension(struct capture_text path);

/* That of Ruby code, of an extension's machine code, or of a frame that stands for a gem. */
struct capture_text gem_of_code(const struct capture_function *function);

/* As in <internal:kernel>, or the (eval) that has no file. */
bool is_built_in(struct capture_text path);
/* As in /usr/lib/ruby/3.1.0/set.rb, /usr/share/ruby/set.rb or <internal:kernel>. */
bool is_stdlib(struct capture_text path);
/* Whether @function is written in Ruby, and is neither a gem's nor Ruby's own. */
bool is_application(const struct capture_function *function);

#endif
