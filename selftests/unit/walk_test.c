// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The walker on what real Rubies rarely show: holes, loops, reused addresses and a full ring. */
#include <stdio.h>
#include <stdlib.h>

#include "ruby/describe.h"
#include "ruby/line.h"
#include "ruby/thread.h"
#include "fake_vm.h"
#include "lib/base.h"

#include "harness.h"

#define BUDGET 262144
#define RING_SIZE (1 << 20)
#define MAX_NAMES 256

struct name {
	u64 id;
	char text[64];
};

static struct fake_vm f;
static struct rprof_seen seen;
static struct rprof_sent *sent;
static u8 ring_bytes[RING_SIZE];
static struct rprof_ring ring = { .data = ring_bytes, .size = RING_SIZE };
static u64 scratch[RPROF_MAX_CODE / 8], frames[RPROF_MAX_FRAMES + 1];
static struct name names[MAX_NAMES];
static u32 nr_names, depth, cookie = 1;
static bool ring_full;

static const char *name_of(u64 id)
{
	static const char *const marks[RPROF_NR_MARKS] = {
		[RPROF_MARK_OMITTED] = "omitted",
		[RPROF_MARK_UNREADABLE] = "unreadable",
		[RPROF_MARK_INVALID] = "invalid",
		[RPROF_MARK_OVER_BUDGET] = "over budget",
	};

	for (u32 i = 0; i < nr_names; i++)
		if (names[i].id == id)
			return names[i].text;
	return id < RPROF_NR_MARKS && marks[id] ? marks[id] : "never sent";
}

/* Names a code record "OWNER#LABEL", and a frame record "OWNER#LABEL:LINE". */
static void read_ring(void)
{
	const struct rprof_frame *frame = (const void *)scratch;
	const struct rprof_code *code = (const void *)scratch;

	while (rprof_ring_used(&ring)) {
		struct name name = {};

		rprof_ring_read(&ring, scratch, 8);
		if (code->record.size > sizeof(scratch) || code->record.size % 8)
			abort();
		rprof_ring_read(&ring, scratch + 1, code->record.size - 8);
		if (nr_names == MAX_NAMES)
			continue;
		name.id = code->id;
		if (code->record.type == RPROF_RECORD_FRAME)
			snprintf(name.text, sizeof(name.text), "%.50s:%d", name_of(frame->code),
				 (int)frame->line);
		else if (code->names[0].len < 24 && code->names[1].len < 24)
			snprintf(name.text, sizeof(name.text), "%s%.*s#%.*s",
				 code->flags & RPROF_CODE_OWNER_UNKNOWN ? "?" : "",
				 code->names[1].len,
				 (const char *)(code->words + RPROF_WORDS(code->names[0].len)),
				 code->names[0].len, (const char *)code->words);
		names[nr_names++] = name;
	}
}

/* Returns the innermost frames as text. */
static const char *walk(void)
{
	struct rprof_walker w = {
		.reader = { .memory = &f.memory, .vm = &f.vm, .budget = BUDGET },
		.seen = &seen,
		.ring = &ring,
		.sent = sent,
		.scratch = (struct rprof_code *)scratch,
	};
	static char text[512];
	size_t len = 0;

	f.reads = 0;
	rprof_walk_begin(&w, cookie);
	depth = rprof_walk(&w, f.ec, frames);
	ring_full = w.ring_full;
	if (ring_full)
		return "ring full";

	read_ring();
	text[0] = '\0';
	for (u32 i = 0; i < depth && i < 6; i++)
		len += sprintf(text + len, "%s%s", i ? ", " : "", name_of(frames[i]));
	return text;
}

/* Each test runs in a process of its own, so the statics start as zeroes. */
FIXTURE(vm)
{
	u64 cart;
	struct fake_call outer, middle, inner;
};

FIXTURE_SETUP(vm)
{
	fake_init(&f);
	self->cart = fake_class(&f, "Cart");
	self->outer = fake_call(&f, self->cart, "outer", 1);
	self->middle = fake_call(&f, self->cart, "middle", 2);
	self->inner = fake_call(&f, self->cart, "inner", 3);
}

FIXTURE_TEARDOWN(vm)
{
}

#define WHOLE "Cart#inner:3, Cart#middle:2, Cart#outer:1"

static void relabel(u64 iseq, const char *label)
{
	*fake_at(&f, fake_body(&f, iseq) + f.vm.layout.body_label) = fake_string(&f, label);
}

/* Calls a block that lies @hops envs inside the method of @call. */
static u64 call_block(struct fake_call call, int hops)
{
	u64 ep = call.ep;

	while (hops--)
		ep = fake_env(&f, 0, ep);
	fake_push(&f, fake_iseq(&f, "block in inner", 4, call.iseq), ep);
	return ep;
}

TEST_F(vm, each_name_is_sent_once_even_across_a_gc)
{
	EXPECT_STREQ(WHOLE, walk());
	EXPECT_EQ(6, nr_names);
	EXPECT_STREQ(WHOLE, walk());
	fake_collect(&f);
	EXPECT_STREQ(WHOLE, walk());
	EXPECT_EQ(6, nr_names);
}

TEST_F(vm, new_code_at_the_very_same_addresses_gets_its_own_name)
{
	EXPECT_STREQ(WHOLE, walk());
	fake_collect(&f);
	relabel(self->middle.iseq, "reloaded");
	fake_define(&f, self->middle.cme, self->middle.iseq);
	EXPECT_STREQ("Cart#inner:3, Cart#reloaded:2, Cart#outer:1", walk());
}

/* In a product of 64 bits a flipped top bit is foreseeable, so the next word could undo it. */
TEST_F(vm, names_that_were_chosen_to_collide_get_ids_of_their_own)
{
	for (int bit = 0; bit < 63; bit++) {
		u64 words[3] = { 0x6161616161616161, 0x6161616161616161 };
		u64 first;

		relabel(self->inner.iseq, (const char *)words);
		cookie++;
		walk();
		first = frames[0];

		words[0] ^= 1ULL << 63;
		words[1] ^= 1ULL << 63 | 1ULL << bit;
		relabel(self->inner.iseq, (const char *)words);
		cookie++;
		walk();
		EXPECT_NE(first, frames[0]);
	}
}

static void count_collection(u64 kind)
{
	++*fake_at(&f, f.vm.gc_reason + kind);
	fake_collect(&f);
}

/* The new name stands for other code at the same address, as only a sweep of its kind can put there. */
TEST_F(vm, old_code_is_trusted_until_a_major_gc_and_young_code_until_any)
{
	const u64 label = f.vm.layout.body_label;

	f.vm.layout.def_serial = RPROF_ABSENT;
	f.vm.gc_reason = fake_alloc(&f, 8) + 4;
	*fake_at(&f, f.vm.gc_reason + GC_MINOR_COUNT) = *fake_at(&f, f.vm.gc_count);
	*fake_at(&f, self->outer.iseq) |= FL_PROMOTED | FL_PROMOTED1;
	*fake_at(&f, self->outer.cme) |= FL_PROMOTED | FL_PROMOTED1;
	*fake_at(&f, self->middle.cme) |= FL_PROMOTED | FL_PROMOTED1;
	walk();
	*fake_at(&f, fake_body(&f, self->outer.iseq) + label) = fake_string(&f, "later");
	*fake_at(&f, fake_body(&f, self->middle.iseq) + label) = fake_string(&f, "sooner");

	count_collection(GC_MINOR_COUNT);
	walk();
	EXPECT_STREQ("Cart#sooner:2", name_of(frames[1]));
	EXPECT_STREQ("Cart#outer:1", name_of(frames[2]));

	count_collection(GC_MAJOR_COUNT);
	walk();
	EXPECT_STREQ("Cart#later:1", name_of(frames[2]));
}

static const char *walk_in_phase(u64 mode)
{
	*fake_at(&f, f.vm.gc_flags) = mode;
	return walk();
}

TEST_F(vm, young_code_is_read_again_when_a_minor_sweep_begins_and_in_each_phase_of_a_major_gc)
{
	f.vm.layout.def_serial = RPROF_ABSENT;
	f.vm.gc_reason = fake_alloc(&f, 8) + 4;
	*fake_at(&f, f.vm.gc_reason + GC_MINOR_COUNT) = *fake_at(&f, f.vm.gc_count);
	walk();

	relabel(self->middle.iseq, "swept");
	count_collection(GC_MINOR_COUNT);
	EXPECT_STREQ(WHOLE, walk_in_phase(GC_MODE_MARKING));
	EXPECT_STREQ("Cart#inner:3, Cart#swept:2, Cart#outer:1", walk_in_phase(GC_MODE_SWEEPING));
	relabel(self->middle.iseq, "unseen");
	EXPECT_STREQ("Cart#inner:3, Cart#swept:2, Cart#outer:1", walk_in_phase(GC_MODE_NONE));

	/* No sample falls in this one's marking or its sweep. */
	count_collection(GC_MINOR_COUNT);
	EXPECT_STREQ("Cart#inner:3, Cart#unseen:2, Cart#outer:1", walk_in_phase(GC_MODE_NONE));

	count_collection(GC_MAJOR_COUNT);
	fake_set32(&f, f.vm.gc_reason, GPR_FLAG_MAJOR_MASK);
	walk_in_phase(GC_MODE_SWEEPING);
	relabel(self->middle.iseq, "moved");
	EXPECT_STREQ("Cart#inner:3, Cart#moved:2, Cart#outer:1", walk_in_phase(GC_MODE_NONE));
}

TEST_F(vm, a_method_keeps_its_name_while_a_compaction_moves_its_bytecode)
{
	walk();
	fake_collect(&f);
	*fake_at(&f, self->middle.iseq) = T_MOVED;
	EXPECT_STREQ(WHOLE, walk());
	cookie++;
	EXPECT_STREQ("Cart#inner:3, invalid, Cart#outer:1", walk());
}

/* A JIT does not write the pc of a C frame, which keeps that of the last frame at its depth. */
TEST_F(vm, a_c_frame_is_not_taken_for_the_method_whose_pc_it_has)
{
	const struct rprof_layout *l = &f.vm.layout;
	const u64 cfp = f.cfp + l->cfp_sizeof, cme = fake_cme(&f, 0, self->cart);
	const u64 ep = fake_env(&f, cme, 0);

	fake_name_symbol(&f, '+', "plus");
	*fake_at(&f, *fake_at(&f, cme + l->me_def) + l->def_id) = '+';
	*fake_at(&f, ep) = VM_FRAME_MAGIC_CFUNC | VM_FRAME_FLAG_CFRAME | VM_ENV_FLAG_LOCAL;
	for (int round = 0; round < 3; round++) {
		*fake_at(&f, cfp + l->cfp_iseq) = self->middle.iseq;
		*fake_at(&f, cfp + l->cfp_ep) = self->middle.ep;
		EXPECT_STREQ(WHOLE, walk());
		*fake_at(&f, cfp + l->cfp_iseq) = 0;
		*fake_at(&f, cfp + l->cfp_ep) = ep;
		for (int again = 0; again < 3; again++)
			EXPECT_STREQ("Cart#inner:3, Cart#plus:0, Cart#outer:1", walk());
	}
}

TEST_F(vm, an_eval_is_read_again_after_each_phase_of_a_gc)
{
	const u64 eval = fake_iseq(&f, "<compiled>", 9, self->inner.iseq);

	fake_set32(&f, fake_body(&f, eval) + f.vm.layout.body_type, ISEQ_TYPE_EVAL);
	fake_push(&f, eval, fake_env(&f, 0, self->inner.ep));
	EXPECT_STREQ("Cart#inner:9, " WHOLE, walk());
	++*fake_at(&f, f.vm.gc_flags);
	fake_set32(&f, *fake_at(&f, fake_body(&f, eval) + f.vm.layout.body_insns), 10);
	EXPECT_STREQ("Cart#inner:10, " WHOLE, walk());
}

TEST_F(vm, a_forked_child_shares_no_entry_with_its_parent)
{
	EXPECT_STREQ(WHOLE, walk());
	cookie++;
	relabel(self->outer.iseq, "child");
	EXPECT_STREQ("Cart#inner:3, Cart#middle:2, Cart#child:1", walk());
}

TEST_F(vm, forked_workers_send_only_the_names_in_which_they_differ)
{
	static struct rprof_sent shared;

	sent = &shared;
	EXPECT_STREQ(WHOLE, walk());
	cookie++;
	EXPECT_STREQ(WHOLE, walk());
	EXPECT_EQ(6, nr_names);

	cookie++;
	relabel(self->middle.iseq, "sibling");
	EXPECT_STREQ("Cart#inner:3, Cart#sibling:2, Cart#outer:1", walk());
	EXPECT_EQ(8, nr_names);

	cookie--;
	relabel(self->middle.iseq, "middle");
	EXPECT_STREQ(WHOLE, walk());
	EXPECT_EQ(8, nr_names);
}

TEST_F(vm, an_anonymous_owner_is_named_from_the_next_walk_on)
{
	const u64 class = fake_class(&f, NULL);

	fake_call(&f, class, "late", 4);
	EXPECT_STREQ("#late:4, " WHOLE, walk());
	fake_name_class(&f, class, "Named");
	EXPECT_STREQ("Named#late:4, " WHOLE, walk());
}

TEST_F(vm, an_unreadable_frame_is_a_placeholder_and_is_tried_again)
{
	f.hole = fake_body(&f, self->middle.iseq) + f.vm.layout.body_label;
	EXPECT_STREQ("Cart#inner:3, unreadable, Cart#outer:1", walk());
	f.hole = self->middle.ep + ENV_ME_CREF;
	EXPECT_STREQ("Cart#inner:3, unreadable, Cart#outer:1", walk());
	f.hole = 0;
	EXPECT_STREQ(WHOLE, walk());
}

TEST_F(vm, only_a_thread_that_has_ended_can_have_freed_its_stack)
{
	const struct rprof_layout *l = &f.vm.layout;
	const u64 thread = fake_alloc(&f, l->thread_status_bit / 64 + 1);

	*fake_at(&f, f.ec + l->ec_thread) = thread;
	f.hole = f.cfp + l->cfp_ep;
	EXPECT_STREQ("unreadable, Cart#middle:2, Cart#outer:1", walk());
	*fake_at(&f, thread + l->thread_status_bit / 8) = (u64)RPROF_THREAD_KILLED
							  << l->thread_status_bit % 64;
	EXPECT_STREQ("", walk());

	/* Such a thread still runs finalizers. */
	f.hole = self->inner.ep;
	EXPECT_STREQ("unreadable, Cart#middle:2, Cart#outer:1", walk());
	f.hole = 0;
	EXPECT_STREQ(WHOLE, walk());

	f.hole = f.cfp + l->cfp_ep;
	f.vm.layout.thread_status_bit = RPROF_ABSENT;
	EXPECT_STREQ("unreadable, Cart#middle:2, Cart#outer:1", walk());
}

TEST_F(vm, a_moved_method_entry_is_never_taken_for_no_owner)
{
	*fake_at(&f, self->middle.cme) = T_MOVED;
	EXPECT_STREQ("Cart#inner:3, invalid, Cart#outer:1", walk());
}

TEST_F(vm, a_name_that_found_no_room_is_sent_again)
{
	/* The first code record fits, and its frame record does not. */
	ring.head = RING_SIZE - sizeof(struct rprof_code) - 3 * 8;
	EXPECT_STREQ("ring full", walk());
	ring.tail = RING_SIZE - sizeof(struct rprof_code) - 3 * 8;
	EXPECT_EQ(RING_SIZE, ring.head);
	EXPECT_STREQ(WHOLE, walk());
}

TEST_F(vm, the_method_entry_is_found_through_an_svar_at_the_last_hop)
{
	const u64 svar = fake_object(&f, IMEMO_SVAR, 5);

	*fake_at(&f, svar + SVAR_CREF_OR_ME) = self->inner.cme;
	*fake_at(&f, self->inner.ep + ENV_ME_CREF) = svar;
	call_block(self->inner, RPROF_MAX_HOPS);
	EXPECT_STREQ("Cart#block in inner:4, " WHOLE, walk());
}

TEST_F(vm, one_hop_more_costs_one_frame_its_owner_and_says_so)
{
	call_block(self->inner, RPROF_MAX_HOPS + 1);
	EXPECT_STREQ("?#block in inner:4, " WHOLE, walk());
}

TEST_F(vm, a_stale_pc_keeps_its_method_and_has_no_line)
{
	*fake_at(&f, f.cfp + f.vm.layout.cfp_pc) =
		*fake_at(&f, f.cfp + f.vm.layout.cfp_sizeof + f.vm.layout.cfp_pc);
	EXPECT_STREQ("Cart#inner:0, Cart#middle:2, Cart#outer:1", walk());
}

TEST_F(vm, a_frame_with_the_env_of_another_method_is_not_yet_a_call)
{
	fake_push(&f, self->outer.iseq, self->middle.ep);
	EXPECT_STREQ(WHOLE, walk());
}

/* The one pc runs under three owners, as a module's method or a class's copy can. */
TEST_F(vm, a_walk_is_the_same_whatever_walk_came_before_it)
{
	static u64 warm[RPROF_MAX_FRAMES + 1];
	const u64 block = fake_iseq(&f, "block in inner", 4, self->inner.iseq);
	const u64 size = f.vm.layout.cfp_sizeof, bottom = f.cfp;
	u64 envs[3][6];
	unsigned int seed = 1;

	for (int owner = 0; owner < 3; owner++) {
		const u64 class = fake_class(&f, &"ABC"[owner]);

		envs[owner][0] = fake_env(&f, fake_cme(&f, self->inner.iseq, class), 0);
		for (int hops = 1; hops < 6; hops++)
			envs[owner][hops] = fake_env(&f, 0, envs[owner][hops - 1]);
	}
	for (int round = 0; round < 200; round++) {
		const u32 most = round % 10 ? 8 : 2 * RPROF_TRAIL_KEYS;
		const u32 returns = rand_r(&seed) % most;
		u32 warm_depth;

		f.cfp += min_t(u64, bottom - f.cfp, returns * size);
		for (int calls = 1 + rand_r(&seed) % most; calls && bottom - f.cfp < 8000 * size;
		     calls--) {
			const int hops = rand_r(&seed) % 6;

			fake_push(&f, hops ? block : self->inner.iseq,
				  envs[rand_r(&seed) % 3][hops]);
		}
		*fake_at(&f, f.ec + f.vm.layout.ec_cfp) = f.cfp;
		walk();
		warm_depth = depth;
		memcpy(warm, frames, depth * sizeof(*frames));

		memset(&seen, 0, sizeof(seen));
		walk();
		ASSERT_EQ(3 + (bottom - f.cfp) / size, depth);
		ASSERT_EQ(depth, warm_depth);
		ASSERT_EQ(0, memcmp(warm, frames, depth * sizeof(*frames)));
	}
}

TEST_F(vm, the_deepest_stack_is_whole_and_a_deeper_one_keeps_both_ends)
{
	for (int i = 3; i < RPROF_MAX_FRAMES; i++)
		fake_push(&f, self->middle.iseq, self->middle.ep);
	walk();
	EXPECT_EQ(RPROF_MAX_FRAMES, depth);
	EXPECT_STREQ("Cart#middle:2", name_of(frames[RPROF_MAX_FRAMES / 2]));

	fake_push(&f, self->inner.iseq, self->inner.ep);
	walk();
	EXPECT_EQ(RPROF_MAX_FRAMES, depth);
	EXPECT_STREQ("Cart#inner:3", name_of(frames[0]));
	EXPECT_STREQ("omitted", name_of(frames[RPROF_MAX_FRAMES / 2]));
	EXPECT_STREQ("Cart#outer:1", name_of(frames[depth - 1]));
}

/* The budget, at up to four reads for each hop, and a few for each frame. */
#define MAX_READS (4 * BUDGET + 8 * RPROF_MAX_FRAMES)

TEST_F(vm, a_deep_stack_of_cyclic_envs_ends_within_the_budget)
{
	const u64 ep = call_block(self->inner, 1);
	const u64 block = *fake_at(&f, f.cfp + f.vm.layout.cfp_iseq);

	*fake_at(&f, ep + ENV_SPECVAL) = ep | 1;
	for (int i = 0; i < RPROF_MAX_FRAMES; i++)
		fake_push(&f, block, ep);
	walk();
	EXPECT_LT(f.reads, MAX_READS);
	EXPECT_STREQ("over budget", name_of(frames[depth - 1]));
}

/* What the budget pays for, at 64 reads each, and a quarter more. */
#define MAX_FAULTS (BUDGET / 64 * 5 / 4)

TEST_F(vm, a_deep_stack_of_unreadable_envs_takes_few_faults)
{
	const u64 iseqs[] = { 0, self->inner.iseq };

	for (int i = 0; i < RPROF_TRAIL_KEYS; i++)
		fake_push(&f, iseqs[i % 2], 0);
	walk();
	EXPECT_LT(f.faults, MAX_FAULTS);
	EXPECT_STREQ("unreadable", name_of(frames[1]));
}

static u32 count_marks(void)
{
	u32 marks = 0;

	for (u32 i = 0; i < depth; i++)
		marks += frames[i] < RPROF_NR_MARKS;
	return marks;
}

TEST_F(vm, ten_thousand_different_methods_keep_both_ends_and_are_soon_whole)
{
	u64 outermost;

	walk();
	outermost = frames[depth - 1];
	for (int i = 3; i < 10000; i++)
		fake_call(&f, self->cart, "generated", i);

	walk();
	EXPECT_EQ(1, count_marks());
	EXPECT_EQ(outermost, frames[depth - 1]);
	for (int i = 0; i < 8; i++)
		walk();
	for (int i = 0; i < 8; i++) {
		walk();
		EXPECT_EQ(10000, depth);
		EXPECT_EQ(0, count_marks());
	}
}

TEST_F(vm, no_damage_makes_a_walk_long_or_a_record_malformed)
{
	const u64 first = FAKE_STACK_WORDS - 8 * 8;
	unsigned int seed = 1, marked = 0;
	u64 span;

	call_block(self->inner, 3);
	span = f.used - first;
	for (int round = 0; round < 20000; round++) {
		u64 *words[3], saved[3];

		for (int i = 0; i < 3; i++) {
			const u64 other = first + rand_r(&seed) % span;
			const u64 values[] = { FAKE_BASE + 8 * other, f.words[other], ~0ULL, 0,
					       rand_r(&seed) };

			words[i] = &f.words[first + rand_r(&seed) % span];
			saved[i] = *words[i];
			*words[i] = values[rand_r(&seed) % ARRAY_SIZE(values)];
		}
		cookie++;
		nr_names = 0;
		walk();
		ASSERT_LT(f.reads, MAX_READS);
		for (u32 i = 0; i < depth && i < 8 && !ring_full; i++) {
			ASSERT_STRNE("never sent", name_of(frames[i]));
			marked += frames[i] < RPROF_NR_MARKS;
		}
		read_ring();
		for (int i = 2; i >= 0; i--)
			*words[i] = saved[i];
	}
	EXPECT_GT(marked, 1000);
}

/* Writes @starts as iseq.c's table would have them, from the definition of each part. */
static u64 make_index(const bool *starts, u32 words)
{
	const u64 index = fake_alloc(&f, 6 + 10 * (words / 512 + 1));
	u64 rank = 0, block_rank = 0;

	for (u32 i = 0; i < words; i++) {
		const u32 bit = (i - 54) % 512;
		u64 *block = fake_at(&f, index + 48 + (i < 54 ? 0 : (i - 54) / 512 * 80));

		if (i >= 54 && !bit) {
			block_rank = rank;
			block[0] = rank;
		} else if (i >= 54 && bit % 64 == 0) {
			block[1] |= (rank - block_rank) << 9 * (bit / 64 - 1);
		}
		rank += starts[i];
		if (i < 54)
			*fake_at(&f, index + i / 9 * 8) |= rank << i % 9 * 7;
		else
			block[2 + bit / 64] |= (u64)starts[i] << bit % 64;
	}
	return index;
}

TEST_F(vm, every_pc_of_random_code_has_the_line_of_its_instruction)
{
	const struct rprof_layout *l = &f.vm.layout;
	const u64 body = fake_body(&f, self->inner.iseq),
		  code = *fake_at(&f, body + l->body_encoded);
	unsigned int seed = 2;

	for (int round = 0; round < 40; round++) {
		struct rprof_reader r = { .memory = &f.memory, .vm = &f.vm, .budget = BUDGET };
		const u32 words = 1 + rand_r(&seed) % 2000, rarity = 1 + rand_r(&seed) % 9;
		const u64 insns = fake_alloc(&f, words * l->insn_sizeof / 8 + 1);
		bool starts[2000];
		s32 lines[2000];
		u32 count = 0;

		for (u32 i = 0; i < words; i++) {
			starts[i] = !i || rand_r(&seed) % rarity == 0;
			lines[i] = starts[i] ? rand_r(&seed) % 100000 - 10 : lines[i - 1];
			if (starts[i])
				fake_set32(&f, insns + count++ * l->insn_sizeof, lines[i]);
		}
		fake_set32(&f, body + l->body_words, words);
		fake_set32(&f, body + l->body_insns_count, count);
		*fake_at(&f, body + l->body_insns) = insns;
		*fake_at(&f, body + l->body_insns_index) = make_index(starts, words);

		for (u32 i = 0; i < words; i++)
			ASSERT_EQ(lines[i], rprof_line(&r, body, code + 8 * (i + 1)));
		EXPECT_EQ(0, rprof_line(&r, body, code + 8 * (words + 1)));
		EXPECT_EQ(RPROF_MARK_NONE, r.failure);
	}
}

TEST_HARNESS_MAIN
