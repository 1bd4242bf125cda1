// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which methods the VM runs without calling them. */
#include <stdlib.h>

#include "inspect/ruby/classes.h"
#include "inspect/ruby/shortcuts.h"

/* YJIT copies a method that has one instruction before it returns; see iseq_get_return_value(). */
#define MAX_INLINED_WORDS 3
#define BUILTIN_ATTR_LEAF 1

/* Those of any series: from the opt_ instructions of insns.def, and from yjit_reg_method_codegen_fns(). */
static const struct {
	const char *class, *by_interpreter, *by_yjit;
} shortcuts[] = {
	{ "BasicObject", "! == !=", "equal?" },
	{ "Kernel",
	  "nil? ===", "eql? is_a? kind_of? instance_of? itself respond_to? block_given? dup" },
	{ "Module", "to_s", "== === name" },
	{ "Class", "new", "superclass" },
	{ "NilClass", "nil? to_s ===", "" },
	{ "TrueClass", "to_s ===", "" },
	{ "FalseClass", "to_s ===", "" },
	{ "Integer", "+ - * / % < <= > >= == === & | [] succ to_s", "<< >> ^ next pred" },
	{ "Float", "+ - * / % < <= > >= == ===", "" },
	{ "Symbol", "== === to_s", "" },
	{ "Regexp", "=~", "" },
	{ "String", "+ == === << =~ length size empty? succ freeze -@ to_s",
	  "+@ to_str bytesize getbyte setbyte byteslice [] slice dup" },
	{ "Array", "+ << [] []= length size empty? min max hash pack include? freeze", "" },
	{ "Hash", "[] []= length size empty? freeze", "" },
	{ "Thread", "", "current" },
};

static bool has_word(const char *words, const char *word)
{
	char *list = xasprintf(" %s ", words), *wanted = xasprintf(" %s ", word);
	const bool found = strstr(list, wanted);

	free(list);
	free(wanted);
	return found;
}

static u32 of_c_method(struct rprof_reader *r, const struct method *method,
		       const struct rprof_jit *jit)
{
	const u64 id = rprof_word(r, method->definition + r->vm->layout.def_id);
	char class[32], name[32];

	class_name(r, method->class, class, sizeof(class));
	string_text(r, rprof_symbol_name(r, rprof_id_serial(id)), name, sizeof(name));
	for (size_t i = 0; i < ARRAY_SIZE(shortcuts); i++) {
		if (strcmp(class, shortcuts[i].class))
			continue;
		if (has_word(shortcuts[i].by_interpreter, name))
			return RPROF_TRAIT_BYPASSED;
		if (jit->code.size && has_word(shortcuts[i].by_yjit, name))
			return RPROF_TRAIT_INLINED;
	}
	/* ZJIT pushes no frame for many more. */
	return jit->chained ? RPROF_TRAIT_INLINED : 0;
}

u32 method_shortcuts(struct rprof_reader *r, const struct method *method,
		     const struct rprof_jit *jit)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 body;

	if (method->function)
		return of_c_method(r, method, jit);
	if (!jit->yjit.payload)
		return 0;
	body = rprof_iseq_body(r, method->iseq);
	if (rprof_int(r, body + l->body_words) <= MAX_INLINED_WORDS ||
	    (l->body_attrs != RPROF_ABSENT &&
	     rprof_int(r, body + l->body_attrs) & BUILTIN_ATTR_LEAF))
		return RPROF_TRAIT_INLINED;
	return 0;
}
