/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What calls.c uses of Ruby's API. It is the same in every version, so no ruby-dev is needed. */
#ifndef RPROF_TESTS_RUBY_API_H
#define RPROF_TESTS_RUBY_API_H

#include <stdint.h>

#define VALUE uintptr_t
void rb_define_global_function(const char *name, void *function, int argc);
void rb_sys_fail(const char *what);
VALUE rb_funcallv(VALUE receiver, VALUE id, int argc, const VALUE *argv);
VALUE rb_intern(const char *name);
VALUE rb_ary_new(void);
VALUE rb_ary_push(VALUE array, VALUE item);
VALUE rb_ary_rotate(VALUE array, long count);
VALUE rb_ull2inum(unsigned long long number);
long rb_num2long(VALUE number);

void Init_calls(void);

#endif
