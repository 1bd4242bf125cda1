// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tells the code of frameworks by its names, when it is first met. */
#include "ruby/anchor.h"

static bool is_copied(const struct rprof_name *name)
{
	return name->rodata == RPROF_NAME_COPIED && name->len <= RPROF_MAX_NAME;
}

static bool is_home(const struct rprof_framework *framework, const char *owner, u32 len)
{
	const u32 end = framework->home_len;

	return (len == end || (len > end && owner[end] == ':')) &&
	       !memcmp(owner, framework->home, end);
}

/* A method's name is in the VM's own file if Ruby has one of that name, as with "call". */
static bool has_label(struct rprof_reader *r, const struct rprof_code *code,
		      const struct rprof_anchor *anchor)
{
	const struct rprof_name *label = &code->names[RPROF_NAME_LABEL];
	u64 words[RPROF_WORDS(sizeof(anchor->method))];

	if (label->len != anchor->method_len)
		return false;
	if (is_copied(label))
		return !memcmp(code->words, anchor->method, label->len);

	/* If a forked child lacks that page, the owner and the length must do. */
	rprof_read_bytes(r, words, r->vm->rodata + label->rodata, label->len);
	return rprof_recover(r) || !memcmp(words, anchor->method, label->len);
}

static u64 initial_bit(char initial)
{
	return 1ULL << (u8)initial % 64;
}

u64 rprof_foreign_initials(const struct rprof_frameworks *all)
{
	u64 initials = 0;
	u32 i;

	for (i = 0; i < all->nr_frameworks; i++)
		initials |= initial_bit(*all->frameworks[i].home);
	for (i = 0; i < all->nr_anchors; i++)
		initials |= initial_bit(*all->anchors[i].owner);
	return ~initials;
}

u64 rprof_recognise(struct rprof_walker *w, const struct rprof_code *code)
{
	const struct rprof_name *label = &code->names[RPROF_NAME_LABEL];
	const u32 len = code->names[RPROF_NAME_OWNER].len;
	const struct rprof_frameworks *all = w->frameworks;
	const u32 unsettled = ~(w->loaded.known | w->loaded.unknown);
	const struct rprof_anchor *anchor, *const last = all->anchors + all->nr_anchors;
	const struct rprof_framework *framework;
	const char *owner;
	char initial;

	if (!len || !is_copied(&code->names[RPROF_NAME_OWNER]) || label->len > RPROF_MAX_NAME)
		return 0;
	owner = (const char *)(code->words + (is_copied(label) ? RPROF_WORDS(label->len) : 0));
	initial = *owner;
	if (w->seen->foreign_initials & initial_bit(initial))
		return 0;

	for (framework = all->frameworks; framework < all->frameworks + all->nr_frameworks;
	     framework++)
		if (unlikely(*framework->home == initial) && is_home(framework, owner, len) &&
		    unsettled >> (framework - all->frameworks) & 1)
			w->hint = true;
	if (code->method_at || (code->flags & ~RPROF_CODE_SINGLETON) != RPROF_CODE_IN_METHOD)
		return 0;

	for (anchor = all->anchors; anchor < last; anchor++) {
		if (unlikely(anchor->owner_len == len) && *anchor->owner == initial &&
		    !memcmp(anchor->owner, owner, len) &&
		    !anchor->singleton == !(code->flags & RPROF_CODE_SINGLETON) &&
		    has_label(&w->reader, code, anchor)) {
			w->hint |= !!(anchor->frameworks & unsettled);
			return (anchor - all->anchors + 1ULL) << RPROF_ID_ANCHOR_SHIFT;
		}
	}
	return 0;
}
