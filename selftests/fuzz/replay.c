// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * replay --fuzzer=NAME [OPTIONS] ROUNDS SEED FILE...: runs each file, and then that many mutants.
 *
 * It stands in for libFuzzer where there is no clang, and where a run must be the same each time.
 * Coverage does not guide it. An input that fails is left in the file "crash".
 */
#include <fcntl.h>
#include <unistd.h>

#include "fuzz.h"

#define ROOM 16384
#define MAX_STEPS 6

size_t LLVMFuzzerMutate(u8 *data, size_t len, size_t room)
{
	const size_t at = random() % (len + 1), from = random() % (len + 1);
	const size_t some = 1 + random() % 8, old = min_t(size_t, some, len - at);
	const u8 byte = random() % 2 || from == len ? random() : data[from];

	switch (random() % 4) {
	case 0:
		return splice_bytes(data, len, room, at, at < len, (struct bytes){ &byte, 1 });
	case 1:
		return splice_bytes(data, len, room, at, 0, (struct bytes){ &byte, 1 });
	case 2:
		return splice_bytes(data, len, room, at, old, (struct bytes){ data, 0 });
	default:
		return splice_bytes(data, len, room, at, random() % 2 ? old : 0,
				    (struct bytes){ data + from, min_t(size_t, some, len - from) });
	}
}

static size_t load(const char *path, u8 *data)
{
	const int fd = open(path, O_RDONLY);
	const ssize_t len = read(fd, data, ROOM);

	require(len >= 0 && len < ROOM && !close(fd));
	return len;
}

/* From a block of just its size, so that ASan sees a read beyond it. */
static void try(int record, const u8 *data, size_t len)
{
	u8 *copy = memcpy(xzalloc(len), data, len);

	require(pwrite(record, data, len, 0) == (ssize_t)len && !ftruncate(record, len));
	LLVMFuzzerTestOneInput(copy, len);
	free(copy);
}

int main(int argc, char **argv)
{
	const int out = dup(STDOUT_FILENO), record = creat("crash", 0600);
	unsigned int rounds, state;
	static u8 data[ROOM];
	u64 files_accepted;

	LLVMFuzzerInitialize(&argc, &argv);
	do {
		argc--;
		argv++;
	} while (argc && **argv == '-');
	require(argc > 2);
	rounds = atoi(*argv++);
	state = atoi(*argv++);
	argc -= 2;

	for (int i = 0; i < argc; i++)
		try(record, data, load(argv[i], data));
	files_accepted = nr_accepted;

	/* The mutants of one file come together, as the mutators of patches expect. */
	for (u64 round = 0; round < rounds; round++) {
		size_t len = load(argv[round * argc / rounds], data);

		for (int step = 1 + rand_r(&state) % MAX_STEPS; step; step--)
			len = LLVMFuzzerCustomMutator(data, len, ROOM - 1, rand_r(&state));
		try(record, data, len);
	}
	dprintf(out, "accepted %llu files and %llu mutants\n", files_accepted,
		nr_accepted - files_accepted);
	return unlink("crash");
}
