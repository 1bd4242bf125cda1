// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Has the assembler include the page's files, which it finds on the compiler's include path. */
#include "report/html/data.h"

#define ASSET(name) ".incbin \"report/html/" name "\"\n.byte 0\n"
#define ASSETS(symbol, files)                                                                     \
	asm(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n" files \
	    ".byte 0\n.popsection")

/* clang-format off */
ASSETS(html_skeleton, ASSET("page.html"));
ASSETS(html_styles, ASSET("theme.css") ASSET("page.css"));

/* They become one script, so each comes after those that it imports. */
ASSETS(html_modules,
	ASSET("stacks.js") ASSET("packed.js") ASSET("spell.js") ASSET("requests.js")
	ASSET("profile.js") ASSET("palette.js") ASSET("dom.js") ASSET("surface.js")
	ASSET("state.js") ASSET("selection.js") ASSET("tallies.js") ASSET("change.js")
	ASSET("columns.js") ASSET("table.js") ASSET("details.js") ASSET("panel.js")
	ASSET("calls.js") ASSET("flame.js") ASSET("lanes.js") ASSET("timeline.js")
	ASSET("endpoints.js") ASSET("plot.js") ASSET("band.js") ASSET("summary.js")
	ASSET("address.js") ASSET("main.js"));
/* clang-format on */
