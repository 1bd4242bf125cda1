// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The amounts and fields of a group, for the formats that descend from Go's profiles. */
#include "report/export/columns.h"

/* The names are those of Go's profiles, which viewers know. */
size_t event_columns(const struct profile *profile, uint32_t event, const char *name, bool alone,
		     struct column *out)
{
	const struct capture_event *definition = &profile->capture.events[event];
	struct column *next = out;

	if (capture_event_is(definition, "alloc")) {
		if (profile->selection.live && !strcmp(name, "alloc"))
			name = "inuse";
		if (definition->unit != CAPTURE_UNIT_BYTES)
			*next++ =
				(struct column){ event, MEASURE_WEIGHT, name, "_objects", "count" };
		*next++ = (struct column){ event, MEASURE_BYTES, name, "_space", "bytes" };
	} else if (definition->unit == CAPTURE_UNIT_BYTES) {
		*next++ = (struct column){ event, MEASURE_WEIGHT, name, "_space", "bytes" };
	} else if (definition->unit == CAPTURE_UNIT_NS) {
		*next++ = (struct column){ event, MEASURE_SAMPLES, alone ? "" : name,
					   alone ? "samples" : "_samples", "count" };
		*next++ = (struct column){ event, MEASURE_WEIGHT, name, "", "nanoseconds" };
	} else {
		*next++ = (struct column){ event, MEASURE_WEIGHT, name, "", "count" };
	}
	return next - out;
}

int64_t column_value(const struct column *column, const struct group *group)
{
	const uint64_t amounts[] = {
		[MEASURE_SAMPLES] = group->samples,
		[MEASURE_WEIGHT] = group->weight,
		[MEASURE_BYTES] = group->bytes,
	};

	return column->event == group->event ? as_signed(amounts[column->measure]) : 0;
}

static void add_field(struct group_fields *fields, const char *name, struct capture_value value)
{
	fields->names[fields->count] = name;
	fields->values[fields->count++] = value;
}

void group_fields(const struct profile *profile, const struct group *group,
		  struct group_fields *out)
{
	const struct capture_event *event = &profile->capture.events[group->event];
	struct capture_value values[CAPTURE_MAX_FIELDS];
	const uint32_t nr_values = capture_values(group->values, values);

	out->count = 0;
	for (uint32_t i = 0; i < nr_values; i++) {
		if (values[i].kind != CAPTURE_NIL)
			add_field(out, event->fields[i].data, values[i]);
	}
	context_fields(event, group->context, &out->context);
	for (uint32_t i = 0; i < out->context.count; i++)
		add_field(out, out->context.names[i], out->context.values[i]);
}

/* A stack of its own, since few viewers show comments. Each record has its event's own weight. */
char *loss_group(const struct profile *profile, uint32_t loss, struct group *group)
{
	const struct capture *capture = &profile->capture;
	const struct pair key = profile->losses.keys.pairs[loss];

	*group = (struct group){ .event = key.first,
				 .samples = profile->losses.amounts[loss].samples };
	if (__builtin_mul_overflow(group->samples, capture->events[key.first].weight,
				   &group->weight))
		group->weight = UINT64_MAX;
	return xasprintf("(lost: %s)", capture->reasons[key.second].data);
}

uint64_t profile_unix_ns(const struct profile *profile)
{
	const struct capture *capture = &profile->capture;

	if (!capture->start_unix_ns)
		return 0;
	return capture->start_unix_ns + (profile->from_ns - capture->start_ns);
}
