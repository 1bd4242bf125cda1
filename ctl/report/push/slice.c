// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes one interval as a capture, which defines only what its own samples use. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

#include "capture/writer.h"
#include "lib/array.h"
#include "report/push/slice.h"

/* A notice holds from then on, so each interval repeats the latest. */
#define MAX_NOTICES 100

/* Asked anew for each interval, since a machine's clock is often set after its services start. */
static uint64_t as_unix_ns(uint64_t time_ns)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec - now_ns() + time_ns;
}

struct slice *slice_new(const struct capture *capture, uint64_t from_ns)
{
	const int fd = memfd_create("rprof-interval", MFD_CLOEXEC);
	struct slice *slice;

	if (fd < 0)
		return NULL;
	slice = xzalloc(sizeof(*slice));
	slice->capture = capture;
	slice->fd = fd;
	slice->writer = capture_writer_new(fd, 0);
	slice->from_ns = from_ns;
	slice->unix_ns = as_unix_ns(from_ns);
	capture_start(slice->writer, from_ns, slice->unix_ns);
	capture_interval(slice->writer, capture->start_ns);
	return slice;
}

static void define_events(struct slice *slice)
{
	for (; slice->nr_events < slice->capture->nr_events; slice->nr_events++) {
		const struct capture_event *event = &slice->capture->events[slice->nr_events];
		const char *fields[CAPTURE_MAX_FIELDS];

		for (uint32_t i = 0; i < event->nr_fields; i++)
			fields[i] = event->fields[i].data;
		capture_define_event(slice->writer,
				     &(struct capture_event_spec){
					     event->name.data, event->type.data, event->unit,
					     event->weight, fields, event->nr_fields });
		if (event->filtered)
			capture_filter(slice->writer, slice->nr_events);
	}
}

/* Sets *@id to the number that @table gives @old, and returns whether it has yet to be defined. */
static bool is_new(struct pair_table *table, uint32_t old, uint32_t *id)
{
	const uint32_t known = table->count;

	*id = intern_pair(table, old, 0);
	return *id == known;
}

static uint32_t thread_id(struct slice *slice, uint32_t old)
{
	const struct capture_thread *thread = &slice->capture->threads[old];
	uint32_t id;

	if (is_new(&slice->threads, old, &id)) {
		capture_thread(slice->writer, thread->pid, thread->tid, thread->name);
		intern_pair(&slice->pids, thread->pid, 0);
	}
	return id;
}

static uint32_t function_id(struct slice *slice, const struct capture_function *function)
{
	if (function->kind == CAPTURE_NATIVE)
		return capture_native_function(slice->writer, function->part, function->label,
					       function->path);
	return capture_function(slice->writer, function->kind, function->label, function->path);
}

/* The session's frames are distinct, so the writer gives each the next id. */
static uint32_t frame_id(struct slice *slice, uint32_t old)
{
	const struct capture_function *function = capture_function_of(slice->capture, old);
	uint32_t id;

	if (is_new(&slice->frames, old, &id))
		capture_frame(slice->writer, function_id(slice, function),
			      slice->capture->frames[old].line);
	return id;
}

static uint32_t stack_id(struct slice *slice, uint32_t node)
{
	const struct pair *nodes = slice->capture->nodes.pairs;
	uint32_t *frames = NULL;
	uint32_t depth = 0, id;

	if (!is_new(&slice->stacks, node, &id))
		return id;
	for (; node != CAPTURE_ROOT; node = nodes[node].first)
		array_append(frames, depth, frame_id(slice, nodes[node].second));
	capture_stack(slice->writer, frames, depth, 0);
	free(frames);
	return id;
}

static void add_sample(struct slice *slice, const struct capture_entry *entry)
{
	struct capture_value values[CAPTURE_MAX_FIELDS];
	const struct capture_sample sample = {
		.event = entry->event,
		.thread = thread_id(slice, entry->thread),
		.stack = stack_id(slice, entry->node),
		.time_ns = entry->time_ns,
		.weight = entry->weight,
		.values = values,
		.nr_values = capture_values(entry->values, values),
	};

	capture_context(slice->writer, sample.thread, entry->context);
	if (sample.nr_values || sample.weight != slice->capture->events[sample.event].weight)
		capture_full_sample(slice->writer, &sample);
	else
		capture_sample(slice->writer, sample.event, sample.time_ns, sample.thread,
			       sample.stack);
}

void slice_add(struct slice *slice, const struct capture_entry *entry)
{
	define_events(slice);
	if (entry->lost)
		capture_lost(slice->writer, entry->event, entry->time_ns, entry->count,
			     slice->capture->reasons[entry->reason].data);
	else
		add_sample(slice, entry);
}

static void add_processes(struct slice *slice)
{
	const uint32_t sampled = slice->pids.count;

	for (uint32_t i = 0; i < slice->capture->nr_processes; i++) {
		const struct capture_process *process = &slice->capture->processes[i];

		if (intern_pair(&slice->pids, process->pid, 0) >= sampled)
			continue;
		capture_process(slice->writer, process->pid, process->command,
				process->ruby_version.data);
		if (process->container.data)
			capture_container(slice->writer, process->container.data);
	}
}

static void add_notices(struct slice *slice)
{
	const uint32_t count = slice->capture->nr_notices;

	for (uint32_t i = count > MAX_NOTICES ? count - MAX_NOTICES : 0; i < count; i++) {
		const struct capture_notice *notice = &slice->capture->notices[i];

		capture_notice(slice->writer, notice->event, notice->time_ns, notice->text.data);
	}
}

/* The first interval begins before the events are armed, and the last ends after they have gone. */
static void add_recordings(struct slice *slice, uint64_t to_ns)
{
	for (uint32_t i = 0; i < slice->nr_events; i++) {
		const struct capture_event *event = &slice->capture->events[i];
		const uint64_t from_ns = MIN(MAX(event->from_ns, slice->from_ns), to_ns);

		if (event->from_ns)
			capture_recording(slice->writer, i, from_ns,
					  MAX(from_ns, MIN(event->to_ns ?: to_ns, to_ns)));
	}
}

int slice_finish(struct slice *slice, uint64_t to_ns)
{
	define_events(slice);
	add_recordings(slice, to_ns);
	add_processes(slice);
	add_notices(slice);
	capture_end(slice->writer, to_ns);
	errno = -capture_flush(slice->writer);
	return errno ? -1 : 0;
}

void slice_free(struct slice *slice)
{
	if (!slice)
		return;
	capture_writer_free(slice->writer);
	close(slice->fd);
	pair_table_free(&slice->threads);
	pair_table_free(&slice->stacks);
	pair_table_free(&slice->frames);
	pair_table_free(&slice->pids);
	free(slice);
}

int slice_reopen(const struct slice *slice)
{
	lseek(slice->fd, 0, SEEK_SET);
	return dup(slice->fd);
}

int slice_read(const struct slice *slice, struct profile *profile, struct error *err)
{
	FILE *in = fdopen(slice_reopen(slice), "r");
	struct capture_reader *reader;
	int ret = -1;

	if (!in)
		return fail(err, "cannot read an interval back: %m; raise the limit on open files");
	profile->capture.naming = NAME_FOR_SUMS;
	reader = capture_reader_new(in, profile->name, &profile->capture, err);
	if (reader) {
		ret = profile_read(profile, reader, err) == CAPTURE_DAMAGED ? -1 : 0;
		capture_reader_free(reader);
	}
	fclose(in);
	return ret;
}
