// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Resolves the name of a method in a live process, as a call would. */
#include <stdio.h>
#include <stdlib.h>

#include "inspect/ruby/classes.h"
#include "inspect/ruby/method.h"
#include "lib/method_name.h"
#include "ruby/line.h"

/* rb_method_type_t, from method.h. */
enum {
	TYPE_CFUNC = 1,
	TYPE_ATTRSET,
	TYPE_IVAR,
	TYPE_BMETHOD,
	TYPE_ZSUPER,
	TYPE_ALIAS,
	TYPE_UNDEF,
	TYPE_REFINED = 11,
};

#define RUBY_EVENT_CALL 0x0008
#define RUBY_EVENT_B_CALL 0x0100
#define BLOCK_TYPE_ISEQ 0
/* In rb_method_cfunc_t, which starts with the function. */
#define CFUNC_ARGC 16

/* Aliases of aliases, and the end of a chain that loops. */
#define MAX_ALIASES 64

struct search {
	struct rprof_reader *r;
	const char *name;
	u32 *serial; /* of the part at hand */
	struct error *err;
};

bool method_can_find(const struct ruby *ruby)
{
	return classes_readable(ruby) && ruby->vm.layout.insn_events != RPROF_ABSENT;
}

static enum method_status missing(const struct search *s, u64 class, enum class_table table,
				  const char *part, size_t len)
{
	char *nearest = class_nearest(s->r, class, table, part, len);
	const int before = part - s->name;

	fail(s->err, "there is no %s %.*s; %s%s",
	     table == CLASS_METHODS ? "method" : "class or module", (int)(before + len), s->name,
	     nearest ? "the nearest names are " : "name one that the process has loaded",
	     nearest ?: "");
	free(nearest);
	return METHOD_MISSING;
}

/* Follows the constants at *@at from *@class, which is Object, and leaves *@at at the # or the dot. */
static enum method_status find_class(struct search *s, const char **at, u64 *class)
{
	const u64 object = *class;

	while (**at != '#' && **at != '.') {
		const char *part = skip_colons(*at);
		const size_t len = constant_length(part);
		u64 scope = *class;
		const u64 entry =
			class_lookup(s->r, &scope, CLASS_CONSTANTS, part, len, s->serial++);

		/* Admin::User is not the User of the top level; see rb_const_search() in variable.c. */
		if (!entry || (scope == object && *class != object))
			return missing(s, *class, CLASS_CONSTANTS, part, len);
		*class = constant_value(s->r, entry);
		*at = part + len;
		if (constant_is_autoload(*class)) {
			fail(s->err, "%.*s is yet to be autoloaded", (int)(*at - s->name), s->name);
			return METHOD_AUTOLOAD;
		}
		if (!is_class(s->r, *class)) {
			fail(s->err,
			     "%.*s is no class or module; name the class that has the method",
			     (int)(*at - s->name), s->name);
			return METHOD_MISSING;
		}
	}
	return METHOD_FOUND;
}

static u32 type_of(struct rprof_reader *r, u64 def)
{
	return rprof_word(r, def) & VM_METHOD_TYPE_MASK;
}

/* The entry that does the work, behind aliases and refinements; 0 if it is further up. */
static u64 original_entry(struct rprof_reader *r, u64 entry)
{
	const struct rprof_layout *l = &r->vm->layout;

	for (int i = 0; entry && i < MAX_ALIASES; i++) {
		const u64 def = rprof_word(r, entry + l->me_def);
		const u32 type = type_of(r, def);

		if (type != TYPE_ALIAS && type != TYPE_REFINED)
			return type == TYPE_ZSUPER ? 0 : entry;
		entry = rprof_word(r, def + l->def_iseq);
	}
	return 0;
}

/* See search_method() in vm_method.c. */
static u64 find_entry(const struct search *s, u64 class, const char *name)
{
	while (class) {
		u64 entry =
			class_lookup(s->r, &class, CLASS_METHODS, name, strlen(name), s->serial);

		if (!entry)
			break;
		entry = original_entry(s->r, entry);
		if (entry)
			return type_of(s->r, rprof_word(s->r, entry + s->r->vm->layout.me_def)) ==
					       TYPE_UNDEF ?
				       0 :
				       entry;
		class = rprof_class_super(s->r, class);
	}
	return 0;
}

/* Defaults of optional and keyword arguments come before this word, and loops start after it. */
static u64 find_call_event(const struct rprof_reader *r, u64 body, u64 bytecode, u32 event)
{
	struct rprof_reader events = *r;
	struct rprof_vm vm = *r->vm;
	u32 words;

	/* An instruction's events are in the same entry as its line. */
	vm.layout.insn_line = vm.layout.insn_events;
	events.vm = &vm;
	words = rprof_int(&events, body + vm.layout.body_words);
	for (u64 word = bytecode; word < bytecode + 8ULL * words && !events.failure; word += 8)
		if (rprof_line(&events, body, word + 8) & event)
			return word;
	return 0;
}

static enum method_status find_code(const struct search *s, u64 entry, struct method *method)
{
	struct rprof_reader *r = s->r;
	const struct rprof_layout *l = &r->vm->layout;
	const u64 def = rprof_word(r, entry + l->me_def);
	const u32 type = type_of(r, def);
	u64 iseq = rprof_word(r, def + l->def_iseq), body;

	if (type == TYPE_CFUNC) {
		method->function = iseq;
		method->arity = rprof_int(r, def + l->def_iseq + CFUNC_ARGC);
		method->definition = def;
		return METHOD_FOUND;
	}
	if (type == TYPE_BMETHOD) {
		const u64 proc = rprof_word(r, iseq + RDATA_DATA);

		iseq = rprof_int(r, proc + l->proc_type) == BLOCK_TYPE_ISEQ ?
			       rprof_word(r, proc + l->proc_iseq) :
			       0;
		method->definition = def;
	}
	if ((type != VM_METHOD_TYPE_ISEQ && type != TYPE_BMETHOD) || !iseq) {
		fail(s->err, "%s is %s, so it has no code to watch; watch a method that calls it",
		     s->name,
		     type == TYPE_ATTRSET || type == TYPE_IVAR ? "an attribute" :
								 "run by the VM itself");
		return METHOD_NO_CODE;
	}

	body = rprof_iseq_body(r, iseq);
	method->iseq = iseq;
	method->bytecode = rprof_word(r, body + l->body_encoded);
	method->call = find_call_event(r, body, method->bytecode,
				       type == TYPE_BMETHOD ? RUBY_EVENT_B_CALL : RUBY_EVENT_CALL);
	if (!method->call)
		rprof_fail(r, RPROF_MARK_INVALID);
	return METHOD_FOUND;
}

static enum method_status search(struct search *s, u64 class, struct method *method)
{
	const char *at = s->name;
	const enum method_status status = find_class(s, &at, &class);
	u64 entry;

	if (status != METHOD_FOUND)
		return status;
	if (*at++ == '.')
		class = rprof_word(s->r, class + RBASIC_KLASS);
	entry = find_entry(s, class, at);
	if (!entry)
		return missing(s, class, CLASS_METHODS, at, strlen(at));

	method->class = rprof_word(s->r, entry + s->r->vm->layout.me_owner);
	if (method->class != class)
		class_name(s->r, method->class, method->owner, sizeof(method->owner));
	return find_code(s, entry, method);
}

enum method_status method_find(struct rprof_reader *r, const struct ruby *ruby, const char *name,
			       struct method_memo *memo, struct method *method, struct error *err)
{
	struct search s = { r, name, memo->serials, err };
	enum method_status status;

	*method = (struct method){};
	status = search(&s, object_class(r, ruby), method);
	if (!rprof_recover(r))
		return status;
	fail(err, "the classes changed while they were read; try again");
	return METHOD_UNREADABLE;
}
