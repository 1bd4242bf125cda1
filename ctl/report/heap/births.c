// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the alloc record of each object of a dump, by its address when the dump was made. */
#include <stdlib.h>

#include "capture/reader.h"
#include "capture/values.h"
#include "lib/array.h"
#include "lib/hash.h"
#include "report/heap/births.h"
#include "report/print/print.h"

/* A session that still runs writes a sync point this often. */
#define MAX_GAP_NS (2 * NSEC_PER_SEC)

/* An object that has been allocated and not freed. */
struct survivor {
	UT_hash_handle hh;
	int64_t id;
	uint64_t address;
	uint32_t class; /* in the classes plus one, or 0 */
	uint32_t stack;
	uint32_t generation;
};

struct matcher {
	struct births *births;
	struct graph *graph;
	struct survivor *survivors; /* oldest first */
	struct string_table classes;
	uint32_t pid;
	uint64_t nr_allocs;
	bool other_pids, lost_frees;
};

static void add_alloc(struct matcher *m, const struct capture_entry *entry)
{
	const uint32_t pid = m->births->capture.threads[entry->thread].pid;
	const struct capture_value class = entry_field(&m->births->capture, entry, "class");
	struct survivor *survivor;

	m->pid = m->pid ?: pid;
	m->other_pids |= pid != m->pid;
	if (pid != m->pid || (m->graph->start_ns && entry->time_ns > m->graph->start_ns))
		return;
	survivor = xzalloc(sizeof(*survivor));
	survivor->id = entry_field(&m->births->capture, entry, "id").integer;
	survivor->address = entry_field(&m->births->capture, entry, "address").address;
	survivor->stack = entry->node;
	survivor->generation = entry_field(&m->births->capture, entry, "generation").integer;
	if (class.kind == CAPTURE_NAME && !class.cut)
		survivor->class = intern_string(&m->classes, class.text.data, class.text.len) + 1;
	HASH_ADD(hh, m->survivors, id, sizeof(survivor->id), survivor);
	m->nr_allocs++;
}

static void follow(struct matcher *m, const struct capture_entry *entry)
{
	const struct capture_event *event = &m->births->capture.events[entry->event];
	const bool is_free = capture_event_is(event, "free");
	struct survivor *survivor;
	int64_t id;

	if (entry->lost) {
		m->lost_frees |= is_free;
		return;
	}
	if (capture_event_is(event, "alloc"))
		add_alloc(m, entry);
	if ((!is_free && !capture_event_is(event, "move")) ||
	    (m->graph->end_ns && entry->time_ns > m->graph->end_ns))
		return;

	id = entry_field(&m->births->capture, entry, "id").integer;
	HASH_FIND(hh, m->survivors, &id, sizeof(id), survivor);
	if (survivor && is_free) {
		HASH_DEL(m->survivors, survivor);
		free(survivor);
	} else if (survivor) {
		survivor->address = entry_field(&m->births->capture, entry, "address").address;
	}
}

/* As ObjectSpace.trace_object_allocations has it: the innermost method, and its Ruby line. */
static struct birth birth_at(const struct capture *capture, uint32_t stack)
{
	static struct capture_location frames[CAPTURE_MAX_DEPTH];
	const uint32_t count = capture_backtrace(capture, stack, frames);

	for (uint32_t i = 0; i < count; i++) {
		const struct capture_function *function =
			capture_function_of(capture, frames[i].frame);

		if (function->kind == CAPTURE_RUBY || function->kind == CAPTURE_CFUNC)
			return (struct birth){
				.file = capture_function_of(capture, frames[i].place)->path.data ?:
												   "",
				.method = function->label.data ?: "",
				.line = capture->frames[frames[i].place].line,
			};
	}
	return (struct birth){ .file = NO_FRAMES, .method = "" };
}

/* The two sides have their own words for what has no named class, so those cannot disagree. */
static bool classes_agree(const struct matcher *m, const struct survivor *survivor,
			  const struct node *node)
{
	const char *recorded = survivor->class ? m->classes.strings[survivor->class - 1] : "(";
	const char *found = m->graph->groups.strings[node->group];

	return !strcmp(recorded, found) || (strchr("(#", *recorded) && *found == '(');
}

/* A later object in the slot proves that the earlier one is gone. */
static void place(struct matcher *m, const struct survivor *survivor)
{
	const uint32_t number = graph_object(m->graph, survivor->address);
	struct births *births = m->births;
	struct birth *birth;

	if (number == NO_NODE)
		return;
	births->by_node[number] = 0;
	if (!classes_agree(m, survivor, &m->graph->nodes[number]))
		return;
	birth = pair_item(&births->keys, births->list, survivor->stack, survivor->generation);
	if (!birth->file)
		*birth = birth_at(&births->capture, survivor->stack);
	birth->generation = survivor->generation;
	births->by_node[number] = birth - births->list + 1;
}

static void place_all(struct matcher *m)
{
	struct survivor *survivor = m->survivors, *next;
	struct graph *graph = m->graph;

	HASH_CLEAR(hh, m->survivors);
	for (; survivor; survivor = next) {
		next = survivor->hh.next;
		place(m, survivor);
		free(survivor);
	}
	for (uint32_t i = 0; i < graph_size(graph); i++) {
		const struct birth *birth = birth_of(m->births, i);

		if (birth)
			graph->nodes[i].site =
				graph_add_site(graph, birth->file, birth->line, birth->method);
	}
}

#define MAY_ERR ", so an object may have the site of an earlier one of its class in its slot"

static int judge(const struct matcher *m, const char *name, uint64_t end_ns)
{
	const struct capture *capture = &m->births->capture;
	bool has_frees = false;

	for (uint32_t i = 0; i < capture->nr_events; i++)
		has_frees |= capture_event_is(&capture->events[i], "free");

	if (!m->graph->pid && m->other_pids)
		return complain(
			EXIT_FAILED,
			"%s is of several processes, and %s does not say which it is of; record only that one",
			name, m->graph->name);
	if (!m->nr_allocs)
		say("%s has no allocation by this process before the dump; record it with: rprofctl start -e alloc -e free -p PID",
		    name);
	else if (!has_frees || m->lost_frees)
		say("%s %s" MAY_ERR "; record with -e alloc -e free", name,
		    has_frees ? "lost some frees" : "has no frees");
	else if (m->graph->start_ns > end_ns + MAX_GAP_NS)
		say("%s ends %s before the dump" MAY_ERR "; dump while the session runs", name,
		    spell_time(m->graph->start_ns - end_ns).text);
	return EXIT_DONE;
}

int births_read(struct births *births, struct graph *graph, FILE *in, const char *name)
{
	struct matcher m = { .births = births, .graph = graph, .pid = graph->pid };
	struct capture_reader *reader;
	enum capture_status ending;
	struct capture_entry entry;
	struct error err;
	int status;

	births->by_node = xzalloc(graph_size(graph) * sizeof(*births->by_node));
	reader = capture_reader_new(in, name, &births->capture, &err);
	if (!reader)
		return complain(EXIT_FAILED, "%s", err.text);
	while ((ending = capture_read(reader, &entry, &err)) == CAPTURE_ENTRY)
		follow(&m, &entry);

	if (ending == CAPTURE_DAMAGED)
		status = complain(EXIT_FAILED, "%s", err.text);
	else
		status = judge(&m, name, reader->span.end_ns);
	/* A wrong site is worse than none. */
	for (struct survivor *each = m.survivors; each && status; each = each->hh.next)
		each->address = 0;
	place_all(&m);
	string_table_free(&m.classes);
	capture_reader_free(reader);
	return status;
}

const struct birth *birth_of(const struct births *births, uint32_t node)
{
	if (node == NO_NODE || !births->by_node || !births->by_node[node])
		return NULL;
	return &births->list[births->by_node[node] - 1];
}

void births_free(struct births *births)
{
	capture_free(&births->capture);
	pair_table_free(&births->keys);
	free(births->list);
	free(births->by_node);
}
