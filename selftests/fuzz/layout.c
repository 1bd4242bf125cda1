// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Fuzzes layouts. The module takes any struct rprof_vm that has a frame size, so the core must bear
 * all. The tools read by a layout from the cache or from DWARF only once it has passed its check.
 */
#include "damage.h"
#include "inspect/ruby/check.h"
#include "inspect/ruby/classes.h"
#include "inspect/ruby/iseqs.h"
#include "inspect/ruby/shortcuts.h"

enum user {
	WALKER,
	MACHINE,
	HEAP,
	METHODS,
	NR_USERS
};

static void find_methods(struct rprof_reader *r, const struct ruby *ruby)
{
	static const char *const names[] = { "Shop::Cart#add", "Shop::Cart#made", "App.park",
					     "Shop::Cart#tax", "Shop::Crat#add" };

	for (size_t i = 0; i < ARRAY_SIZE(names) && method_can_find(ruby); i++) {
		struct method_memo memo = {};
		struct method method;
		struct error err;

		rprof_recover(r);
		if (method_find(r, ruby, names[i], &memo, &method, &err) == METHOD_FOUND)
			method_shortcuts(r, &method, &(struct rprof_jit){});
	}
	ruby_landmarks(r, ruby);
}

static bool passes_check(struct rprof_reader *r, struct ruby *ruby)
{
	const u64 rational = rprof_word(r, ruby->bias + ruby->binary->symbols[SYMBOL_RATIONAL]);
	const char *what;

	return check_layout(r, &ruby->vm, rational, &what) != CHECK_FAILED;
}

static bool run(const u8 choices[NR_CHOICES], struct bytes body)
{
	const struct subject *subject = subject_at(choices[0]);
	char *text = text_from(damage_load(subject, body));
	const enum user user = choices[5] % NR_USERS;
	struct ruby ruby = subject->ruby;
	struct rprof_reader r = { &damaged_memory, &ruby.vm, READ_BUDGET };
	bool accepted;

	/* The check lets this pass, and a seed cannot know the field's place. */
	if (choices[4] == UINT8_MAX)
		ruby.vm.layout.array_embedded_len_mask = 0;
	if (user < HEAP)
		damage_table(&ruby.vm, sizeof(ruby.vm), sizeof(u32));
	else
		damage_table(&ruby.vm.layout, sizeof(ruby.vm.layout), sizeof(u32));

	accepted = user < HEAP ? ruby.vm.layout.cfp_sizeof : passes_check(&r, &ruby);
	if (accepted && user == WALKER)
		walk_thread(subject, &ruby.vm, choices);
	else if (accepted && user == MACHINE)
		run_expression(subject, &ruby.vm, choices, text);
	else if (accepted && user == HEAP)
		read_heap(subject, &ruby, choices);
	else if (accepted)
		find_methods(&r, &ruby);
	damage_freeze();
	free(text);
	return accepted;
}

const struct fuzzer layout_fuzzer = {
	.name = "layout",
	.max_bytes = 128 * MB,
	.needs_rubies = true,
	.prepare = survey_heap,
	.run = run,
	.mutate = mutate_table,
};
