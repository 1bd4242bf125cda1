// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads a T_DATA. Only its mark function knows what it holds, so the types of Ruby's own that hold
 * most are modelled here, and the others are scanned.
 */
#include "inspect/heap/blocks.h"
#include "inspect/heap/names.h"
#include "inspect/heap/object.h"
#include "inspect/heap/stack.h"
#include "inspect/heap/variables.h"

/* include/ruby/internal/core/rtypeddata.h and rdata.h */
#define RDATA_DMARK 16 /* or its type */
#define RDATA_TYPED_FLAG 24
#define MAX_TYPED_FLAG 3
#define TYPED_FLAG_EMBEDDED 2
#define TYPE_DMARK 8
#define TYPE_FLAGS 64
#define RUBY_TYPED_DECL_MARKING FL_USER(2)
#define RUBY_REF_END (~0ULL)
/* The same from Ruby 4.0. */
#define RTYPEDDATA_TYPE 24
#define TYPE_EMBEDDED 1

/* vm_core.h: struct rb_captured_block, which starts a Proc and a Binding. */
#define BLOCK_EP 8
#define BLOCK_TYPE_IFUNC 1
#define BINDING_PATH 32

/* cont.c: a fiber's own object and its value lie within these. */
#define FIBER_HEAD_WORDS 4
/* thread_sync.c: struct rb_queue */
#define QUEUE_ITEMS 24
/* time.c: struct time_object, up to its zone. */
#define TIME_WORDS 5
/* vm.c: struct pin_array_list */
#define PIN_LIST_LEN 8
#define PIN_LIST_ARRAY 16

#define MAX_TYPE_NAME 128
/* More fields than a structure has. */
#define MAX_DECLARED 4096

/* Each returns the bytes of whatever the structure owns. */
typedef u64 data_model(struct heap *heap, u64 data);

struct data_type {
	u64 mark;
	bool declared; /* @mark is a list of offsets */
	data_model *model;
	bool has_messages; /* it is a Ractor */
	char name[];
};

struct data {
	const struct data_type *type; /* NULL for untyped data */
	u64 mark;
	u64 address;
	bool embedded;
};

static u64 read_proc(struct heap *heap, u64 block)
{
	const u64 code = peek(heap, block + heap->layout->proc_iseq);

	if (peek_int(heap, block + heap->layout->proc_type) > BLOCK_TYPE_IFUNC) {
		refer_if_live(heap, peek(heap, block), NULL);
		return 0;
	}
	put(&heap->name, "(closure");
	if ((live_flags(heap, code) & IMEMO_MASK) == IMEMO_ISEQ) {
		put(&heap->name, " at ");
		name_place(heap, code, 0);
	}
	put(&heap->name, ")");
	refer_env(heap, peek(heap, block + BLOCK_EP), buffer_take(&heap->name));
	refer_if_live(heap, peek(heap, block), "self");
	refer_if_live(heap, code, NULL);
	return 0;
}

static u64 read_binding(struct heap *heap, u64 binding)
{
	refer_if_live(heap, peek(heap, binding + BINDING_PATH), NULL);
	return read_proc(heap, binding);
}

static u64 read_method(struct heap *heap, u64 method)
{
	refer_if_live(heap, peek(heap, method), ".receiver");
	refer_words(heap, method + WORD, heap->series.method_words - 1, refer_if_live, NULL);
	return 0;
}

static void refer_fiber_object(struct heap *heap, u64 fiber)
{
	if (fiber)
		refer_words(heap, fiber, FIBER_HEAD_WORDS, refer_if_live, NULL);
}

/* The stack of a thread that lives is a root. */
static u64 read_thread(struct heap *heap, u64 thread)
{
	const struct rprof_layout *l = heap->layout;
	const u64 ec = peek(heap, thread + l->thread_ec);

	refer_words(heap, thread, l->thread_sizeof / WORD, refer_if_live, NULL);
	refer_fiber_object(heap, peek(heap, thread + l->thread_root_fiber));
	if (ec) {
		refer_fiber_object(heap, peek(heap, ec + l->ec_fiber));
		refer_storage(heap, ec);
	}
	return 0;
}

static u64 read_fiber(struct heap *heap, u64 fiber)
{
	const struct rprof_layout *l = heap->layout;
	const u64 ec = fiber + heap->fiber_ec;

	refer_fiber_object(heap, fiber);
	if (peek(heap, ec + l->ec_fiber) == fiber) {
		const u64 thread = peek(heap, ec + l->ec_thread);

		/* Even one that has ended; see cont_mark() in cont.c. */
		if (thread)
			refer_if_live(heap, peek(heap, thread + l->thread_self), "(thread)");
		refer_storage(heap, ec);
		refer_frames(heap, ec, "");
		if (peek(heap, ec + l->ec_stack))
			refer_native_stack(heap, ec, "(native stack)");
	}
	/* For the block of one that has not started. */
	block_scan(heap, fiber);
	return 0;
}

static u64 read_queue(struct heap *heap, u64 queue)
{
	refer_if_live(heap, peek(heap, queue + QUEUE_ITEMS), "(queue)");
	return 0;
}

static u64 read_time(struct heap *heap, u64 time)
{
	refer_words(heap, time, TIME_WORDS, refer_if_live, NULL);
	return 0;
}

static u64 read_pin_list(struct heap *heap, u64 list)
{
	const u64 len = peek(heap, list + PIN_LIST_LEN);

	refer(heap, peek(heap, list), NULL);
	refer_words(heap, peek(heap, list + PIN_LIST_ARRAY), len, refer_if_live, NULL);
	return len * WORD;
}

static u64 read_id_table(struct heap *heap, u64 table)
{
	refer_id_table(heap, table);
	return 0;
}

/*
 * weakmap.c: its structure is the address of a table, whose keys alone are weak. Each is the
 * address of a word that becomes Qundef with the key's death, and the entry stays for another GC.
 */
static u64 read_weak_key_map(struct heap *heap, u64 map)
{
	const u64 table = peek(heap, map);
	struct st_cursor at = {};

	while (st_table_next(&heap->reader, table, &at)) {
		const u64 key = peek(heap, at.key);

		if (!RUBY_IS_UNDEF(key))
			refer_if_live(heap, at.value, NULL);
	}
	return st_bytes(&heap->reader, table);
}

/* What these point to is weak, or is a root anyway. */
static u64 read_nothing(struct heap *heap, u64 data)
{
	return 0;
}

static const struct {
	const char *name;
	data_model *model;
} models[] = {
	{ "proc", read_proc },
	{ "binding", read_binding },
	{ "method", read_method },
	{ "VM/thread", read_thread },
	{ "fiber", read_fiber },
	{ "queue", read_queue },
	{ "sized_queue", read_queue },
	{ "Thread::Queue", read_queue },
	{ "Thread::SizedQueue", read_queue },
	{ "time", read_time },
	{ "set", read_set },
	{ "weakkeymap", read_weak_key_map },
	{ "VM/pin_array_list", read_pin_list },
	{ "VM/cc_table", read_call_caches },
	{ "VM/marked_id_table", read_id_table },
	{ "VM", read_nothing },
	{ "VM/concurrent_set", read_nothing },
	{ "VM/_id2ref_table", read_nothing },
	{ "mutex", read_nothing },
	{ "weakmap", read_nothing },
};

static const struct data_type *type_at(struct heap *heap, u64 address)
{
	struct data_type *type = memo_get(&heap->data_types, address);
	struct rprof_reader r = heap_aside(heap);
	char text[MAX_TYPE_NAME] = "";
	u64 start, len = 0;

	if (type)
		return type;
	start = rprof_word(&r, address);
	while (len < sizeof(text) && rprof_copy(r.memory, text + len, start + len, 1) && text[len])
		len++;

	type = memo_add(&heap->data_types, address, sizeof(*type) + len + 1);
	memcpy(type->name, text, len);
	type->mark = rprof_word(&r, address + TYPE_DMARK);
	type->declared = heap->series.declared_marking &&
			 rprof_word(&r, address + TYPE_FLAGS) & RUBY_TYPED_DECL_MARKING;
	/* An extension may use any name. */
	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		if (!strcmp(type->name, models[i].name) && is_in_vm_file(heap, address, PF_R))
			type->model = models[i].model;
	type->has_messages = !strcmp(type->name, "ractor") && is_in_vm_file(heap, address, PF_R);
	return type;
}

static struct data data_of(struct heap *heap, u64 object)
{
	const u64 flag = glance(heap, object + RDATA_TYPED_FLAG);
	struct data data = { .mark = glance(heap, object + RDATA_DMARK) };

	if (!heap->series.typed_data_flag && flag && flag <= MAX_TYPED_FLAG) {
		data.type = type_at(heap, data.mark);
		data.embedded = flag & TYPED_FLAG_EMBEDDED;
	} else if (heap->series.typed_data_flag && glance(heap, object) & FL_IS_TYPED_DATA) {
		const u64 type = glance(heap, object + RTYPEDDATA_TYPE);

		data.type = type_at(heap, type & ~TYPE_EMBEDDED);
		data.embedded = type & TYPE_EMBEDDED;
	}
	if (data.type)
		data.mark = data.type->mark;
	data.address = data.embedded ? object + RDATA_DATA : glance(heap, object + RDATA_DATA);
	return data;
}

static bool is_opaque(const struct data *data)
{
	return data->address && data->mark &&
	       !(data->type && (data->type->model || data->type->declared));
}

bool data_needs_scan(struct heap *heap, const struct object *object)
{
	const struct data data = data_of(heap, object->address);
	data_model *const model = data.type ? data.type->model : NULL;

	/* Nothing else points to the structures of the many Procs and Times. */
	if (!data.embedded && (!model || model == read_thread || model == read_fiber))
		block_claim(heap, data.address);
	return is_opaque(&data);
}

const char *data_type_name(struct heap *heap, u64 address)
{
	const struct data data = data_of(heap, address);

	return data.type ? data.type->name : NULL;
}

static void read_declared(struct heap *heap, const struct data *data)
{
	for (u64 i = 0; i < MAX_DECLARED && !heap->reader.failure; i++) {
		const u64 offset = peek(heap, data->mark + i * WORD);

		if (offset == RUBY_REF_END)
			break;
		refer_if_live(heap, peek(heap, data->address + offset), NULL);
	}
}

static u64 scan_data(struct heap *heap, const struct object *object, const struct data *data)
{
	u64 words = (object->slot_size - RDATA_DATA) / WORD;

	/* Some keep an object where the pointer to their structure belongs. */
	if (data->embedded || address_state(heap, data->address) == SLOT_LIVE) {
		refer_words(heap, object->address + RDATA_DATA, data->embedded ? words : 1,
			    refer_scanned, NULL);
		return data->embedded ? blocks_follow(heap, data->address, words) : 0;
	}
	words = block_scan(heap, data->address) / WORD;
	return blocks_follow(heap, data->address, words);
}

/*
 * A type's own size function cannot be run. For one that is scanned, the bytes are those of its
 * structure and of the blocks that this points to.
 */
u64 read_data(struct heap *heap, const struct object *object)
{
	const struct data data = data_of(heap, object->address);
	u64 bytes = data.embedded ? 0 : block_size(heap, data.address);

	if (data.type)
		tell_text(heap, "struct", LINE_DETAIL, data.type->name);
	if (heap->series.field_objects && data.type)
		refer(heap, peek(heap, object->address + RTYPEDDATA_FIELDS_OBJ), SILENT_EDGE);
	else if (has_generic_variables(heap, object->flags))
		bytes += refer_generic_variables(heap, object->address, object->flags);

	if (data.address && data.type && data.type->has_messages)
		refer_messages(heap, data.address);
	if (is_opaque(&data))
		bytes += scan_data(heap, object, &data);
	else if (data.address && data.type && data.type->model)
		bytes += data.type->model(heap, data.address);
	else if (data.address && data.mark)
		read_declared(heap, &data);
	return bytes;
}
