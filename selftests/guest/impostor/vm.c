// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Builds a VM with one thread, whose innermost frame has a variable of each kind. */
#include <err.h>
#include <sys/mman.h>

#include "impostor.h"

/* An ID below this would be an operator's. */
#define FIRST_SERIAL (ID_OPERATOR_LIMIT >> ID_SCOPE_SHIFT)
#define ID(name) ((u64)(FIRST_SERIAL + (name)) << ID_SCOPE_SHIFT)
#define FIXNUM(n) ((u64)(n) << 1 | RUBY_FIXNUM_FLAG)
#define DURING_GC 0x20

enum name {
	TEXT,
	LIST,
	TABLE,
	ORDER,
	NR_LOCALS,
	AT_ID = NR_LOCALS,
	MESG,
	CALL,
	KEY,
	NR_NAMES
};

static const char *const names[] = {
	"text", "list", "table", "order", "@id", "mesg", "call", "key"
};

struct impostor impostor;

static void map(u64 address, size_t size)
{
	if (mmap((void *)address, size, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		err(1, "mmap");
	madvise((void *)address, size, MADV_NOHUGEPAGE);
}

/* The fake VM's words lie at the very addresses that it gives them. */
static struct fake_vm *fresh_memory(void)
{
	struct fake_vm *f = (struct fake_vm *)(FAKE_BASE - offsetof(struct fake_vm, words));
	const u64 serial = impostor.f ? f->serial : 0;

	if (!impostor.f)
		map(ANCHORS_AT, sizeof(*anchors));
	map((u64)f & -IMPOSTOR_PAGE, sizeof(*f) + IMPOSTOR_PAGE);
	f->serial = serial;
	return f;
}

static void link_nodes(u64 head, u64 node)
{
	VM_WORD(head) = VM_WORD(head + LIST_NODE_PREV) = node;
	VM_WORD(node) = VM_WORD(node + LIST_NODE_PREV) = head;
}

static void build_thread(struct fake_vm *f)
{
	const u64 native = fake_alloc(f, 8), queue = LAYOUT(ractor_gvl) + LAYOUT(gvl_queue);

	f->vm.vm = fake_alloc(f, 16);
	impostor.ractor = fake_alloc(f, 80);
	impostor.thread = fake_alloc(f, 64);
	impostor.name = fake_string(f, "impostor");
	/* No Ruby has both lists, but the module will search this one too. */
	LAYOUT(vm_threads) = LAYOUT(vm_ractors) + 16;

	link_nodes(f->vm.vm + LAYOUT(vm_ractors), impostor.ractor + LAYOUT(ractor_node));
	link_nodes(f->vm.vm + LAYOUT(vm_threads), impostor.thread + LAYOUT(thread_node));
	link_nodes(impostor.ractor + queue, impostor.ractor + queue);
	VM_WORD(impostor.thread + LAYOUT(thread_ractor)) = impostor.ractor;
	VM_WORD(impostor.thread + LAYOUT(thread_ec)) = f->ec;
	VM_WORD(impostor.thread + LAYOUT(thread_name)) = impostor.name;
	VM_WORD(impostor.thread + LAYOUT(thread_nt)) = native;
	VM_WORD(native + LAYOUT(thread_id)) = (uintptr_t)__builtin_thread_pointer();
	VM_WORD(f->ec + LAYOUT(ec_thread)) = impostor.thread;
}

static u64 build_array(struct fake_vm *f, const u64 *items, size_t count)
{
	const u64 array = fake_object(f, T_ARRAY, 5), at = fake_alloc(f, count);

	memcpy(fake_at(f, at), items, 8 * count);
	VM_WORD(array + LAYOUT(array_len)) = count;
	VM_WORD(array + LAYOUT(array_ptr)) = at;
	return array;
}

static void build_symbols(struct fake_vm *f)
{
	u64 entries[(FIRST_SERIAL + NR_NAMES) * ID_ENTRY_SIZE] = {}, chunk;

	for (size_t i = 0; i < NR_NAMES; i++)
		entries[(FIRST_SERIAL + i) * ID_ENTRY_SIZE] = fake_string(f, names[i]);
	chunk = build_array(f, entries, ARRAY_SIZE(entries));
	f->vm.symbols = fake_alloc(f, 3);
	VM_WORD(f->vm.symbols + SYMBOLS_IDS) = build_array(f, &chunk, 1);
}

/* It has two variables, and so can stand for an exception too. */
static u64 build_order(struct fake_vm *f)
{
	const u64 ids[] = { 0, ID(AT_ID), ID(MESG) }, last = ARRAY_SIZE(ids) - 1;
	const u64 order = fake_object(
		f, T_OBJECT | LAYOUT(object_embedded_mask) | last << SHAPE_FLAG_SHIFT, 5);

	f->vm.shapes = fake_alloc(f, ARRAY_SIZE(ids) * LAYOUT(shape_sizeof) / 8);
	for (u32 i = 0; i <= last; i++) {
		const u64 shape = f->vm.shapes + (u64)i * LAYOUT(shape_sizeof);

		VM_WORD(shape + LAYOUT(shape_name)) = ids[i];
		fake_set32(f, shape + LAYOUT(shape_next_index), i);
		fake_set32(f, shape + LAYOUT(shape_parent), i - 1);
	}
	VM_WORD(order + RBASIC_KLASS) = impostor.class;
	VM_WORD(order + ROBJECT_ARY) = FIXNUM(7);
	VM_WORD(order + ROBJECT_ARY + 8) = impostor.text;
	return order;
}

static u64 build_table(struct fake_vm *f)
{
	const u64 hash = fake_object(f, T_HASH | RHASH_ST_TABLE_FLAG, 10);
	const u64 table = hash + RHASH_INLINE_TABLE, entry = fake_alloc(f, ST_ENTRY_SIZEOF / 8);

	VM_WORD(entry + ST_ENTRY_KEY) = ID(KEY) << RUBY_SPECIAL_SHIFT | RUBY_SYMBOL_FLAG;
	VM_WORD(entry + ST_ENTRY_RECORD) = impostor.text;
	VM_WORD(table + LAYOUT(st_entries)) = entry;
	VM_WORD(table + LAYOUT(st_bound)) = VM_WORD(table + LAYOUT(st_size)) = 1;
	return hash;
}

static void build_values(struct fake_vm *f)
{
	u64 items[3];

	impostor.base_class = fake_class(f, "Base");
	impostor.class = fake_class(f, "Order");
	VM_WORD(impostor.class + LAYOUT(class_super)) = impostor.base_class;
	impostor.text = fake_string(f, "hay and straw");
	VM_WORD(impostor.text) |= ENCINDEX_UTF_8 << 22;
	impostor.order = build_order(f);
	impostor.table = build_table(f);

	items[0] = impostor.text;
	items[1] = FIXNUM(fake_string(f, "of C") + LAYOUT(string_embedded));
	items[2] = FIXNUM(impostor.order);
	impostor.list = build_array(f, items, ARRAY_SIZE(items));
}

static void build_call(struct fake_vm *f)
{
	const u64 values[] = { impostor.text, impostor.list, impostor.table, impostor.order };
	struct fake_call *call = &impostor.call;
	const u64 ids = fake_alloc(f, NR_LOCALS);
	u64 locals;

	call->iseq = fake_iseq(f, names[CALL], 2, 0);
	call->cme = fake_cme(f, call->iseq, impostor.class);
	VM_WORD(VM_WORD(call->cme + LAYOUT(me_def)) + LAYOUT(def_id)) = ID(CALL);
	VM_WORD(fake_body(f, call->iseq) + LAYOUT(body_variables)) = ids;
	fake_set32(f, fake_body(f, call->iseq) + LAYOUT(body_nr_variables), NR_LOCALS);

	locals = fake_alloc(f, NR_LOCALS);
	call->ep = fake_env(f, call->cme, 0);
	for (size_t i = 0; i < NR_LOCALS; i++) {
		VM_WORD(ids + 8 * i) = ID(i);
		VM_WORD(locals + 8 * i) = values[i];
	}
}

void impostor_push(size_t count, u64 ep)
{
	struct fake_vm *f = impostor.f;

	while (count--)
		fake_push(f, impostor.call.iseq, ep);
	fake_push(f, impostor.call.iseq, impostor.call.ep);
	VM_WORD(f->cfp + LAYOUT(cfp_self)) = impostor.order;
}

void impostor_fill(u64 string, int byte, size_t len)
{
	const u64 bytes = fake_alloc(impostor.f, RPROF_WORDS(len));

	memset(&VM_WORD(bytes), byte, len);
	VM_WORD(string) |= RSTRING_NOEMBED;
	VM_WORD(string + LAYOUT(string_ptr)) = bytes;
	VM_WORD(string + LAYOUT(string_len)) = len;
}

void impostor_build(void)
{
	struct fake_vm *f = fresh_memory();

	impostor.f = f;
	fake_init(f);
	f->vm.id = 1;
	f->vm.habits = RPROF_HABIT_SILENT_QUEUE | RPROF_HABIT_INLINE_HASHES;
	f->vm.ec_home = RPROF_EC_GLOBAL;
	f->vm.ec_at = ANCHOR(ec);
	f->vm.gc_count = ANCHOR(gc_count);
	f->vm.gc_flags = ANCHOR(gc_flags);
	f->vm.gc_reason = ANCHOR(gc_reason);
	f->vm.during_gc_mask = DURING_GC;
	build_thread(f);

	impostor.objects = fake_alloc(f, 0) + -fake_alloc(f, 0) % IMPOSTOR_PAGE;
	f->used = (impostor.objects - FAKE_BASE) / 8;
	build_symbols(f);
	build_values(f);
	build_call(f);
	fake_call(f, impostor.base_class, "main", 1);
	impostor_push(0, 0);

	/* The module must forget what it knew of these addresses, and finds only mapped pages. */
	anchors->gc_count++;
	anchors->gc_flags = 0;
}
