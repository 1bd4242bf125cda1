// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes a capture of the records from the module's rings. */
#include <rprof/value.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lib/hash.h"
#include "lib/pages.h"
#include "names/process.h"
#include "names/stacks.h"
#include "report/collect/collector.h"
#include "report/collect/native.h"
#include "report/collect/query.h"
#include "report/collect/weave.h"

#define MAX_RECORD \
	(RPROF_MAX_SAMPLE_HEAD + 8 * (RPROF_MAX_FRAMES + 1) + RPROF_MAX_LABELS + RPROF_MAX_VALUES)

/* How long a sample waits for the next look at a starting Ruby, which may have ended instead. */
#define MAX_LOOK_NS (2 * NSEC_PER_SEC)

/* What the names and stacks of an application's first second take. */
#define FIRST_BYTES (384 << 10)

/* Beyond this many, threads are forgotten, and defined again when they next appear. */
#define MAX_KNOWN_THREADS 16384

/* With a tid of all ones, an entry only notes that its process has been written. */
struct thread_key {
	uint32_t cookie, vm, tid;
};

struct thread {
	struct thread_key key;
	uint32_t id;
	UT_hash_handle hh;
	size_t name_len;
	__u64 name[]; /* padded with zeroes, as in a sample */
};

void collector_begin(struct collector *collector, const struct rprof_plan *plan, int fd)
{
	struct timespec today;

	collector->plan = *plan;
	collector->writer = capture_writer_new(fd, plan->session);
	collector->stacks = stacks_new(collector->writer);
	collector->stream = xzalloc(MAX_RECORD);
	clock_gettime(CLOCK_REALTIME, &today);
	capture_start(collector->writer, now_ns(), today.tv_sec * NSEC_PER_SEC + today.tv_nsec);
	collector->lanes.native = plan->native;
	if (plan->native)
		collector->loom = loom_new(collector->writer, collector->stacks);
	pages_prepare_heap(FIRST_BYTES);
}

const struct literals *collector_binary(const struct collector *collector, uint32_t vm)
{
	return vm && vm <= collector->nr_vms ? literals_of(collector->vms[vm - 1]) : NULL;
}

static void forget_thread(struct collector *collector, struct thread *thread)
{
	HASH_DEL(collector->threads, thread);
	free(thread);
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
	struct thread *thread = xzalloc(sizeof(*thread) + 8 * RPROF_WORDS(name.len));

	thread->key = key;
	thread->name_len = name.len;
	memcpy(thread->name, name.data, name.len);
	HASH_ADD(hh, collector->threads, key, sizeof(key), thread);
	return thread;
}

static inline bool has_name(const struct thread *thread, struct capture_text name)
{
	return thread->name_len == name.len && !memcmp(thread->name, name.data, name.len);
}

static bool take_process(struct collector *collector, const struct rprof_process *process)
{
	if (process->record.size < sizeof(*process) || process->command_len > RPROF_MAX_COMMAND ||
	    process->record.size != sizeof(*process) + 8 * RPROF_WORDS(process->command_len))
		return false;
	collector->process = collector->process ?: xzalloc(sizeof(*process) + RPROF_MAX_COMMAND);
	memcpy(collector->process, process, process->record.size);
	return true;
}

static void define_process(struct collector *collector, const struct note *note,
			   const char *version)
{
	if (collector->process && collector->process->cookie == note->cookie)
		process_define_from(collector->writer, note->pid, version, collector->process);
	else
		process_define(collector->writer, note->pid, version);
}

static struct thread *look_up_thread(struct collector *collector, const struct note *note,
				     struct capture_text name)
{
	const struct thread_key key = { note->cookie, note->vm, note->tid };
	const struct thread_key process = { note->cookie, note->vm, UINT32_MAX };
	struct thread *thread = find_thread(collector, key);
	const struct literals *binary;

	if (thread && !name.data)
		return thread;
	name.data = name.data ?: "";
	if (thread && has_name(thread, name))
		return thread;

	if (thread)
		forget_thread(collector, thread);
	if (HASH_COUNT(collector->threads) >= MAX_KNOWN_THREADS) {
		while (collector->threads)
			forget_thread(collector, collector->threads);
	}
	binary = collector_binary(collector, note->vm);
	if (binary && !find_thread(collector, process)) {
		add_thread(collector, process, (struct capture_text){ "", 0 });
		define_process(collector, note, binary->binary.version);
	}

	thread = add_thread(collector, key, name);
	thread->id = capture_thread(collector->writer, note->pid, note->tid, name);
	return thread;
}

uint32_t collector_thread(struct collector *collector, const struct note *note,
			  struct capture_text name)
{
	collector->last_thread = look_up_thread(collector, note, name);
	return collector->last_thread->id;
}

static inline bool is_of_thread(const struct rprof_sample *sample, const struct thread *thread)
{
	if (!thread || thread->key.tid != sample->tid || thread->key.cookie != sample->cookie ||
	    thread->key.vm != sample->vm || thread->name_len != sample->name_len)
		return false;
	for (size_t i = 0; 8 * i < thread->name_len; i++)
		if (thread->name[i] != sample->words[i])
			return false;
	return true;
}

static inline size_t size_before_values(const struct rprof_sample *sample)
{
	return (const char *)sample_labels(sample) - (const char *)sample + sample->labels_size;
}

static inline bool has_whole_labels(const struct rprof_sample *sample)
{
	return sample->labels_size >= sizeof(struct rprof_labels) &&
	       sample->labels_size <= RPROF_MAX_LABELS &&
	       sample->labels_size == rprof_labels_size(sample_labels(sample));
}

static inline bool is_well_formed(const struct collector *collector,
				  const struct rprof_sample *sample, size_t values_at)
{
	return sample->event < collector->nr_tracks &&
	       (collector->loom ? sample->nr_kernel <= RPROF_MAX_KERNEL :
				  !sample->nr_kernel && !sample->nr_native) &&
	       sample->record.size >= values_at &&
	       (!sample->labels_size || sample->labels != RPROF_LABELS_OWN ||
		has_whole_labels(sample));
}

/*
 * Returns where the values begin in @sample, or 0 if it is malformed. *@lane then has all of it, unless
 * it is bare.
 */
static inline size_t restore(struct collector *collector, const struct rprof_sample *sample,
			     struct lane **lane)
{
	size_t values_at;

	if (sample->record.size < sizeof(*sample))
		return 0;
	values_at = size_before_values(sample);
	if (!is_well_formed(collector, sample, values_at))
		return 0;
	*lane = sample->bare ? NULL : lanes_take(&collector->lanes, sample);
	return *lane || sample->bare ? values_at : 0;
}

static inline uint32_t stack_of(struct collector *collector, struct lane *lane,
				const struct rprof_sample *sample)
{
	return collector->loom ? weave(collector->loom, lane, sample) :
				 stacks_of_path(collector->stacks, &lane->ruby);
}

uint32_t collector_mark(struct collector *collector, enum rprof_mark mark)
{
	union {
		struct rprof_sample sample;
		char room[sizeof(struct rprof_sample) + sizeof(__u64)];
	} made = { .sample = { .nr_frames = mark != RPROF_MARK_NONE, .whole = true } };

	made.sample.words[0] = mark;
	return stack_of(collector, lanes_take(&collector->lanes, &made.sample), &made.sample);
}

static inline void label(struct collector *collector, struct lane *lane,
			 const struct rprof_sample *sample, struct note *note)
{
	const bool kept = sample->labels != RPROF_LABELS_OWN;

	note->labels = kept ? lane->labels : sample_labels(sample);
	note->edition = kept ? lane->edition : 0;
	if (kept && lane->request && !lane->request->over) {
		note->request = lane->request;
		numbered_seen(note->request, note->time_ns, note->labels);
		return;
	}
	if (note->labels->key)
		note->request = numbering_find(&collector->contexts.numbering, note->cookie,
					       note->time_ns, note->labels);
	if (kept) {
		numbered_put(lane->request);
		lane->request = numbered_get(note->request);
	}
}

/* @lane is NULL for a bare one. The sample's values begin @values_at bytes into it. */
static inline __attribute__((always_inline)) void take_note(struct collector *collector,
							    struct lane *lane,
							    const struct rprof_sample *sample,
							    size_t values_at, struct note *note)
{
	/* If a member were left out, GCC would first clear them all, in a loop. */
	*note = (struct note){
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
		.bare = !lane,
		.surveyed = false,
		.thread = 0,
		.stack = 0,
		.values = (char *)sample + values_at,
		.values_size = lane ? sample->record.size - values_at : 0,
		.serial = 0,
		.labels = NULL,
		.edition = 0,
		.request = NULL,
	};
	if (!lane)
		return;
	note->stack = stack_of(collector, lane, sample);
	if (is_of_thread(sample, collector->last_thread))
		note->thread = collector->last_thread->id;
	else
		note->thread = collector_thread(collector, note,
						(struct capture_text){ (const char *)sample->words,
								       sample->name_len });
	if (sample->labels_size || sample->labels)
		label(collector, lane, sample, note);
}

static bool is_for_treatment(const struct treatment *treatment, const struct note *note)
{
	return treatment->take && (treatment->takes_points || note->role != RPROF_ROLE_POINT);
}

/* Of a process that was seen in Ruby's start: whether the next look may show that this is too. */
static bool awaits_look(const struct collector *collector, const struct rprof_sample *sample)
{
	const uint64_t starting_ns = query_starting(sample->pid, sample->cookie);

	return starting_ns && sample->time_ns > starting_ns && sample->role == RPROF_ROLE_POINT &&
	       !(collector->step.flags & (RPROF_STEP_SETTLE | RPROF_STEP_LAST)) &&
	       now_ns() - sample->time_ns < MAX_LOOK_NS &&
	       !query_about(RPROF_QUERY_RUNNING, 0, sample->cookie);
}

/* The sample is of a process that was not attached yet. */
static bool is_wanted_now(struct collector *collector, const struct rprof_sample *sample)
{
	enum rprof_verdict verdict = query_about(RPROF_QUERY_WANTED, sample->pid, sample->cookie);

	if (verdict == RPROF_YES && awaits_look(collector, sample))
		verdict = RPROF_LATER;
	if (verdict == RPROF_LATER) {
		if (!collector->undecided.out)
			text_stream_open(&collector->undecided);
		fwrite(sample, sample->record.size, 1, collector->undecided.out);
	}
	return verdict == RPROF_YES;
}

/* The module could not know yet what the process was doing, but rprofctl may by now. */
static __attribute__((noinline)) struct lane *lane_of_unattached(struct collector *collector,
								 struct lane *lane,
								 const struct rprof_sample *sample)
{
	const size_t size = size_before_values(sample);
	struct rprof_sample *copy;

	if (sample->bare || sample->lane || sample->nr_frames != 1 ||
	    sample->time_ns > query_starting(sample->pid, sample->cookie))
		return lane;
	copy = memcpy(xzalloc(size), sample, size);
	*(__u64 *)sample_frames(copy) = RPROF_MARK_STARTING;
	lane = lanes_take(&collector->lanes, copy);
	free(copy);
	return lane;
}

static bool add_sample(struct collector *collector, const struct rprof_sample *sample)
{
	struct lane *lane;
	const size_t values_at = restore(collector, sample, &lane);
	struct track *track;
	struct note note;

	if (!values_at)
		return false;
	if (sample->time_ns > collector->step.until_ns)
		return true;
	if (!sample->vm) {
		if (!is_wanted_now(collector, sample))
			return true;
		lane = lane_of_unattached(collector, lane, sample);
	}

	track = collector->tracks + sample->event;
	take_note(collector, lane, sample, values_at, &note);
	if (is_for_treatment(track->treatment, &note))
		note_order_add(&collector->order, &note);
	else if (!note.bare && note.weight >= track->plan.slower_than_ns)
		track_write(track, &note, note.time_ns, note.weight);
	return true;
}

static inline bool take_record(struct collector *collector, const struct rprof_record *record)
{
	if (record->type == RPROF_RECORD_SAMPLE)
		return add_sample(collector, (const void *)record);
	if (record->type == RPROF_RECORD_PROCESS)
		return take_process(collector, (const void *)record);
	return stacks_define(collector->stacks, record);
}

/* Takes the records that are whole, and returns their size. */
static size_t take_records(struct collector *collector, const char *bytes, size_t len)
{
	const char *at = bytes, *const end = bytes + len;

	if (collector->loom)
		native_foresee(collector->writer, bytes, len);
	while (at < end) {
		const struct rprof_record *record = (const void *)at;
		const size_t size = record->size;

		if (size > (size_t)(end - at) && size <= MAX_RECORD && !(size % 8))
			break;
		if (size > MAX_RECORD || size % 8 || !take_record(collector, record)) {
			collector->garbled = true;
			break;
		}
		at += size;
	}
	return at - bytes;
}

/* Adds to the record that earlier bytes began. Returns how many bytes were its. */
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

/* Records are read where they lie. The bytes are whole words, so they never split a header. */
void collector_take(struct collector *collector, const char *bytes, size_t len)
{
	size_t at = 0;

	collector->garbled |= (len | (uintptr_t)bytes) % 8;
	if (!collector->garbled && collector->stream_len)
		at = continue_record(collector, bytes, len);
	if (!collector->garbled)
		at += take_records(collector, bytes + at, len - at);
	if (!collector->garbled && at < len) {
		collector->stream_len = len - at;
		memcpy(collector->stream, bytes + at, len - at);
	}
}

/* Reports scale by this time, so it has no part of arming or disarming, which can take seconds. */
static void state_recording(struct collector *collector, uint32_t event, uint64_t stopped_ns)
{
	const uint64_t started_ns = collector->step.started_ns;
	uint32_t *stated = stopped_ns ? &collector->stopped : &collector->begun;

	if (!((collector->stopped | *stated) & 1U << event))
		capture_recording(collector->writer, event, started_ns, stopped_ns);
	*stated |= 1U << event;
}

static void take_surveyed(struct track *track, struct rprof_who who, struct rprof_sample *sample,
			  bool late)
{
	struct lane *lane;
	struct note note;

	/* The inspector speaks only of the process and the event that it was asked about. */
	sample->pid = who.pid;
	sample->cookie = who.cookie;
	sample->vm = who.vm;
	sample->event = track->index;
	if (sample->record.size < sizeof(*sample) || sample->nr_kernel || sample->lane ||
	    sample->kept_frames || sample->kept_native || sample->labels ||
	    !restore(track->collector, sample, &lane))
		return;
	take_note(track->collector, lane, sample, size_before_values(sample), &note);
	note.surveyed = true;
	if (!late)
		note_order_add(&track->collector->order, &note);
	else if (note.role == RPROF_ROLE_BEGIN || note.role == RPROF_ROLE_IF_QUEUED)
		track->treatment->take(track, &note);
}

void collector_survey(struct track *track, struct rprof_who who, int fd, bool late)
{
	struct rprof_record *record = xreallocarray(NULL, 1, MAX_RECORD);
	FILE *in = fdopen(fd, "r");

	if (in)
		rewind(in);
	while (in && fread(record, sizeof(*record), 1, in) && record->size > sizeof(*record) &&
	       record->size <= MAX_RECORD &&
	       fread(record + 1, record->size - sizeof(*record), 1, in)) {
		if (record->type == RPROF_RECORD_SAMPLE)
			take_surveyed(track, who, (struct rprof_sample *)record, late);
		else
			stacks_define(track->collector->stacks, record);
	}
	if (in)
		fclose(in);
	free(record);
}

void collector_step(struct collector *collector, uint64_t time_ns)
{
	const struct rprof_step *step = &collector->step;
	const bool last = step->flags & RPROF_STEP_LAST;
	uint64_t whole_ns = time_ns, named_ns;

	collector->garbled |= collector->stream_len;
	if (collector->garbled)
		return;
	if (time_ns && collector->undecided.out) {
		char *bytes = text_stream_close(&collector->undecided);

		collector->undecided.out = NULL;
		take_records(collector, bytes, collector->undecided.len);
		free(bytes);
	}
	for (uint32_t i = 0; i < collector->nr_tracks; i++)
		state_recording(collector, i, step->removed & 1U << i ? time_ns : 0);
	note_order_release(&collector->order, time_ns, collector->tracks);

	for (struct track *t = collector->tracks; t < collector->tracks + collector->nr_tracks;
	     t++) {
		if (step->flags & RPROF_STEP_SETTLE && t->treatment->settle)
			t->treatment->settle(t, time_ns, last);
		if (last)
			state_recording(collector, t->index, time_ns);
		if (step->flags & RPROF_STEP_SYNC && t->treatment->catch_up) {
			const uint64_t own_ns = t->treatment->catch_up(t, time_ns);

			whole_ns = own_ns < whole_ns ? own_ns : whole_ns;
		}
	}
	named_ns = contexts_catch_up(&collector->contexts, time_ns,
				     step->flags & (RPROF_STEP_SETTLE | RPROF_STEP_LAST) ||
					     (time_ns && collector->plan.watched));
	if (step->flags & RPROF_STEP_SYNC)
		capture_sync(collector->writer, named_ns < whole_ns ? named_ns : whole_ns);
}
