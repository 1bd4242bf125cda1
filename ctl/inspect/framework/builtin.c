// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Has the assembler include the built-in files, which it finds on the compiler's include path. */
#include "inspect/framework/file.h"

#define BUILT_IN(name) \
	".ascii \"\\f" name "\\n\"\n.incbin \"inspect/framework/builtin/" name ".framework\"\n"

/* Where two have something to say, the earlier wins. */
/* clang-format off */
asm(".pushsection .rodata\n.globl builtin_frameworks\n.hidden builtin_frameworks\n"
	"builtin_frameworks:\n"
	BUILT_IN("rails") BUILT_IN("sinatra") BUILT_IN("puma")
	BUILT_IN("sidekiq") BUILT_IN("active_job")
	BUILT_IN("rspec") BUILT_IN("minitest")
	BUILT_IN("active_record") BUILT_IN("opentelemetry")
	".byte 0\n.popsection");
/* clang-format on */
