// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A C extension that puts every kind of native frame on a stack. */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "layers.h"

#define OPAQUE __attribute__((__noipa__))
/* Keeps a call from being the function's last deed, which would take its frame away. */
#define STAY() ({ __asm__ volatile("" ::: "memory"); })

static _Atomic int spins;

static OPAQUE void layers_spin(void)
{
	struct timespec now;

	for (;;)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static OPAQUE void layers_wait(void)
{
	char byte;

	if (write(STDOUT_FILENO, "waiting\n", 8) < 0 || read(STDIN_FILENO, &byte, 1) <= 0)
		_exit(0);
	STAY();
}

static OPAQUE void layers_handle(int number)
{
	if (spins)
		layers_spin();
	layers_wait();
	STAY();
}

static OPAQUE int layers_compare(const void *a, const void *b)
{
	raise(SIGXFSZ);
	STAY();
	return 0;
}

/* The compiler aligns this frame by hand, and needs an expression to describe it. */
static OPAQUE void layers_aligned(size_t size)
{
	char pair[2] __attribute__((__aligned__(64))) = {};
	/* cppcheck-suppress allocaCalled ; a frame of no fixed size is the point */
	char *room = alloca(size);

	__asm__ volatile("" : : "r"(room) : "memory");
	qsort(pair, sizeof(pair), 1, layers_compare);
	STAY();
}

static OPAQUE unsigned long layers_sort(unsigned long self, unsigned long spin)
{
	spins = !!spin;
	layers_aligned(100);
	STAY();
	return self;
}

static OPAQUE unsigned long layers_relay(unsigned long self, unsigned long spin)
{
	rb_funcallv(self, rb_intern("sort"), 1, &spin);
	STAY();
	return self;
}

static OPAQUE unsigned long layers_call_back(unsigned long self)
{
	rb_yield(self);
	STAY();
	return self;
}

static unsigned long layers_sixth(unsigned long self, unsigned long a, unsigned long b,
				  unsigned long c, unsigned long d, unsigned long e,
				  unsigned long f)
{
	return f;
}

void Init_layers(void)
{
	const unsigned long layers = rb_define_module("Layers");

	signal(SIGXFSZ, layers_handle);
	rb_define_singleton_method(layers, "call_back", layers_call_back, 0);
	rb_define_singleton_method(layers, "relay", layers_relay, 1);
	rb_define_singleton_method(layers, "sort", layers_sort, 1);
	rb_define_singleton_method(layers, "sixth", layers_sixth, 6);
}
