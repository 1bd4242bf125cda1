// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The fields of struct rprof_layout, as a table. */
#include "inspect/layout/fields.h"

#define FIELD(field, ...) { .name = #field, offsetof(struct rprof_layout, field), __VA_ARGS__ },
#define ALWAYS(field, kind, ...) FIELD(field, FIELD_##kind, false, { __VA_ARGS__ })
#define MAYBE(field, kind, ...) FIELD(field, FIELD_##kind, true, { __VA_ARGS__ })

const struct field fields[NR_FIELDS] = {
#include <rprof/fields/all.h>
};
