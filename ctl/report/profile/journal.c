// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Splits an entry into a row of its own, and two notes that other rows refer to as well. */
#include <stdlib.h>

#include "lib/array.h"
#include "lib/hash.h"
#include "report/profile/journal.h"
#include "report/profile/order.h"

#define NR_IDS 3

struct journal_row {
	uint64_t time_ns; /* first, for sort_by_time() */
	uint64_t weight;
	uint32_t node;
	uint32_t worker, happening;
} __attribute__((__packed__, __aligned__(4)));

/* A thread, and the request that it works on. */
struct worker {
	uint64_t request;
	struct capture_text name;
	uint32_t thread;
	uint32_t sizes[NR_IDS]; /* with the NUL; 0 for none */
	char ids[];
};

/* A struct capture_values follows, which is empty for none. */
struct happening {
	struct capture_text sql;
	uint32_t event;
	bool lost;
};

static uint32_t add_note(struct journal *journal, size_t size)
{
	const size_t note = journal->nr_words ?: 1;

	journal->nr_words = note + (size + sizeof(*journal->notes) - 1) / sizeof(*journal->notes);
	if (journal->nr_words > UINT32_MAX)
		exit(complain(EXIT_FAILED, "too many samples; select fewer with --from or --to"));
	if (journal->nr_words > journal->room) {
		journal->room = 2 * journal->nr_words;
		journal->notes =
			xreallocarray(journal->notes, journal->room, sizeof(*journal->notes));
	}
	return note;
}

static void *note_at(const struct journal *journal, uint32_t note)
{
	return journal->notes + note;
}

static struct capture_values *values_of(const struct happening *happening)
{
	return (struct capture_values *)(happening + 1);
}

/* With no statement. */
static struct capture_context context_of(const struct worker *worker)
{
	struct capture_text ids[NR_IDS] = {};
	const char *at = worker->ids;

	for (int i = 0; i < NR_IDS; at += worker->sizes[i++])
		if (worker->sizes[i])
			ids[i] = (struct capture_text){ at, worker->sizes[i] - 1 };
	return (struct capture_context){
		worker->request, worker->name, ids[0], ids[1], ids[2], {}
	};
}

static uint32_t add_worker(struct journal *journal, uint32_t thread,
			   const struct capture_context *context)
{
	const struct capture_text ids[NR_IDS] = { context->id, context->trace_id,
						  context->span_id };
	const uint32_t note = add_note(journal, sizeof(struct worker) + ids[0].len + ids[1].len +
							ids[2].len + NR_IDS);
	struct worker *worker = note_at(journal, note);
	char *at = worker->ids;

	*worker = (struct worker){ context->request, context->name, thread, {} };
	for (int i = 0; i < NR_IDS; at += worker->sizes[i++]) {
		if (!ids[i].data)
			continue;
		worker->sizes[i] = ids[i].len + 1;
		*(char *)mempcpy(at, ids[i].data, ids[i].len) = '\0';
	}
	return note;
}

static uint32_t note_worker(struct journal *journal, uint32_t thread,
			    const struct capture_context *context)
{
	const size_t place = 2 * (size_t)thread + !!context->request;
	uint32_t *latest;

	while (journal->nr_latest <= place)
		array_append(journal->latest, journal->nr_latest, 0);
	latest = &journal->latest[place];
	if (*latest) {
		const struct capture_context known = context_of(note_at(journal, *latest));

		if (contexts_agree(&known, context))
			return *latest;
	}
	*latest = add_worker(journal, thread, context);
	return *latest;
}

/* Equal statements have one address. */
static uint32_t note_happening(struct journal *journal, const struct capture_entry *entry,
			       struct capture_text sql)
{
	static const struct capture_values none;
	const struct capture_values *values = entry->values ?: &none;
	const size_t size = sizeof(*values) + values->size;
	const uint64_t hash = hash_bytes(values->bytes, values->size) + (uintptr_t)sql.data;
	uint32_t *recent = &journal->recent[(hash + entry->event) * GOLDEN_RATIO_64 >>
					    (64 - JOURNAL_RECENT_BITS)];
	struct happening *known = *recent ? note_at(journal, *recent) : NULL;

	if (known && known->sql.data == sql.data && known->event == entry->event &&
	    known->lost == entry->lost && values_of(known)->size == values->size &&
	    !memcmp(values_of(known), values, size))
		return *recent;
	*recent = add_note(journal, sizeof(*known) + size);
	known = note_at(journal, *recent);
	*known = (struct happening){ sql, entry->event, entry->lost };
	memcpy(values_of(known), values, size);
	return *recent;
}

/* What a loss has in place of a weight, a thread and a node is kept as those. */
void journal_add(struct journal *journal, const struct capture_entry *entry)
{
	static const struct capture_context none;
	const struct capture_context *context = entry->context ?: &none;
	struct journal_row row = { entry->time_ns, entry->weight, .node = entry->node };

	if (!journal->recent)
		journal->recent = xzalloc(sizeof(*journal->recent) << JOURNAL_RECENT_BITS);
	row.worker = note_worker(journal, entry->thread, context);
	row.happening = note_happening(journal, entry, context->sql);
	array_append(journal->rows, journal->count, row);
}

void journal_sort(struct journal *journal)
{
	sort_by_time(journal->rows, journal->count, sizeof(*journal->rows));
}

struct capture_entry journal_at(const struct journal *journal, size_t index,
				struct capture_context *context)
{
	const struct journal_row *row = &journal->rows[index];
	const struct worker *worker = note_at(journal, row->worker);
	const struct happening *happening = note_at(journal, row->happening);

	*context = context_of(worker);
	context->sql = happening->sql;
	return (struct capture_entry){
		.time_ns = row->time_ns,
		.weight = row->weight,
		.thread = worker->thread,
		.node = row->node,
		.values = values_of(happening)->size ? values_of(happening) : NULL,
		.context = context_is_empty(context) ? NULL : context,
		.event = happening->event,
		.lost = happening->lost,
	};
}

uint32_t *journal_by_node(const struct journal *journal, size_t first, uint32_t count,
			  uint32_t nr_nodes)
{
	const struct journal_row *rows = journal->rows + first;
	uint32_t *next = xzalloc((nr_nodes + 1UL) * sizeof(*next));
	uint32_t *order = xreallocarray(NULL, count, sizeof(*order));

	for (uint32_t i = 0; i < count; i++)
		next[rows[i].node + 1]++;
	for (uint32_t node = 1; node < nr_nodes; node++)
		next[node] += next[node - 1];
	for (uint32_t i = 0; i < count; i++)
		order[next[rows[i].node]++] = i;
	free(next);
	return order;
}

uint32_t journal_worker(const struct journal *journal, size_t index)
{
	return journal->rows[index].worker / (sizeof(struct worker) / sizeof(*journal->notes));
}

void journal_free(struct journal *journal)
{
	free(journal->rows);
	free(journal->notes);
	free(journal->latest);
	free(journal->recent);
}
