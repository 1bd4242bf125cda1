// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Walks a native stack in userspace, by the tables of its files.
 *
 * A wrong table or a damaged stack gives wrong addresses, and nothing worse: each step stores one,
 * reads a few words of the target, and changes only three numbers.
 */
#include "native/table.h"
#include "native/unwind.h"

/* A cached rule has the bits of its landmark above its kind. */
#define LANDMARK_SHIFT 56
#define KIND_MASK 0x1f
/* Never cached, as the next map may have the address. */
#define UNMAPPED RPROF_NR_RULE_KINDS

/* YJIT's stubs save all registers before they call the compiler. */
#define MAX_JIT_WORDS 24
#define MAX_CHAINED_FRAME 65536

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

static noinline struct rprof_rule look_up(const struct rprof_unwinder *u, u64 address)
{
	const struct rprof_space *space = u->space;
	const struct rprof_region *region = rprof_map_region(space->map, address);
	const u64 key = address ^ space->salt;
	struct rprof_rule rule = {};

	if (!region)
		return (struct rprof_rule){ .kind = UNMAPPED };
	if (region->table)
		rule = rprof_table_rule(space->tables[region->table - 1], address - region->bias);
	rule.kind |= landmark_at(space->map, address) >> LANDMARK_SHIFT;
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

/* Goes to the caller. A fiber's first function returns to 0. */
static bool leave(struct rprof_unwinder *u, u64 cfa, u64 bp_at)
{
	struct rprof_registers caller = { .sp = cfa, .bp = u->registers.bp };

	if (cfa <= u->registers.sp || !load(u, &caller.ip, cfa - sizeof(u64)) ||
	    (bp_at && !load(u, &caller.bp, bp_at)))
		return stop(u, RPROF_UNWOUND_BROKEN);
	if (!caller.ip--)
		return stop(u, RPROF_UNWOUND_WHOLE);
	u->registers = caller;
	return true;
}

static bool leave_signal(struct rprof_unwinder *u)
{
	const u64 context = u->registers.sp;
	struct rprof_registers interrupted;

	if (!load(u, &interrupted.ip, context + RPROF_SIGNAL_IP) ||
	    !load(u, &interrupted.sp, context + RPROF_SIGNAL_SP) ||
	    !load(u, &interrupted.bp, context + RPROF_SIGNAL_BP))
		return stop(u, RPROF_UNWOUND_BROKEN);
	u->registers = interrupted;
	return true;
}

static noinline bool leave_by_rare_rule(struct rprof_unwinder *u, struct rprof_rule rule)
{
	const struct rprof_registers *r = &u->registers;
	u64 cfa;

	switch (rule.kind & KIND_MASK) {
	case RPROF_RULE_BEHIND_SP:
		if (!load(u, &cfa, r->sp + rule.cfa))
			return stop(u, RPROF_UNWOUND_BROKEN);
		cfa += rule.extra;
		return leave(u, cfa, rule.bp ? cfa + rule.bp : 0);
	case RPROF_RULE_BEHIND_BP:
		return load(u, &cfa, r->bp + rule.cfa) ? leave(u, cfa, r->bp) :
							 stop(u, RPROF_UNWOUND_BROKEN);
	case RPROF_RULE_PLT:
		return leave(u, r->sp + rule.cfa + (r->ip % RPROF_PLT_ENTRY >= rule.extra ? 8 : 0),
			     0);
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

	return load(u, &address, slot) && (landmark_at(map, address - 1) ||
					   (chained && rprof_in_range(map->jit.code, address)));
}

/* No table covers generated code. */
static noinline bool leave_jit(struct rprof_unwinder *u)
{
	const u64 sp = u->registers.sp, bp = u->registers.bp;
	u64 slot = sp + RPROF_YJIT_FRAME;

	if (u->space->map->jit.chained && bp - sp < MAX_CHAINED_FRAME &&
	    holds_return(u, bp + sizeof(u64), true))
		return leave(u, bp + 2 * sizeof(u64), bp);
	if (!holds_return(u, slot, false))
		for (slot = sp; !holds_return(u, slot, false); slot += sizeof(u64))
			if (slot == sp + MAX_JIT_WORDS * sizeof(u64))
				return stop(u, RPROF_UNWOUND_BROKEN);
	return leave(u, slot + sizeof(u64), slot == bp + sizeof(u64) ? bp : 0);
}

/* For a step that the loop does not take itself. */
#define STEP_ASIDE(call)                                               \
	({                                                             \
		bool stepped_;                                         \
		rprof_peek_end();                                      \
		u->registers = (struct rprof_registers){ ip, sp, bp }; \
		stepped_ = (call);                                     \
		ip = u->registers.ip;                                  \
		sp = u->registers.sp;                                  \
		bp = u->registers.bp;                                  \
		rprof_peek_resume();                                   \
		stepped_;                                              \
	})

static __always_inline u32 unwind(struct rprof_unwinder *u, u64 *addresses, u32 max,
				  bool to_landmark)
{
	u64 ip = u->registers.ip, sp = u->registers.sp, bp = u->registers.bp;
	const struct rprof_jit *jit = &u->space->map->jit;
	u64 *out = addresses, *const end = addresses + max;
	struct rprof_rule_cache *cache = u->cache;
	const u64 salt = u->space->salt;

	u->end = RPROF_UNWOUND_BROKEN;
	if (!rprof_peek_begin())
		return 0;
	while (likely(out < end)) {
		const struct rprof_known_rule *known = slot_of(cache, ip ^ salt);
		struct rprof_rule rule = known->rule;
		u64 cfa, caller;

		if (unlikely(known->key != (ip ^ salt)) && rprof_in_range(jit->code, ip)) {
			*out++ = ip | RPROF_IN_JIT;
			if (to_landmark)
				goto landmark;
			rprof_peek(u->memory, caller, sp + RPROF_YJIT_FRAME, out);
			known = slot_of(cache, --caller ^ salt);
			if (likely(known->key == (caller ^ salt) && known->rule.kind > KIND_MASK &&
				   !jit->chained)) {
				ip = caller;
				sp += RPROF_YJIT_FRAME + sizeof(u64);
			} else if (!STEP_ASIDE(leave_jit(u))) {
				goto out;
			}
			continue;
		}
		if (unlikely(known->key != (ip ^ salt))) {
			if (ip > RPROF_USER_WORD_MASK)
				goto out;
			rprof_peek_end();
			rule = look_up(u, ip);
			rprof_peek_resume();
		}

		*out++ = ip | (u64)(rule.kind & ~KIND_MASK) << LANDMARK_SHIFT;
		if (to_landmark && rule.kind > KIND_MASK)
			goto landmark;
		if (likely((rule.kind & KIND_MASK) == RPROF_RULE_SP))
			cfa = sp + rule.cfa;
		else if ((rule.kind & KIND_MASK) == RPROF_RULE_BP)
			cfa = bp + rule.cfa;
		else if (STEP_ASIDE(leave_by_rare_rule(u, rule)))
			continue;
		else
			goto out;

		if (unlikely(cfa <= sp))
			goto out;
		rprof_peek(u->memory, caller, cfa - sizeof(u64), out);
		if (unlikely(!caller)) {
			u->end = RPROF_UNWOUND_WHOLE;
			goto out;
		}
		if (rule.bp)
			rprof_peek(u->memory, bp, cfa + rule.bp, out);
		ip = caller - 1;
		sp = cfa;
	}
	u->end = RPROF_UNWOUND_TOO_DEEP;
	goto out;
landmark:
	u->end = RPROF_UNWOUND_LANDMARK;
out:
	rprof_peek_end();
	u->registers = (struct rprof_registers){ ip, sp, bp };
	return out - addresses;
}

u32 rprof_unwind(struct rprof_unwinder *u, u64 *addresses, u32 max)
{
	return unwind(u, addresses, max, false);
}

u32 rprof_unwind_to_landmark(struct rprof_unwinder *u, u64 *addresses, u32 max)
{
	return unwind(u, addresses, max, true);
}

bool rprof_unwind_leaf(struct rprof_unwinder *u)
{
	return leave(u, u->registers.sp + sizeof(u64), 0);
}
