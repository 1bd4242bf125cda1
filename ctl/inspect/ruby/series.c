// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How the heap differs between series of Ruby: each is the one before it, with its changes. */
#include "inspect/heap/cruby.h"
#include "inspect/ruby/series.h"
#include "inspect/layout/layout.h"

#define SERIES(major, minor) RUBY_SERIES(RUBY_VERSION(major, minor, 0))

static const unsigned int known[] = {
	SERIES(2, 6), SERIES(2, 7), SERIES(3, 0), SERIES(3, 1),
	SERIES(3, 2), SERIES(3, 3), SERIES(3, 4), SERIES(4, 0),
};

static const struct series oldest = {
	.page_shift = 14,
	.page_start = 24,
	.page_flags = 8,
	.hash_default = RHASH_OLD_IFNONE,
	.hash_pair_words = 3,
	.array_root_flag = FL_USER(5),
	.transient_array_flag = FL_USER(13),
	.struct_len_mask = FL_USER(3) - FL_USER(1),
};

static void advance(struct series *s)
{
	s->untested = s->number == SERIES(3, 0);
	switch (s->number) {
	case SERIES(2, 7):
		s->hash_default = RHASH_IFNONE;
		s->hash_pair_words = 2;
		break;
	case SERIES(3, 0):
		s->ractor_queue = 128;
		s->basket_size = 24;
		s->basket_type = 4;
		s->basket_message = 8;
		s->cache_counts = 1;
		break;
	case SERIES(3, 1):
		s->page_start = 32;
		s->page_flags = 12;
		s->sized_slots = true;
		break;
	case SERIES(3, 2):
		s->page_shift = 16;
		s->page_flags = 8;
		s->array_root_flag = FL_USER(12);
		s->cache_counts = 4;
		break;
	case SERIES(3, 3):
		s->page_flags = 12;
		s->hash_default = RHASH_INLINE_IFNONE;
		s->transient_array_flag = 0;
		s->struct_len_mask = FL_USER(8) - FL_USER(1);
		s->ractor_queue = 88;
		s->basket_size = 32;
		s->basket_type = 0;
		s->basket_message = 16;
		break;
	case SERIES(3, 4):
		s->page_start = 40;
		s->darray_pages = true;
		break;
	case SERIES(4, 0):
		s->ractor_queue = 96;
		s->field_objects = true;
		break;
	}
}

bool series_of(unsigned int version, struct series *series)
{
	*series = oldest;
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		series->number = known[i];
		advance(series);
		if (series->number == RUBY_SERIES(version))
			return true;
	}
	return false;
}
