// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A Ruby extension that makes the measured calls, and times each with the time stamp counter. */
#include <sys/syscall.h>
#include <unistd.h>

#include "ruby_api.h"

/* Pipes to and from a process that echoes. */
#define TO_PARTNER 3
#define FROM_PARTNER 4

/* A turn of the loop that looks for interrupts takes far less, and any interrupt more. */
#define MIN_INTERRUPT 300

static VALUE object, method, array;
static long watched;

static uint64_t cycles(void)
{
	uint64_t now;

	__builtin_ia32_lfence();
	now = __builtin_ia32_rdtsc();
	__builtin_ia32_lfence();
	return now;
}

static void nothing(void)
{
}

/* 100,000 instructions, by which the counting guest is known. */
static void known_work(void)
{
	long turns = 10000;

	asm volatile("1: .rept 8; nop; .endr; dec %0; jnz 1b" : "+r"(turns));
}

static void call_getpid(void)
{
	syscall(SYS_getpid);
}

static void call_vm(void)
{
	rb_ary_rotate(array, 0);
}

/* The empty watchpoint cannot know where the bytecode is, so it has a word of its own. */
static void call_method(void)
{
	__atomic_load_n(&watched, __ATOMIC_RELAXED);
	rb_funcallv(object, method, 0, NULL);
}

static void round_trip(void)
{
	char byte = 0;

	if (write(TO_PARTNER, &byte, 1) != 1 || read(FROM_PARTNER, &byte, 1) != 1)
		rb_sys_fail("the round trip");
}

static VALUE __attribute__((noipa)) time_calls(void (*call)(void), VALUE count)
{
	const VALUE times = rb_ary_new();

	for (long left = rb_num2long(count); left > 0; left--) {
		const uint64_t start = cycles();

		call();
		rb_ary_push(times, rb_ull2inum(cycles() - start));
	}
	return times;
}

static VALUE time_nothing(VALUE self, VALUE count)
{
	return time_calls(nothing, count);
}

static VALUE time_known_work(VALUE self, VALUE count)
{
	return time_calls(known_work, count);
}

static VALUE time_getpid(VALUE self, VALUE count)
{
	return time_calls(call_getpid, count);
}

static VALUE time_vm(VALUE self, VALUE count)
{
	array = rb_ary_new();
	return time_calls(call_vm, count);
}

static VALUE time_method(VALUE self, VALUE count)
{
	object = self;
	method = rb_intern("probed");
	return time_calls(call_method, count);
}

static VALUE time_round_trip(VALUE self, VALUE count)
{
	return time_calls(round_trip, count);
}

/* Spins for @count periods of so many cycles, and gives what interrupts took from each. */
static VALUE time_stolen(VALUE self, VALUE count, VALUE period)
{
	const uint64_t length = rb_num2long(period);
	const VALUE times = rb_ary_new();

	for (long left = rb_num2long(count); left > 0; left--) {
		const uint64_t start = cycles();
		uint64_t last = start, stolen = 0, turn = MIN_INTERRUPT;

		while (last - start < length) {
			const uint64_t gap = cycles() - last;

			if (gap > MIN_INTERRUPT)
				stolen += gap - turn;
			else
				turn = gap;
			last += gap;
		}
		rb_ary_push(times, rb_ull2inum(stolen));
	}
	return times;
}

static VALUE cycles_now(VALUE self)
{
	return rb_ull2inum(cycles());
}

static VALUE vm_address(VALUE self)
{
	return rb_ull2inum((uintptr_t)rb_ary_rotate);
}

static VALUE watched_address(VALUE self)
{
	return rb_ull2inum((uintptr_t)&watched);
}

void Init_calls(void)
{
	rb_define_global_function("time_nothing", time_nothing, 1);
	rb_define_global_function("time_known_work", time_known_work, 1);
	rb_define_global_function("time_getpid", time_getpid, 1);
	rb_define_global_function("time_vm", time_vm, 1);
	rb_define_global_function("time_method", time_method, 1);
	rb_define_global_function("time_round_trip", time_round_trip, 1);
	rb_define_global_function("time_stolen", time_stolen, 2);
	rb_define_global_function("cycles_now", cycles_now, 0);
	rb_define_global_function("vm_address", vm_address, 0);
	rb_define_global_function("watched_address", watched_address, 0);
}
