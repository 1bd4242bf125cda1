// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Gives a frame its id, and sends its line and names when they are new.
 *
 * Names are copied here because the code may be collected, or the process gone, before userspace
 * could read them. An id enters the cache only once its record is in the ring, and a failure is
 * never cached.
 */
#include "ruby/anchor.h"
#include "ruby/describe.h"
#include "ruby/line.h"
#include "ruby/owner.h"

/* Up to this many bytes, a loop of loads takes less than a copy takes to begin. */
#define MAX_LOADED_NAME 160

/* What new code is charged at once, for its loads and for a few short names. */
#define CODE_READS 48

/* What a frame's method entry says. All zeroes if it has none. */
struct method {
	u64 def, owner;
};

static bool has_cme(const struct rprof_place *place)
{
	return place->cme > RPROF_CME_UNKNOWN;
}

static bool is_loading(const struct rprof_place *place)
{
	return place->pc == place->iseq + RPROF_LOADING_PC;
}

static __always_inline struct method read_method(struct rprof_reader *r, u64 cme)
{
	const struct rprof_layout *l = &r->vm->layout;

	return (struct method){ rprof_load(r, cme + l->me_def), rprof_load(r, cme + l->me_owner) };
}

static __always_inline u64 iseq_of_def(struct rprof_reader *r, u64 def)
{
	if (r->failure || (rprof_load(r, def) & VM_METHOD_TYPE_MASK) != VM_METHOD_TYPE_ISEQ)
		return 0;
	return rprof_load(r, def + r->vm->layout.def_iseq);
}

u64 rprof_method_iseq(struct rprof_reader *r, u64 cme)
{
	return iseq_of_def(r, rprof_word(r, cme + r->vm->layout.me_def));
}

/*
 * Ruby never reuses a definition's serial. While it and the owner are the same, so are the
 * method's names and all the bytecode that the definition keeps alive, however many GCs have run.
 */
static __always_inline u32 method_proof(struct rprof_reader *r, struct method method)
{
	const u32 offset = r->vm->layout.def_serial;

	if (offset == RPROF_ABSENT || r->failure)
		return 0;
	return rprof_load(r, method.def + offset) + rprof_hash(0, method.owner);
}

/* Whether @iseq is the method's own or nested in it. Code from eval dies on its own. */
static bool kept_by_method(struct rprof_reader *r, u64 iseq, u64 def)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 method = iseq_of_def(r, def);

	while (method && iseq && iseq != method) {
		u64 body = rprof_iseq_body(r, iseq);

		if (rprof_int(r, body + l->body_type) == ISEQ_TYPE_EVAL)
			return false;
		iseq = rprof_word(r, body + l->body_parent);
	}
	return method && iseq;
}

static __always_inline struct rprof_owner owner_of(struct rprof_walker *w, u64 class)
{
	if (class != w->last_owner.class || !class) {
		w->last_owner.is = rprof_owner(&w->reader, class);
		w->last_owner.class = w->reader.failure ? 0 : class;
	}
	return w->last_owner.is;
}

static __always_inline bool still_holds(struct rprof_walker *w, struct rprof_memo memo, u64 cme)
{
	struct rprof_reader *r = &w->reader;
	struct method method;

	if (memo.fresh && !memo.anonymous)
		return !r->failure;
	if ((!memo.fresh && !memo.proof) || !rprof_charge(r, 3))
		return false;
	method = read_method(r, cme);
	if (!memo.fresh && memo.proof != method_proof(r, method))
		return false;
	return (!memo.anonymous || owner_of(w, method.owner).anonymous) && !r->failure;
}

static __always_inline bool is_old(struct rprof_reader *r, u64 object)
{
	return rprof_is_old(r->vm, rprof_load(r, object));
}

/* For a memo that holds as of now. */
static __always_inline void judge_age(struct rprof_reader *r, const struct rprof_place *place,
				      struct rprof_memo *memo)
{
	memo->old = (!place->iseq || is_old(r, place->iseq)) &&
		    (!has_cme(place) || is_old(r, place->cme));
	memo->old &= !rprof_recover(r);
}

/* Does what rprof_read_bytes() does, for a short and aligned name in plain pages. Else false. */
static __always_inline bool load_name(struct rprof_reader *r, u64 *to, u64 address, u64 len)
{
	u64 i, word;

	if (unlikely(len > MAX_LOADED_NAME || rprof_is_wary() ||
		     (address | (address + MAX_LOADED_NAME)) & ~rprof_user_word_mask))
		return false;
	address &= rprof_user_word_mask;
	rprof_peek_masked_begin();
	for (i = 0; i < RPROF_WORDS(len); i++) {
		rprof_peek_plain(r->memory, word, address + 8 * i, fault);
		to[i] = word;
	}
	rprof_peek_end();
	if (len % 8)
		to[len / 8] &= RPROF_FIRST_BYTES(len % 8);
	return true;
fault:
	rprof_peek_end();
	return false;
}

static void add_name(struct rprof_reader *r, struct rprof_code *code, enum rprof_code_name which,
		     u64 string)
{
	struct rprof_bytes bytes = rprof_string(r, string);
	struct rprof_name *name = &code->names[which];
	u64 *to = (u64 *)((u8 *)code + code->record.size);
	u64 offset = bytes.address - r->vm->rodata;
	u32 len = min_t(u64, bytes.len, RPROF_MAX_NAME);

	name->len = min_t(u64, bytes.len, ~0U);
	if (offset < r->vm->rodata_size && len <= r->vm->rodata_size - offset) {
		name->rodata = offset;
		return;
	}
	name->rodata = RPROF_NAME_COPIED;
	if (!load_name(r, to, bytes.address, len))
		rprof_read_bytes(r, to, bytes.address, len);
	code->record.size += 8 * RPROF_WORDS(len);
}

/* Returns whether the owner is anonymous. */
static __always_inline bool add_owner(struct rprof_walker *w, const struct rprof_place *place,
				      u64 class)
{
	struct rprof_code *code = w->scratch;
	struct rprof_owner owner;

	if (place->cme == RPROF_CME_UNKNOWN)
		code->flags |= RPROF_CODE_OWNER_UNKNOWN;
	if (!has_cme(place))
		return false;

	owner = owner_of(w, class);
	if (owner.singleton)
		code->flags |= RPROF_CODE_SINGLETON;
	if (owner.name)
		add_name(&w->reader, code, RPROF_NAME_OWNER, owner.name);
	return owner.anonymous;
}

static bool read_cfunc(struct rprof_walker *w, const struct rprof_place *place,
		       struct method method)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_code *code = w->scratch;
	u64 id;

	if (!has_cme(place))
		rprof_fail(r, RPROF_MARK_INVALID);
	id = rprof_word(r, method.def + r->vm->layout.def_id);

	code->flags = RPROF_CODE_CFUNC | RPROF_CODE_IN_METHOD;
	add_name(r, code, RPROF_NAME_LABEL, rprof_symbol_name(r, rprof_id_serial(id)));
	return add_owner(w, place, method.owner);
}

static bool is_merged_clause(const struct rprof_reader *r, u32 type)
{
	return r->vm->habits & RPROF_HABIT_MERGED_CLAUSES &&
	       (type == ISEQ_TYPE_RESCUE || type == ISEQ_TYPE_ENSURE);
}

/*
 * An eval is labelled like the code around it; see calculate_iseq_label() in vm_backtrace.c. *@type is
 * that of @body, and then that of the result.
 */
static u64 labelled_body(struct rprof_reader *r, u64 body, u32 *type)
{
	const struct rprof_layout *l = &r->vm->layout;

	while (*type == ISEQ_TYPE_EVAL || is_merged_clause(r, *type)) {
		const u64 parent = rprof_word(r, body + l->body_parent);

		if (!parent)
			break;
		body = rprof_iseq_body(r, parent);
		*type = rprof_int(r, body + l->body_type);
	}
	return body;
}

static bool is_counted_block(const struct rprof_reader *r, u32 type)
{
	return r->vm->habits & RPROF_HABIT_COUNTED_BLOCKS &&
	       (type == ISEQ_TYPE_BLOCK || type == ISEQ_TYPE_PLAIN);
}

static u32 count_blocks(struct rprof_reader *r, u64 body, u64 local)
{
	const struct rprof_layout *l = &r->vm->layout;
	u32 levels = 0;

	for (; body != local && !r->failure;
	     body = rprof_iseq_body(r, rprof_word(r, body + l->body_parent)))
		levels += rprof_int(r, body + l->body_type) == ISEQ_TYPE_BLOCK;
	return levels;
}

static bool read_iseq(struct rprof_walker *w, const struct rprof_place *place, u64 body, u64 owner)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_code *code = w->scratch;
	const struct rprof_layout *l = &r->vm->layout;
	u64 local_iseq = rprof_load(r, body + l->body_local);
	u64 local = local_iseq == place->iseq ? body : rprof_iseq_body(r, local_iseq);
	const u32 own_type = rprof_load_int(r, body + l->body_type);
	u32 type = own_type;
	u64 labelled = labelled_body(r, body, &type);
	bool anonymous = false;

	if (r->failure)
		return false;
	if (is_merged_clause(r, own_type))
		code->flags |= RPROF_CODE_CLAUSE;
	if (l->attr_c_trace_mask != RPROF_ABSENT &&
	    rprof_load_int(r, body + l->body_attrs) & l->attr_c_trace_mask)
		code->flags |= RPROF_CODE_C_TRACE;

	if (is_counted_block(r, type)) {
		code->flags |= RPROF_CODE_BLOCK;
		code->levels = count_blocks(r, labelled, local);
		labelled = local;
	}
	add_name(r, code, RPROF_NAME_LABEL, rprof_load(r, labelled + l->body_label));

	/* The label of a block or clause ends in that of the local iseq around it. */
	if ((local == body ? own_type : rprof_int(r, local + l->body_type)) == ISEQ_TYPE_METHOD) {
		u64 at = 0;

		if (labelled != local)
			at = code->names[RPROF_NAME_LABEL].len -
			     rprof_string(r, rprof_word(r, local + l->body_label)).len;
		if (at < RPROF_MAX_NAME) {
			code->flags |= RPROF_CODE_IN_METHOD;
			code->method_at = at;
			anonymous = add_owner(w, place, owner);
		}
	}

	add_name(r, code, RPROF_NAME_PATH, rprof_iseq_path(r, body));
	return anonymous;
}

/* Such an iseq has only a path, and before Ruby 3.4 it is no object. */
static bool read_loading(struct rprof_reader *r, struct rprof_code *code, u64 iseq)
{
	code->flags = RPROF_CODE_LOADING;
	add_name(r, code, RPROF_NAME_PATH,
		 rprof_iseq_path(r, rprof_word(r, iseq + r->vm->layout.iseq_body)));
	return false;
}

static u64 hash_record(u64 seed, const struct rprof_record *record)
{
	const u8 *bytes = (const u8 *)record;
	const size_t count = record->size / sizeof(u64);
	size_t at;
	u64 word;

#pragma GCC unroll 4
	for (at = 0; at < count; at++) {
		memcpy(&word, bytes + at * sizeof(word), sizeof(word));
		seed = rprof_hash(seed, word);
	}
	return seed | RPROF_ID_HASHED;
}

/*
 * Sends @record, unless this CPU has sent just that before: under the same key, as @sent shows, or under
 * another, as for a forked worker or another pc on the line.
 */
static __always_inline bool announce(struct rprof_walker *w, const struct rprof_record *record,
				     u64 id, u64 sent)
{
	u64 *const known = w->sent ? &w->sent->ids[(id >> 8) % RPROF_SENT_IDS] : &sent;

	if (id == sent || id == *known)
		return !w->ring_full;
	if (rprof_ring_write(w->ring, record, record->size))
		*known = id;
	else
		w->ring_full = true;
	return !w->ring_full;
}

/* Brings @memo up to date with the code at @place, whose iseq has this @body if it is one that runs. */
static bool refresh_code(struct rprof_walker *w, const struct rprof_place *place, u64 body,
			 struct rprof_memo *memo)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_code *code = w->scratch;
	struct method method = {};
	u64 sent = memo->id;

	if (!rprof_charge(r, CODE_READS))
		return false;
	if (has_cme(place))
		method = read_method(r, place->cme);
	*code = (struct rprof_code){
		.record = { .size = sizeof(*code), .type = RPROF_RECORD_CODE },
		.binary = r->vm->binary,
	};
	if (!place->iseq)
		memo->anonymous = read_cfunc(w, place, method);
	else if (is_loading(place))
		memo->anonymous = read_loading(r, code, place->iseq);
	else
		memo->anonymous = read_iseq(w, place, body, method.owner);
	memo->proof = 0;
	if (has_cme(place) && (!place->iseq || kept_by_method(r, place->iseq, method.def)))
		memo->proof = method_proof(r, method);
	if (r->failure)
		return false;

	code->id = hash_record(w->seed, &code->record) & ~RPROF_ID_ANCHOR;
	if (code->id == (sent & ~RPROF_ID_ANCHOR))
		code->id = sent;
	else if (w->frameworks)
		code->id |= rprof_recognise(w, code);
	memo->id = code->id;
	return announce(w, &code->record, code->id, sent);
}

/* Brings @memo up to date with the frame at @place. */
static bool refresh_frame(struct rprof_walker *w, const struct rprof_place *place,
			  struct rprof_memo *memo)
{
	struct rprof_frame frame = { .record = { sizeof(frame), RPROF_RECORD_FRAME } };
	u64 key = place->iseq | RPROF_SEEN_CODE;
	struct rprof_memo code = rprof_seen_get(w->seen, w->stamp, key, place->cme);
	struct rprof_reader *r = &w->reader;
	const bool runs = place->iseq && !is_loading(place);
	const u64 body = runs ? rprof_iseq_body(r, place->iseq) : 0;
	const bool held = still_holds(w, code, place->cme);
	u64 sent = memo->id;

	if (!held && !refresh_code(w, place, body, &code))
		return false;
	if (!code.fresh)
		judge_age(r, place, &code);
	if (!code.fresh || !held)
		rprof_seen_put(w->seen, w->stamp, key, place->cme, code);

	if (runs)
		frame.line = rprof_line(r, body, place->pc);
	else if (!place->iseq && w->native)
		frame.function =
			rprof_word(r, read_method(r, place->cme).def + r->vm->layout.def_iseq);
	if (r->failure)
		return false;

	frame.code = code.id;
	frame.id = rprof_hash(rprof_hash(code.id, frame.function), frame.line);
	frame.id &= ~(RPROF_ID_SEAM | RPROF_ID_ANCHOR);
	frame.id |= RPROF_ID_HASHED | (code.id & RPROF_ID_ANCHOR);
	*memo = (struct rprof_memo){ frame.id, code.proof, code.anonymous, code.old, code.fresh };
	return announce(w, &frame.record, frame.id, sent);
}

u64 rprof_describe(struct rprof_walker *w, const struct rprof_place *place)
{
	struct rprof_memo memo = rprof_seen_get(w->seen, w->stamp, place->pc, place->cme);

	if (still_holds(w, memo, place->cme)) {
		if (!memo.fresh)
			judge_age(&w->reader, place, &memo);
	} else if (!refresh_frame(w, place, &memo)) {
		return rprof_recover(&w->reader);
	}
	rprof_seen_put(w->seen, w->stamp, place->pc, place->cme, memo);
	return memo.id;
}
