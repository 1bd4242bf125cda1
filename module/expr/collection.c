// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Looks into Arrays and Hashes.
 *
 * A key's hash depends on a secret of the process, so a Hash is searched from end to end. But
 * Hashes that are built alike have a key in the same place, so that is tried first.
 */
#include "expr/item.h"
#include "ruby/lens.h"

/* What passing over a key pays. */
#define KEY_READS 2

/* What reading a key's variable, and comparing that, loads without paying for it. */
#define IVAR_READS 16

/* A Hash's entries, each a key and then its value. */
struct pairs {
	u64 first;
	u64 count; /* with those that were deleted */
	u32 stride;
	u64 table; /* its st_table, if it has one */
};

static bool is_inline(const struct rprof_machine *m)
{
	return m->reader->vm->habits & RPROF_HABIT_INLINE_HASHES;
}

static bool is_old(const struct rprof_machine *m)
{
	return rprof_layout(m)->hash_iter_level != RPROF_ABSENT;
}

static u64 table_of(struct rprof_machine *m, u64 hash)
{
	return is_inline(m) ? hash + RHASH_INLINE_TABLE :
			      rprof_word(m->reader, hash + RHASH_TABLE_PTR);
}

static struct pairs pairs_of(struct rprof_machine *m, u64 hash)
{
	struct rprof_reader *r = m->reader;
	const u64 flags = rprof_load(r, hash);
	const u64 table = table_of(m, hash);
	u64 bound;

	if (flags & RHASH_ST_TABLE_FLAG) {
		const struct rprof_st_entries entries = rprof_st_entries(r, table);

		return (struct pairs){ entries.first + ST_ENTRY_KEY, entries.count, ST_ENTRY_SIZEOF,
				       table };
	}

	bound = RHASH_AR_TABLE_SIZE(flags) ? RHASH_AR_TABLE_BOUND(flags) : 0;
	if (is_old(m))
		return (struct pairs){ table + ST_ENTRY_KEY, bound, ST_ENTRY_SIZEOF, 0 };
	return (struct pairs){ is_inline(m) ? hash + RHASH_INLINE_PAIRS : table, bound,
			       AR_PAIR_SIZEOF, 0 };
}

u64 rprof_hash_size(struct rprof_machine *m, u64 hash)
{
	const u64 flags = rprof_word(m->reader, hash);

	if (flags & RHASH_ST_TABLE_FLAG)
		return rprof_word(m->reader, table_of(m, hash) + rprof_layout(m)->st_size);
	return RHASH_AR_TABLE_SIZE(flags);
}

/* The first member of an st_hash_type is its function for comparing. */
static bool compares_by_identity(struct rprof_machine *m, u64 table)
{
	struct rprof_reader *r = m->reader;

	if (!table)
		return false;
	if (!r->vm->numcmp)
		rprof_give_up(m, RPROF_WHY_UNKNOWN);
	return rprof_word(r, rprof_word(r, table + rprof_layout(m)->st_type)) == r->vm->numcmp;
}

static bool is_fixnum(s64 integer)
{
	return integer == (s64)((u64)integer << 1) >> 1;
}

/* Leaves @key open, unless it is a static symbol, and says whether it can be looked for. */
static bool prepare_key(struct rprof_machine *m, struct rprof_item *key, u64 table)
{
	if (key->type == RPROF_T_HEAP)
		rprof_open(m, key, NULL);
	if (key->type == RPROF_T_WORD)
		key->type = RPROF_T_STRING;

	if (key->type == RPROF_T_STRING ||
	    (key->type == RPROF_T_INTEGER && !is_fixnum(key->word))) {
		if (compares_by_identity(m, table))
			rprof_give_up(m, RPROF_WHY_IDENTITY);
	} else if (key->type > RPROF_T_INTEGER && key->type != RPROF_T_SYMBOL &&
		   key->type != RPROF_T_ID) {
		rprof_give_up(m, RPROF_WHY_TYPE);
	}
	return !m->reader->failure;
}

/* eql?, which unlike == tells 1 from 1.0. */
static bool is_eql(struct rprof_machine *m, u64 value, const struct rprof_item *key)
{
	struct rprof_item candidate = {}, wanted = *key;
	u32 type;

	rprof_set_value(m, &candidate, value);
	if (candidate.type == RPROF_T_ID && key->type == RPROF_T_ID)
		return candidate.word == key->word;
	if (candidate.type == RPROF_T_HEAP)
		rprof_open(m, &candidate, NULL);

	type = candidate.type == RPROF_T_ID ? RPROF_T_SYMBOL : candidate.type;
	return type == key->type && rprof_equal(m, &candidate, &wanted);
}

/* The text of a literal String or Symbol, under which things can be remembered; else NULL. */
static const char *name_of(const struct rprof_machine *m, const struct rprof_item *key)
{
	const unsigned long at = (unsigned long)key->text - (unsigned long)m->program;

	return rprof_is_text(key->type) && at < m->program->size ? key->text : NULL;
}

/* Many Hashes share one frozen String for a key. */
static bool is_key(struct rprof_machine *m, u64 value, const struct rprof_item *key)
{
	const char *name = rprof_is_object(value) ? name_of(m, key) : NULL;

	if (name && rprof_recall(m, name, value))
		return true;
	if (!is_eql(m, value, key))
		return false;
	if (name && rprof_load(m->reader, value) & FL_FREEZE)
		rprof_remember_of(m, value, name, value, RPROF_FACT_YES);
	return true;
}

/* These two say whether @value is surely another key. They run inside rprof_peek_begin(). */
static __always_inline bool is_other_string(struct rprof_lens *v, u64 value, u32 len)
{
	const struct rprof_layout *l = &v->r->vm->layout;
	u64 flags, own;

	if (!rprof_is_object(value))
		return true;
	if (!rprof_lens_word(v, &flags, value) || (flags & T_MASK) != T_STRING)
		return false;
	if (!(flags & RSTRING_NOEMBED) && l->string_embedded_len_mask != RPROF_ABSENT)
		return rprof_bit_field(flags, l->string_embedded_len_mask) != len;
	return rprof_lens_word(v, &own, value + l->string_len) && own != len;
}

static __always_inline bool is_other_symbol(const struct rprof_machine *m, u64 value,
					    const char *name, u64 known)
{
	const u64 serial = rprof_id_serial(value >> RUBY_SPECIAL_SHIFT);

	if ((value & RUBY_SYMBOL_MASK) != RUBY_SYMBOL_FLAG)
		return false;
	return known ? serial != known :
		       rprof_recall_at(m, rprof_lasting_stamp(m), name, RPROF_OTHER_KEY(serial));
}

/* Most keys are told from a literal at a glance. Returns the first from @index on that is not. */
static noinline u64 pass_others(struct rprof_machine *m, const struct pairs *pairs, u64 index,
				const struct rprof_item *key)
{
	struct rprof_lens lens = { .r = m->reader, .focus = RPROF_FOCUS_FULL };
	const u64 known = rprof_recall_lasting(m, key->text, RPROF_SERIAL_KEY);
	const u64 first = index, end = min_t(u64, pairs->count, index + lens.r->budget / KEY_READS);
	u64 value;

	if (!rprof_peek_begin())
		return index;
	while (index < end &&
	       rprof_lens_word(&lens, &value, pairs->first + index * pairs->stride) &&
	       (key->type == RPROF_T_STRING ? is_other_string(&lens, value, key->len) :
					      is_other_symbol(m, value, key->text, known)))
		index++;
	rprof_peek_end();
	rprof_charge(lens.r, (index - first) * KEY_READS);
	return index;
}

/* False for an entry that was deleted, whose key may have been freed. */
static __always_inline bool key_at(struct rprof_reader *r, const struct pairs *pairs, u64 index,
				   u64 *key)
{
	const u64 at = pairs->first + index * pairs->stride;

	*key = rprof_word(r, at);
	if (pairs->stride == ST_ENTRY_SIZEOF &&
	    rprof_word(r, at - ST_ENTRY_KEY) == ST_ENTRY_DELETED)
		return false;
	return !RUBY_IS_UNDEF(*key);
}

static u64 value_address(const struct pairs *pairs, u64 index)
{
	return pairs->first + index * pairs->stride + sizeof(u64);
}

static noinline u64 add_hashes_slowly(struct rprof_reader *r, u64 at, u64 end)
{
	u64 sum = 0, hash;

	if (!rprof_peek_begin())
		return 0;
	for (; at != end; at += ST_ENTRY_SIZEOF) {
		rprof_peek(r->memory, hash, at, fault);
		sum += hash;
	}
	rprof_peek_end();
	return sum | RPROF_FINGERPRINT_KEY;
fault:
	rprof_peek_end();
	return 0;
}

static noinline u64 fingerprint(struct rprof_reader *r, const struct pairs *pairs)
{
	const u64 at = (pairs->first - ST_ENTRY_KEY) & rprof_user_word_mask,
		  count = pairs->count - 1;
	const u64 end = at + count * ST_ENTRY_SIZEOF;
	u64 print = 0;

	if (end > RPROF_USER_WORD_MASK || r->budget < count / 2)
		return 0;
	r->budget -= count / 2;
	if (!rprof_is_wary() && rprof_peek_begin()) {
		print = rprof_peek_fingerprint(r->memory, at, count);
		rprof_peek_end();
	}
	return print ?: add_hashes_slowly(r, at, end);
}

/* This and the next return one more than the key's index, or 0. */
static u64 search_pairs(struct rprof_machine *m, const struct pairs *pairs, u64 from,
			const struct rprof_item *key)
{
	const bool is_literal = name_of(m, key);
	u64 i, value;

	for (i = from; !m->reader->failure; i++) {
		if (is_literal)
			i = pass_others(m, pairs, i, key);
		if (i >= pairs->count)
			break;
		if (key_at(m->reader, pairs, i, &value) && is_key(m, value, key))
			return i + 1;
	}
	return 0;
}

/*
 * Tables whose keys have the same hashes lack the same Strings, as one Rack env after another lacks
 * a header. The last entry may have its hash before its key, so it is always looked at.
 */
static u64 search_alike(struct rprof_machine *m, const struct pairs *pairs,
			const struct rprof_item *key)
{
	const u64 print = fingerprint(m->reader, pairs);
	u64 found;

	if (print && rprof_recall_lasting(m, key->text, print))
		return search_pairs(m, pairs, pairs->count - 1, key);
	found = search_pairs(m, pairs, 0, key);
	if (!found && print && print == fingerprint(m->reader, pairs))
		rprof_remember_lasting(m, key->text, print, RPROF_FACT_NO);
	return found;
}

/* The same for a literal, which is first looked for where it was last. */
static u64 search_literal(struct rprof_machine *m, const struct pairs *pairs,
			  const struct rprof_item *key)
{
	const u64 last = rprof_recall_lasting(m, key->text, RPROF_POSITION_KEY) - 1;
	u64 found, value;

	if (last < pairs->count && key_at(m->reader, pairs, last, &value) && is_key(m, value, key))
		return last + 1;
	if (key->type == RPROF_T_STRING && pairs->table && pairs->count >= RPROF_MIN_PRINTED &&
	    pairs->count <= RPROF_MAX_PRINTED)
		found = search_alike(m, pairs, key);
	else
		found = search_pairs(m, pairs, 0, key);
	if (found)
		rprof_remember_lasting(m, key->text, RPROF_POSITION_KEY, found);
	return found;
}

/* Returns the address of the key's value, or 0. */
static u64 find_key(struct rprof_machine *m, u64 hash, struct rprof_item *key)
{
	const struct pairs pairs = pairs_of(m, hash);
	u64 found, value;

	if (!prepare_key(m, key, pairs.table))
		return 0;
	found = name_of(m, key) ? search_literal(m, &pairs, key) : search_pairs(m, &pairs, 0, key);
	if (m->labelling && pairs.table && key->type == RPROF_T_STRING && name_of(m, key)) {
		rprof_note_hash(m, hash, pairs.table);
		if (found && key_at(m->reader, &pairs, found - 1, &value))
			rprof_note_entry(m, key->text, value, found - 1);
	}
	return found ? value_address(&pairs, found - 1) : 0;
}

/* See rb_hash_default_value(). */
static u64 find_default(struct rprof_machine *m, u64 hash, bool raw)
{
	struct rprof_reader *r = m->reader;

	if (!raw)
		rprof_expect_core(m, rprof_word(r, hash + RBASIC_KLASS), "Hash", "default");
	if (rprof_word(r, hash) & RHASH_PROC_DEFAULT)
		rprof_give_up(m, RPROF_WHY_RUBY_CODE);
	return hash + rprof_hash_default_at(m);
}

static void element_at(struct rprof_machine *m, struct rprof_item *array, s64 index)
{
	if (index < 0)
		index += array->len;
	if (index < 0 || index >= array->len)
		array->type = RPROF_T_NIL;
	else
		rprof_set_value(m, array, rprof_word(m->reader, array->word + 8 * index));
}

/* See rb_equal(): an object is always equal to itself here, even NaN. */
static bool has_element(struct rprof_machine *m, const struct rprof_item *array,
			const struct rprof_item *wanted)
{
	u32 i;

	for (i = 0; i < array->len && !m->reader->failure; i++) {
		const u64 value = rprof_word(m->reader, array->word + 8ULL * i);
		struct rprof_item element = {}, other = *wanted;

		rprof_set_value(m, &element, value);
		if ((other.type == RPROF_T_HEAP && other.word == value) ||
		    rprof_equal(m, &element, &other))
			return true;
	}
	return false;
}

void rprof_look_up_by_ivar(struct rprof_machine *m, struct rprof_item *hash,
			   const struct rprof_item *wanted, const struct rprof_op *op)
{
	struct rprof_reader *r = m->reader;
	struct pairs pairs;
	u64 i, value;

	rprof_open(m, hash, NULL);
	if (hash->type != RPROF_T_HASH) {
		rprof_give_up(m, RPROF_WHY_TYPE);
		return;
	}

	pairs = pairs_of(m, hash->word);
	hash->type = RPROF_T_NIL;
	for (i = 0; i < pairs.count && rprof_charge(r, IVAR_READS); i++) {
		struct rprof_item key = {}, other = *wanted;

		if (!key_at(r, &pairs, i, &value) || !rprof_is_object(value))
			continue;
		rprof_set_value(m, &key, value);
		rprof_ivar(m, &key, rprof_op_text(m, op), op->len);
		if (rprof_equal(m, &key, &other)) {
			rprof_set_value(m, hash, rprof_word(r, value_address(&pairs, i)));
			return;
		}
	}
}

void rprof_look_up(struct rprof_machine *m, enum rprof_opcode code, struct rprof_item *in,
		   struct rprof_item *key, bool raw)
{
	if (in->type == RPROF_T_HASH) {
		const u64 at = find_key(m, in->word, key);

		if (code == RPROF_OP_INDEX)
			rprof_set_value(
				m, in, rprof_word(m->reader, at ?: find_default(m, in->word, raw)));
		else
			rprof_set_boolean(in, at);
	} else if (code == RPROF_OP_INCLUDE) {
		rprof_set_boolean(in, has_element(m, in, key));
	} else {
		rprof_open(m, key, NULL);
		if (code == RPROF_OP_INDEX && key->type == RPROF_T_INTEGER)
			element_at(m, in, key->word);
		else
			rprof_give_up(m, RPROF_WHY_TYPE);
	}
}
