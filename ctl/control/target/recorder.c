// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A recorder is one event at work in one session: its state, its counts, and its way out. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "control/collect/collector.h"
#include "control/expr/decode.h"

void note_copy(struct note *to, const struct note *from)
{
	void *values = NULL;

	if (from->values_size)
		values = memcpy(xzalloc(from->values_size), from->values, from->values_size);
	free(to->values);
	*to = *from;
	to->values = values;
}

void note_free(struct note *note)
{
	free(note->values);
	*note = (struct note){ .bare = true };
}

void recorder_init(struct recorder *recorder, const struct event *event,
		   struct collector *collector)
{
	const char *fields[RPROF_MAX_OUTPUTS + 1];
	struct capture_event_spec spec = {
		.name = event->name,
		.type = event->type->name,
		.unit = event->type->lasts || event->slower_than_ns ? CAPTURE_UNIT_NS :
								      CAPTURE_UNIT_COUNT,
		.weight = event->type->ticks ? NSEC_PER_SEC / event->rate : 1,
		.fields = fields,
	};

	*recorder = (struct recorder){
		.event = event,
		.link = collector->targets->link,
		.collector = collector,
	};
	for (size_t i = 0; i < event->filter.nr_outputs; i++)
		fields[spec.nr_fields++] = event->filter.outputs[i];
	if (event->slower_than_ns)
		fields[spec.nr_fields++] = DURATION_FIELD;
	else if (event->type->serial)
		fields[spec.nr_fields++] = event->type->serial;
	capture_define_event(collector->writer, &spec);
}

void recorder_free(struct recorder *recorder)
{
	if (recorder->state)
		recorder->event->type->release(recorder);
	while (recorder->nr_notices)
		free(recorder->notices[--recorder->nr_notices]);
}

int recorder_arm(const struct recorder *recorder, const struct source *source)
{
	return link_arm(recorder->link, recorder->event->index, source);
}

/* Holds the literals of one record. */
struct literals {
	const struct binary *binary;
	char *texts[RPROF_MAX_OUTPUTS];
	size_t count;
};

static const char *read_literal(void *data, uint32_t offset, size_t len)
{
	struct literals *literals = data;
	const struct binary *binary = literals->binary;
	char *text;

	if (!binary || literals->count == ARRAY_SIZE(literals->texts))
		return NULL;
	text = xzalloc(len + 1);
	literals->texts[literals->count++] = text;
	return elf_file_read(binary->file, binary->rodata->p_vaddr + offset, text, len) == len ?
		       text :
		       NULL;
}

static void write_with_values(struct recorder *recorder, const struct note *note,
			      struct capture_sample *sample)
{
	struct literals literals = { .binary = targets_binary(recorder->collector->targets,
							      note->vm) };
	struct capture_value values[RPROF_MAX_OUTPUTS + 1];
	struct filter_values decoded;

	filter_decode(&decoded, note->values, note->values_size, read_literal, &literals);
	memcpy(values, decoded.values, decoded.count * sizeof(*values));
	sample->values = values;
	sample->nr_values = decoded.count;
	if (recorder->event->slower_than_ns && decoded.count == recorder->event->filter.nr_outputs)
		values[sample->nr_values++] = capture_integer(sample->weight);
	else if (note->serial && decoded.count == recorder->event->filter.nr_outputs)
		values[sample->nr_values++] = capture_integer(note->serial);
	capture_full_sample(recorder->collector->writer, sample);

	filter_values_free(&decoded);
	while (literals.count)
		free(literals.texts[--literals.count]);
}

void recorder_write(struct recorder *recorder, const struct note *note, uint64_t time_ns,
		    uint64_t weight)
{
	const struct event *event = recorder->event;
	struct capture_sample sample = {
		.event = event->index,
		.thread = note->thread,
		.stack = note->stack,
		.time_ns = time_ns,
		.weight = weight		     ?:
				  event->type->ticks ? NSEC_PER_SEC / event->rate :
						       1,
	};

	if (weight || note->values_size)
		write_with_values(recorder, note, &sample);
	else
		capture_sample(recorder->collector->writer, sample.event, time_ns, sample.thread,
			       sample.stack);
	recorder->records++;
}

void recorder_notice(struct recorder *recorder, const char *format, ...)
{
	const struct config *config = recorder->collector->targets->config;
	struct error notice;
	va_list args;

	va_start(args, format);
	vsnprintf(notice.text, sizeof(notice.text), format, args);
	va_end(args);

	if (recorder->nr_notices == MAX_NOTICES)
		return;
	for (uint32_t i = 0; i < recorder->nr_notices; i++)
		if (!strcmp(recorder->notices[i], notice.text))
			return;
	if (recorder->nr_notices == MAX_NOTICES - 1)
		fail(&notice, "there are further notices, which are left out");

	recorder->notices[recorder->nr_notices++] = xstrdup(notice.text);
	capture_notice(recorder->collector->writer, recorder->event->index, now_ns(), notice.text);
	/* A reader of the stream shows it in its place among the events. */
	if (!config->background && !config->stream)
		say("%s: %s", recorder->event->name, notice.text);
}
