// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Moves records from the module's rings into the capture. */
#include <rprof/value.h>
#include <stdlib.h>
#include <string.h>

#include "control/collect/collector.h"
#include "control/collect/container.h"
#include "control/collect/losses.h"
#include "inspect/stack/native.h"
#include "inspect/stack/stacks.h"
#include "lib/command.h"
#include "lib/hash.h"

#define MAX_RECORD (RPROF_MAX_SAMPLE_HEAD + 8 * (RPROF_MAX_FRAMES + 1) + RPROF_MAX_VALUES)

/* Beyond this many, threads are forgotten, and defined again when they next appear. */
#define MAX_KNOWN_THREADS 16384

/* With tid 0, an entry only notes that its process has been written. */
struct thread_key {
	uint32_t cookie, vm, tid;
};

struct thread {
	struct thread_key key;
	uint32_t id;
	UT_hash_handle hh;
	uint8_t name_len;
	char name[];
};

void collector_init(struct collector *collector, struct targets *targets,
		    struct capture_writer *writer)
{
	const struct config *config = targets->config;

	*collector = (struct collector){
		.targets = targets,
		.writer = writer,
		.stacks = stacks_new(writer),
		.succeeded_ns = NEVER,
		.until_ns = NEVER,
		.stream = xzalloc(MAX_RECORD),
	};
	for (uint32_t i = 0; i < config->nr_events; i++)
		recorder_init(&collector->recorders[i], &config->events[i], collector);
	targets->recorders = collector->recorders;
	roster_init(&targets->roster, collector->recorders, config->nr_events);
}

static void forget_thread(struct collector *collector, struct thread *thread)
{
	HASH_DEL(collector->threads, thread);
	free(thread);
}

static void forget_threads(struct collector *collector)
{
	while (collector->threads)
		forget_thread(collector, collector->threads);
}

void collector_free(struct collector *collector)
{
	for (uint32_t i = 0; i < RPROF_MAX_EVENTS; i++)
		recorder_free(&collector->recorders[i]);
	note_order_free(&collector->order);
	forget_threads(collector);
	stacks_free(collector->stacks);
	free(collector->stream);
}

void collector_process(struct capture_writer *writer, pid_t pid, const char *ruby_version)
{
	char *container = container_of_process(pid);
	char *command = command_of_process(pid);

	capture_process(writer, pid, (struct capture_text){ command, strlen(command) },
			ruby_version);
	if (container)
		capture_container(writer, container);
	free(container);
	free(command);
}

static struct thread *find_thread(const struct collector *collector, struct thread_key key)
{
	struct thread *thread;

	HASH_FIND(hh, collector->threads, &key, sizeof(key), thread);
	return thread;
}

static struct thread *add_thread(struct collector *collector, struct thread_key key,
				 struct capture_text name)
{
	struct thread *thread = xzalloc(sizeof(*thread) + name.len);

	thread->key = key;
	thread->name_len = name.len;
	memcpy(thread->name, name.data, name.len);
	HASH_ADD(hh, collector->threads, key, sizeof(key), thread);
	return thread;
}

uint32_t collector_thread(struct collector *collector, const struct note *note,
			  struct capture_text name)
{
	const struct thread_key key = { note->cookie, note->vm, note->tid };
	const struct thread_key process = { note->cookie, note->vm, 0 };
	struct thread *thread = find_thread(collector, key);

	if (thread && !name.data)
		return thread->id;
	name.data = name.data ?: "";
	if (thread && thread->name_len == name.len && !memcmp(thread->name, name.data, name.len))
		return thread->id;

	if (thread)
		forget_thread(collector, thread);
	if (HASH_COUNT(collector->threads) >= MAX_KNOWN_THREADS)
		forget_threads(collector);
	if (note->vm && !find_thread(collector, process)) {
		add_thread(collector, process, (struct capture_text){ "", 0 });
		collector_process(collector->writer, note->pid,
				  targets_ruby_version(collector->targets, note->vm));
	}

	thread = add_thread(collector, key, name);
	thread->id = capture_thread(collector->writer, note->pid, note->tid, name);
	return thread->id;
}

static size_t size_before_values(const struct rprof_sample *sample)
{
	return sizeof(*sample) +
	       8 * (RPROF_WORDS(sample->name_len) + sample->nr_native + sample->nr_frames);
}

static bool is_well_formed(const struct collector *collector, const struct rprof_sample *sample)
{
	return sample->record.size >= sizeof(*sample) &&
	       sample->event < collector->targets->config->nr_events &&
	       sample->nr_frames <= RPROF_MAX_FRAMES + 1 &&
	       sample->nr_native <= (collector->targets->native ? RPROF_MAX_NATIVE : 0) &&
	       sample->record.size >= size_before_values(sample);
}

static void translate(struct collector *collector, const struct rprof_sample *sample,
		      struct note *note)
{
	const __u64 *addresses = sample->words + RPROF_WORDS(sample->name_len);
	uint32_t native[RPROF_MAX_NATIVE];

	if (sample->nr_native)
		native_frames(collector->targets->native, sample, addresses, native);
	note->stack = stacks_id(collector->stacks, addresses + sample->nr_native, sample->nr_frames,
				native, sample->nr_native);
	note->thread = collector_thread(collector, note,
					(struct capture_text){ (const char *)sample->words,
							       sample->name_len });
	note->values = (char *)sample + size_before_values(sample);
	note->values_size = sample->record.size - size_before_values(sample);
}

static bool is_for_type(const struct event_type *type, const struct note *note)
{
	return type->take && (type->takes_points || note->role != RPROF_ROLE_POINT);
}

static bool add_sample(struct collector *collector, const struct rprof_sample *sample)
{
	struct recorder *recorder;
	struct note note;

	if (!is_well_formed(collector, sample))
		return false;
	if (sample->time_ns > collector->until_ns)
		return true;
	if (!sample->vm && !targets_wanted(collector->targets, sample->pid, sample->cookie))
		return true;

	note = (struct note){
		.time_ns = sample->time_ns,
		.weight = sample->weight,
		.key = sample->key,
		.sequence = sample->sequence,
		.pid = sample->pid,
		.tid = sample->tid,
		.cookie = sample->cookie,
		.vm = sample->vm,
		.event = sample->event,
		.role = sample->role,
		.bare = sample->bare,
	};
	if (!note.bare)
		translate(collector, sample, &note);

	recorder = &collector->recorders[note.event];
	if (is_for_type(recorder->event->type, &note))
		note_order_add(&collector->order, &note);
	else if (!note.bare && note.weight >= recorder->event->slower_than_ns)
		recorder_write(recorder, &note, note.time_ns, note.weight);
	return true;
}

/* Takes the records that are whole, and returns their size. */
static size_t take_records(struct collector *collector, const char *bytes, size_t len)
{
	size_t at = 0;

	while (at < len && !collector->garbled) {
		const struct rprof_record *record = (const void *)(bytes + at);

		if (record->size > MAX_RECORD || record->size % 8)
			collector->garbled = true;
		else if (record->size > len - at)
			break;
		else if (record->type == RPROF_RECORD_SAMPLE)
			collector->garbled = !add_sample(collector, (const void *)record);
		else
			collector->garbled = !stacks_define(collector->stacks, record);
		at += collector->garbled ? 0 : record->size;
	}
	return at;
}

/* Adds to the record that an earlier message began. Returns how many bytes were its. */
static size_t continue_record(struct collector *collector, const char *bytes, size_t len)
{
	const struct rprof_record *record = (const void *)collector->stream;
	const size_t missing = record->size - collector->stream_len;
	const size_t used = len < missing ? len : missing;

	memcpy(collector->stream + collector->stream_len, bytes, used);
	collector->stream_len += used;
	collector->stream_len -= take_records(collector, collector->stream, collector->stream_len);
	return used;
}

/* Records are read where they lie. A message has whole words, so it never splits a header. */
static void receive(const void *message, size_t len, void *data)
{
	struct collector *collector = data;
	const char *bytes = message;
	size_t at = 0;

	collector->garbled |= (len | (uintptr_t)bytes) % 8;
	if (!collector->garbled && collector->stream_len)
		at = continue_record(collector, bytes, len);
	at += take_records(collector, bytes + at, len - at);
	if (!collector->garbled && at < len) {
		collector->stream_len = len - at;
		memcpy(collector->stream, bytes + at, len - at);
	}
}

/* Reports scale by this time, so it has no part of arming or disarming, which can take seconds. */
static void state_recording(struct collector *collector, uint32_t event, uint64_t stopped_ns)
{
	const uint64_t started_ns = collector->targets->roster.started_ns;
	uint32_t *stated = stopped_ns ? &collector->stopped : &collector->begun;

	if (!((collector->stopped | *stated) & 1U << event))
		capture_recording(collector->writer, event, started_ns, stopped_ns);
	*stated |= 1U << event;
}

int collector_drain(struct collector *collector, const struct rprof_counters *counters,
		    uint64_t time_ns, struct error *err)
{
	const int ret = link_drain(collector->targets->link, receive, collector);

	if (ret)
		return fail(err, "cannot read from the module: %s; start a new session",
			    link_why(collector->targets->link, ret));
	if (collector->garbled || collector->stream_len)
		return fail(
			err,
			"the module sent a malformed record; build it and rprofctl from one tree");
	for (uint32_t i = 0; i < collector->targets->config->nr_events; i++) {
		losses_note(&collector->recorders[i], counters);
		state_recording(collector, i, counters->rulings.events[i].removed ? time_ns : 0);
	}
	note_order_release(&collector->order, time_ns, collector->recorders);
	return 0;
}

uint64_t collector_catch_up(struct collector *collector, uint64_t time_ns)
{
	uint64_t whole_ns = time_ns;

	for (uint32_t i = 0; i < collector->targets->config->nr_events; i++) {
		struct recorder *recorder = &collector->recorders[i];
		const struct event_type *type = recorder->event->type;
		const uint64_t own_ns = type->catch_up ? type->catch_up(recorder, time_ns) :
							 time_ns;

		if (own_ns < whole_ns)
			whole_ns = own_ns;
	}
	return whole_ns;
}

void collector_settle(struct collector *collector, uint64_t time_ns, bool last)
{
	for (uint32_t i = 0; i < collector->targets->config->nr_events; i++) {
		struct recorder *recorder = &collector->recorders[i];

		if (recorder->event->type->settle)
			recorder->event->type->settle(recorder, time_ns, last);
		if (last)
			state_recording(collector, i, time_ns);
	}
}
