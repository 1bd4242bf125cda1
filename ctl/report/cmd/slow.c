// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * No record says that a request has ended, and a wait is written only when it is over, so an idle
 * thread would look like one in a long query. The session therefore settles at short intervals,
 * which writes the waits under way. A request that a settling has passed by has ended.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/hash.h"
#include "report/cmd/slow.h"

/* The median of a name is that of its latest requests. */
#define NR_PEERS 100

/* A request that may go on. */
struct open {
	struct served served;
	struct capture_context *ids; /* what those of @served point into */
	struct piece *pieces;
	size_t nr_pieces;
	uint64_t heard_ns; /* its thread's latest record that may be its own */
	uint64_t loss_ns; /* the start of the first loss since it began, or UINT64_MAX */
	UT_hash_handle hh;
};

struct worker {
	struct last_wait last_wait;
	uint64_t latest, ended; /* the numbers of two of its requests */
};

/* The whole requests of one name. */
struct peers {
	uint64_t durations[NR_PEERS];
	uint64_t count;
	struct breakdown usual;
	bool has_glimpses;
};

struct slow {
	struct profile *profile;
	const struct request *request;
	const struct order *order;
	slow_printer *print;
	void *data;

	uint32_t event; /* CAPTURE_NONE until it is known */
	uint64_t period_ns;
	uint64_t lost_ns; /* the time of the latest loss */
	struct open *opens;
	struct worker *workers; /* by thread */
	uint32_t nr_workers;
	struct pair_table pids;
	struct capture_span *watched; /* for each of those */
	struct address_table names;
	struct peers *peers; /* for each of those */
	struct explainer explainer;
	bool has_requests;
};

struct slow *slow_new(struct job *job, const struct order *order, slow_printer *print, void *data)
{
	struct slow *slow = xzalloc(sizeof(*slow));

	*slow = (struct slow){ &job->profile,
			       job->request,
			       order,
			       print,
			       data,
			       CAPTURE_NONE,
			       .explainer = { &job->profile.capture, &job->profile.roots,
					      job->request->frames } };
	return slow;
}

static void find_event(struct slow *slow)
{
	const struct capture *capture = &slow->profile->capture;
	const char *name = slow->request->requests_from;

	for (uint32_t id = whole_wall_of(slow->order->reader, &slow->period_ns);
	     id < capture->nr_events && slow->event == CAPTURE_NONE; id++) {
		const struct capture_event *event = &capture->events[id];

		if (capture_event_is(event, "wall") && !event->filtered &&
		    (!name || capture_text_is(event->name, name)))
			slow->event = id;
	}
}

static struct open *find_open(const struct slow *slow, uint64_t number)
{
	struct open *open;

	HASH_FIND(hh, slow->opens, &number, sizeof(number), open);
	return open;
}

static struct open *new_open(struct slow *slow, uint64_t number)
{
	struct open *open = xzalloc(sizeof(*open));

	open->served.number = number;
	open->served.name = capture_keep(&slow->profile->capture, capture_string(CAPTURE_UNROUTED));
	open->loss_ns = UINT64_MAX;
	HASH_ADD(hh, slow->opens, served.number, sizeof(number), open);
	slow->has_requests = true;
	return open;
}

static void identify(struct slow *slow, struct open *open, const struct capture_entry *entry)
{
	const struct capture_text name = entry_request_name(&slow->profile->capture, entry);
	const struct capture_context *context = entry->context;
	struct capture_context *old = open->ids;
	struct served *served = &open->served;
	const struct capture_context ids = {
		.request = served->number,
		.id = context->id.data ? context->id : served->id,
		.trace_id = context->trace_id.data ? context->trace_id : served->trace_id,
	};

	if (name.data && !capture_text_is(name, CAPTURE_UNROUTED))
		served->name = name;
	served->thread = entry->thread;
	if (old && contexts_agree(old, &ids))
		return;
	open->ids = context_copy(&ids);
	served->id = open->ids->id;
	served->trace_id = open->ids->trace_id;
	free(old);
}

static void add_record(struct slow *slow, struct open *open, const struct capture_entry *entry,
		       const struct piece *piece)
{
	struct served *served = &open->served;
	struct capture_entry selected = *entry;

	identify(slow, open, entry);
	served->selected |= select_entry(slow->profile, &slow->order->reader->span, &selected);
	timing_add(&served->timing, piece, entry->time_ns);
	if (!open->nr_pieces && slow->lost_ns &&
	    slow->lost_ns >= timing_widest(&served->timing, slow->period_ns).start_ns)
		open->loss_ns = 0;
	array_append(open->pieces, open->nr_pieces, *piece);
	open->heard_ns = entry->time_ns;
}

/* A wait whose stack could not be taken has no context either. */
static bool is_blind(const struct capture *capture, const struct capture_entry *entry)
{
	const struct pair inner = capture->nodes.pairs[entry->node];

	return !entry->context && inner.first == CAPTURE_ROOT &&
	       capture_function_of(capture, inner.second)->kind == CAPTURE_UNKNOWN;
}

static struct capture_span *watched_of(struct slow *slow, uint32_t thread)
{
	return pair_item(&slow->pids, slow->watched, slow->profile->capture.threads[thread].pid, 0);
}

static struct worker *watch(struct slow *slow, const struct capture_entry *entry,
			    const struct piece *piece)
{
	struct capture_span *watched = watched_of(slow, entry->thread);
	const uint64_t from_ns = piece_start(piece, entry->time_ns);

	watched->start_ns = watched->end_ns ? MIN(watched->start_ns, from_ns) : from_ns;
	watched->end_ns = MAX(watched->end_ns, entry->time_ns);
	while (slow->nr_workers <= entry->thread)
		array_append(slow->workers, slow->nr_workers, (struct worker){});
	return &slow->workers[entry->thread];
}

static void take_record(struct slow *slow, const struct capture_entry *entry)
{
	const struct piece piece = piece_of(slow->profile, entry);
	struct worker *worker = watch(slow, entry, &piece);
	const uint64_t number = piece_owner(&worker->last_wait, entry, &piece);
	struct open *open = find_open(slow, number ?: worker->latest);

	if (!number) {
		if (open && !piece.running && is_blind(&slow->profile->capture, entry))
			open->heard_ns = entry->time_ns;
		return;
	}
	/* A settling may repeat the tick of a request that has ended; see piece_owner(). */
	if (!open && piece.running && number <= worker->ended)
		return;
	worker->latest = number;
	add_record(slow, open ?: new_open(slow, number), entry, &piece);
}

static bool take_loss(struct slow *slow, const struct capture_entry *entry)
{
	if (!entry->lost || entry->event != slow->event || !entry->count)
		return false;
	for (struct open *open = slow->opens; open; open = open->hh.next)
		open->loss_ns = MIN(open->loss_ns, loss_start(entry));
	return true;
}

bool slow_take(struct slow *slow, const struct capture_entry *entry)
{
	if (slow->event == CAPTURE_NONE)
		find_event(slow);
	if (take_loss(slow, entry))
		slow->lost_ns = entry->time_ns;
	if (entry->lost || entry->event != slow->event)
		return false;
	take_record(slow, entry);
	return true;
}

static struct peers *peers_of(struct slow *slow, struct capture_text name)
{
	uint32_t known = slow->names.count;
	const uint32_t index = address_intern(&slow->names, (uintptr_t)name.data);

	if (index == known)
		array_append(slow->peers, known, (struct peers){});
	return &slow->peers[index];
}

static void break_down(struct slow *slow, const struct open *open, struct breakdown *breakdown)
{
	breakdown_add(breakdown, &open->served.timing);
	for (size_t i = 0; i < open->nr_pieces; i++)
		breakdown_add_piece(&slow->explainer, breakdown, &open->served.timing,
				    &open->pieces[i]);
}

/* Counts @open among its peers, and returns their percentiles. */
static struct percentiles join(struct slow *slow, struct peers *peers, const struct open *open)
{
	const struct timing *timing = &open->served.timing;
	const bool whole = served_is_whole(&open->served);
	uint64_t durations[NR_PEERS];
	struct percentiles percentiles;

	if (whole)
		peers->durations[peers->count++ % NR_PEERS] = timing->duration_ns;
	peers->has_glimpses |= timing_is_glimpse(timing);
	memcpy(durations, peers->durations, sizeof(durations));
	percentiles = percentiles_of(durations, MIN(peers->count, NR_PEERS));
	if (whole && is_usual(&percentiles, timing->duration_ns))
		break_down(slow, open, &peers->usual);
	return percentiles;
}

static void end_request(struct slow *slow, struct open *open)
{
	struct served *served = &open->served;
	const struct capture_span widest = timing_widest(&served->timing, slow->period_ns);
	const struct capture_span *watched = watched_of(slow, served->thread);
	struct worker *worker = &slow->workers[served->thread];
	struct peers *peers = peers_of(slow, served->name);
	struct breakdown own = {};
	struct explanation what = { served, &own, .usual = &peers->usual };

	served->cut = watched->start_ns >= widest.start_ns || watched->end_ns <= widest.end_ns;
	served->lossy = !served->cut && open->loss_ns <= widest.end_ns;
	timing_settle(&served->timing, slow->period_ns);
	what.peers = join(slow, peers, open);
	what.unseen_peers = peers->has_glimpses;
	if (served->selected && served->timing.duration_ns >= slow->request->slower_than_ns) {
		break_down(slow, open, &own);
		roots_find(&slow->profile->roots, &slow->profile->capture);
		slow->print(slow->data, &slow->explainer, &what);
		sums_free(&own.sums);
	}
	worker->ended = MAX(worker->ended, served->number);
	HASH_DEL(slow->opens, open);
	free(open->ids);
	free(open->pieces);
	free(open);
}

static int by_end(const void *left, const void *right)
{
	const struct open *a = *(struct open *const *)left, *b = *(struct open *const *)right;

	return compare(a->served.timing.last_ns, b->served.timing.last_ns) ?:
		       compare(a->served.number, b->served.number);
}

/* Ends those that have been silent since @time_ns. */
static void end_silent(struct slow *slow, uint64_t time_ns)
{
	struct open **ended = NULL;
	size_t count = 0;

	/* A loss is noticed after it has happened, so one that is yet to come may bear on them. */
	for (size_t i = 0; i < slow->order->count; i++)
		take_loss(slow, &slow->order->heap[i]);
	for (struct open *open = slow->opens; open; open = open->hh.next) {
		if (open->heard_ns <= time_ns &&
		    timing_widest(&open->served.timing, slow->period_ns).end_ns <= time_ns)
			array_append(ended, count, open);
	}
	if (count)
		qsort(ended, count, sizeof(*ended), by_end);
	for (size_t i = 0; i < count; i++)
		end_request(slow, ended[i]);
	free(ended);
}

void slow_sync(struct slow *slow, uint64_t time_ns)
{
	/* The last settling is less than one interval ago. The other half is to spare. */
	const uint64_t silence_ns = slow->request->settle_ns * 3 / 2;

	if (silence_ns && time_ns > silence_ns)
		end_silent(slow, time_ns - silence_ns);
}

int slow_finish(struct slow *slow)
{
	int status = EXIT_DONE;

	end_silent(slow, UINT64_MAX);
	find_event(slow);
	if (slow->event == CAPTURE_NONE)
		status = complain(
			EXIT_USAGE,
			"a trace of requests needs all of wall, which %s has not; use: rprofctl trace -e request",
			slow->profile->name);
	else if (!slow->has_requests)
		say("no request was seen; trace while a known framework serves some, and without --no-requests");

	for (uint32_t i = 0; i < slow->names.count; i++)
		sums_free(&slow->peers[i].usual.sums);
	free(slow->peers);
	address_table_free(&slow->names);
	free(slow->watched);
	pair_table_free(&slow->pids);
	free(slow->workers);
	explainer_free(&slow->explainer);
	free(slow);
	return status;
}
