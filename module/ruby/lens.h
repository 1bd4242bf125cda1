/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The loads of the walker's hot loops. All of them run inside rprof_peek_begin(). */
#ifndef RPROF_RUBY_LENS_H
#define RPROF_RUBY_LENS_H

#include "ruby/reader.h"

/* How a loop deals with veiled pages. It is a constant in each, so that it costs no test. */
enum rprof_focus {
	RPROF_FOCUS_FULL, /* each load finds its own way */
	RPROF_FOCUS_PLAIN, /* a load fails at one */
	RPROF_FOCUS_WINDOWS, /* what is loaded counts only if rprof_windows_hold() afterwards */
};

struct rprof_lens {
	struct rprof_reader *r;
	enum rprof_focus focus;
	u64 minus_page, at; /* the window of the last load; an addition takes one instruction */
};

static __always_inline bool rprof_lens_move(struct rprof_lens *v, u64 address)
{
	const u64 page = address & -(u64)RPROF_WINDOW_SIZE;

	v->minus_page = -page;
	if (likely(rprof_window_find(v->r->memory, page, &v->at)))
		return true;
	rprof_peek_end();
	v->at = rprof_window_open(v->r->memory, page);
	rprof_peek_resume();
	return v->at;
}

/*
 * Stores in *@near what rprof_lens_near() needs for the @size bytes at @address. It fails for bytes
 * that lie in two windows.
 */
static __always_inline bool rprof_lens_aim(struct rprof_lens *v, u64 *near, u64 address, u64 size)
{
	*near = address;
	if (v->focus != RPROF_FOCUS_WINDOWS)
		return true;
	*near += v->minus_page;
	if (likely(*near <= RPROF_WINDOW_SIZE - size))
		return true;

	/* Otherwise the compiler would keep @address in a register, of which the loops have none. */
	rprof_hide(*near);
	address = (*near - v->minus_page) & rprof_user_word_mask;
	*near = address % RPROF_WINDOW_SIZE;
	return rprof_lens_move(v, address) && *near <= RPROF_WINDOW_SIZE - size;
}

/* The address that @near stands for, whether or not rprof_lens_aim() has failed. */
static __always_inline u64 rprof_lens_address(const struct rprof_lens *v, u64 near)
{
	if (v->focus != RPROF_FOCUS_WINDOWS)
		return near;
	rprof_hide(near);
	return near - v->minus_page;
}

static __always_inline bool rprof_lens_near(struct rprof_lens *v, u64 *word, u64 near)
{
	if (v->focus == RPROF_FOCUS_FULL)
		rprof_peek(v->r->memory, *word, near, fault);
	else if (v->focus == RPROF_FOCUS_PLAIN)
		rprof_peek_plain(v->r->memory, *word, near & rprof_user_word_mask, fault);
	else
		rprof_peek_plain(v->r->memory, *word, v->at + near, fault);
	return true;
fault:
	return false;
}

/* Loads the word at any address of the target. */
static __always_inline bool rprof_lens_word(struct rprof_lens *v, u64 *word, u64 address)
{
	u64 near;

	return rprof_lens_aim(v, &near, address, sizeof(*word)) && rprof_lens_near(v, word, near);
}

/* A pointer to an env has a tag in its low bits, which only a window does not drop by itself. */
static __always_inline u64 rprof_lens_untag(const struct rprof_lens *v, u64 ep)
{
	return v->focus == RPROF_FOCUS_WINDOWS ? ep & -sizeof(u64) : ep;
}

#endif
