// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Walks a native stack in userspace, by the tables of its files.
 *
 * A wrong table or a damaged stack gives wrong addresses, and nothing worse: each step stores one,
 * reads a few words of the target, and changes only the few registers that it keeps.
 */
#include "native/table.h"
#include "native/unwind.h"

/* A cached rule that needs no extra has the bits of its landmark there. */
#define LANDMARK_SHIFT 56
/* Never cached, as the next map may have the address. */
#define UNMAPPED RPROF_NR_RULE_KINDS

/* YJIT's stubs save all registers before they call the compiler. */
#define MAX_JIT_WORDS 24
#define MAX_CHAINED_FRAME 65536
/* Several times the size of a fiber's first function. */
#define MAX_FIBER_START 16384

u64 rprof_map_salt(const struct rprof_map *map, u64 seed)
{
	u32 i;

	seed = rprof_hash(seed, map->landmarks.interpreter[0].start);
	for (i = 0; i < map->nr_regions; i++)
		seed = rprof_hash(rprof_hash(seed, map->regions[i].bias), map->regions[i].table);
	return seed;
}

static bool in_any(const struct rprof_range *ranges, size_t count, u64 address)
{
	while (count--)
		if (rprof_in_range(ranges[count], address))
			return true;
	return false;
}

static u64 landmark_at(const struct rprof_map *map, u64 address)
{
	const struct rprof_landmarks *known = &map->landmarks;

	if (in_any(known->interpreter, sizeof(known->interpreter) / sizeof(*known->interpreter),
		   address))
		return RPROF_IN_INTERPRETER;
	return in_any(known->seams, sizeof(known->seams) / sizeof(*known->seams), address) ?
		       RPROF_IN_SEAM :
		       0;
}

static __always_inline struct rprof_known_rule *slot_of(struct rprof_rule_cache *cache, u64 key)
{
	return &cache->slots[(u32)key * 0x9e3779b9U >> (32 - RPROF_RULE_BITS)];
}

static __always_inline bool is_plain(struct rprof_rule rule)
{
	return rule.kind == RPROF_RULE_SP || rule.kind == RPROF_RULE_BP;
}

/* Most new addresses are in the VM, like the last. */
static const struct rprof_region *region_of(const struct rprof_unwinder *u, u64 address)
{
	const struct rprof_map *map = u->space->map;
	const struct rprof_region *region = map->regions + u->cache->region;

	if (u->cache->region < map->nr_regions && rprof_in_range(region->range, address))
		return region;
	region = rprof_map_region(map, address);
	if (region)
		u->cache->region = region - map->regions;
	return region;
}

static noinline struct rprof_rule look_up(const struct rprof_unwinder *u, u64 address)
{
	const struct rprof_space *space = u->space;
	const struct rprof_region *region = region_of(u, address);
	const u64 key = address ^ space->salt;
	struct rprof_rule rule = {};

	if (!region)
		return (struct rprof_rule){ .kind = UNMAPPED };
	if (region->table)
		rule = rprof_table_rule(space->tables[region->table - 1], address - region->bias);
	if (rule.kind == RPROF_RULE_SP && (rule.cfa <= 0 || rule.cfa % sizeof(u64)))
		rule.kind = RPROF_RULE_NONE;
	if (is_plain(rule))
		rule.extra = landmark_at(space->map, address) >> LANDMARK_SHIFT;
	*slot_of(u->cache, key) = (struct rprof_known_rule){ key, rule };
	return rule;
}

static noinline bool load(const struct rprof_unwinder *u, u64 *word, u64 address)
{
	u64 value;

	if (!rprof_peek_begin())
		return false;
	rprof_peek(u->memory, value, address, fault);
	rprof_peek_end();
	*word = value;
	return true;
fault:
	rprof_peek_end();
	return false;
}

static bool stop(struct rprof_unwinder *u, enum rprof_unwound end)
{
	u->end = end;
	return false;
}

/* A fiber's first function returns to 0. Outside the VM, that rather shows a wrong table. */
static noinline enum rprof_unwound end_at_zero(const struct rprof_unwinder *u)
{
	const u64 vm = u->space->map->landmarks.interpreter[0].start;
	const struct rprof_region *region = region_of(u, u->registers.ip);

	return !vm || (region && rprof_in_range(region->range, vm)) ? RPROF_UNWOUND_WHOLE :
								      RPROF_UNWOUND_BROKEN;
}

/* Or it is entered by a return, which leaves its own start for its return address, and no bp. */
static __always_inline bool may_be_own_start(u64 ip, u64 caller)
{
	return RPROF_FIBER_RETURNS_TO_START && unlikely(ip - caller < MAX_FIBER_START);
}

/* Goes to the caller. */
static bool leave(struct rprof_unwinder *u, u64 cfa, u64 return_at, u64 bp_at)
{
	struct rprof_registers caller = { .sp = cfa, .bp = u->registers.bp };

	if (cfa <= u->registers.sp || !load(u, &caller.ip, return_at) ||
	    (bp_at && !load(u, &caller.bp, bp_at)))
		return stop(u, RPROF_UNWOUND_BROKEN);
	caller.ip = rprof_unsign(caller.ip);
	if (!caller.ip || (may_be_own_start(u->registers.ip, caller.ip) && bp_at && !caller.bp))
		return stop(u, end_at_zero(u));
	caller.ip--;
	u->registers = caller;
	return true;
}

static bool leave_saved(struct rprof_unwinder *u, u64 cfa, struct rprof_rule rule)
{
	return leave(u, cfa, cfa + RPROF_RETURN_AT(rule.saved),
		     RPROF_BP_AT(rule.saved) ? cfa + RPROF_BP_AT(rule.saved) : 0);
}

/* For a frame whose return address is the last word before its CFA. */
static bool leave_at(struct rprof_unwinder *u, u64 slot, u64 bp_at)
{
	return leave(u, slot + sizeof(u64), slot, bp_at);
}

/* Only a frame that was interrupted still has its link. */
static bool leave_by_link(struct rprof_unwinder *u, u64 cfa)
{
	struct rprof_registers *r = &u->registers;

	if (!r->link || cfa < r->sp)
		return stop(u, RPROF_UNWOUND_BROKEN);
	*r = (struct rprof_registers){ rprof_unsign(r->link) - 1, cfa, .bp = r->bp };
	return true;
}

static bool leave_signal(struct rprof_unwinder *u)
{
	const u64 context = u->registers.sp;
	struct rprof_registers interrupted = {};

	if (!load(u, &interrupted.ip, context + RPROF_SIGNAL_IP) ||
	    !load(u, &interrupted.sp, context + RPROF_SIGNAL_SP) ||
	    !load(u, &interrupted.bp, context + RPROF_SIGNAL_BP) ||
	    (RPROF_SIGNAL_LINK && !load(u, &interrupted.link, context + RPROF_SIGNAL_LINK)))
		return stop(u, RPROF_UNWOUND_BROKEN);
	u->registers = interrupted;
	return true;
}

static bool leave_by_rule(struct rprof_unwinder *u, struct rprof_rule rule)
{
	const struct rprof_registers *r = &u->registers;
	u64 cfa;

	switch (rule.kind) {
	case RPROF_RULE_SP:
	case RPROF_RULE_BP:
		cfa = (rule.kind == RPROF_RULE_SP ? r->sp : r->bp) + rule.cfa;
		return leave_saved(u, cfa, rule);
	case RPROF_RULE_BEHIND_SP:
		if (!load(u, &cfa, r->sp + rule.cfa))
			return stop(u, RPROF_UNWOUND_BROKEN);
		cfa += rule.extra;
		return leave_saved(u, cfa, rule);
	case RPROF_RULE_BEHIND_BP:
		return load(u, &cfa, r->bp + rule.cfa) ? leave_at(u, cfa - sizeof(u64), r->bp) :
							 stop(u, RPROF_UNWOUND_BROKEN);
	case RPROF_RULE_PLT:
		cfa = r->sp + rule.cfa + (r->ip % RPROF_PLT_ENTRY >= rule.extra ? 8 : 0);
		return leave_saved(u, cfa, rule);
	case RPROF_RULE_LINK:
		return leave_by_link(u, r->sp + rule.cfa);
	case RPROF_RULE_SIGNAL:
		return leave_signal(u);
	case RPROF_RULE_OUTERMOST:
		return stop(u, RPROF_UNWOUND_WHOLE);
	case UNMAPPED:
		return stop(u, RPROF_UNWOUND_UNMAPPED);
	default:
		return stop(u, RPROF_UNWOUND_NO_RULE);
	}
}

/* Only the interpreter and vm_exec() call a JIT's code, unless that has @chained frames. */
static bool holds_return(const struct rprof_unwinder *u, u64 slot, bool chained)
{
	const struct rprof_map *map = u->space->map;
	u64 address;

	if (!load(u, &address, slot))
		return false;
	address = rprof_unsign(address);
	return landmark_at(map, address - 1) || (chained && rprof_in_range(map->jit.code, address));
}

static bool holds_link(const struct rprof_unwinder *u, u64 slot)
{
	u64 address;

	return load(u, &address, slot) && rprof_unsign(address) == rprof_unsign(u->registers.link);
}

/* As a JIT's code is entered and left, the bp is still or again its caller's. */
static bool is_unlinked_jit(const struct rprof_unwinder *u)
{
	const struct rprof_registers *r = &u->registers;

	return r->link && landmark_at(u->space->map, rprof_unsign(r->link) - 1) &&
	       !holds_link(u, r->bp + sizeof(u64));
}

/* No table covers generated code. */
static noinline bool leave_jit(struct rprof_unwinder *u)
{
	const u64 sp = u->registers.sp, bp = u->registers.bp;
	u64 slot = sp + RPROF_YJIT_FRAME;

	if (is_unlinked_jit(u))
		return holds_link(u, sp + sizeof(u64)) ? leave_at(u, sp + sizeof(u64), sp) :
							 leave_by_link(u, sp);
	if ((RPROF_YJIT_SAVES_BP || u->space->map->jit.chained) && bp - sp < MAX_CHAINED_FRAME &&
	    holds_return(u, bp + sizeof(u64), u->space->map->jit.chained))
		return leave_at(u, bp + sizeof(u64), bp);
	if (holds_return(u, slot, false))
		return leave_at(u, slot, RPROF_YJIT_SAVES_BP ? slot - sizeof(u64) : 0);
	for (slot = sp; !holds_return(u, slot, false); slot += sizeof(u64))
		if (slot == sp + MAX_JIT_WORDS * sizeof(u64))
			return stop(u, RPROF_UNWOUND_BROKEN);
	return leave_at(u, slot,
			RPROF_YJIT_SAVES_BP || slot == bp + sizeof(u64) ? slot - sizeof(u64) : 0);
}

/* Under --yjit-perf=fp, a frame that is half made can pass for a plain one, but has moved the bp. */
static __always_inline void restore_jit_bp(struct rprof_unwinder *u)
{
	struct rprof_registers *r = &u->registers;
	const u64 slot = r->sp + RPROF_YJIT_FRAME;

	if (!RPROF_YJIT_SAVES_BP && unlikely(slot == r->bp + sizeof(u64)) &&
	    rprof_in_range(u->plain_jit, r->ip) && holds_return(u, slot, false))
		load(u, &r->bp, r->bp);
}

/* For a plain rule. */
static __always_inline u64 tagged(u64 ip, struct rprof_rule rule)
{
	return ip | (u64)rule.extra << LANDMARK_SHIFT;
}

/* Stores the address of the current frame, and finds its rule. False if that is no address. */
static bool identify(struct rprof_unwinder *u, u64 *address, struct rprof_rule *rule)
{
	const u64 ip = u->registers.ip, key = ip ^ u->space->salt;
	const struct rprof_known_rule *known = slot_of(u->cache, key);

	if (ip > RPROF_USER_WORD_MASK)
		return stop(u, RPROF_UNWOUND_BROKEN);
	if (rprof_in_range(u->space->map->jit.code, ip)) {
		*address = ip | RPROF_IN_JIT;
		return true;
	}
	*rule = known->key == key ? known->rule : look_up(u, ip);
	*address = likely(is_plain(*rule)) ? tagged(ip, *rule) :
					     ip | landmark_at(u->space->map, ip);
	return true;
}

/* In the word of a step that needed a bp. No return address has it. */
#define NEEDED_BP (1ULL << 63)

/* Negative if the slot is not there. This and the next four run inside rprof_peek_begin(). */
static __always_inline s64 peek_slot(const struct rprof_unwinder *u, u64 slot)
{
	return rprof_peek_bits(u->memory, slot & rprof_user_word_mask, ~0ULL);
}

/* The same for a masked @slot, and 0 where a fiber may start. */
static __always_inline s64 peek_return(const struct rprof_unwinder *u, u64 ip, u64 slot)
{
	const s64 word = rprof_peek_bits(u->memory, slot, ~0ULL);

	if (may_be_own_start(ip, rprof_unsign(word)) && !peek_slot(u, slot - sizeof(u64)))
		return 0;
	return word;
}

static __always_inline s64 peek_bp(const struct rprof_unwinder *u, u64 bp_at)
{
	return bp_at ? peek_slot(u, bp_at) : (s64)u->registers.bp;
}

/*
 * Whether the steps after @step, which the walk has just taken too, would be the same. A bp that was
 * saved inside that frame is now at @bp_at.
 */
static __always_inline bool rejoins(const struct rprof_unwinder *u,
				    struct rprof_native_trail *trail, struct rprof_return *step,
				    u64 bp_at)
{
	const struct rprof_return *const end = trail->steps + RPROF_NATIVE_TRAIL;
	const u64 slot = step->slot;

#pragma GCC unroll 4
	for (step++; step < end; step++) {
		__label__ otherwise;

		rprof_peek_expect(u->memory, step->slot, step->word, otherwise);
		continue;
otherwise:
		if (step->bp_at <= slot)
			step->bp_at = bp_at;
		if (!(step->word & NEEDED_BP) ||
		    (u64)peek_slot(u, step->slot) != (step->word ^ NEEDED_BP) ||
		    (u64)peek_bp(u, step->bp_at) != step->bp) {
			trail->next = step;
			return false;
		}
	}
	return true;
}

/* Only the interpreter and vm_exec() call YJIT's code. */
static __always_inline bool is_plain_jit(const struct rprof_unwinder *u, u64 ip, u64 caller)
{
	const u64 key = caller ^ u->space->salt;
	const struct rprof_known_rule *known = slot_of(u->cache, key);

	return rprof_in_range(u->plain_jit, ip) && known->key == key &&
	       known->rule.extra >= RPROF_IN_JIT >> LANDMARK_SHIFT;
}

/*
 * Takes the steps that need only a rule from the cache and plain loads, which is nearly all. Few
 * frames need their bp, so it is only noted where that was saved last.
 */
static noinline u64 *stride(struct rprof_unwinder *u, struct rprof_native_trail *trail, u64 *out,
			    const u64 *end)
{
	struct rprof_return *step = trail->fresh + trail->nr_fresh;
	const u64 *const stop = out + min_t(u64, end - out, RPROF_NATIVE_TRAIL - trail->nr_fresh);
	u64 ip = u->registers.ip, sp = u->registers.sp;
	struct rprof_rule_cache *const cache = u->cache;
	const u64 salt = u->space->salt;
	struct rprof_return *old = trail->next;

	if (sp % sizeof(u64) || rprof_may_be_veiled(u->memory, sp) || !rprof_peek_begin())
		return out;
	for (; out < stop; step++) {
		const struct rprof_known_rule *known = slot_of(cache, ip ^ salt);
		u64 cfa, slot;
		s64 word;

		rprof_hide(known);
		if (known->key != (ip ^ salt)) {
			/* An interrupted frame may be half made. */
			if (RPROF_YJIT_SAVES_BP && sp == u->registers.sp && u->registers.link &&
			    u->registers.bp != sp + RPROF_YJIT_FRAME - sizeof(u64))
				break;
			word = peek_slot(u, sp + RPROF_YJIT_FRAME);
			if (unlikely(!is_plain_jit(u, ip, rprof_unsign(word) - 1)))
				break;
			cfa = sp + RPROF_YJIT_FRAME + sizeof(u64);
			slot = (sp + RPROF_YJIT_FRAME) & rprof_user_word_mask;
			step->word = word;
			*out++ = RPROF_IN_JIT;
			if (RPROF_YJIT_SAVES_BP)
				u->bp_at = slot - sizeof(u64);
			goto stepped;
		}
		if (likely(known->rule.kind == RPROF_RULE_SP)) {
			cfa = sp + known->rule.cfa;
			slot = (cfa + RPROF_RETURN_AT(known->rule.saved)) & rprof_user_word_mask;
			word = peek_return(u, ip, slot);
			step->word = word;
		} else {
			step->bp_at = u->bp_at;
			step->bp = peek_bp(u, u->bp_at);
			cfa = step->bp + known->rule.cfa;
			if (known->rule.kind != RPROF_RULE_BP || (s64)step->bp <= 0 || cfa <= sp ||
			    cfa & ~RPROF_USER_WORD_MASK)
				break;
			slot = (cfa + RPROF_RETURN_AT(known->rule.saved)) & rprof_user_word_mask;
			word = peek_return(u, ip, slot);
			step->word = word | NEEDED_BP;
			if (word > 0)
				*(trail->with_bp + trail->nr_with_bp++) = step - trail->fresh;
		}
		if (unlikely(word <= 0))
			break;
		*out++ = tagged(ip, known->rule);
		if (likely(RPROF_BP_AT(known->rule.saved)))
			u->bp_at = cfa + RPROF_BP_AT(known->rule.saved);
stepped:
		step->slot = slot;
		ip = rprof_unsign(word) - 1;
		sp = cfa;

		while (old->slot < slot)
			old++;
		if (likely(old->slot != slot || (old->word & ~NEEDED_BP) != (u64)word))
			continue;
		if (trail->steps + RPROF_NATIVE_TRAIL - old <= end - out &&
		    rejoins(u, trail, old, u->bp_at)) {
			u->kept = trail->steps + RPROF_NATIVE_TRAIL - old;
			step++;
			break;
		}
		if (old < trail->next)
			old = trail->next;
	}
	rprof_peek_end();

	u->registers.ip = ip;
	u->registers.sp = sp;
	trail->nr_fresh = step - trail->fresh;
	trail->next = old;
	return out;
}

/*
 * The trail starts anew after such a step, which it could not check. Nor could it check an end that
 * was found by the bp.
 */
static noinline bool step_slowly(struct rprof_unwinder *u, struct rprof_native_trail *trail,
				 bool in_jit, struct rprof_rule rule)
{
	bool left;

	if (u->bp_at && !load(u, &u->registers.bp, u->bp_at))
		u->registers.bp = 0;
	u->bp_at = 0;
	left = in_jit ? leave_jit(u) : leave_by_rule(u, rule);
	if (left || in_jit || rule.kind == RPROF_RULE_BP || rule.kind == RPROF_RULE_BEHIND_BP)
		trail->nr_fresh = trail->nr_with_bp = 0;
	return left;
}

/* Puts the fresh steps inside the @outer ones. */
static void extend_trail(struct rprof_native_trail *trail, u32 outer)
{
	const size_t count = min_t(u32, trail->nr_fresh, RPROF_NATIVE_TRAIL - outer);
	struct rprof_return *const to = trail->steps + RPROF_NATIVE_TRAIL - outer - count;
	const struct rprof_return *const from = trail->fresh + trail->nr_fresh - count;
	size_t i;

	trail->count = outer + count;
#pragma GCC unroll 4
	for (i = 0; i < count; i++) {
		to[i].slot = from[i].slot;
		to[i].word = from[i].word;
	}
	/* Few steps have a bp. */
	for (i = 0; i < trail->nr_with_bp; i++) {
		const size_t at = trail->with_bp[i] - (trail->nr_fresh - count);

		if (at < count)
			to[at] = from[at];
	}
}

/* Generated code has no names, so all of it is one address. */
u32 rprof_unwind(struct rprof_unwinder *u, struct rprof_native_trail *trail, u64 *addresses,
		 u32 max)
{
	u64 *out = addresses, *const end = addresses + max;
	struct rprof_rule rule = {};

	if (trail->salt != u->space->salt)
		trail->count = 0;
	trail->salt = u->space->salt;
	trail->steps[RPROF_NATIVE_TRAIL].slot = ~0ULL;
	trail->next = trail->steps + RPROF_NATIVE_TRAIL - trail->count;
	trail->count = trail->nr_fresh = trail->nr_with_bp = 0;

	u->kept = u->bp_at = 0;
	u->plain_jit = u->space->map->jit.code;
	if (u->space->map->jit.chained)
		u->plain_jit.size = 0;
	restore_jit_bp(u);
	u->end = RPROF_UNWOUND_TOO_DEEP;
	while (!u->kept && out < end && identify(u, out, &rule)) {
		const bool in_jit = *out & RPROF_IN_JIT;
		u64 *const reached = stride(u, trail, out, end);

		if (reached > out) {
			out = reached;
			u->registers.link = 0;
			continue;
		}
		if (in_jit)
			*out = RPROF_IN_JIT;
		out++;
		if (!step_slowly(u, trail, in_jit, rule))
			break;
	}
	if (u->kept)
		u->end = RPROF_UNWOUND_WHOLE;
	if (u->end == RPROF_UNWOUND_WHOLE)
		extend_trail(trail, u->kept ? u->kept - 1 : 0);
	return out - addresses;
}

u32 rprof_unwind_to_landmark(struct rprof_unwinder *u, u64 *addresses, u32 max)
{
	struct rprof_rule rule = {};
	u32 count = 0;

	u->end = RPROF_UNWOUND_TOO_DEEP;
	while (count < max && identify(u, &addresses[count], &rule))
		if (!(addresses[count++] & RPROF_IN_LANDMARK ? stop(u, RPROF_UNWOUND_LANDMARK) :
							       leave_by_rule(u, rule)))
			break;
	return count;
}

bool rprof_unwind_leaf(struct rprof_unwinder *u)
{
	return RPROF_CALL_PUSHES ? leave_at(u, u->registers.sp, 0) :
				   leave_by_link(u, u->registers.sp);
}
