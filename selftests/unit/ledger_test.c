// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each tracked object has one fate, whatever compactions and forks come between. */
#include <string.h>

#include "report/event/ledger.h"

#include "harness.h"

enum {
	PARENT = 10,
	CHILD,
	GRANDCHILD
};

/* "d1@100 " is the death of object 1, which was born at 100; "m1@300 " is its move to 300. */
static char told[256];

static void tell(char what, uint64_t id, uint64_t address)
{
	sprintf(told + strlen(told), "%c%d@%d ", what, (int)id, (int)address);
}

static void died(struct ledger *ledger, const struct ledger_object *object)
{
	tell('d', object->id, object->birthplace);
}

static void moved(struct ledger *ledger, const struct ledger_object *object)
{
	tell('m', object->id, object->address);
}

FIXTURE(two)
{
	struct ledger ledger;
};

FIXTURE_SETUP(two)
{
	self->ledger = (struct ledger){ .died = died, .moved = moved };
	ledger_birth(&self->ledger, PARENT, 1, 100, 1);
	ledger_birth(&self->ledger, PARENT, 2, 200, 1);
}

FIXTURE_TEARDOWN(two)
{
	for (uint32_t pid = PARENT; pid <= GRANDCHILD; pid++)
		ledger_exit(&self->ledger, pid);
}

TEST_F(two, an_object_dies_once_and_only_in_its_process)
{
	ledger_death(&self->ledger, CHILD, 200);
	ledger_death(&self->ledger, PARENT, 100);
	ledger_death(&self->ledger, PARENT, 100);
	ledger_exit(&self->ledger, PARENT);
	EXPECT_STREQ("d1@100 ", told);
}

TEST_F(two, a_moved_object_is_not_the_next_one_in_its_old_slot)
{
	ledger_move(&self->ledger, PARENT, 100, 300);
	ledger_birth(&self->ledger, PARENT, 3, 100, 1);
	ledger_death(&self->ledger, PARENT, 100);
	ledger_death(&self->ledger, PARENT, 300);
	EXPECT_STREQ("m1@300 d3@100 d1@100 ", told);
}

TEST_F(two, the_reuse_of_a_slot_makes_up_for_a_lost_death)
{
	ledger_birth(&self->ledger, PARENT, 3, 100, 1);
	ledger_move(&self->ledger, PARENT, 100, 200);
	EXPECT_STREQ("d1@100 d2@200 m3@200 ", told);
}

TEST_F(two, a_child_decides_only_for_its_own_objects)
{
	ledger_fork(&self->ledger, PARENT, CHILD);
	ledger_death(&self->ledger, CHILD, 100);
	ledger_birth(&self->ledger, CHILD, 3, 100, 1);
	ledger_move(&self->ledger, CHILD, 200, 300);
	ledger_exec(&self->ledger, CHILD);
	ledger_death(&self->ledger, PARENT, 200);
	EXPECT_STREQ("d3@100 d2@200 ", told);
}

TEST_F(two, a_child_that_outlives_its_parent_takes_over)
{
	ledger_fork(&self->ledger, PARENT, CHILD);
	ledger_birth(&self->ledger, PARENT, 3, 400, 1);
	ledger_death(&self->ledger, CHILD, 100);
	ledger_move(&self->ledger, CHILD, 200, 300);
	EXPECT_STREQ("", told);
	ledger_exit(&self->ledger, PARENT);
	ledger_death(&self->ledger, CHILD, 300);
	EXPECT_STREQ("d1@100 m2@300 d2@200 ", told);
}

TEST_F(two, a_daemon_takes_over_though_the_middle_process_exits_first)
{
	ledger_fork(&self->ledger, PARENT, CHILD);
	ledger_birth(&self->ledger, PARENT, 3, 400, 1);
	ledger_fork(&self->ledger, CHILD, GRANDCHILD);
	ledger_exit(&self->ledger, CHILD);
	ledger_exit(&self->ledger, PARENT);
	ledger_death(&self->ledger, GRANDCHILD, 200);
	EXPECT_STREQ("d2@200 ", told);
}

TEST_HARNESS_MAIN
