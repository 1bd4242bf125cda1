// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * lines COUNT COMMAND...: waits for a Ruby to stop itself, then takes COUNT samples of its stack
 * with the module's core, each from a cold cache. It prints the depth. lines.rb runs it under
 * cachegrind, whose misses are then the lines that the samples touch.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "../unit/tracee.h"
#include "base/ring.h"
#include "inspect/ruby/memory.h"
#include "inspect/ruby/ruby.h"
#include "inspect/stack/walker.h"

/* Twice the cache that lines.rb asks for. */
#define EVICTION_SIZE (2 << 20)
#define RING_SIZE (1 << 20)
#define MIRROR_SIZE (1ULL << 34)

/* A copy of what a walk reads, in which words share a line just as they do in the target. */
static struct {
	struct rprof_memory memory;
	struct rprof_memory *real; /* while it is being filled */
	u8 *bytes;
} mirror;

/* lines.rb knows this function and the next by their names. */
static bool read_target(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	u8 *copy = mirror.bytes + address % MIRROR_SIZE;

	if (mirror.real && !rprof_copy(mirror.real, copy, address, len))
		return false;
	for (size_t i = 0; i < len; i++)
		((u8 *)to)[i] = __atomic_load_n(&copy[i], __ATOMIC_RELAXED);
	return true;
}

static noinline void evict(void)
{
	static u8 other[EVICTION_SIZE];

	for (size_t at = 0; at < sizeof(other); at += 64)
		__atomic_load_n(&other[at], __ATOMIC_RELAXED);
}

static int sample(const struct ruby *ruby, long count)
{
	struct rprof_ring ring = { .data = xzalloc(RING_SIZE), .size = RING_SIZE };
	struct capture_writer *writer = capture_writer_new(open("/dev/null", O_WRONLY), 0);
	struct walker *walker = walker_new(stacks_new(writer), false);
	static struct walk first, walk;
	struct rprof_reader reader;
	u64 thread;

	mirror.real = memory_open(ruby->pid);
	reader = memory_reader(mirror.real, &ruby->vm);
	reader.memory = &mirror.memory;
	thread = rprof_word(&reader, ruby->vm.vm + ruby->vm.layout.vm_main_thread);
	walker_run(walker, reader, 1, thread, &first);
	walker_run(walker, reader, 1, thread, &walk);
	mirror.real = NULL;

	while (count--) {
		evict();
		walker_run(walker, reader, 1, thread, &walk);
		if (!rprof_ring_write(&ring, walk.frames, walk.count * sizeof(*walk.frames)))
			return complain(EXIT_USAGE, "so many samples do not fit in the ring");
	}
	if (walk.count != first.count ||
	    memcmp(walk.frames, first.frames, walk.count * sizeof(*walk.frames)))
		return complain(EXIT_FAILED, "two addresses met in the mirror; run it again");
	printf("%u\n", walk.count);
	return EXIT_DONE;
}

int main(int argc, char **argv)
{
	struct error err;
	struct ruby ruby;

	if (argc < 3)
		return complain(EXIT_USAGE, "usage: lines COUNT COMMAND...");
	mirror.memory.copy = read_target;
	mirror.bytes = mmap(NULL, 2 * MIRROR_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (mirror.bytes == MAP_FAILED)
		return complain(EXIT_FAILED, "cannot reserve the mirror: %m");
	if (ruby_await(start(argv + 2), &ruby, &err) != RUBY_OK)
		return complain(EXIT_FAILED, "%s", err.text);
	return sample(&ruby, atol(argv[1]));
}
