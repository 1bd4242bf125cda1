// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Evaluates what frameworks mostly say, a path such as env["key"].@name, in a tenth of the machine's
 * instructions.
 *
 * It compares no names and decides nothing. It only checks that each object is like one that the
 * machine has found its way through before, and leaves all else to the machine.
 */
#include "expr/item.h"
#include "ruby/lens.h"
#include "ruby/owner.h"

/* Under this name, a class and a type of table: Hash itself, and one that goes by content. */
static const char plain_hash[] = "Hash";

/* Under a literal and this key: the frozen String that spells it, and above that its entry's number. */
#define ENTRY_KEY (1ULL << 62)
#define INDEX_SHIFT 48

/* An entry of a Rack env moves by one for each header that a client sends more or less. */
#define MAX_DRIFT 16

static __always_inline u64 kind_of_hash(u64 class, u64 type)
{
	return class + (type << 16);
}

void rprof_note_hash(struct rprof_machine *m, u64 hash, u64 table)
{
	struct rprof_reader *r = m->reader;
	const u64 class = rprof_word(r, hash + RBASIC_KLASS);
	const u64 kind = kind_of_hash(class, rprof_word(r, table + rprof_layout(m)->st_type));

	if (class && !rprof_recall(m, plain_hash, kind) &&
	    rprof_is_called(m, class, plain_hash, strlen(plain_hash)))
		rprof_remember_of(m, class, plain_hash, kind, RPROF_FACT_YES);
}

void rprof_note_entry(struct rprof_machine *m, const char *name, u64 key, u64 index)
{
	if (!(key >> INDEX_SHIFT) && !(index >> (64 - INDEX_SHIFT)) && rprof_recall(m, name, key))
		rprof_remember_of(m, key, name, ENTRY_KEY, key | index << INDEX_SHIFT);
}

static __always_inline struct rprof_op_memo *memo_of(struct rprof_machine *m,
						     const struct rprof_op *op)
{
	return &m->labeller.memos[(unsigned long)op / sizeof(*op) % RPROF_MEMOS];
}

/* rprof_recall() under the name that @op has. */
static __always_inline u64 recall(struct rprof_machine *m, const struct rprof_op *op, u64 key)
{
	struct rprof_op_memo *memo = memo_of(m, op);
	u64 answer;

	rprof_hide(memo);
	if (likely(memo->op == op && memo->key == key && memo->stamp == m->stamp))
		return memo->answer;
	answer = rprof_recall(m, rprof_op_text(m, op), key);
	if ((answer || key == ENTRY_KEY) && !m->context->walker->moving)
		*memo = (struct rprof_op_memo){ op, key, m->stamp, answer };
	return answer;
}

static __always_inline u32 slot_of(struct rprof_machine *m, const struct rprof_op *op)
{
	const union rprof_local variable = { recall(m, op, m->scope.iseq) };

	return variable.answer == variable.slot ? variable.slot : 0;
}

static __always_inline bool has_plain_scope(const struct rprof_machine *m)
{
	return m->scope.cfp && !m->scope.in_jit && !m->scope.entering;
}

u32 rprof_plain_slot(struct rprof_machine *m, const struct rprof_op *op)
{
	if (op->code != RPROF_OP_LOCAL || op->word || op[1].code != RPROF_OP_RETURN)
		return 0;
	return has_plain_scope(m) ? slot_of(m, op) : 0;
}

/* The rest runs inside rprof_peek_begin(). */

#define peek(m, word, address)                                                              \
	do {                                                                                \
		word = rprof_peek_bits((m)->reader->memory, (address)&rprof_user_word_mask, \
				       ~0ULL);                                              \
		if (unlikely(!~word))                                                       \
			goto fault;                                                         \
	} while (0)

/* For a word that is then tested in a way which all ones do not pass. */
#define glimpse(m, address) \
	rprof_peek_bits((m)->reader->memory, (address)&rprof_user_word_mask, ~0ULL)

/* Whether the last entry, which no fingerprint covers, surely has another key than that of @op. */
static __always_inline bool ends_otherwise(struct rprof_machine *m, u64 last,
					   const struct rprof_op *op)
{
	const struct rprof_layout *l = rprof_layout(m);
	u64 key, flags, len, start;

	peek(m, key, last + ST_ENTRY_KEY);
	if (!rprof_is_object(key))
		return true;
	flags = glimpse(m, key);
	if ((flags & T_MASK) != T_STRING)
		return false;
	if (!(flags & RSTRING_NOEMBED) && l->string_embedded_len_mask != RPROF_ABSENT)
		len = rprof_bit_field(flags, l->string_embedded_len_mask);
	else
		peek(m, len, key + l->string_len);
	if (likely(len != op->len))
		return true;

	start = flags & RSTRING_NOEMBED ? glimpse(m, key + l->string_ptr) :
					  key + l->string_embedded;
	if (len < sizeof(start) || start & ~RPROF_USER_WORD_MASK)
		return false;
	peek(m, start, start);
	return start != *(const u64 *)rprof_op_text(m, op);
fault:
	return false;
}

/* Makes @value the last Hash, if it is a plain one. */
static __always_inline bool open_hash(struct rprof_machine *m, u64 value)
{
	const bool is_inline = m->reader->vm->habits & RPROF_HABIT_INLINE_HASHES;
	const struct rprof_layout *l = rprof_layout(m);
	u64 table = value + RHASH_INLINE_TABLE;
	u64 flags, class, type, start, count, first;

	if (!rprof_is_object(value))
		return false;
	flags = glimpse(m, value);
	if ((flags & (T_MASK | RHASH_ST_TABLE_FLAG | RHASH_PROC_DEFAULT)) !=
	    (T_HASH | RHASH_ST_TABLE_FLAG))
		return false;
	if (!is_inline)
		peek(m, table, value + RHASH_TABLE_PTR);
	class = glimpse(m, value + RBASIC_KLASS);
	type = glimpse(m, table + l->st_type);
	if (!rprof_recall(m, plain_hash, kind_of_hash(class, type)))
		return false;
	start = glimpse(m, table + l->st_start);
	peek(m, count, table + l->st_bound);
	peek(m, first, table + l->st_entries);
	if (start)
		return false;
	m->labeller.last_hash = (struct rprof_plain_hash){ value, first, count, 0 };
	return true;
fault:
	return false;
}

/* The entry of the last Hash whose key is the very String in @known, if it is near its old place; or 0. */
static __always_inline u64 find_entry(struct rprof_machine *m, u64 known)
{
	const u64 key = known << (64 - INDEX_SHIFT) >> (64 - INDEX_SHIFT),
		  index = known >> INDEX_SHIFT;
	const struct rprof_plain_hash *hash = &m->labeller.last_hash;
	u64 entry = hash->first + index * ST_ENTRY_SIZEOF, first;

	if (likely(index < hash->count) && likely(glimpse(m, entry + ST_ENTRY_KEY) == key))
		return entry;
	if (index >= hash->count + MAX_DRIFT)
		return 0;
	first = hash->first + (index - min_t(u64, index, MAX_DRIFT)) * ST_ENTRY_SIZEOF;
	entry = hash->first + min_t(u64, index + MAX_DRIFT, hash->count) * ST_ENTRY_SIZEOF;
	while (entry != first) {
		u64 found;

		entry -= ST_ENTRY_SIZEOF;
		peek(m, found, entry + ST_ENTRY_KEY);
		if (found == key)
			return entry;
	}
fault:
	return 0;
}

/* Whether the last Hash is like one that was found to lack the key of @op. */
static __always_inline bool lacks_key(struct rprof_machine *m, const struct rprof_op *op)
{
	struct rprof_plain_hash *hash = &m->labeller.last_hash;

	if (hash->count < RPROF_MIN_PRINTED || hash->count > RPROF_MAX_PRINTED ||
	    !ends_otherwise(m, hash->first + (hash->count - 1) * ST_ENTRY_SIZEOF, op))
		return false;
	if (!hash->print)
		hash->print =
			rprof_peek_fingerprint(m->reader->memory, hash->first, hash->count - 1);
	return hash->print && rprof_recall_lasting(m, rprof_op_text(m, op), hash->print);
}

/* Each step replaces *@value. With @flags, that is known to be a heap object. */
static __always_inline bool step_into_hash(struct rprof_machine *m, const struct rprof_op *op,
					   u64 *value)
{
	u64 known, entry;

	if ((*value != m->labeller.last_hash.value || !*value) && !open_hash(m, *value))
		return false;
	known = recall(m, op, ENTRY_KEY);
	entry = known ? find_entry(m, known) : 0;
	if (entry) {
		*value = glimpse(m, entry + ST_ENTRY_RECORD);
		return glimpse(m, entry) != ST_ENTRY_DELETED;
	}
	if (lacks_key(m, op)) {
		peek(m, *value, *value + rprof_hash_default_at(m));
		return true;
	}
	/* The machine may find it at another place. */
	memo_of(m, op)->op = NULL;
fault:
	return false;
}

static __always_inline bool step_into_object(struct rprof_machine *m, const struct rprof_op *op,
					     u64 *value, u64 flags)
{
	const struct rprof_layout *l = rprof_layout(m);
	u64 ivars = *value + ROBJECT_ARY, where;

	if ((flags & T_MASK) != T_OBJECT || !rprof_has_shapes(l))
		return false;
	where = recall(m, op, rprof_shape_key(flags));
	if (where < RPROF_IVAR_FIRST)
		return false;
	if (!rprof_is_embedded(l, flags))
		peek(m, ivars, *value + l->object_ivars);
	peek(m, *value, ivars + 8ULL * (u32)(where - RPROF_IVAR_FIRST));
	return !RUBY_IS_UNDEF(*value);
fault:
	return false;
}

static __always_inline bool step_to_class(struct rprof_machine *m, u64 *value)
{
	u64 flags;

	*value = glimpse(m, *value + RBASIC_KLASS);
	if (!rprof_is_object(*value))
		return false;
	flags = glimpse(m, *value);
	return (flags & (T_MASK | rprof_layout(m)->class_singleton_mask)) == T_CLASS;
}

static __always_inline bool follow_path(struct rprof_machine *m, const struct rprof_op *op,
					u64 *value)
{
	const u64 name = op->code == RPROF_OP_LOCAL ? rprof_short_name(m, op) : 0;
	bool stepped;
	u64 flags, slot;

	if (op->code == RPROF_OP_SELF) {
		*value = glimpse(m, m->scope.cfp + rprof_layout(m)->cfp_self);
	} else if (name && name == m->labeller.last_local.name) {
		*value = m->labeller.last_local.value;
	} else {
		slot = slot_of(m, op);
		if (!slot)
			return false;
		*value = glimpse(m, m->scope.ep - 8 * slot);
		m->labeller.last_local = (struct rprof_plain_local){ name, *value };
	}

	for (op++; op->code != RPROF_OP_RETURN; op++) {
		if (op->code == RPROF_OP_IF_NIL) {
			if (RUBY_IS_NIL(*value))
				op = m->program->ops + op->at - 1;
			continue;
		}
		if (op->code == RPROF_OP_INDEX) {
			if (op->type != RPROF_T_STRING || !step_into_hash(m, op, value))
				return false;
			continue;
		}
		if (!rprof_is_object(*value))
			return false;
		flags = glimpse(m, *value);
		if (op->code == RPROF_OP_IVAR)
			stepped = step_into_object(m, op, value, flags);
		else
			stepped = op->code == RPROF_OP_CLASS && step_to_class(m, value);
		if (!stepped)
			return false;
	}
	return true;
}

/* Copies whole words, so up to seven bytes that are not the text's land after it. */
static __always_inline bool add_string(struct rprof_machine *m, u64 value,
				       struct rprof_spelled *out)
{
	const struct rprof_layout *l = rprof_layout(m);
	u64 flags, address, len, word, at;
	char *to = out->text + out->len;

	flags = glimpse(m, value);
	if ((flags & T_MASK) == T_CLASS) {
		value = rprof_recall(m, rprof_class_path, value);
		if (!value)
			return false;
		flags = glimpse(m, value);
	}
	if ((flags & T_MASK) != T_STRING)
		return false;
	address = value + l->string_embedded;
	if (flags & RSTRING_NOEMBED)
		address = glimpse(m, value + l->string_ptr);
	if (flags & RSTRING_NOEMBED || l->string_embedded_len_mask == RPROF_ABSENT)
		len = glimpse(m, value + l->string_len);
	else
		len = rprof_bit_field(flags, l->string_embedded_len_mask);
	if (len > RPROF_MAX_TEXT || out->len + len + sizeof(word) > out->room ||
	    (address | (address + RPROF_MAX_TEXT)) & ~RPROF_USER_WORD_MASK)
		return false;

#pragma GCC unroll 4
	for (at = 0, word = 0; at < len; at += sizeof(word)) {
		word = rprof_peek_bits(m->reader->memory, address + at, ~0ULL);
		__builtin_memcpy(to + at, &word, sizeof(word));
	}
	/* No text lies in more than two pages, so its ends show that all of it is there. */
	if (unlikely(!~word || !~rprof_peek_bits(m->reader->memory, address, ~0ULL)))
		return false;
	out->len += len;
	return true;
}

/* Likewise. A program's texts are padded to whole words. */
static __always_inline bool add_literal(const struct rprof_machine *m, const struct rprof_op *op,
					struct rprof_spelled *out)
{
	const char *text = rprof_op_text(m, op);
	char *to = out->text + out->len;
	const size_t len = op->len;
	size_t at;

	if (op->type != RPROF_T_STRING || op[1].code != RPROF_OP_RETURN ||
	    out->len + len + sizeof(u64) > out->room)
		return false;
	out->len += len;
	for (at = 0; at < len; at += sizeof(u64)) {
		/* Or the compiler may call memcpy() here. */
		rprof_hide(at);
		__builtin_memcpy(to + at, text + at, sizeof(u64));
	}
	return true;
}

static __always_inline enum rprof_shortcut add_pieces(struct rprof_machine *m,
						      const struct rprof_piece *piece,
						      struct rprof_spelled *out)
{
	u64 value = 0;

	do {
		const struct rprof_op *op = m->program->ops + piece->op;
		const bool plain = piece->spelling == RPROF_SPELL_PLAIN;

		if (op->code == RPROF_OP_LITERAL) {
			if (!plain || !add_literal(m, op, out))
				return RPROF_SHORTCUT_NONE;
			continue;
		}
		if ((op->code != RPROF_OP_LOCAL && op->code != RPROF_OP_SELF) || op->word ||
		    !follow_path(m, op, &value))
			return RPROF_SHORTCUT_NONE;
		if (RUBY_IS_NIL(value))
			return RPROF_SHORTCUT_NIL;
		if (!plain || !rprof_is_object(value) || !add_string(m, value, out))
			return RPROF_SHORTCUT_NONE;
	} while (!piece++->last);
	return RPROF_SHORTCUT_SPELLED;
}

enum rprof_shortcut rprof_shortcut(struct rprof_machine *m, const struct rprof_piece *piece,
				   struct rprof_spelled *out)
{
	enum rprof_shortcut result;

	if (!has_plain_scope(m) || rprof_is_wary() || !rprof_peek_begin())
		return RPROF_SHORTCUT_NONE;
	result = add_pieces(m, piece, out);
	rprof_peek_end();
	return result;
}
