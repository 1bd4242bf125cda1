// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * No literal survives in a statement, and no more of a path than a plain first word. Random inputs
 * have a Z or a 7 only in what must go. RPROF_SEED picks others.
 */
#include <stdlib.h>
#include <string.h>

#include "expr/labels.h"
#include "lib/base.h"
#include "report/collect/sql.h"

#include "harness.h"

#define ROUNDS 4000
#define PICK(...) \
	((const char *[]){ __VA_ARGS__ })[random() % ARRAY_SIZE(((const char *[]){ __VA_ARGS__ }))]

static void seed(void)
{
	srandom(atoi(getenv("RPROF_SEED") ?: "1"));
}

TEST(statements_keep_all_but_their_literals)
{
	static const char *const cases[][2] = {
		{ "SELECT \"t\".* FROM \"t\" WHERE \"t\".\"a1\" = 'it''s' LIMIT 10",
		  "SELECT \"t\".* FROM \"t\" WHERE \"t\".\"a1\" = ? LIMIT ?" },
		{ "SELECT `t`.`a` FROM `t` WHERE a = 'it\\'s' AND b = \"bob\"",
		  "SELECT `t`.`a` FROM `t` WHERE a = ? AND b = ?" },
		{ "a = 'c:\\' AND b = 'x'", "a = ? AND b = ?" },
		{ "a = E'\\'' OR b = x'0f' OR c = 0x1F OR d = _utf8'x'",
		  "a = ? OR b = ? OR c = ? OR d = ?" },
		{ "SELECT $$it's$$, $a$ $$ $a$ FROM t$1", "SELECT ?, ? FROM t$1" },
		{ "a = -1.5e-3 AND b - 2 > .5 AND c = TRUE AND d IS NULL",
		  "a = ? AND b - ? > ? AND c = ? AND d IS NULL" },
		{ "/* app:x */ SELECT\n\t1 -- it's\nFROM t /* user:7 */", "SELECT ? FROM t" },
		{ "id IN (1, 2, -3) OR id IN ($1,$2) OR id = ANY(ARRAY['a', 'b'])",
		  "id IN (?) OR id IN (?) OR id = ANY(ARRAY[?])" },
		{ "INSERT INTO \"t\" (\"a\", \"b\") VALUES (1, NULL), (2, \"x\") RETURNING \"id\"",
		  "INSERT INTO \"t\" (\"a\", \"b\") VALUES (?) RETURNING \"id\"" },
		{ "UPDATE \"t\" SET \"a\" = ?, \"b\" = 'x'",
		  "UPDATE \"t\" SET \"a\" = ?, \"b\" = ?" },
		{ "SELECT data #>> '{a}' FROM t", "SELECT data #>> ? FROM t" },
		{ "name = 'O'Hara' AND b = 1", "name = ?" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *got = sql_scrub(cases[i][0], strlen(cases[i][0]), false);

		EXPECT_STREQ(cases[i][1], got);
		free(got);
	}
}

TEST(a_list_that_is_cut_short_reads_the_same_wherever_that_is)
{
	const char *sql = "id IN (10, 'twenty', 30, 40)";

	for (size_t len = strlen("id IN (1"); len < strlen(sql); len++) {
		char *got = sql_scrub(sql, len, true);

		EXPECT_STREQ("id IN (?...", got);
		free(got);
	}
}

/* Text in which every character that ends or starts something is common. */
static void put_content(FILE *out, const char *quote, const char *backslash)
{
	for (int i = random() % 8; i; i--)
		fputs(PICK("Z", "Z", " ", quote, backslash, "--", "#", "/*", "*/", "`", "\n", "$",
			   ","),
		      out);
}

static void put_quoted(FILE *out, const char *open, const char *quote, const char *backslash)
{
	fputs(open, out);
	put_content(out, quote, backslash);
	fprintf(out, "Z%c", open[strlen(open) - 1]);
}

static void put_literal(FILE *out, bool mysql)
{
	switch (random() % 5) {
	case 0:
		fputs(PICK("7", "-77", "7.7e+7", ".7", "0x7F", "x'77'", "b'7'", "7_7"), out);
		break;
	case 1:
		if (mysql)
			put_quoted(out, "\"", PICK("\\\"", "\"\"", "'"), "\\\\");
		else
			put_quoted(out, "E'", PICK("\\'", "''"), "\\\\");
		break;
	case 2:
		fputs(mysql ? PICK("7 # Z'Z\n", "7 -- Z\"Z\n", "7 /* Z' /* Z */", "7--'Z\nZ'") :
			      PICK("$$Z'Z$$", "$q$Z$$Z$q$", "7 --Z'Z\n", "7 /* Z /* ' */ Z */",
				   "7 # 'Z\nZ'"),
		      out);
		break;
	default:
		put_quoted(out, PICK("'", "N'"), mysql ? PICK("\\'", "''", "\"") : PICK("''", "\""),
			   mysql ? "\\\\" : "\\");
	}
}

TEST(no_literal_of_either_dialect_survives_even_a_cut)
{
	seed();
	for (int i = 0; i < ROUNDS; i++) {
		const bool mysql = i % 2;
		struct text_stream sql;

		text_stream_open(&sql);
		fputs(mysql ? "SELECT `t`.* FROM `t` WHERE a = " :
			      "SELECT \"t\".* FROM \"t\" WHERE a = ",
		      sql.out);
		for (int left = 1 + random() % 5; left--;) {
			put_literal(sql.out, mysql);
			fputs(left ? PICK(" AND b = ", ", ", " OR c LIKE ", " || ") : "", sql.out);
		}
		text_stream_close(&sql);

		for (int cut = 0; cut <= 1; cut++) {
			char *got = sql_scrub(sql.text, cut ? random() % sql.len : sql.len, cut);

			if (strpbrk(got, "Z7"))
				TH_LOG("%s became %s", sql.text, got);
			ASSERT_EQ(NULL, strpbrk(got, "Z7"));
			ASSERT_TRUE(cut || strstr(got, " WHERE a = ?"));
			free(got);
		}
		free(sql.text);
	}
}

static const char *spelled(enum rprof_spelling spelling, const char *text)
{
	static char room[64];
	struct rprof_spelled out = { .text = room, .room = sizeof(room) - 1 };
	char *exact = memcpy(malloc(strlen(text)), text, strlen(text));
	const bool right = rprof_spell(&out, spelling, RPROF_CLAUSE_SPAN_ID, exact, strlen(text));

	free(exact);
	room[right ? out.len : 0] = '\0';
	return room;
}

TEST(a_path_keeps_only_a_plain_first_word)
{
	static const char *const firsts[][2] = {
		{ "users", "/users" },
		{ "line_items", "/line_items" },
		{ "sign-in", "/sign-in" },
		{ "v2", "/v2" },
		{ "7", NULL },
		{ "user7", NULL },
		{ "aZbZ", NULL },
		{ "me@example.com", NULL },
		{ "%7e", NULL },
		{ "v777", NULL },
		{ "abcdefghijklmnopqrstuvwxy", NULL },
	};

	EXPECT_STREQ("/", spelled(RPROF_SPELL_PATH, "/"));
	EXPECT_STREQ("/", spelled(RPROF_SPELL_PATH, ""));
	EXPECT_STREQ("/*", spelled(RPROF_SPELL_PATH, "//users"));
	EXPECT_STREQ("/users", spelled(RPROF_SPELL_PATH, "/users/"));
	seed();
	for (int i = 0; i < ROUNDS; i++) {
		const char *const *first = firsts[random() % ARRAY_SIZE(firsts)];
		const int depth = random() % 4;
		char path[128], expected[64], *end = path + sprintf(path, "/%s", first[0]);

		for (int j = 0; j < depth; j++)
			end += sprintf(end, "/%s", PICK("7", "edit", "Z.json", "..", "a b", "*"));
		sprintf(expected, "%s%s", first[1] ?: "", depth || !first[1] ? "/*" : "");
		ASSERT_STREQ(expected, spelled(RPROF_SPELL_PATH, path));
	}
}

TEST(only_a_whole_traceparent_gives_an_id)
{
	char header[] = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

	EXPECT_STREQ("b7ad6b7169203331", spelled(RPROF_SPELL_TRACEPARENT, header));
	EXPECT_STREQ("", spelled(RPROF_SPELL_TRACEPARENT,
				 "00-00000000000000000000000000000000-b7ad6b7169203331-01"));
	for (size_t i = strlen("00"); i < strlen(header) - strlen("01"); i++) {
		const char right = header[i];

		header[i] = 'Z';
		EXPECT_STREQ("", spelled(RPROF_SPELL_TRACEPARENT, header));
		header[i] = '\0';
		EXPECT_STREQ("", spelled(RPROF_SPELL_TRACEPARENT, header));
		header[i] = right;
	}
}

TEST_HARNESS_MAIN
