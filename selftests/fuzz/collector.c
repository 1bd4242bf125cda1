// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Does with a CPU's records what the collector does, and then has the capture read back. */
#include <sys/mman.h>
#include <unistd.h>

#include "names/stacks.h"
#include "subject.h"

/* A report holds a whole line, in which each frame may have three long names, all escaped. */
#define MAX_DEPTH 128

struct collector {
	int fd;
	struct capture_writer *writer;
	struct stacks *stacks;
	u64 taken; /* bytes of the ring */
	u64 nr_samples;
};

struct collector *collector_open(void)
{
	struct collector *c = xzalloc(sizeof(*c));

	c->fd = file_of((struct bytes){ (const u8 *)"", 0 });
	c->writer = capture_writer_new(c->fd, 0);
	c->stacks = stacks_new(c->writer);
	capture_start(c->writer, 0, 0);
	capture_define_event(c->writer, &(struct capture_event_spec){ "cpu", "cpu", .weight = 1 });
	capture_thread(c->writer, 412, 415, (struct capture_text){ "main", 4 });
	return c;
}

void collector_take(struct collector *c, const struct cpu *cpu, u32 nr_frames)
{
	while (c->taken < rprof_ring_used(&cpu->ring)) {
		const struct rprof_record *record = (const void *)(cpu->ring.data + c->taken);

		/* The collector gives up at a record that it takes for malformed. */
		require(stacks_define(c->stacks, record));
		c->taken += record->size;
	}
	capture_sample(c->writer, 0, ++c->nr_samples, 0,
		       stacks_id(c->stacks, cpu->frames, min_t(u32, nr_frames, MAX_DEPTH)));
}

void collector_close(struct collector *c)
{
	struct bytes capture, lines;
	u64 count = 0;

	capture_end(c->writer, c->nr_samples + 1);
	require(!capture_flush(c->writer));
	capture.len = lseek(c->fd, 0, SEEK_END);
	capture.data = mmap(NULL, capture.len, PROT_READ, MAP_SHARED, c->fd, 0);
	require(capture.data != MAP_FAILED);

	require(run_report("-f jsonl", &capture, 1) == EXIT_DONE);
	output_judge(EXIT_DONE, OUTPUT_JSON);
	lines = output_written();
	for (size_t i = 0; i < lines.len; i++)
		count += lines.data[i] == '\n';
	require(count == c->nr_samples);

	munmap((void *)capture.data, capture.len);
	stacks_free(c->stacks);
	capture_writer_free(c->writer);
	close(c->fd);
	free(c);
}
