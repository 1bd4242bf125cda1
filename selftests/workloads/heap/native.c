// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An extension that keeps objects deep in malloc's blocks, and that asks malloc what it has. */
#include <malloc.h>
#include <ruby.h>

#define SLOTS 100

int mallctl(const char *name, void *old, size_t *old_len, void *new, size_t new_len)
	__attribute__((__weak__));

struct shelf {
	char padding[200];
	VALUE *slots;
};

static void mark_shelf(void *data)
{
	const struct shelf *shelf = data;

	if (shelf->slots)
		rb_gc_mark(shelf->slots[SLOTS - 1]);
}

static const rb_data_type_t shelf_type = { "shelf", { mark_shelf } };

static VALUE shelve(VALUE self, VALUE object)
{
	struct shelf *shelf;
	const VALUE wrapper = TypedData_Make_Struct(rb_cObject, struct shelf, &shelf_type, shelf);

	shelf->slots = calloc(SLOTS, sizeof(VALUE));
	shelf->slots[SLOTS - 1] = object;
	return wrapper;
}

/* Makes @count blocks, writes to all of them, and keeps one in @every. */
static VALUE scatter(VALUE self, VALUE count, VALUE size, VALUE every)
{
	void **blocks = calloc(NUM2LONG(count), sizeof(*blocks));

	for (long i = 0; i < NUM2LONG(count); i++)
		blocks[i] = memset(malloc(NUM2LONG(size)), 1, NUM2LONG(size));
	for (long i = 0; i < NUM2LONG(count); i++)
		if (i % NUM2LONG(every))
			free(blocks[i]);
	return Qnil;
}

static size_t jemalloc_stat(const char *name)
{
	size_t value = 1, len = sizeof(value);

	mallctl("epoch", NULL, NULL, &value, len);
	mallctl(name, &value, &len, NULL, 0);
	return value;
}

/* The bytes in use, and those that are free. */
static VALUE malloc_totals(VALUE self)
{
	size_t used, unused;

	if (mallctl) {
		used = jemalloc_stat("stats.allocated");
		/* 4096 stands for all arenas. */
		unused = jemalloc_stat("stats.active") - used +
			 jemalloc_stat("stats.arenas.4096.pdirty") * jemalloc_stat("arenas.page");
	} else {
		const struct mallinfo2 info = mallinfo2();

		used = info.uordblks + info.hblkhd;
		unused = info.fordblks;
	}
	return rb_assoc_new(SIZET2NUM(used), SIZET2NUM(unused));
}

void Init_native(void)
{
	rb_define_global_function("shelve", shelve, 1);
	rb_define_global_function("scatter", scatter, 3);
	rb_define_global_function("malloc_totals", malloc_totals, 0);
}
