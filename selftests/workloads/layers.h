/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The little that layers.c and blocks.c need of Ruby, so that one build loads into any. */
#ifndef RPROF_TESTS_LAYERS_H
#define RPROF_TESTS_LAYERS_H

unsigned long rb_define_module(const char *name);
void rb_define_singleton_method(unsigned long object, const char *name, void *function, int arity);
unsigned long rb_funcallv(unsigned long receiver, unsigned long id, int argc, unsigned long *argv);
unsigned long rb_intern(const char *name);
unsigned long rb_yield(unsigned long value);
void Init_layers(void);
void Init_blocks(void);

#endif
