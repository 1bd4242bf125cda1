// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Tells from samples' labels which are of one request, and gives each request its number.
 *
 * Within one epoch of the GC, the key's address decides. Across two, the address may be another
 * object's by now. But a fiber never returns to a request that it has left, and a request keeps its
 * name and its id.
 */
#include <stdlib.h>
#include <string.h>

#include "capture/context.h"
#include "lib/base.h"
#include "lib/hash.h"
#include "report/collect/numbering.h"

/* Beyond this many, those that have been silent for a second are forgotten. */
#define MAX_FIBERS 16384
/* A thread's samples are out of order only where it changed its CPU, so few are ever looked at. */
#define MAX_SEARCHED 64

/* A few times the requests that one fiber serves between two sweeps. */
#define KEY_BITS 10

struct fiber {
	uint64_t key[2]; /* its cookie and its ec */
	struct numbered *newest; /* the one that began last; the others follow by arrival */
	uint64_t keys[(1 << KEY_BITS) / 64]; /* a bit for the hash of each request's key */
	UT_hash_handle hh;
};

/* Requests come and go by the thousand, so those that are gone are used again. */
static struct numbered *spares;

void numbered_free(struct numbered *request)
{
	request->older = spares;
	spares = request;
}

static inline struct numbered *take_spare(void)
{
	struct numbered *request = spares ?: xzalloc(sizeof(*request));

	spares = request->older;
	return request;
}

/* Returns whether @fiber may have had a request with this key already. */
static inline bool note_key(struct fiber *fiber, uint64_t key)
{
	const uint32_t bit = key * GOLDEN_RATIO_64 >> (64 - KEY_BITS);
	const bool known = fiber->keys[bit / 64] >> bit % 64 & 1;

	fiber->keys[bit / 64] |= 1ULL << bit % 64;
	return known;
}

static __attribute__((noinline)) struct fiber *fiber_of(struct numbering *numbering,
							uint32_t cookie, uint64_t ec)
{
	const uint64_t key[2] = { cookie, ec };
	struct fiber *fiber;

	HASH_FIND(hh, numbering->fibers, key, sizeof(key), fiber);
	if (!fiber) {
		fiber = xzalloc(sizeof(*fiber));
		memcpy(fiber->key, key, sizeof(key));
		HASH_ADD(hh, numbering->fibers, key, sizeof(key), fiber);
	}
	return fiber;
}

static bool has_text(struct capture_text text, const char *bytes, size_t len)
{
	return text.len == len && !memcmp(text.data, bytes, len);
}

/* An id tells more than a name, which an error page can change. */
static bool may_be(const struct numbered *request, const struct rprof_labels *labels)
{
	if (!request->named || !labels->named)
		return true;
	return has_text(request->id, labels->text + labels->name_len, labels->id_len) &&
	       (labels->id_len || has_text(request->name, labels->text, labels->name_len));
}

/* Whether the fiber was in another request between @request and @time_ns. */
static bool was_left(const struct fiber *fiber, const struct numbered *request, uint64_t time_ns)
{
	int left = MAX_SEARCHED;

	for (const struct numbered *other = fiber->newest; other && left--; other = other->older)
		if (other != request &&
		    ((other->first_ns > request->last_ns && other->first_ns < time_ns) ||
		     (other->last_ns < request->first_ns && other->last_ns > time_ns)))
			return true;
	return false;
}

static bool is_of(const struct fiber *fiber, const struct numbered *request, uint64_t time_ns,
		  const struct rprof_labels *labels, bool in_order)
{
	if (request->key != labels->key)
		return false;
	if (request->epoch == labels->epoch)
		return true;
	/* A name, once it is there, does not go away. */
	if (request->named && !labels->named && time_ns > request->last_ns)
		return false;
	return may_be(request, labels) && (in_order || !was_left(fiber, request, time_ns));
}

static inline void take_texts(struct numbered *request, const struct rprof_labels *labels)
{
	const size_t len = labels->name_len + labels->id_len;

	if (len >= request->room) {
		request->room = 2 * len + 1;
		request->texts = xreallocarray(request->texts, request->room, 1);
	}
	memcpy(request->texts, labels->text, len);
	request->name = (struct capture_text){ request->texts, labels->name_len };
	request->id = (struct capture_text){ request->texts + labels->name_len, labels->id_len };
	request->label = 0;
	request->named = labels->named;
}

static __attribute__((noinline)) struct numbered *search(const struct fiber *fiber,
							 uint64_t time_ns,
							 const struct rprof_labels *labels)
{
	struct numbered *request = fiber->newest;
	/* A sample that comes in order can only be of the newest, which the fiber has not left. */
	const bool in_order = request && time_ns > request->last_ns;
	int left = in_order ? 1 : MAX_SEARCHED;

	while (request && !is_of(fiber, request, time_ns, labels, in_order))
		request = --left ? request->older : NULL;
	if (!request)
		return NULL;
	if (!request->named && (labels->named || !request->id.len))
		take_texts(request, labels);
	numbered_seen(request, time_ns, labels);
	return request;
}

struct numbered *numbering_find(struct numbering *numbering, uint32_t cookie, uint64_t time_ns,
				const struct rprof_labels *labels)
{
	struct fiber *fiber = numbering->recent;
	struct numbered *request, **link;

	if (!fiber || fiber->key[0] != cookie || fiber->key[1] != labels->fiber)
		fiber = numbering->recent = fiber_of(numbering, cookie, labels->fiber);
	request = note_key(fiber, labels->key) ? search(fiber, time_ns, labels) : NULL;
	if (request)
		return request;

	request = take_spare();
	request->number = ++numbering->count;
	request->over = false;
	request->refs = 1;
	request->key = labels->key;
	request->epoch = labels->epoch;
	request->first_ns = request->last_ns = time_ns;
	link = &fiber->newest;
	if (*link && (*link)->first_ns > time_ns)
		link = &(*link)->older;
	request->older = *link;
	*link = request;
	take_texts(request, labels);
	return request;
}

/* Drops those that were last seen before @time_ns. */
static void drop_before(struct fiber *fiber, uint64_t time_ns)
{
	memset(fiber->keys, 0, sizeof(fiber->keys));
	for (struct numbered **link = &fiber->newest, *request; (request = *link);) {
		if (request->last_ns >= time_ns) {
			note_key(fiber, request->key);
			link = &request->older;
			continue;
		}
		*link = request->older;
		request->over = true;
		numbered_put(request);
	}
}

void numbering_sweep(struct numbering *numbering, uint64_t time_ns)
{
	const bool crowded = HASH_COUNT(numbering->fibers) > MAX_FIBERS;
	struct fiber *fiber, *next;

	numbering->recent = NULL;
	HASH_ITER(hh, numbering->fibers, fiber, next) {
		uint64_t latest_ns = crowded && time_ns > NSEC_PER_SEC ? time_ns - NSEC_PER_SEC : 0;

		for (const struct numbered *each = fiber->newest; each; each = each->older)
			if (each->first_ns <= time_ns && each->first_ns > latest_ns)
				latest_ns = each->first_ns;
		drop_before(fiber, latest_ns);
		if (!fiber->newest) {
			HASH_DEL(numbering->fibers, fiber);
			free(fiber);
		}
	}
}
