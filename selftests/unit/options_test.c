// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Values are read as people type them, and nothing else is guessed at. */
#include <stdlib.h>

#include "control/cmd/options.h"
#include "lib/format.h"

#include "harness.h"

TEST(durations_take_the_documented_units)
{
	static const struct {
		const char *text;
		uint64_t ms;
	} cases[] = {
		{ "30", 30000 },    { "30s", 30000 }, { "500ms", 500 },	  { "2m", 120000 },
		{ "1h", 3600000 },  { "1.5", 1500 },  { ".25s", 250 },	  { " 30 s\r", 30000 },
		{ "2min", 120000 }, { "010", 10000 }, { "1m30s", 90000 }, { "1h 2m 3.5s", 3723500 },
		{ "1d", 86400000 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t ns = 0;

		EXPECT_EQ(EXIT_DONE, parse_duration(cases[i].text, &ns));
		EXPECT_EQ(cases[i].ms * NSEC_PER_MSEC, ns);
	}
}

TEST(other_durations_are_wrong_usage)
{
	static const char *const cases[] = { "",     "0",    "-1",    "s",	 "1,5",	 "1.2.3",
					     "1e3",  "0x10", "inf",   "nan",	 "1m30", "30s1m",
					     "1m1m", "1 2",  "5 s x", "9999999h" };
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_EQ(EXIT_USAGE, parse_duration(cases[i], &ns));
}

TEST(numbers_are_whole_and_in_range)
{
	static const char *const wrong[] = {
		"",   "0",     "-1",   "10001",	     "99.5",
		"1k", "1 000", "0x10", "4294967297", "18446744073709551617"
	};
	uint32_t value;

	EXPECT_EQ(EXIT_DONE, parse_number("rate", " 010000\n", 10000, &value));
	EXPECT_EQ(10000, value);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(EXIT_USAGE, parse_number("rate", wrong[i], 10000, &value));
}

TEST(a_size_takes_any_unit_of_bytes)
{
	static const char *const right[] = { "1536", "1536M", " 1536 MiB\n", "1536mb",
					     "1.5G", "1.5Gi", "1572864k",    "1610612736B" };
	static const char *const wrong[] = { "",   "G",	    "0",    "-1G",  "1K", "2G",
					     "1X", "1GiBs", "1G 1", "1,5G", "1e3" };
	uint32_t value;

	for (size_t i = 0; i < ARRAY_SIZE(right); i++) {
		EXPECT_EQ(EXIT_DONE, parse_size(right[i], MIB, 2000, &value));
		EXPECT_EQ(1536, value);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(EXIT_USAGE, parse_size(wrong[i], MIB, 2000, &value));
}

static int parse_words(struct config *config, const char *line)
{
	static char *argv[32];
	char *words = strdup(line);
	int argc = 0;

	while ((argv[argc] = strsep(&words, " ")))
		argc++;
	optind = 0;
	return parse_session(argc, argv, config, NULL);
}

TEST(a_session_takes_lists_of_events_and_of_pids)
{
	static struct config config;

	ASSERT_EQ(
		EXIT_DONE,
		parse_words(
			&config,
			"record -p 4 5,6 7 -e cpu,wall --if $pid==4 -e uprobe:/a,b/c.so:f,alloc -c 9 -e malloc -c 4K"));
	EXPECT_EQ(4, config.pids.count);
	ASSERT_EQ(5, config.nr_events);
	EXPECT_STREQ("uprobe:/a,b/c.so:f", config.events[2].spec);
	for (int i = 0; i < 5; i++)
		EXPECT_EQ(i < 2, config.events[i].nr_conditions);
	EXPECT_EQ(9, config.events[3].period);
	EXPECT_EQ(4096, config.events[4].period);
}

TEST(a_slip_in_a_list_is_wrong_usage)
{
	static struct config config;

	EXPECT_EQ(EXIT_USAGE, parse_words(&config, "record -a -e cpu,wal"));
	EXPECT_EQ(EXIT_USAGE, parse_words(&config, "record -a -e cpu,wall --as both"));
	EXPECT_EQ(EXIT_USAGE, parse_words(&config, "record -p 4 puma"));
}

TEST(an_amount_may_have_its_own_unit_and_no_other)
{
	static const char *const right[] = { "100", "100M", " 100 MiB\n" };
	static const char *const wrong[] = { "M", "100G", "100MB", "100MiBs", "100 M 1", "1.5M" };
	uint32_t value;

	for (size_t i = 0; i < ARRAY_SIZE(right); i++) {
		EXPECT_EQ(EXIT_DONE, parse_amount("size", right[i], "MiB", 1000, &value));
		EXPECT_EQ(100, value);
	}
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(EXIT_USAGE, parse_amount("size", wrong[i], "MiB", 1000, &value));
}

TEST(pids_come_as_from_pgrep_pidof_or_a_person)
{
	static const char *const wrong[] = { "", ",", "0", "-5", "12x", "puma", "4294967297" };
	static struct pid_list pids;

	EXPECT_EQ(EXIT_DONE, parse_pids("412,7, 9\n10\r\n412 ", &pids));
	ASSERT_EQ(4, pids.count);
	EXPECT_EQ(0, memcmp((pid_t[]){ 412, 7, 9, 10 }, pids.pids, 4 * sizeof(pid_t)));
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(EXIT_USAGE, parse_pids(wrong[i], &pids));
}

TEST(an_event_is_a_whole_name_with_the_argument_that_it_needs)
{
	static const char *const wrong[] = {
		"",	  "cp",	     "cpus",	     "cpu:",	"cpu:1",
		"uprobe", "uprobe:", "uprobe:libc:", "kprobe:", ":"
	};
	struct event event;
	struct error err;

	ASSERT_EQ(0, event_parse("uprobe:/a:b/lib.so:malloc", &event, &err));
	EXPECT_STREQ("uprobe", event.type->name);
	EXPECT_STREQ("/a:b/lib.so:malloc", event.argument);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		EXPECT_EQ(-1, event_parse(wrong[i], &event, &err));
}

TEST(an_extension_tells_a_report_from_a_capture)
{
	static const char *const reports[] = { "a.txt", "a.jsonl", "a.folded", "a.SVG", "a.pb.gz" };
	static const char *const captures[] = { "a.svg.data", "svg", "a.svg/b", "" };

	for (size_t i = 0; i < ARRAY_SIZE(reports); i++)
		EXPECT_NE(NULL, format_of_path(reports[i]));
	for (size_t i = 0; i < ARRAY_SIZE(captures); i++) {
		EXPECT_EQ(NULL, format_of_path(captures[i]));
		EXPECT_EQ(EXIT_DONE, check_output_name(captures[i], CONTENT_CAPTURE));
	}
}

TEST_HARNESS_MAIN
