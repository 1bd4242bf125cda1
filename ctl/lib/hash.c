// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The key of this process's hash tables. */
#include "lib/hash.h"

uint64_t hash_key;

static __attribute__((__constructor__)) void choose_key(void)
{
	hash_key = random_bits();
}
