// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gives each wall record to its request, and finds the requests that were not seen whole. */
#include <stdlib.h>
#include <sys/param.h>

#include "report/profile/profile.h"

/* Holds the ids of some ten thousand requests. */
#define CHUNK_SIZE (1 << 20)
/* The five numbers of a piece in the log. */
#define MAX_LOGGED (5 * CAPTURE_MAX_VARINT)

uint32_t whole_wall_of(const struct capture_reader *reader, uint64_t *period_ns)
{
	for (uint32_t i = 0; i < reader->events.count; i++) {
		const struct capture_event *event = &reader->capture->events[reader->events.ids[i]];

		if (capture_event_is(event, "wall") && !event->filtered) {
			*period_ns = MAX(*period_ns, reader->weights[i]);
			return reader->events.ids[i];
		}
	}
	return CAPTURE_NONE;
}

static void find_wall(struct requests *requests, const struct capture_reader *reader)
{
	requests->file.nr_events = reader->events.count;
	requests->file.event = whole_wall_of(reader, &requests->period_ns) + 1;
	requests->has_wall |= !!requests->file.event;
}

/* A million requests may have tens of millions of records, and this keeps each in ten bytes. */
static void log_piece(struct requests *requests, uint32_t index, const struct piece *piece)
{
	uint32_t known = requests->statements.count;
	const uint32_t sql = address_intern(&requests->statements, (uintptr_t)piece->sql.data);
	const int64_t step = (int64_t)index - requests->last_logged;
	uint8_t *at;

	if (sql == known)
		array_append(requests->statement_texts, known, piece->sql);
	if (requests->log_size + MAX_LOGGED > requests->log_room) {
		requests->log_room = 2 * requests->log_room + MAX_LOGGED;
		requests->log = xreallocarray(requests->log, requests->log_room, 1);
	}
	at = put_uint(requests->log + requests->log_size, step < 0 ? -2 * step - 1 : 2 * step);
	at = put_uint(put_uint(at, piece->ns), sql);
	at = put_uint(put_uint(at, piece->node), 2 * piece->cost + piece->running);
	requests->log_size = at - requests->log;
	requests->last_logged = index;
}

void requests_replay(const struct requests *requests,
		     void (*take)(void *data, uint32_t index, const struct piece *piece),
		     void *data)
{
	struct cursor in = { .at = requests->log, .end = requests->log };
	uint32_t index = 0;

	if (requests->log)
		in.end += requests->log_size;
	while (in.at != in.end) {
		struct piece piece;
		uint64_t kind;

		index += unzigzag(get_uint(&in));
		piece.ns = get_uint(&in);
		piece.sql = requests->statement_texts[get_uint(&in)];
		piece.node = get_uint(&in);
		kind = get_uint(&in);
		piece.cost = kind / 2;
		piece.running = kind % 2;
		take(data, index, &piece);
	}
}

static struct served *served_of(struct requests *requests, struct lane *lane, uint64_t number)
{
	if (!lane->served || requests->list[lane->served - 1].number != number)
		lane->served = address_intern(&requests->numbers, number) + 1;
	if (lane->served > requests->count) {
		if (!requests->count)
			obstack_specify_allocation(&requests->texts, CHUNK_SIZE, 1, xzalloc, free);
		array_append(requests->list, requests->count, (struct served){ .number = number });
	}
	return &requests->list[lane->served - 1];
}

static void take_id(struct requests *requests, struct capture_text *kept, struct capture_text id,
		    bool is_latest)
{
	if (id.data && (!kept->data || (is_latest && !capture_texts_equal(*kept, id))))
		*kept = (struct capture_text){ obstack_copy0(&requests->texts, id.data, id.len),
					       id.len };
}

/* A request's name and ids may become known as it goes on, and its records come in any order. */
static void identify(struct profile *profile, struct served *served,
		     const struct capture_entry *entry)
{
	const bool is_latest = entry->time_ns >= served->timing.last_ns;
	const struct capture_text name = entry_request_name(&profile->capture, entry);
	struct requests *requests = &profile->requests;

	if (name.data && (is_latest || !served->name.data) && name.data != served->name.data &&
	    !capture_text_is(name, CAPTURE_UNROUTED))
		served->name = name;
	if (is_latest)
		served->thread = entry->thread;
	if (requests->detail >= REQUESTS_IDS) {
		take_id(requests, &served->id, entry->context->id, is_latest);
		take_id(requests, &served->trace_id, entry->context->trace_id, is_latest);
	}
}

static void judge(struct profile *profile, const struct capture_reader *reader,
		  struct served *served, struct capture_entry entry)
{
	if (served->selected || !select_scope(profile, &reader->span, &entry))
		return;
	served->in_scope = true;
	served->selected = select_stack(profile, entry.node);
}

static struct lane *watch(struct requests *requests, const struct capture_entry *entry,
			  const struct piece *piece)
{
	const uint64_t from_ns = piece_start(piece, entry->time_ns);
	struct lane *lane;

	while (requests->file.nr_lanes <= entry->thread)
		array_append(requests->file.lanes, requests->file.nr_lanes, (struct lane){});
	lane = &requests->file.lanes[entry->thread];
	lane->from_ns = lane->seen ? MIN(lane->from_ns, from_ns) : from_ns;
	lane->to_ns = MAX(lane->to_ns, entry->time_ns);
	lane->seen = true;
	return lane;
}

static void add_loss(struct requests *requests, uint64_t from_ns, uint64_t to_ns)
{
	const struct stretch loss = { .from_ns = from_ns, .to_ns = to_ns };

	array_append(requests->losses.list, requests->losses.count, loss);
}

static void add_record(struct profile *profile, const struct capture_reader *reader,
		       const struct capture_entry *entry)
{
	struct requests *requests = &profile->requests;
	/* Until there is a context, only the times matter, and they are taken as a wait's. */
	const struct piece piece = reader->nr_contexts ? piece_of(profile, entry) :
							 (struct piece){ .ns = entry->weight };
	struct lane *lane = watch(requests, entry, &piece);
	const uint64_t number = piece_owner(&lane->last_wait, entry, &piece);
	struct served *served;

	if (!number)
		return;
	served = served_of(requests, lane, number);
	identify(profile, served, entry);
	judge(profile, reader, served, *entry);
	timing_add(&served->timing, &piece, entry->time_ns);
	if (requests->detail >= REQUESTS_PIECES)
		log_piece(requests, lane->served - 1, &piece);
}

void requests_add(struct profile *profile, const struct capture_reader *reader,
		  const struct capture_entry *entry)
{
	struct requests *requests = &profile->requests;

	if (!requests->file.event)
		find_wall(requests, reader);
	if (entry->event + 1U != requests->file.event)
		return;
	if (!entry->lost) {
		add_record(profile, reader, entry);
	} else if (entry->count) {
		add_loss(requests, loss_start(entry), entry->time_ns);
		requests->file.has_loss = true;
		requests->file.loss_sync_ns = reader->syncs.end_ns;
	}
}

static void add_watched(struct profile *profile, uint32_t session)
{
	struct requests *requests = &profile->requests;
	struct stretches *watched = &requests->watched;
	const size_t first = watched->count;
	struct address_table pids = {};

	for (uint32_t thread = 0; thread < requests->file.nr_lanes; thread++) {
		const struct lane *lane = &requests->file.lanes[thread];
		const struct stretch own = { session, profile->capture.threads[thread].pid,
					     lane->from_ns, lane->to_ns };
		size_t at;

		if (!lane->seen)
			continue;
		at = first + address_intern(&pids, own.pid);
		if (at == watched->count)
			array_append(watched->list, watched->count, own);
		watched->list[at].from_ns = MIN(watched->list[at].from_ns, own.from_ns);
		watched->list[at].to_ns = MAX(watched->list[at].to_ns, own.to_ns);
	}
	address_table_free(&pids);
}

void requests_end_file(struct profile *profile, const struct capture_reader *reader)
{
	struct requests *requests = &profile->requests;
	const uint32_t session = reader->request_base / CAPTURE_MAX_REQUESTS;
	const uint64_t synced_ns = reader->syncs.end_ns;

	find_wall(requests, reader);
	/* Ticks are written late, so a capture that broke off is whole only up to its last sync. */
	if (synced_ns && (!reader->finished ||
			  (requests->file.has_loss && requests->file.loss_sync_ns == synced_ns)))
		add_loss(requests, synced_ns, reader->span.end_ns);

	if (reader->nr_contexts) {
		add_watched(profile, session);
		while (requests->nr_boots <= session)
			array_append(requests->boots, requests->nr_boots, 0);
		requests->boots[session] = reader->origin.boot_unix_ns;
		for (size_t i = requests->file.first_loss; i < requests->losses.count; i++)
			requests->losses.list[i].session = session;
	} else {
		requests->losses.count = requests->file.first_loss;
	}
	free(requests->file.lanes);
	memset(&requests->file, 0, sizeof(requests->file));
	requests->file.first_loss = requests->losses.count;
}

/* Wall has all of a process's time, so a request is whole if there are records on both sides. */
static void find_gaps(const struct profile *profile, struct served *served)
{
	const struct requests *requests = &profile->requests;
	const struct capture_span span = timing_widest(&served->timing, requests->period_ns);
	struct stretch widest = { served->number / CAPTURE_MAX_REQUESTS, 0, span.start_ns,
				  span.end_ns };
	const struct stretch *loss, *watched;

	loss = stretches_find(&requests->losses, &widest);
	widest.pid = profile->capture.threads[served->thread].pid;
	watched = stretches_find(&requests->watched, &widest);
	served->cut = !watched || watched->from_ns >= widest.from_ns ||
		      watched->to_ns <= widest.to_ns;
	served->lossy = !served->cut && loss && loss->to_ns >= widest.from_ns;
}

void requests_conclude(struct profile *profile)
{
	struct requests *requests = &profile->requests;

	if (!requests->count)
		return;
	stretches_join(&requests->watched, TICK_GAP * requests->period_ns);
	stretches_join(&requests->losses, 0);
	for (struct served *served = requests->list; served < requests->list + requests->count;
	     served++) {
		if (!served->name.data)
			served->name =
				capture_keep(&profile->capture, capture_string(CAPTURE_UNROUTED));
		find_gaps(profile, served);
	}
	endpoints_sum(requests);
}

const struct served *requests_find(const struct requests *requests, uint64_t number)
{
	const uint32_t index = address_find(&requests->numbers, number);

	return index == ADDRESS_UNKNOWN ? NULL : &requests->list[index];
}

uint64_t requests_unix_ns(const struct requests *requests, const struct served *served)
{
	const uint64_t boot_ns = requests->boots[served->number / CAPTURE_MAX_REQUESTS];

	return boot_ns ? boot_ns + served->timing.first_ns : 0;
}

void requests_clear(struct requests *requests)
{
	if (requests->count)
		obstack_free(&requests->texts, NULL);
	free(requests->list);
	free(requests->endpoints);
	address_table_free(&requests->numbers);
	free(requests->watched.list);
	free(requests->losses.list);
	free(requests->boots);
	address_table_free(&requests->statements);
	free(requests->statement_texts);
	free(requests->log);
	free(requests->file.lanes);
	*requests = (struct requests){ .detail = requests->detail };
}
