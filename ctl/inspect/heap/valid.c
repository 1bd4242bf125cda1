// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* heap valid, for a running process: it reads one slot, and not the whole heap. */
#include "inspect/heap/dump.h"
#include "inspect/heap/names.h"
#include "inspect/heap/object.h"
#include "lib/text.h"

static const char *const reasons[] = {
	[SLOT_OUTSIDE] = "it is outside the heap",
	[SLOT_INSIDE] = "it is inside a slot, and not at its start",
	[SLOT_FREE] = "its slot is free",
	[SLOT_MOVED] = "a compaction has moved its object",
	[SLOT_DEAD] = "its object is dead, and waits to be swept or finalized",
};

static void show_object(struct heap *heap, u64 address, FILE *out)
{
	const u64 flags = peek(heap, address), type = flags & T_MASK;
	const u64 class = peek(heap, address + RBASIC_KLASS);

	if ((type == T_CLASS || type == T_MODULE) && class_path(heap, address)) {
		fputs(type == T_CLASS ? "class " : "module ", out);
		text_put(out, class_path(heap, address));
	} else if (type == T_IMEMO || type == T_ICLASS) {
		fprintf(out, "(%s)", type_name(flags));
	} else if (!class) {
		fprintf(out, "(hidden %s)", type_name(flags));
	} else {
		text_put(out, class_path(heap, class_real(heap, class)) ?: "(anonymous class)");
	}
	fputc('\n', out);
}

int heap_valid(struct heap *heap, u64 address, FILE *out)
{
	const enum slot_state state = address_state(heap, address);

	if (state != SLOT_LIVE) {
		fprintf(out, "0x%llx is not a live object: %s\n", address, reasons[state]);
		return EXIT_NO;
	}
	fprintf(out, "0x%llx is a live object: ", address);
	show_object(heap, address, out);
	return EXIT_DONE;
}
