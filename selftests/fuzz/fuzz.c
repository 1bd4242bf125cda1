// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Hands each input to the fuzzer that --fuzzer=NAME names, under limits on time and memory.
 *
 * All that the product prints must be valid JSON, or text that no terminal acts on. A damaged
 * capture or dump may fail only with a reason.
 */
#include <locale.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "fuzz.h"
#include "hooks.h"
#include "subject.h"

/* Of CPU time, so that a loaded machine does not reach it. Inputs take milliseconds. */
#define MAX_SECONDS 20

static const struct fuzzer *fuzzer;
static __thread bool running;
static s64 allocated;
u64 nr_accepted;

void violated(const char *file, int line, const char *claim)
{
	running = false;
	dprintf(STDERR_FILENO, "%s:%d: this does not hold: %s\n", file, line, claim);
	__sanitizer_print_stack_trace();
	abort();
}

static void on_malloc(const void *block, size_t size)
{
	if (running) {
		allocated += size;
		require(allocated <= (s64)fuzzer->max_bytes);
	}
}

static void on_free(const void *block)
{
	if (running)
		allocated -= __sanitizer_get_allocated_size(block);
}

static void on_timer(int signo)
{
	violated(__FILE__, __LINE__, "an input ends within MAX_SECONDS");
}

/* libFuzzer leaves alone what starts with two dashes. */
static const char *value_of(const char *word, const char *option)
{
	return strncmp(word, option, strlen(option)) ? NULL : word + strlen(option);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const struct fuzzer *const all[] = {
		&capture_fuzzer, &dump_fuzzer,	  &expression_fuzzer, &heap_fuzzer,
		&layout_fuzzer,	 &machine_fuzzer, &unwind_fuzzer,     &walker_fuzzer,
	};
	const char *script = NULL;

	for (char **word = *argv; *word; word++) {
		if (value_of(*word, "--script="))
			script = value_of(*word, "--script=");
		for (size_t i = 0; i < ARRAY_SIZE(all); i++)
			if (!strcmp(value_of(*word, "--fuzzer=") ?: "", all[i]->name))
				fuzzer = all[i];
		if (fuzzer && fuzzer->needs_rubies && script && value_of(*word, "--ruby=")) {
			struct subject *subject = subject_start(value_of(*word, "--ruby="), script);

			if (fuzzer->prepare)
				fuzzer->prepare(subject);
		}
	}
	if (!fuzzer || (fuzzer->needs_rubies && !subject_at(0)))
		exit(complain(EXIT_USAGE, "no fuzzer, or no Ruby; use selftests/fuzz/run"));

	setlocale(LC_CTYPE, "C.UTF-8");
	signal(SIGVTALRM, on_timer);
	__sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
	output_divert();
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	if (len < NR_CHOICES)
		return 0;
	output_clear();
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = MAX_SECONDS }, NULL);
	allocated = 0;
	running = true;
	nr_accepted += fuzzer->run(data, (struct bytes){ data + NR_CHOICES, len - NR_CHOICES });
	running = false;
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){}, NULL);
	return 0;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t len, size_t room, unsigned int seed)
{
	u8 *body = data + NR_CHOICES;

	srandom(seed);
	if (len < NR_CHOICES || room <= NR_CHOICES)
		return LLVMFuzzerMutate(data, len, room);
	if (random() % 6 == 0) {
		data[random() % NR_CHOICES] = random();
		return len;
	}
	len -= NR_CHOICES;
	room -= NR_CHOICES;
	return NR_CHOICES + (fuzzer->mutate && random() % 8 ? fuzzer->mutate(body, len, room) :
							      LLVMFuzzerMutate(body, len, room));
}

u64 random_number(void)
{
	static const int widths[] = { 7, 8, 15, 16, 24, 31, 32, 47, 61, 63 };
	const int near = random() % 5 - 2;

	switch (random() % 5) {
	case 0:
		return near;
	case 1:
		return random() % 300;
	case 2:
		return (1ULL << one_of(widths, random())) + near;
	case 3:
		return 1ULL << random() % 64;
	default:
		return ((u64)random() << 33 ^ (u64)random() << 2 ^ near) >> random() % 64;
	}
}

size_t splice_bytes(u8 *data, size_t len, size_t room, size_t at, size_t old, struct bytes with)
{
	u8 *copy;

	if (len - old + with.len > room)
		return len;
	copy = memcpy(xzalloc(with.len), with.data, with.len);
	memmove(data + at + with.len, data + at + old, len - at - old);
	memcpy(data + at, copy, with.len);
	free(copy);
	return len - old + with.len;
}

char *text_from(struct bytes bytes)
{
	const size_t len = strnlen((const char *)bytes.data, bytes.len);

	return memcpy(xzalloc(len + 1), bytes.data, len);
}

/* More than an input frees, and little enough that its pages are soon used again. */
const char *__asan_default_options(void)
{
	return "quarantine_size_mb=32";
}
