// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Allocation that cannot fail, the clock, and chance. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>

#include "lib/base.h"

static void *checked(void *memory)
{
	if (memory)
		return memory;
	fputs("rprofctl: out of memory; free some, or raise this process's limit\n", stderr);
	exit(EXIT_FAILURE);
}

void *xzalloc(size_t size)
{
	return checked(calloc(1, size ? size : 1));
}

void *xzalloc_aligned(size_t size, size_t alignment)
{
	return memset(checked(aligned_alloc(alignment, size)), 0, size);
}

void *xreallocarray(void *array, size_t count, size_t size)
{
	return checked(reallocarray(array, count ? count : 1, size));
}

void *xmap(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return checked(pages == MAP_FAILED ? NULL : pages);
}

char *xstrdup(const char *string)
{
	return checked(strdup(string));
}

char *xasprintf(const char *format, ...)
{
	char *string;
	va_list args;
	int len;

	va_start(args, format);
	len = vasprintf(&string, format, args);
	va_end(args);
	return checked(len < 0 ? NULL : string);
}

void text_stream_open(struct text_stream *stream)
{
	stream->out = checked(open_memstream(&stream->text, &stream->len));
}

char *text_stream_close(struct text_stream *stream)
{
	return checked(ferror(stream->out) || fclose(stream->out) ? NULL : stream->text);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

uint64_t random_bits(void)
{
	uint64_t bits;

	if (getrandom(&bits, sizeof(bits), GRND_INSECURE) != sizeof(bits))
		return now_ns() * GOLDEN_RATIO_64;
	return bits;
}
