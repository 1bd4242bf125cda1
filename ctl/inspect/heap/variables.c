// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Lists an object's instance variables; see variable.c and shape.c. */
#include "inspect/heap/blocks.h"
#include "inspect/heap/names.h"
#include "inspect/heap/variables.h"
#include "lib/array.h"
#include "lib/heap_format.h"

/* Far more than any class has. Those beyond it are listed without their names. */
#define MAX_NAMED 65536
/* At most. A chain of shapes that loops ends with the budget. */
#define READS_PER_SHAPE 4
/* Of Struct's subclasses, with what they include; and the end of a chain that loops. */
#define MAX_SUPERS 1000

/* shape.h */
#define SHAPE_IVAR 1

static struct name_list *new_names(struct memo *memo, u64 key, u64 count, size_t more_bytes)
{
	struct name_list *list;

	count = min_t(u64, count, MAX_NAMED);
	list = memo_add(memo, key, sizeof(*list) + count * sizeof(*list->names) + more_bytes);
	list->count = count;
	return list;
}

static const struct name_list *names_by_shape(struct heap *heap, u32 id)
{
	const struct rprof_layout *l = heap->layout;
	struct name_list *list = memo_get(&heap->variables, id);
	struct rprof_reader r = heap_aside(heap);

	if (list)
		return list;
	list = new_names(&heap->variables, id, rprof_shape_count(&r, rprof_shape_at(r.vm, id)), 0);
	r.budget = 2 * MAX_NAMED * READS_PER_SHAPE;
	for_each_shape(shape, &r, id) {
		const u32 index = rprof_shape_count(&r, shape) - 1;

		if (index < list->count && (u8)rprof_int(&r, shape + l->shape_kind) == SHAPE_IVAR)
			list->names[index] = symbol_name(heap, rprof_shape_name(&r, shape));
	}
	return list;
}

/* Up to Ruby 3.1 the class numbers them. From 3.0 its table points to the numbers. */
static const struct name_list *names_by_class(struct heap *heap, u64 class)
{
	struct name_list *list = memo_get(&heap->variables, class);
	struct rprof_reader r = heap_aside(heap);
	struct st_cursor at = {};
	u64 table;

	if (list)
		return list;
	table = rprof_word(&r, rprof_class_ext(&r, class_real(heap, class)) +
				       heap->layout->ext_ivar_indices);
	list = new_names(&heap->variables, class, table ? st_count(&r, table) : 0, 0);
	while (st_table_next(&r, table, &at)) {
		const u64 index = heap->layout->index_entry_index != RPROF_ABSENT ?
					  rprof_int(&r, at.value) :
					  at.value;

		if (index < list->count)
			list->names[index] = symbol_name(heap, rprof_id_serial(at.key));
	}
	return list;
}

static void visit_values(struct heap *heap, u64 values, u64 count, const struct name_list *list,
			 edge_visitor *visit)
{
	struct items items;
	const u64 *value;

	items_start(&items, &heap->reader, values, count, 1);
	for (u64 i = 0; (value = items_next(&items)); i++)
		visit(heap, *value, i < list->count ? list->names[i] : NULL);
}

static struct variables visit_table(struct heap *heap, u64 table, edge_visitor *visit)
{
	struct variables variables = { .bytes = st_bytes(&heap->reader, table) };
	struct st_cursor at = {};

	for (; st_table_next(&heap->reader, table, &at); variables.count++)
		visit(heap, at.value, symbol_name(heap, rprof_id_serial(at.key)));
	return variables;
}

/* Early releases of Ruby 3.2 use an rb_id_table. It has its items where the other has a count. */
static struct variables visit_complex(struct heap *heap, u64 table, edge_visitor *visit)
{
	struct variables variables = {};
	struct id_entries at = {};

	if (heap->series.complex_st_tables ||
	    (peek(heap, table) && !could_be_block(heap, peek(heap, table + ID_TABLE_ITEMS))))
		return visit_table(heap, table, visit);
	for (; id_entries_next(&heap->reader, table, &at); variables.count++)
		visit(heap, at.value, symbol_name(heap, at.serial));
	variables.bytes = id_table_bytes(&heap->reader, table);
	return variables;
}

/* @place is the values or, for a shape that is too complex, their table. */
static struct variables visit_shaped(struct heap *heap, u64 flags, u64 place, edge_visitor *visit)
{
	const u32 id = flags >> SHAPE_FLAG_SHIFT;
	const u64 shape = rprof_shape_at(&heap->ruby->vm, id);
	u32 capacity;
	struct variables variables;

	if (rprof_is_too_complex(&heap->reader, id))
		return visit_complex(heap, place, visit);
	capacity = peek_int(heap, shape + heap->layout->shape_capacity);
	variables.count = rprof_shape_count(&heap->reader, shape);
	variables.bytes = WORD * (heap->series.field_objects ? (u16)capacity : capacity);
	if (variables.count)
		visit_values(heap, place, variables.count, names_by_shape(heap, id), visit);
	return variables;
}

struct variables visit_object_variables(struct heap *heap, u64 object, u64 flags,
					edge_visitor *visit)
{
	const struct rprof_layout *l = heap->layout;
	bool embedded = rprof_is_embedded(l, flags);
	const u64 body = object + RBASIC_SIZEOF;
	struct variables variables;

	if (rprof_has_shapes(heap->layout)) {
		embedded = embedded &&
			   !rprof_is_too_complex(&heap->reader, flags >> SHAPE_FLAG_SHIFT);
		variables = visit_shaped(heap, flags, embedded ? body : peek(heap, body), visit);
	} else {
		variables.count = embedded ? ROBJECT_EMBED_LEN_MAX : peek_int(heap, body);
		variables.bytes = variables.count * WORD;
		visit_values(heap, embedded ? body : peek(heap, object + l->object_ivars),
			     variables.count, names_by_class(heap, heap->class), visit);
	}
	if (embedded)
		variables.bytes = 0;
	return variables;
}

struct variables visit_class_variables(struct heap *heap, u64 class, edge_visitor *visit)
{
	const struct rprof_layout *l = heap->layout;
	const u64 ext = rprof_class_ext(&heap->reader, class);

	if (heap->series.field_objects)
		return (struct variables){};
	if (rprof_has_shapes(heap->layout))
		return visit_shaped(heap, peek(heap, class), peek(heap, ext + l->ext_ivars), visit);
	return visit_table(heap, peek(heap, ext + l->ext_ivar_table), visit);
}

void generic_variables_load(struct heap *heap, u64 table)
{
	struct rprof_reader r = heap_aside(heap);
	struct st_cursor at = {};

	while (st_table_next(&r, table, &at)) {
		u32 count = heap->generic_owners.count;

		if (address_intern(&heap->generic_owners, at.key) == count)
			array_append(heap->generic_tables, count, at.value);
	}
}

u64 refer_generic_variables(struct heap *heap, u64 object, u64 flags)
{
	const u32 number = address_find(&heap->generic_owners, object);
	u64 table, count;

	if (number == ADDRESS_UNKNOWN) {
		heap->unknown = true;
		return 0;
	}
	table = heap->generic_tables[number];
	if (heap->series.field_objects) {
		refer(heap, table, SILENT_EDGE);
		return 0;
	}
	if (rprof_has_shapes(heap->layout) &&
	    rprof_is_too_complex(&heap->reader, flags >> SHAPE_FLAG_SHIFT))
		return visit_table(heap, peek(heap, table), refer).bytes;
	count = peek_int(heap, table);
	visit_values(heap, table + GEN_IVTBL_VALUES, count,
		     rprof_has_shapes(heap->layout) ?
			     names_by_shape(heap, flags >> SHAPE_FLAG_SHIFT) :
			     names_by_class(heap, heap->class),
		     refer);
	return GEN_IVTBL_VALUES + count * WORD;
}

static void note_members(struct heap *heap, u64 value, const char *name)
{
	if (name && !strcmp(name, "__members__"))
		heap->found = value;
}

/* The Array of Symbols; see struct_ivar_get() in struct.c. */
static u64 find_members(struct heap *heap, u64 class)
{
	heap->found = 0;
	for (int i = 0; i < MAX_SUPERS && class && !heap->found; i++) {
		if (!heap->series.field_objects) {
			visit_class_variables(heap, class, note_members);
		} else {
			const u64 fields = peek(heap, rprof_class_ext(&heap->reader, class) +
							      heap->layout->ext_fields_object);

			if (fields)
				visit_object_variables(heap, fields, peek(heap, fields),
						       note_members);
		}
		class = class_real(heap, rprof_class_super(&heap->reader, class));
	}
	return heap->found;
}

const struct name_list *struct_members(struct heap *heap, u64 class)
{
	const struct rprof_reader before = heap->reader;
	struct name_list *list = memo_get(&heap->members, class);
	u64 members, count = 0;
	const char *text;
	size_t len;

	if (list)
		return list;
	members = find_members(heap, class);
	for (; count < MAX_NAMED; count++) {
		const u64 symbol = rprof_array_at(&heap->reader, members, count);

		if (heap->reader.failure)
			break;
		put(&heap->name, ".");
		if (is_immediate(symbol))
			put(&heap->name,
			    symbol_name(heap, rprof_id_serial(symbol >> RUBY_SPECIAL_SHIFT)));
		else
			name_string(heap, peek(heap, symbol + RSYMBOL_FSTR));
		put_bytes(&heap->name, "", 1);
	}
	heap->reader = before;

	/* The texts follow the list, in one allocation. */
	len = heap->name.len;
	list = new_names(&heap->members, class, count, len);
	text = memcpy(list->names + count, buffer_take(&heap->name), len);
	for (u32 i = 0; i < count; i++, text += strlen(text) + 1)
		list->names[i] = text;
	return list;
}
