/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a fuzzer is, and what all of them may use. */
#ifndef RPROF_FUZZ_FUZZ_H
#define RPROF_FUZZ_FUZZ_H

#include <stdlib.h>

#include "base/port.h"
#include "lib/log.h"

#define MB (1UL << 20)
#define NR_CHOICES 6

struct bytes {
	const u8 *data;
	size_t len;
};

struct subject;

struct fuzzer {
	const char *name;
	size_t max_bytes; /* that one input may have allocated at once */
	bool needs_rubies;
	void (*prepare)(struct subject *subject); /* optional */

	/*
	 * An input starts with bytes that choose among options, and the rest is its body. Returns
	 * whether the input was accepted, and got past the first checks.
	 */
	bool (*run)(const u8 choices[NR_CHOICES], struct bytes body);

	/* Optional: a change that keeps the body's structure. Returns the new length. */
	size_t (*mutate)(u8 *body, size_t len, size_t room);
};

extern const struct fuzzer capture_fuzzer, dump_fuzzer, expression_fuzzer, heap_fuzzer,
	layout_fuzzer, machine_fuzzer, unwind_fuzzer, walker_fuzzer;

/* How many inputs have been accepted. */
extern u64 nr_accepted;

/* libFuzzer's interface. replay.c stands in for its side. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t len);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t len, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(u8 *data, size_t len, size_t room);

__attribute__((__noreturn__)) void violated(const char *file, int line, const char *claim);

#define require(claim) ((claim) ? (void)0 : violated(__FILE__, __LINE__, #claim))

#define one_of(array, choice) ((array)[(choice) % ARRAY_SIZE(array)])

/* Mostly at the edge of some width. */
u64 random_number(void);

/* Replaces @old bytes at @at with @with, if there is room. Returns the new length. */
size_t splice_bytes(u8 *data, size_t len, size_t room, size_t at, size_t old, struct bytes with);

/* A copy that ends in a NUL, of all that comes before the first NUL. */
char *text_from(struct bytes bytes);

/* The rest is output.c. */

/* A new descriptor of a file that holds @bytes. */
int file_of(struct bytes bytes);

/* From now on, what the product prints is kept for the checks below. */
void output_divert(void);
void output_clear(void);

/* It lasts until the next call. */
struct bytes output_written(void);

enum output_form {
	OUTPUT_BINARY,
	OUTPUT_TEXT, /* UTF-8 that no terminal acts on */
	OUTPUT_JSON, /* text too; any number of values */
};

/* Checks the form of what a command wrote, and that it gave a reason if it failed. */
void output_judge(int status, enum output_form form);

/* The rest is report.c. */

/* Runs rprof-report with the words of @options, and with @nr_inputs files. Returns its status. */
int run_report(const char *options, const struct bytes *inputs, size_t nr_inputs);

/* The same for rprof-report heap. @capture may be empty. */
int run_query(const char *options, struct bytes dump, struct bytes capture);

#endif
