/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The page's source files, compiled in. Each list has a NUL after each file, and one more. */
#ifndef RPROF_REPORT_HTML_ASSETS_H
#define RPROF_REPORT_HTML_ASSETS_H

extern const char html_skeleton[];
extern const char html_styles[];
extern const char html_modules[];

#endif
