// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Knows by name the functions of Ruby's VM that only run bytecode or make a call. */
#include <string.h>

#include "inspect/elf/interpreter.h"

/* How their names start, after any "rb_". One that ends in '$' is a whole name. */
static const char *const prefixes[] = {
	/* Running bytecode: vm.c and vm_exec.c. */
	"vm_exec",
	"jit_exec",
	"iseq_eval",
	/* Calls from bytecode: vm_insnhelper.c. */
	"vm_send",
	"vm_opt_send_without_block",
	"vm_call",
	"call_cfunc_",
	"ractor_safe_call_cfunc_",
	"builtin_invoker",
	"invoke_bf$",
	/* Calls from C: vm_eval.c. */
	"call$",
	"call0$",
	"call_super",
	"funcall",
	"check_funcall",
	"send_internal",
	/* Blocks. */
	"vm_invoke",
	"vm_yield",
	"invoke_block",
	"invoke_iseq_block_from_c",
	"invoke_bmethod",
	"block_call",
	"iterate0$",
	"iterate_method$",
	"yield$",
	"yield_0$",
	"yield_1$",
	"yield_values",
	"yield_splat",
	"yield_force_",
	"yield_under$",
};

bool is_interpreter_function(const char *label)
{
	if (!strncmp(label, "rb_", 3))
		label += 3;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const size_t len = strcspn(prefixes[i], "$");

		if (!strncmp(label, prefixes[i], len) && !(prefixes[i][len] && label[len]))
			return true;
	}
	return false;
}
