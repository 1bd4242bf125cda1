// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The module refuses tables of frameworks that would lead a handler out of them. */
#include <stdlib.h>

#include "expr/labels.h"
#include "inspect/framework/compile.h"

#include "harness.h"

static struct rprof_frameworks *built_in(void)
{
	struct framework_files files = {};
	struct rprof_frameworks *all = NULL;
	struct error err;

	if (!framework_files_read(&files, "", &err))
		all = frameworks_compile(&files, &err);
	framework_files_free(&files);
	return all;
}

#define EXPECT_REFUSED(change)                                       \
	do {                                                         \
		struct rprof_frameworks *all = built_in();           \
		size_t size = frameworks_size(all);                  \
		EXPECT_EQ(NULL, rprof_frameworks_verify(all, size)); \
		change;                                              \
		EXPECT_NE(NULL, rprof_frameworks_verify(all, size)); \
		free(all);                                           \
	} while (0)

TEST(counts_and_lengths_stay_within_their_tables)
{
	EXPECT_REFUSED(size = sizeof(*all) - 8);
	EXPECT_REFUSED(size -= 8);
	EXPECT_REFUSED(all->nr_frameworks = RPROF_MAX_FRAMEWORKS + 1);
	EXPECT_REFUSED(all->nr_anchors = RPROF_MAX_ANCHORS + 1);
	EXPECT_REFUSED(all->nr_pieces = RPROF_MAX_PIECES + 1);
	EXPECT_REFUSED(all->frameworks->home_len = sizeof(all->frameworks->home) + 1);
	EXPECT_REFUSED(all->anchors->owner_len = sizeof(all->anchors->owner) + 1);
	EXPECT_REFUSED(all->anchors->method_len = sizeof(all->anchors->method) + 1);
}

TEST(a_clause_is_a_run_of_whole_expressions)
{
	EXPECT_REFUSED(all->frameworks[RPROF_MAX_FRAMEWORKS - 1].clauses[0] = all->nr_pieces + 1);
	EXPECT_REFUSED(all->pieces[all->nr_pieces].last = false);
	EXPECT_REFUSED(all->pieces[1].op++);
	EXPECT_REFUSED(all->pieces[1].op = rprof_program_of(all)->nr_ops);
}

TEST(an_expression_has_no_output_and_asks_for_no_label)
{
	EXPECT_REFUSED(((struct rprof_program *)all->program)->ops[0].code = RPROF_OP_LABEL);
	EXPECT_REFUSED(((struct rprof_program *)all->program)
			       ->ops[rprof_program_of(all)->nr_ops - 2]
			       .code = RPROF_OP_EMIT);
}

TEST_HARNESS_MAIN
