/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Builds the structures of a Ruby 3.4 VM in an array, for what a real one never holds. */
#ifndef RPROF_FAKE_VM_H
#define RPROF_FAKE_VM_H

#include "ruby/walk.h"
#include "inspect/layout/layout.h"

#ifndef FAKE_BASE
#define FAKE_BASE 0x10000
#endif
#define FAKE_WORDS (1 << 21)
#define FAKE_STACK_WORDS (1 << 18)
#define FAKE_BODY_WORDS 40

struct fake_vm {
	struct rprof_memory memory;
	struct rprof_vm vm;
	u64 words[FAKE_WORDS];
	u64 used; /* words */
	u64 hole; /* a word that cannot be read */
	u64 reads, faults;
	u64 ec, cfp, serial;
};

static inline bool fake_copy(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	struct fake_vm *f = (struct fake_vm *)memory;

	f->reads++;
	if (address < FAKE_BASE || address - FAKE_BASE + len > 8 * f->used ||
	    f->hole - address < len) {
		f->faults++;
		return false;
	}
	memcpy(to, (char *)f->words + address - FAKE_BASE, len);
	return true;
}

static inline u64 fake_alloc(struct fake_vm *f, u64 words)
{
	f->used += words;
	return FAKE_BASE + 8 * (f->used - words);
}

static inline u64 *fake_at(struct fake_vm *f, u64 address)
{
	return &f->words[(address - FAKE_BASE) / 8];
}

static inline void fake_set32(struct fake_vm *f, u64 address, u32 value)
{
	memcpy((char *)f->words + address - FAKE_BASE, &value, sizeof(value));
}

static inline u64 fake_object(struct fake_vm *f, u64 flags, u64 words)
{
	const u64 object = fake_alloc(f, words);

	*fake_at(f, object) = flags;
	return object;
}

static inline u64 fake_string(struct fake_vm *f, const char *text)
{
	const u64 string = fake_object(f, T_STRING, 4 + strlen(text) / 8);

	*fake_at(f, string + f->vm.layout.string_len) = strlen(text);
	strcpy((char *)fake_at(f, string + f->vm.layout.string_embedded), text);
	return string;
}

static inline void fake_name_class(struct fake_vm *f, u64 class, const char *name)
{
	const struct rprof_layout *l = &f->vm.layout;

	*fake_at(f, class + l->class_ext + l->ext_path) = fake_string(f, name);
	fake_set32(f, class + l->class_ext + l->ext_permanent_bit / 32 * 4,
		   1U << l->ext_permanent_bit % 32);
}

/* @name is NULL for an anonymous class. */
static inline u64 fake_class(struct fake_vm *f, const char *name)
{
	const u64 class = fake_object(f, T_CLASS, 24);

	if (name)
		fake_name_class(f, class, name);
	return class;
}

/* It has room for @count values. Returns where those go. */
static inline u64 fake_array(struct fake_vm *f, u64 *array, u64 count)
{
	const u64 values = fake_alloc(f, count);

	*array = fake_object(f, T_ARRAY, 5);
	*fake_at(f, *array + f->vm.layout.array_ptr) = values;
	*fake_at(f, *array + f->vm.layout.array_len) = count;
	return values;
}

/* Makes a table of symbols that has only this operator. */
static inline void fake_name_symbol(struct fake_vm *f, u64 id, const char *name)
{
	u64 chunks, names;

	f->vm.symbols = fake_alloc(f, 8);
	chunks = fake_array(f, fake_at(f, f->vm.symbols + SYMBOLS_IDS), 1);
	names = fake_array(f, fake_at(f, chunks), (id + 1) * ID_ENTRY_SIZE);
	*fake_at(f, names + 8 * id * ID_ENTRY_SIZE) = fake_string(f, name);
}

static inline u64 fake_body(struct fake_vm *f, u64 iseq)
{
	return *fake_at(f, iseq + f->vm.layout.iseq_body);
}

/* Code on one line: a method or, inside @method, a block. */
static inline u64 fake_iseq(struct fake_vm *f, const char *label, int line, u64 method)
{
	const struct rprof_layout *l = &f->vm.layout;
	const u64 iseq = fake_object(f, IMEMO_ISEQ, 5), body = fake_alloc(f, FAKE_BODY_WORDS);
	const u64 insns = fake_alloc(f, 2);

	*fake_at(f, iseq + l->iseq_body) = body;
	fake_set32(f, body + l->body_type, method ? ISEQ_TYPE_METHOD + 1 : ISEQ_TYPE_METHOD);
	fake_set32(f, body + l->body_words, 4);
	*fake_at(f, body + l->body_encoded) = fake_alloc(f, 4);
	*fake_at(f, body + l->body_label) = fake_string(f, label);
	*fake_at(f, body + l->body_path) = fake_string(f, "app.rb");
	*fake_at(f, body + l->body_parent) = method;
	*fake_at(f, body + l->body_local) = method ?: iseq;
	*fake_at(f, body + l->body_insns) = insns;
	fake_set32(f, body + l->body_insns_count, 1);
	fake_set32(f, insns + l->insn_line, line);
	return iseq;
}

/* Gives @cme a new definition. */
static inline void fake_define(struct fake_vm *f, u64 cme, u64 iseq)
{
	const struct rprof_layout *l = &f->vm.layout;
	const u64 def = *fake_at(f, cme + l->me_def);

	*fake_at(f, def + l->def_iseq) = iseq;
	*fake_at(f, def + l->def_serial) = ++f->serial;
}

static inline u64 fake_cme(struct fake_vm *f, u64 iseq, u64 owner)
{
	const u64 cme = fake_object(f, IMEMO_MENT, 5);

	*fake_at(f, cme + f->vm.layout.me_def) = fake_alloc(f, 6);
	*fake_at(f, cme + f->vm.layout.me_owner) = owner;
	fake_define(f, cme, iseq);
	return cme;
}

/* Returns the ep of a method's env or, inside @outer, of a block's. */
static inline u64 fake_env(struct fake_vm *f, u64 me, u64 outer)
{
	const u64 ep = fake_alloc(f, 3) + 16;

	*fake_at(f, ep + ENV_ME_CREF) = me;
	*fake_at(f, ep + ENV_SPECVAL) = outer | 1;
	*fake_at(f, ep) = outer ? VM_FRAME_MAGIC_BLOCK : VM_FRAME_MAGIC_METHOD | VM_ENV_FLAG_LOCAL;
	return ep;
}

static inline void fake_push(struct fake_vm *f, u64 iseq, u64 ep)
{
	const struct rprof_layout *l = &f->vm.layout;

	f->cfp -= l->cfp_sizeof;
	*fake_at(f, f->ec + l->ec_cfp) = f->cfp;
	*fake_at(f, f->cfp + l->cfp_iseq) = iseq;
	*fake_at(f, f->cfp + l->cfp_ep) = ep;
	if (iseq)
		*fake_at(f, f->cfp + l->cfp_pc) =
			*fake_at(f, fake_body(f, iseq) + l->body_encoded) + 8;
}

struct fake_call {
	u64 iseq, cme, ep;
};

/* Defines a method of @owner, and calls it. */
static inline struct fake_call fake_call(struct fake_vm *f, u64 owner, const char *name, int line)
{
	struct fake_call call = { .iseq = fake_iseq(f, name, line, 0) };

	call.cme = fake_cme(f, call.iseq, owner);
	call.ep = fake_env(f, call.cme, 0);
	fake_push(f, call.iseq, call.ep);
	return call;
}

static inline void fake_collect(struct fake_vm *f)
{
	++*fake_at(f, f->vm.gc_count);
}

/* @f must be zeroed. Objects follow the stack. */
static inline void fake_init(struct fake_vm *f)
{
	const struct rprof_layout *l = &f->vm.layout;

	f->memory.copy = fake_copy;
	f->vm.layout = layout_nearest(RUBY_VERSION(3, 4, 0), 0)->layout;
	f->cfp = fake_alloc(f, FAKE_STACK_WORDS) + 8 * FAKE_STACK_WORDS;
	f->vm.gc_count = fake_alloc(f, 1);
	f->vm.gc_flags = fake_alloc(f, 1);
	f->ec = fake_alloc(f, 8);
	*fake_at(f, f->ec + l->ec_stack) = FAKE_BASE;
	*fake_at(f, f->ec + l->ec_stack_words) = FAKE_STACK_WORDS;
	fake_push(f, 0, 0);
}

#endif
