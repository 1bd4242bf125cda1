// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Decodes and checks each type of record. */
#include <stdlib.h>
#include <sys/param.h>

#include "capture/label.h"
#include "capture/reader.h"
#include "lib/array.h"
#include "lib/command.h"

/* For a capture without sync records: a session drains its rings several times in this. */
#define USUAL_LOSS_MS 1000
/* More than the native frames with which a process or a thread starts. */
#define MAX_OUTER_FRAMES 64U

static uint32_t get_index(struct cursor *in, const struct id_map *map)
{
	const uint64_t id = get_uint(in);

	return id < map->count ? id : damaged(in, "an id is used before its definition");
}

static uint32_t get_id(struct cursor *in, const struct id_map *map)
{
	const uint32_t index = get_index(in, map);

	return in->damage ? 0 : map->ids[index];
}

static void define(struct id_map *map, uint32_t id)
{
	array_append(map->ids, map->count, id);
}

/* For a text that means nothing when it is absent. */
static struct capture_text or_empty(struct capture_text text)
{
	return text.data ? text : (struct capture_text){ "", 0 };
}

/* Whether the fields so far were sound, and a table of @count definitions may take another. */
static bool may_define(struct cursor *in, uint32_t count, uint32_t max)
{
	if (count >= max)
		damaged(in, "it has more definitions than a reader takes");
	return !in->damage;
}

/* An event that states no type is named after it, as in "uprobe:rb_yield". */
static struct capture_text type_in(struct capture_text name)
{
	const char *colon = memchr(name.data, ':', name.len);

	return (struct capture_text){ name.data, colon ? (size_t)(colon - name.data) : name.len };
}

static void read_event(struct capture_reader *reader, struct cursor *in)
{
	struct capture_text fields[CAPTURE_MAX_FIELDS];
	struct capture_event event = { .fields = fields };
	uint64_t unit;
	uint32_t id;

	event.name = or_empty(get_text(in));
	unit = get_uint(in);
	event.unit = unit <= CAPTURE_UNIT_BYTES ? unit : CAPTURE_UNIT_COUNT;
	event.weight = get_uint(in);
	if (in->at < in->end) {
		event.type = get_text(in);
		event.nr_fields = get_at_most(in, CAPTURE_MAX_FIELDS, "too many fields");
	}
	if (!event.type.data)
		event.type = type_in(event.name);
	for (uint32_t i = 0; i < event.nr_fields; i++)
		fields[i] = or_empty(get_text(in));

	if (!may_define(in, reader->events.count, CAPTURE_MAX_EVENTS) ||
	    !may_define(in, reader->capture->nr_events, CAPTURE_MAX_EVENTS))
		return;
	reader->weights[reader->events.count] = event.weight;
	id = capture_add_event(reader->capture, &event, reader->earlier_events);
	reader->capture->events[id].filtered = false;
	reader->capture->events[id].from_ns = 0;
	reader->capture->events[id].to_ns = 0;
	define(&reader->events, id);
}

static void read_recording(struct capture_reader *reader, struct cursor *in)
{
	const uint32_t event = get_id(in, &reader->events);
	const uint64_t from_ns = get_uint(in);
	const uint64_t to_ns = get_uint(in);

	if (in->damage)
		return;
	reader->capture->events[event].from_ns = from_ns;
	reader->capture->events[event].to_ns = to_ns;
}

static void read_filter(struct capture_reader *reader, struct cursor *in)
{
	const uint32_t event = get_id(in, &reader->events);

	if (!in->damage)
		reader->capture->events[event].filtered = true;
}

static void read_thread(struct capture_reader *reader, struct cursor *in)
{
	struct capture_thread thread;

	thread.pid = get_u32(in);
	thread.tid = get_u32(in);
	thread.name = get_text(in);
	if (may_define(in, reader->capture->nr_threads, CAPTURE_MAX_IDS) &&
	    may_define(in, reader->threads.count, CAPTURE_MAX_IDS))
		define(&reader->threads, capture_add_thread(reader->capture, thread));
}

static void read_function(struct capture_reader *reader, struct cursor *in)
{
	const uint64_t kind = get_uint(in);
	/* A later release may have more kinds, and more parts. */
	struct capture_function function = { .kind = kind < CAPTURE_UNKNOWN ? kind :
									      CAPTURE_UNKNOWN };

	function.label = or_empty(get_text(in));
	function.path = get_text(in);
	if (kind == CAPTURE_NATIVE && in->at < in->end) {
		const uint64_t part = get_uint(in);

		function.part = part <= CAPTURE_PART_INTERPRETER ? part : CAPTURE_PART_OTHER;
	}
	if (may_define(in, reader->functions.count, CAPTURE_MAX_IDS))
		define(&reader->functions, label_add_function(reader->capture, function));
}

static void read_frame(struct capture_reader *reader, struct cursor *in)
{
	const uint32_t function = get_id(in, &reader->functions);
	const int32_t line = unzigzag(get_u32(in));
	struct capture *capture = reader->capture;
	uint32_t frame;

	if (!may_define(in, reader->frames.count, CAPTURE_MAX_IDS))
		return;
	frame = capture_add_frame(capture, function, line);
	define(&reader->frames, frame);
	define(&reader->tops,
	       label_may_be_top(capture, &capture->functions[function]) ? CAPTURE_NONE : frame);
}

/*
 * The file's frame @index, inside the first @depth of the last stack. A <main> is the script's own
 * unless another file's code lies outermost.
 */
static uint32_t top_frame(struct capture_reader *reader, uint32_t index, uint32_t depth)
{
	struct capture *capture = reader->capture;
	const uint32_t frame = reader->frames.ids[index];
	uint32_t *top = &reader->tops.ids[index];

	for (uint32_t i = 1; *top != frame && i <= MIN(depth, MAX_OUTER_FRAMES); i++) {
		const struct capture_function *outer = capture_function_of(
			capture, capture->nodes.pairs[reader->last_stack[i]].second);

		if (outer->kind != CAPTURE_RUBY)
			continue;
		if (outer->path.data == capture_function_of(capture, frame)->path.data)
			break;
		if (*top == CAPTURE_NONE)
			*top = label_add_top(capture, frame);
		return *top;
	}
	return frame;
}

static void read_stack(struct capture_reader *reader, struct cursor *in)
{
	struct pair_table *nodes = &reader->capture->nodes;
	uint32_t *stack = reader->last_stack;
	uint32_t depth, count;

	depth = get_at_most(in, reader->last_depth, "a stack shares frames that do not exist");
	count = get_at_most(in, CAPTURE_MAX_STORED_DEPTH - depth, "a stack is too deep");
	for (; count; count--, depth++) {
		const uint32_t index = get_index(in, &reader->frames);

		if (!may_define(in, nodes->count, CAPTURE_MAX_IDS))
			return;
		stack[depth + 1] =
			intern_pair(nodes, stack[depth], top_frame(reader, index, depth));
	}
	reader->last_depth = depth;
	if (may_define(in, reader->stacks.count, CAPTURE_MAX_IDS))
		define(&reader->stacks, stack[depth]);
}

static void read_branch(struct capture_reader *reader, struct cursor *in)
{
	struct pair_table *nodes = &reader->capture->nodes;
	const uint32_t base =
		get_at_most(in, reader->nr_twigs, "a stack shares frames that do not exist");
	struct pair twig = { reader->last_stack[0], 0 };
	uint32_t count;

	if (base)
		twig = reader->twigs[base - 1];
	count = get_at_most(in, CAPTURE_MAX_STORED_DEPTH - twig.second, "a stack is too deep");
	for (; count; count--) {
		const uint32_t frame = get_id(in, &reader->frames);

		if (!may_define(in, MAX(nodes->count, reader->nr_twigs), CAPTURE_MAX_IDS))
			return;
		twig = (struct pair){ intern_pair(nodes, twig.first, frame), twig.second + 1 };
		array_append(reader->twigs, reader->nr_twigs, twig);
	}
	if (may_define(in, reader->stacks.count, CAPTURE_MAX_IDS))
		define(&reader->stacks, twig.first);
}

/* Whoever wrote the capture, no report gets to see a password. */
static struct capture_text redact(struct capture *capture, struct capture_text command)
{
	char *safe = command.data ? command_redact(command.data, command.len) : NULL;

	command = capture_keep(capture, capture_string(safe));
	free(safe);
	return command;
}

static void read_process(struct capture_reader *reader, struct cursor *in)
{
	struct capture *capture = reader->capture;
	struct capture_process process = {};
	uint32_t known = capture->pids.count, at;

	process.pid = get_u32(in);
	process.command = get_text(in);
	process.ruby_version = get_text(in);
	if (!may_define(in, capture->nr_processes, CAPTURE_MAX_IDS))
		return;
	process.command = redact(capture, process.command);
	process.ruby_version = capture_keep(capture, process.ruby_version);
	at = address_intern(&capture->pids, process.pid);
	if (at == known)
		array_append(capture->last_processes, known, 0);
	capture->last_processes[at] = capture->nr_processes;
	reader->last_process = capture->nr_processes;
	array_append(capture->processes, capture->nr_processes, process);
}

static void read_container(struct capture_reader *reader, struct cursor *in)
{
	const struct capture_text id = get_text(in);

	if (reader->last_process == CAPTURE_NONE)
		damaged(in, "a container has no process");
	if (in->damage)
		return;
	reader->capture->processes[reader->last_process].container =
		capture_keep(reader->capture, id);
	reader->last_process = CAPTURE_NONE;
}

static void read_label(struct capture_reader *reader, struct cursor *in)
{
	const struct capture_text text = or_empty(get_text(in));

	if (may_define(in, reader->nr_labels, CAPTURE_MAX_IDS))
		array_append(reader->labels, reader->nr_labels,
			     capture_keep(reader->capture, text));
}

static struct capture_text get_label(const struct capture_reader *reader, struct cursor *in)
{
	const uint32_t label =
		get_at_most(in, reader->nr_labels, "an id is used before its definition");

	return label ? reader->labels[label - 1] : (struct capture_text){};
}

/* A request goes on from one interval to the next, unless one interval is read twice. */
static uint64_t request_base(const struct capture_reader *reader)
{
	struct capture *capture = reader->capture;
	const uint64_t interval[] = { reader->origin.session_ns, reader->span.start_ns };
	const uint32_t known = capture->intervals.count;
	uint64_t key[] = { 0, capture->numberings.count + 1 };

	if (interval[0] &&
	    intern_string(&capture->intervals, interval, sizeof(interval)) == known) {
		key[0] = interval[0];
		key[1] = 0;
	}
	return intern_string(&capture->numberings, key, sizeof(key)) * CAPTURE_MAX_REQUESTS;
}

static struct capture_context **context_of(struct capture_reader *reader, uint32_t thread)
{
	if (!reader->nr_contexts)
		reader->request_base = request_base(reader);
	while (reader->nr_contexts <= thread)
		array_append(reader->contexts, reader->nr_contexts, NULL);
	reader->capture->has_contexts = true;
	return &reader->contexts[thread];
}

static void read_context(struct capture_reader *reader, struct cursor *in)
{
	const uint32_t thread = get_index(in, &reader->threads);
	struct capture_context context, **current;

	context.request = get_uint(in);
	context.name = get_label(reader, in);
	context.id = get_text(in);
	context.trace_id = get_text(in);
	context.span_id = get_text(in);
	context.sql = get_label(reader, in);
	if (context.request >= CAPTURE_MAX_REQUESTS)
		damaged(in, "a request's number is too high");
	if (in->damage)
		return;
	current = context_of(reader, thread);
	if (context.request)
		context.request += reader->request_base;
	free(*current);
	*current = context_copy(&context);
}

static void read_statement(struct capture_reader *reader, struct cursor *in)
{
	const uint32_t thread = get_index(in, &reader->threads);
	const struct capture_text sql = get_label(reader, in);
	struct capture_context **current;

	if (in->damage)
		return;
	current = context_of(reader, thread);
	if (!*current)
		*current = xzalloc(sizeof(**current));
	(*current)->sql = sql;
	if (context_is_empty(*current)) {
		free(*current);
		*current = NULL;
	}
}

static inline bool read_sample(struct capture_reader *reader, struct cursor *in, uint64_t *last_ns,
			       struct capture_entry *entry)
{
	const uint32_t event = get_index(in, &reader->events);
	uint32_t thread;

	*last_ns += unzigzag(get_uint(in));
	*entry = (struct capture_entry){ .time_ns = *last_ns, .weight = reader->weights[event] };
	thread = get_index(in, &reader->threads);
	entry->node = get_id(in, &reader->stacks);
	if (in->damage)
		return false;
	entry->event = reader->events.ids[event];
	entry->thread = reader->threads.ids[thread];
	if (thread < reader->nr_contexts)
		entry->context = reader->contexts[thread];
	return true;
}

static bool read_full_sample(struct capture_reader *reader, struct cursor *in,
			     struct capture_entry *entry)
{
	const uint8_t *start;
	uint32_t count;

	if (!read_sample(reader, in, &reader->last_full_sample_ns, entry))
		return false;
	entry->weight = get_uint(in);
	count = get_at_most(in, reader->capture->events[entry->event].nr_fields,
			    "a sample has more values than its event has fields");
	for (start = in->at; count; count--)
		get_value(in);
	if (in->at > start) {
		reader->values->size = in->at - start;
		memcpy(reader->values->bytes, start, in->at - start);
		entry->values = reader->values;
	}
	return !in->damage;
}

/* The rings had room when they were last drained, and a sync record follows a drain. */
static uint32_t loss_length(const struct capture_reader *reader, uint64_t time_ns)
{
	if (!reader->drained_ns)
		return USUAL_LOSS_MS;
	return MIN((time_ns - MIN(reader->drained_ns, time_ns)) / NSEC_PER_MSEC + 1, UINT32_MAX);
}

static bool read_lost(struct capture_reader *reader, struct cursor *in, struct capture_entry *entry)
{
	struct capture_text reason;

	*entry = (struct capture_entry){ .lost = true };
	entry->event = get_id(in, &reader->events);
	entry->time_ns = get_uint(in);
	entry->length_ms = loss_length(reader, entry->time_ns);
	entry->count = get_uint(in);
	reason = or_empty(get_text(in));
	if (!may_define(in, reader->capture->nr_reasons, CAPTURE_MAX_IDS))
		return false;
	entry->reason = capture_add_reason(reader->capture, reason);
	return true;
}

static void read_notice(struct capture_reader *reader, struct cursor *in)
{
	const uint32_t event =
		get_at_most(in, reader->events.count, "an id is used before its definition");
	const uint64_t time_ns = get_uint(in);
	const struct capture_text text = or_empty(get_text(in));

	if (may_define(in, reader->capture->nr_notices, CAPTURE_MAX_IDS))
		capture_add_notice(reader->capture,
				   event ? reader->events.ids[event - 1] : CAPTURE_NONE, time_ns,
				   text);
}

bool records_decode(struct capture_reader *reader, uint8_t type, struct capture_entry *entry)
{
	static void (*const definitions[])(struct capture_reader *, struct cursor *) = {
		[CAPTURE_RECORD_EVENT] = read_event,
		[CAPTURE_RECORD_THREAD] = read_thread,
		[CAPTURE_RECORD_FUNCTION] = read_function,
		[CAPTURE_RECORD_FRAME] = read_frame,
		[CAPTURE_RECORD_STACK] = read_stack,
		[CAPTURE_RECORD_BRANCH] = read_branch,
		[CAPTURE_RECORD_PROCESS] = read_process,
		[CAPTURE_RECORD_NOTICE] = read_notice,
		[CAPTURE_RECORD_CONTAINER] = read_container,
		[CAPTURE_RECORD_RECORDING] = read_recording,
		[CAPTURE_RECORD_LABEL] = read_label,
		[CAPTURE_RECORD_CONTEXT] = read_context,
		[CAPTURE_RECORD_STATEMENT] = read_statement,
		[CAPTURE_RECORD_FILTER] = read_filter,
	};
	struct cursor *in = &reader->fields;

	if (type == CAPTURE_RECORD_SAMPLE)
		return read_sample(reader, in, &reader->last_sample_ns, entry);
	if (type == CAPTURE_RECORD_FULL_SAMPLE)
		return read_full_sample(reader, in, entry);
	if (type == CAPTURE_RECORD_LOST)
		return read_lost(reader, in, entry);
	if (type < ARRAY_SIZE(definitions) && definitions[type])
		definitions[type](reader, in);
	return false;
}
