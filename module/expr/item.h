/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the machine's operations share.
 *
 * They work in place on the stack's items. A failure sticks in the machine's reader, and then an
 * item is of no meaning, though still safe to work on.
 */
#ifndef RPROF_EXPR_ITEM_H
#define RPROF_EXPR_ITEM_H

#include "expr/filter.h"

static inline void rprof_give_up(struct rprof_machine *m, enum rprof_why why)
{
	if (!m->reader->failure) {
		m->reader->failure = RPROF_MARK_INVALID;
		m->why = why;
	}
}

static inline const struct rprof_layout *rprof_layout(const struct rprof_machine *m)
{
	return &m->reader->vm->layout;
}

static inline bool rprof_truthy(const struct rprof_item *item)
{
	return item->type > RPROF_T_FALSE;
}

static inline bool rprof_is_text(u32 type)
{
	return type >= RPROF_T_STRING && type <= RPROF_T_WORD;
}

static inline void rprof_set_boolean(struct rprof_item *item, bool truth)
{
	item->type = RPROF_T_FALSE + truth;
}

static inline void rprof_set_integer(struct rprof_item *item, s64 integer)
{
	item->type = RPROF_T_INTEGER;
	item->flag = false;
	item->word = integer;
}

/* @text is ASCII. */
static inline void rprof_set_text(struct rprof_item *item, enum rprof_type type, const char *text)
{
	*item = (struct rprof_item){
		.type = type, .ascii = true, .len = strlen(text), .text = text
	};
}

static inline const char *rprof_op_text(const struct rprof_machine *m, const struct rprof_op *op)
{
	return (const char *)m->program + op->at;
}

static inline void rprof_set_literal(const struct rprof_machine *m, struct rprof_item *item,
				     const struct rprof_op *op)
{
	*item = (struct rprof_item){
		.type = op->type,
		.encoding = ENCINDEX_UTF_8,
		.ascii = op->word,
		.len = op->len,
		.word = op->word,
		.text = rprof_op_text(m, op),
	};
}

static inline void rprof_machine_begin(struct rprof_machine *m, struct rprof_context *context,
				       const struct rprof_program *program, struct rprof_reader *r)
{
	m->context = context;
	m->program = program;
	m->reader = r;
	m->labelling = false;
	m->scope.cfp = 0;
	m->callers.begun = false;
	m->callers.found = 0;
}

/* filter.c */

/* Runs the expression that starts at @op and ends in a RETURN. A failure stays in the reader. */
void rprof_evaluate(struct rprof_machine *m, const struct rprof_op *op, struct rprof_item *value);

/* shortcut.c */

enum rprof_shortcut {
	RPROF_SHORTCUT_SPELLED,
	RPROF_SHORTCUT_NIL,
	RPROF_SHORTCUT_NONE, /* it is not that simple, and what was added counts for nothing */
};

/*
 * Adds the texts of the pieces from @piece on to @out, if each is a plain path into objects that are
 * like those of earlier runs. It never fails the reader.
 */
enum rprof_shortcut rprof_shortcut(struct rprof_machine *m, const struct rprof_piece *piece,
				   struct rprof_spelled *out);

/* A word that tells the name in @op from all others, or 0 for a long name. */
static __always_inline u64 rprof_short_name(const struct rprof_machine *m,
					    const struct rprof_op *op)
{
	return op->len < sizeof(u64) ? *(const u64 *)rprof_op_text(m, op) : 0;
}

/* If the expression is only a variable of the scope's own env: its words below the ep. Else 0. */
u32 rprof_plain_slot(struct rprof_machine *m, const struct rprof_op *op);

/* The two teach it that @hash is plain, and that its entry number @index has the String @name. */
void rprof_note_hash(struct rprof_machine *m, u64 hash, u64 table);
void rprof_note_entry(struct rprof_machine *m, const char *name, u64 key, u64 index);

/* item.c */

void rprof_set_rare_value(struct rprof_machine *m, struct rprof_item *item, u64 value);

/* Makes @item stand for a Ruby VALUE, without a look at the target. */
static __always_inline void rprof_set_value(struct rprof_machine *m, struct rprof_item *item,
					    u64 value)
{
	if (value & RUBY_FIXNUM_FLAG) {
		rprof_set_integer(item, (s64)value >> 1);
	} else if (rprof_is_object(value)) {
		item->type = RPROF_T_HEAP;
		item->word = value;
	} else if (RUBY_IS_NIL(value)) {
		item->type = RPROF_T_NIL;
	} else {
		rprof_set_rare_value(m, item, value);
	}
}

void rprof_open_object(struct rprof_machine *m, struct rprof_item *item, const char *method);

/*
 * Turns RPROF_T_HEAP and RPROF_T_ID into the type that they stand for. Gives up on a String, Array
 * or Hash whose own class has a @method, unless that is NULL.
 */
static inline void rprof_open(struct rprof_machine *m, struct rprof_item *item, const char *method)
{
	if (item->type == RPROF_T_HEAP || item->type == RPROF_T_ID)
		rprof_open_object(m, item, method);
}

/* These may open both items. */
bool rprof_equal(struct rprof_machine *m, struct rprof_item *a, struct rprof_item *b);
bool rprof_ordered(struct rprof_machine *m, enum rprof_opcode code, struct rprof_item *a,
		   struct rprof_item *b);

/* fact.c */

/* Of the stamp, only the process counts, and whether it is a lasting one. */
static __always_inline u32 rprof_fact_index(u64 stamp, const char *name, u64 key)
{
	const u64 home = stamp & 1 ? stamp : stamp >> 32 << 32;

	return (key * 9 + (unsigned long)name + home) * 0x61c88647 >> 32 &
	       ((1 << RPROF_FACT_BITS) - 1);
}

/* Looks at @index and then next door for a fact of any age. Says whether *@fact is it. */
static __always_inline bool rprof_find_fact(const struct rprof_machine *m, u32 index,
					    const char *name, u64 key,
					    const struct rprof_fact **fact)
{
	const struct rprof_fact *at = &m->facts[index];

	rprof_hide(at);
	if (unlikely(at->name != name || at->key != key)) {
		at = m->facts + ((at - m->facts) ^ 1);
		if (at->name != name || at->key != key)
			return false;
	}
	*fact = at;
	return true;
}

/* The process's cookie, and a low bit that no run's stamp has. */
static __always_inline u64 rprof_lasting_stamp(const struct rprof_machine *m)
{
	return m->stamp | ~0U;
}

/* These return 0 if nothing is known. Names go by their address, which must outlast the machine. */
static __always_inline u64 rprof_recall(const struct rprof_machine *m, const char *name, u64 key)
{
	const struct rprof_fact *fact;

	if (!rprof_find_fact(m, rprof_fact_index(m->era & ~1ULL, name, key), name, key, &fact))
		return 0;
	return likely(fact->stamp == m->era) || fact->stamp == m->stamp ? fact->answer : 0;
}

static __always_inline u64 rprof_recall_at(const struct rprof_machine *m, u64 stamp,
					   const char *name, u64 key)
{
	const struct rprof_fact *fact;

	if (!rprof_find_fact(m, rprof_fact_index(stamp | 1, name, key), name, key, &fact))
		return 0;
	return fact->stamp == stamp ? fact->answer : 0;
}

static inline u64 rprof_recall_lasting(const struct rprof_machine *m, const char *name, u64 key)
{
	return rprof_recall_at(m, rprof_lasting_stamp(m), name, key);
}

/* The keys of a name's lasting facts: its serial, one that is not, and its place in a Hash. */
#define RPROF_SERIAL_KEY 0
#define RPROF_OTHER_KEY(serial) (~(u64)(serial))
#define RPROF_POSITION_KEY (1ULL << 40)
/* Any key with this bit stands for some tables that lack the name. */
#define RPROF_FINGERPRINT_KEY (1ULL << 41)

/* These return @answer. */
u64 rprof_remember(struct rprof_machine *m, const char *name, u64 key, u64 answer);
/* For what holds as long as @object, or for 0 a shape, stays where it is. */
u64 rprof_remember_of(struct rprof_machine *m, u64 object, const char *name, u64 key, u64 answer);
u64 rprof_remember_lasting(struct rprof_machine *m, const char *name, u64 key, u64 answer);

/* Makes @item the name of the symbol with this serial. False if it has none. */
bool rprof_set_symbol(struct rprof_machine *m, struct rprof_item *item, u64 serial);

/* Whether the symbol with this serial is @name. */
bool rprof_is_named(struct rprof_machine *m, u64 serial, const char *name, u32 len);

/* These return the address of what a table holds for the symbol @name, or 0. @table may be 0. */
u64 rprof_in_id_table(struct rprof_machine *m, u64 table, const char *name, u32 len);
u64 rprof_in_st_table(struct rprof_machine *m, u64 table, const char *name, u32 len);

/* class.c */

/* Skips singleton classes and included modules, as rb_class_real() does. */
u64 rprof_real_class(struct rprof_machine *m, u64 class);

/* Under this name, a class's own is remembered. */
extern const char *const rprof_class_path;

/* Makes @item the name of @class, of length 0 if it has none. */
void rprof_set_class_name(struct rprof_machine *m, struct rprof_item *item, u64 class);
bool rprof_is_called(struct rprof_machine *m, u64 class, const char *name, u32 len);
void rprof_class_of(struct rprof_machine *m, struct rprof_item *item);
bool rprof_is_a(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op);

/*
 * Gives up if @method is defined in @class or above it, short of the class called @core. A
 * refinement goes unnoticed, and so does a change to @core itself.
 */
void rprof_expect_core(struct rprof_machine *m, u64 class, const char *core, const char *method);

/* The answer that rprof_expect_core() remembers, under the method's name, when all is well. */
#define RPROF_FACT_YES 1
#define RPROF_FACT_NO 2

/* number.c */

/* How two things compare. NaN is unordered. */
enum rprof_order {
	RPROF_LESS,
	RPROF_SAME,
	RPROF_MORE,
	RPROF_UNORDERED,
};

static inline bool rprof_is_number(u32 type)
{
	return type == RPROF_T_INTEGER || type == RPROF_T_FLOAT || type == RPROF_T_BIGNUM;
}

void rprof_open_bignum(struct rprof_machine *m, struct rprof_item *item, u64 flags);
enum rprof_order rprof_compare_numbers(struct rprof_machine *m, const struct rprof_item *a,
				       const struct rprof_item *b);

/* An arithmetic or bit operation on open items. A unary one ignores @b. */
void rprof_calculate(struct rprof_machine *m, enum rprof_opcode code, struct rprof_item *a,
		     const struct rprof_item *b);

/* string.c: all of these take open items that are text. */

void rprof_set_string(struct rprof_machine *m, struct rprof_item *item, enum rprof_type type,
		      u64 string);
void rprof_set_cstring(struct rprof_machine *m, struct rprof_item *item, u64 address);

/* Whether the bytes of @item are these. */
bool rprof_spells(struct rprof_machine *m, const struct rprof_item *item, const char *text,
		  u32 len);
bool rprof_same_text(struct rprof_machine *m, const struct rprof_item *a,
		     const struct rprof_item *b);
enum rprof_order rprof_compare_text(struct rprof_machine *m, const struct rprof_item *a,
				    const struct rprof_item *b);
u32 rprof_count_characters(struct rprof_machine *m, const struct rprof_item *item);
void rprof_character_at(struct rprof_machine *m, struct rprof_item *item, s64 index);

/* INCLUDE, START_WITH or END_WITH. */
bool rprof_search(struct rprof_machine *m, enum rprof_opcode code, const struct rprof_item *text,
		  const struct rprof_item *part);

/* collection.c */

/* A smaller table is soon searched, and a larger one holds data, of which no two are alike. */
#define RPROF_MIN_PRINTED 16
#define RPROF_MAX_PRINTED 512

/* They take less than a page, so that the first hash and the last show that all are there. */
#define RPROF_RUN_OF_HASHES 168

/*
 * An st_table keeps the hash of each key. This stands for those of @count entries, which is not 0; or
 * it is 0. It runs inside rprof_peek_begin().
 */
static __always_inline u64 rprof_peek_fingerprint(struct rprof_memory *memory, u64 first, u64 count)
{
	u64 at = first & rprof_user_word_mask, sum = 0, i;
	const u64 end = at + count * ST_ENTRY_SIZEOF;

	if (count > RPROF_RUN_OF_HASHES || end > RPROF_USER_WORD_MASK ||
	    !~rprof_peek_bits(memory, at, ~0ULL) ||
	    !~rprof_peek_bits(memory, end - ST_ENTRY_SIZEOF, ~0ULL))
		return 0;
	for (; at + 8 * ST_ENTRY_SIZEOF <= end; at += 8 * ST_ENTRY_SIZEOF)
#pragma GCC unroll 8
		for (i = 0; i < 8; i++)
			sum = rprof_peek_add(memory, sum, at + i * ST_ENTRY_SIZEOF);
	for (; at != end; at += ST_ENTRY_SIZEOF)
		sum = rprof_peek_add(memory, sum, at);
	return sum | RPROF_FINGERPRINT_KEY;
}

/* Where a Hash has its default. */
static inline u32 rprof_hash_default_at(const struct rprof_machine *m)
{
	if (m->reader->vm->habits & RPROF_HABIT_INLINE_HASHES)
		return RHASH_INLINE_IFNONE;
	return rprof_layout(m)->hash_iter_level != RPROF_ABSENT ? RHASH_OLD_IFNONE : RHASH_IFNONE;
}

u64 rprof_hash_size(struct rprof_machine *m, u64 hash);

/* INDEX, KEY or INCLUDE of an open Array or Hash. With @raw, its class is not asked. */
void rprof_look_up(struct rprof_machine *m, enum rprof_opcode code, struct rprof_item *in,
		   struct rprof_item *key, bool raw);

/* Replaces @hash with the value of its first key whose variable, which @op names, is @wanted. */
void rprof_look_up_by_ivar(struct rprof_machine *m, struct rprof_item *hash,
			   const struct rprof_item *wanted, const struct rprof_op *op);

/* generic.c */

/*
 * Where Ruby has put the variables of an object with no room for them: a struct gen_ivtbl or, from
 * Ruby 4.0, an imemo. Gives up if there is none.
 */
u64 rprof_generic_ivars(struct rprof_machine *m, u64 object, u64 flags);

/* ivar.c */

/* What is remembered of a variable, under its shape: one of these, or its index plus the last. */
enum {
	RPROF_IVAR_NOT_SET = 1,
	RPROF_IVAR_IN_TABLE, /* the shape is too complex */
	RPROF_IVAR_FIRST,
};

static inline u64 rprof_shape_key(u64 flags)
{
	return (u32)(flags >> SHAPE_FLAG_SHIFT) + 1ULL;
}

/* Replaces @item with its instance variable. */
void rprof_ivar(struct rprof_machine *m, struct rprof_item *item, const char *name, u32 len);

/* local.c */

enum rprof_local_role {
	RPROF_LOCAL_PLAIN,
	RPROF_LOCAL_MISSING,
	RPROF_LOCAL_BLOCK, /* &block, which is filled in only when it is used as an object */
};

/* Where a name leads from one iseq. It is remembered under the two. */
union rprof_local {
	u64 answer;
	struct {
		u16 slot; /* words below the ep */
		u16 hops; /* envs up from the frame's */
		u32 role;
	};
};

/* Returns 0, without giving up, if this is no Ruby thread. */
u64 rprof_context_ec(struct rprof_machine *m);
/*
 * Has expressions see the frame at @cfp, which runs bytecode. @top is the innermost whole frame,
 * or 0 if that is far from it.
 */
void rprof_set_scope(struct rprof_machine *m, u64 cfp, u64 top);
void rprof_self(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op);
void rprof_local(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op);

/* current.c */

/* CURRENT_THREAD, CURRENT_FIBER or FIBER_LOCAL. */
void rprof_current(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op);

/* within.c and depth.c: what a run is suspended for. */

bool rprof_within(struct rprof_machine *m, const struct rprof_op *op);

/* The ec, or 0 if this is no Ruby thread. Gives up if no VM can be read. */
u64 rprof_ec_to_walk(struct rprof_machine *m);

/* Fills in the context's frames, unless somebody has. */
void rprof_walk_once(struct rprof_machine *m, u64 ec);
u32 rprof_depth(struct rprof_machine *m);

/* operate.c: every other operation. */

void rprof_push(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op);
void rprof_unary(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op);
void rprof_binary(struct rprof_machine *m, enum rprof_opcode code, struct rprof_item *a,
		  struct rprof_item *b);

/* emit.c */

/* Counts a value as unreadable, and lets reading go on. */
void rprof_note_unreadable(struct rprof_machine *m);

/* Adds @item to the context's values or, after a failure, an unreadable value. */
void rprof_emit(struct rprof_machine *m, struct rprof_item *item);

#endif
