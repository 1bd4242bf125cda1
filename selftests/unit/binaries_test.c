// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A session keeps each binary open once, and gives way when it has met too many. */
#include <fcntl.h>
#include <sys/mman.h>

#define inspector_ask fake_ask
#define proc_open_mapping fake_open
#include "control/helper/ruby.c"
#include "control/session/renewal.h"
#include "control/session/report.h"

#include "harness.h"

static int mapped;

/* Its version has no end. */
int fake_ask(struct inspector *inspector, struct inquiry *inquiry, struct error *err)
{
	memset(&inquiry->answer, '9', sizeof(inquiry->answer));
	inquiry->text = "libruby";
	return RUBY_OK;
}

int fake_open(pid_t pid, const struct proc_mapping *mapping)
{
	return dup(mapped);
}

static size_t count_descriptors(void)
{
	const struct pid_list list = proc_descriptors(getpid());

	free(list.pids);
	return list.count;
}

/* A file that has changed is another binary, as is the same one in another container. */
static const struct binary *find(struct inspector *inspector, time_t changed)
{
	const struct timespec times[2] = { {}, { .tv_sec = changed } };
	struct error err;
	struct ruby ruby;

	mapped = mapped ?: memfd_create("libruby", 0);
	return futimens(mapped, times) || ask_find(inspector, getpid(), &ruby, &err) ? NULL :
										       ruby.binary;
}

TEST(the_same_file_is_one_binary_whose_version_ends)
{
	struct inspector inspector = {};
	const struct binary *binary = find(&inspector, 1);
	const size_t open = count_descriptors();

	ASSERT_NE(NULL, binary);
	EXPECT_EQ(binary, find(&inspector, 1));
	EXPECT_EQ(open, count_descriptors());
	EXPECT_EQ(sizeof(binary->found.version) - 1, strlen(binary->found.version));
	binaries_close(&inspector);
}

TEST(many_new_binaries_end_a_session_and_are_then_closed)
{
	struct report_stream stream = { .pid = getpid() };
	const struct config config = { .max_growth = SIZE_MAX, .stream = &stream };
	struct rig rig = { .config = &config };
	struct renewal renewal = {};
	size_t before;

	mapped = memfd_create("libruby", 0);
	before = count_descriptors();
	/* Those that a session begins with are not new. */
	for (int i = 0; i <= MAX_NEW_BINARIES; i++) {
		ASSERT_NE(NULL, find(&rig.inspector, i));
		ASSERT_EQ(i == MAX_NEW_BINARIES, renewal_is_due(&renewal, &rig));
		renewal.next_look_ns = 1;
	}
	binaries_close(&rig.inspector);
	EXPECT_EQ(before, count_descriptors());
}

TEST_HARNESS_MAIN
