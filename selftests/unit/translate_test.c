// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A stack is the same whichever came before it, although only its inner end is looked up. */
#include <sys/mman.h>
#include <unistd.h>

#include "capture/reader.h"
/* Code records can only be read with a Ruby's file at hand, so the codes are put in directly. */
#include "names/stacks.c"

#include "harness.h"

#define NR_CODES 12
#define DEPTH 24
/* Enough that the known stacks are forgotten once. */
#define NR_WALKS TREE_MAX_NODES

static const char letters[] = "abcdefghijkl";
static struct code codes[NR_CODES];

static void define_codes(struct stacks *stacks)
{
	for (int i = 0; i < NR_CODES; i++) {
		codes[i] = (struct code){
			.role = i < 8 ? i % 4 : ROLE_PLAIN,
			.hides_caller = i == 4 || i == 6,
			.label = { &letters[i], 1 },
			.path = { "path", 4 },
		};
		add_frame(stacks, RPROF_ID_HASHED + i, &codes[i], CAPTURE_RUBY, 1, 0);
	}
}

/* Returns from some frames, and calls others. */
static const __u64 *next_walk(unsigned int *seed, uint32_t *count)
{
	static __u64 ids[DEPTH];
	const uint32_t kept = *count - rand_r(seed) % (*count + 1) / (1 + rand_r(seed) % 3);

	for (*count = kept; *count < DEPTH && rand_r(seed) % 6; ++*count)
		ids[DEPTH - 1 - *count] = RPROF_ID_HASHED + rand_r(seed) % NR_CODES;
	return ids + DEPTH - *count;
}

/* A letter for each frame, which is a capital if it borrows its caller's place. */
static void spell_walk(const __u64 *ids, uint32_t count, char *text)
{
	struct backtrace_frame frames[DEPTH];

	for (uint32_t i = 0; i < count; i++)
		frames[i].code = &codes[ids[i] - RPROF_ID_HASHED];
	count = backtrace_apply(frames, count);
	for (uint32_t i = 0; i < count; i++)
		*text++ = *frames[i].code->label.data + (frames[i].borrows ? 'A' - 'a' : 0);
	*text = '\0';
}

static void spell_stack(const struct capture *capture, uint32_t node, char *text)
{
	static struct capture_location frames[CAPTURE_MAX_DEPTH];
	const uint32_t count = capture_backtrace(capture, node, frames);

	for (uint32_t i = 0; i < count; i++) {
		const struct capture_function *function =
			capture_function_of(capture, frames[i].frame);

		*text++ = *function->label.data + (function->kind == CAPTURE_CFUNC ? 'A' - 'a' : 0);
	}
	*text = '\0';
}

TEST(each_of_many_similar_walks_reads_back_as_its_own_backtrace)
{
	static char expected[NR_WALKS][DEPTH + 3];
	const int fd = memfd_create("capture", 0);
	struct capture_writer *writer = capture_writer_new(fd, 1);
	struct stacks *stacks = stacks_new(writer);
	const struct capture_text n = { "n", 1 };
	struct capture_reader *reader;
	struct capture capture = {};
	struct capture_entry entry;
	uint32_t count = 0;
	unsigned int seed = 1;
	bool forgot = false;
	struct error err;
	FILE *in;

	define_codes(stacks);
	capture_define_event(writer, &(struct capture_event_spec){ .name = "cpu", .weight = 1 });
	capture_thread(writer, 1, 1, n);
	for (uint32_t i = 0; i < NR_WALKS; i++) {
		const __u64 *ids = next_walk(&seed, &count);
		const uint32_t known = stacks->tree.nr_nodes;

		spell_walk(ids, count, expected[i]);
		capture_sample(writer, 0, i, 0, stacks_id(stacks, ids, count));
		forgot |= stacks->tree.nr_nodes < known;
	}
	EXPECT_TRUE(forgot);
	ASSERT_EQ(0, capture_flush(writer));
	stacks_free(stacks);
	capture_writer_free(writer);

	lseek(fd, 0, SEEK_SET);
	in = fdopen(fd, "r");
	reader = capture_reader_new(in, "capture", &capture, &err);
	for (uint32_t i = 0; i < NR_WALKS; i++) {
		char got[2 * DEPTH];

		ASSERT_EQ(CAPTURE_ENTRY, capture_read(reader, &entry, &err));
		spell_stack(&capture, entry.node, got);
		ASSERT_STREQ(expected[i], got);
	}
	capture_reader_free(reader);
	capture_free(&capture);
	fclose(in);
}

TEST_HARNESS_MAIN
