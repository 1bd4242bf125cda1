// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the Ruby thread that a native thread is running. */
#include "ruby/thread.h"

/* No ec has this address. */
#define ANOTHERS_EC 1

enum rprof_thread_status rprof_thread_status(struct rprof_reader *r, u64 thread)
{
	rprof_charge(r, 1);
	return rprof_chain_status(rprof_slow_chain(r), thread);
}

static __always_inline u64 thread_pointer_of(struct rprof_chain *c, u64 thread)
{
	const struct rprof_layout *l = &c->vm->layout;
	u64 native = thread, id;

	if (l->thread_nt != RPROF_ABSENT)
		native = rprof_chain_word(c, thread + l->thread_nt);
	id = native ? rprof_chain_word(c, native + l->thread_id) : 0;
	return RPROF_TCB_FOLLOWS_THREAD && id ? id + c->vm->tcb_at : id;
}

u64 rprof_thread_pointer_of(struct rprof_reader *r, u64 thread)
{
	return thread_pointer_of(rprof_slow_chain(r), thread);
}

static __always_inline u64 ec_variable(struct rprof_chain *c, u64 thread_pointer)
{
	const struct rprof_vm *vm = c->vm;
	u64 base = 0;

	if (vm->ec_home == RPROF_EC_STATIC_TLS) {
		base = thread_pointer;
	} else if (vm->ec_home == RPROF_EC_DYNAMIC_TLS) {
		u64 dtv = rprof_chain_word(c, thread_pointer + vm->dtv_at);

		base = rprof_chain_word(c, dtv + vm->dtv_entry);
		if (!base || base == RPROF_DTV_UNALLOCATED)
			return 0;
	}
	return base + vm->ec_at;
}

u64 rprof_ec_variable(struct rprof_reader *r, u64 thread_pointer)
{
	return ec_variable(rprof_slow_chain(r), thread_pointer);
}

static noinline u64 search_threads(struct rprof_reader *r, u64 thread_pointer)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 head = r->vm->vm + l->vm_threads;
	u64 node;

	for (node = rprof_word(r, head); node != head && !r->failure; node = rprof_word(r, node)) {
		u64 thread = node - l->thread_node;

		if (rprof_thread_pointer_of(r, thread) == thread_pointer)
			return rprof_word(r, thread + l->thread_ec);
	}
	return 0;
}

/* An exiting Ruby empties this list, then frees its heap under frames that it never pops. */
static __always_inline bool vm_is_alive(struct rprof_chain *c)
{
	const struct rprof_layout *l = &c->vm->layout;
	u64 head = c->vm->vm + (l->vm_ractors != RPROF_ABSENT ? l->vm_ractors : l->vm_threads);
	u64 first = rprof_chain_word(c, head);

	return first && first != head && rprof_chain_word(c, first + LIST_NODE_PREV) == head;
}

/* The ec that this native thread last ran or, before Ruby 3.0, that any thread last ran. */
static __always_inline u64 last_ec(struct rprof_chain *c, u64 thread_pointer)
{
	const u64 variable = vm_is_alive(c) ? ec_variable(c, thread_pointer) : 0;
	const u64 ec = variable ? rprof_chain_word(c, variable) : 0;
	u64 thread;

	if (!ec)
		return 0;

	/* A native thread remembers its ec after the Ruby thread has ended or moved on. */
	thread = rprof_chain_word(c, ec + c->vm->layout.ec_thread);
	return thread && thread_pointer_of(c, thread) == thread_pointer ? ec : ANOTHERS_EC;
}

u64 rprof_find_ec(struct rprof_reader *r, u64 thread_pointer)
{
	const u64 ec = thread_pointer ? rprof_follow(r, last_ec, thread_pointer) : 0;

	if (likely(ec != ANOTHERS_EC))
		return ec;
	return r->vm->ec_home == RPROF_EC_GLOBAL ? search_threads(r, thread_pointer) : 0;
}

/* Whether the frame that was popped last is that of the script, or of an at_exit block. */
static bool has_left_script(struct rprof_reader *r, u64 ec)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 popped = rprof_word(r, ec + l->ec_cfp) - l->cfp_sizeof;
	const u64 body = rprof_iseq_body(r, rprof_word(r, popped + l->cfp_iseq));
	const u32 type = rprof_int(r, body + l->body_type);

	return !rprof_recover(r) && (type == ISEQ_TYPE_MAIN || type == ISEQ_TYPE_BLOCK);
}

/*
 * The main thread's first fiber has frames while the script runs, and in each at_exit block. Only
 * after those does the thread count as killed; see rb_ec_cleanup() in eval.c.
 */
bool rprof_is_starting(struct rprof_reader *r, u64 ec)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 thread, root;
	bool starting;

	if (l->thread_status_bit == RPROF_ABSENT || l->thread_root_fiber == RPROF_ABSENT)
		return false;
	thread = rprof_word(r, ec + l->ec_thread);
	root = rprof_word(r, thread + l->thread_root_fiber);
	starting = thread == rprof_word(r, r->vm->vm + l->vm_main_thread) &&
		   rprof_thread_status(r, thread) != RPROF_THREAD_KILLED &&
		   (!root || root == rprof_word(r, ec + l->ec_fiber));
	return !rprof_recover(r) && starting && !has_left_script(r, ec);
}

/* The GC runs on the thread that holds its ractor's GVL and, among ractors, the VM's lock. */
bool rprof_runs_gc(struct rprof_reader *r, u64 ec)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 ractor, lock_owner;

	if (r->vm->ec_home == RPROF_EC_GLOBAL)
		return rprof_word(r, r->vm->ec_at) == ec;

	ractor = rprof_word(r, rprof_word(r, ec + l->ec_thread) + l->thread_ractor);
	lock_owner = rprof_word(r, r->vm->vm + l->vm_lock_owner);
	return (!lock_owner || lock_owner == ractor) &&
	       rprof_word(r, ractor + l->ractor_running_ec) == ec;
}

/* Ends a name that fills its room with an ellipsis, after a whole character. Returns its length. */
static u32 mark_cut(u8 *name)
{
	static const u8 ellipsis[] = { 0xe2, 0x80, 0xa6 };
	const u32 room = RPROF_MAX_THREAD_NAME - sizeof(ellipsis);
	u32 len = room;

	/* In UTF-8, up to three bytes continue a character. */
	while (len > room - 3 && (name[len] & 0xc0) == 0x80)
		len--;
	memset(name + len, 0, RPROF_MAX_THREAD_NAME - len);
	memcpy(name + len, ellipsis, sizeof(ellipsis));
	return len + sizeof(ellipsis);
}

static noinline u32 copy_name(struct rprof_reader *r, u64 name, u64 *to)
{
	struct rprof_bytes bytes;
	u32 len;

	if (!rprof_flags(r, name))
		return 0;
	bytes = rprof_string(r, name);
	len = min_t(u64, bytes.len, RPROF_MAX_THREAD_NAME);
	rprof_read_bytes(r, to, bytes.address, len);
	return bytes.len > len && !r->failure ? mark_cut((u8 *)to) : len;
}

static __always_inline u64 name_of(struct rprof_chain *c, u64 ec)
{
	const struct rprof_layout *l = &c->vm->layout;

	if (l->thread_name == RPROF_ABSENT)
		return 0;
	return rprof_chain_word(c, rprof_chain_word(c, ec + l->ec_thread) + l->thread_name);
}

u32 rprof_thread_name(struct rprof_reader *r, u64 ec, u64 *to)
{
	const u64 name = rprof_follow(r, name_of, ec);
	const u32 len = RUBY_IS_NIL(name) ? 0 : copy_name(r, name, to);

	return rprof_recover(r) ? 0 : len;
}
