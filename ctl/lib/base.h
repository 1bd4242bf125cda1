/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The kernel idioms that the tools use too, and allocation that cannot fail. */
#ifndef RPROF_LIB_BASE_H
#define RPROF_LIB_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define __printf(string, first) __attribute__((__format__(__printf__, string, first)))

#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

#define GOLDEN_RATIO_64 0x61c8864680b583ebULL

/* These exit with a message when memory runs out. */
void *xzalloc(size_t size);
void *xzalloc_aligned(size_t size, size_t alignment);
void *xreallocarray(void *array, size_t count, size_t size);
void *xmap(size_t size); /* zeroes, which take no memory until they are written */
char *xstrdup(const char *string);
__printf(1, 2) char *xasprintf(const char *format, ...);

/* Prints into a string, which closing returns and the caller frees. It must not move. */
struct text_stream {
	FILE *out;
	char *text;
	size_t len;
};

void text_stream_open(struct text_stream *stream);
char *text_stream_close(struct text_stream *stream);

/* CLOCK_MONOTONIC, the clock of every record. */
uint64_t now_ns(void);

/* 64 bits that no file or target can foresee. Never waits for entropy. */
uint64_t random_bits(void);

#endif
