// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Requests that wait in memory, and the thread that sends them. No lock is held while it does.
 *
 * A server may put off one profile and take the next, so those that it has put off wait apart. A
 * first try is no more than it gets when all is well; only tries after that are slowed down.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "report/push/spool.h"

#define FIRST_PAUSE_NS (500 * NSEC_PER_MSEC)
#define MAX_PAUSE_NS (60 * NSEC_PER_SEC)
/* How long Ctrl-C waits for a server that is down. */
#define LAST_CHANCE_NS (5 * NSEC_PER_SEC)
/* A request that keeps getting no answer, say for its size, then lets the others go first. */
#define MAX_TRIES_IN_A_ROW 5
/* The same trouble is mentioned this often, so that a long outage does not flood the log. */
#define REMINDER_NS (600 * NSEC_PER_SEC)

struct request {
	struct request *prev, *next;
	void *body;
	size_t size;
	unsigned int tries;
};

struct lane {
	struct request *queue;
	uint64_t pause_ns; /* doubles with each failure; 0 while all is well */
	uint64_t next_try_ns;
};

/* The first that is due goes first, and a full spool drops from the last. */
enum {
	LANE_NEW,
	LANE_PUT_OFF,
	LANE_SERIES_FULL,
	NR_LANES
};

struct spool {
	struct http *http;
	size_t limit;
	pthread_t sender;
	atomic_ulong deadline_ns; /* UINT64_MAX until the spool is closed */

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t changed;
	struct lane lanes[NR_LANES];
	size_t size; /* with the request that is being sent */
	uint64_t accepted, refused, dropped;
	uint64_t not_before_ns; /* for any request, as the server asked */
	long said_code;
	bool said_accepted; /* a warning and a rejection may have one code */
	uint64_t remind_trouble_ns, remind_full_ns;
};

static bool is_due(uint64_t *reminder_ns)
{
	const uint64_t now = now_ns();

	if (now < *reminder_ns)
		return false;
	*reminder_ns = now + REMINDER_NS;
	return true;
}

static void discard(struct spool *spool, struct request *request)
{
	spool->size -= request->size;
	free(request->body);
	free(request);
}

static struct request *take_first(struct lane *lane)
{
	struct request *request = lane->queue;

	DL_DELETE(lane->queue, request);
	return request;
}

/* Returns false if nothing waits. */
static bool drop_one(struct spool *spool)
{
	for (int i = NR_LANES; i--;) {
		if (spool->lanes[i].queue) {
			discard(spool, take_first(&spool->lanes[i]));
			return true;
		}
	}
	return false;
}

void spool_add(struct spool *spool, void *body, size_t size)
{
	struct request *request = xzalloc(sizeof(*request));

	request->body = body;
	request->size = size;

	pthread_mutex_lock(&spool->lock);
	spool->size += size;
	while (spool->size > spool->limit && drop_one(spool)) {
		spool->dropped++;
		if (is_due(&spool->remind_full_ns))
			say("the spool is full, so the oldest profiles are dropped (%" PRIu64
			    " so far); mend the server, or raise --spool",
			    spool->dropped);
	}
	DL_APPEND(spool->lanes[LANE_NEW].queue, request);
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
}

/* The lane whose turn is next, and in *@when its time, from @now on. NULL if all are empty. */
static struct lane *next_lane(struct spool *spool, uint64_t now, uint64_t *when)
{
	const uint64_t soonest = MAX(spool->not_before_ns, now);
	struct lane *next = NULL;

	for (struct lane *lane = spool->lanes; lane < spool->lanes + NR_LANES; lane++) {
		const uint64_t due = MAX(lane->next_try_ns, soonest);

		if (lane->queue && (!next || due < *when)) {
			next = lane;
			*when = due;
		}
	}
	return next;
}

/* Waits for a lane's turn. Returns NULL once there is nothing more to try. */
static struct lane *await_turn(struct spool *spool)
{
	for (;;) {
		const uint64_t now = now_ns();
		uint64_t when = UINT64_MAX;
		struct lane *lane = next_lane(spool, now, &when);
		const struct timespec until = { when / NSEC_PER_SEC, when % NSEC_PER_SEC };

		if (!lane && spool->deadline_ns == UINT64_MAX)
			pthread_cond_wait(&spool->changed, &spool->lock);
		else if (when >= spool->deadline_ns)
			return NULL;
		else if (now < when)
			pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC,
					       &until);
		else
			return lane;
	}
}

/* Up to half as long again, by chance, so that a fleet does not come back all at once. */
static void back_off(struct lane *lane, const struct http_answer *answer)
{
	uint64_t wait;

	lane->pause_ns = MIN(2 * lane->pause_ns ?: FIRST_PAUSE_NS, MAX_PAUSE_NS);
	wait = MAX(lane->pause_ns, answer->retry_after_ns);
	lane->next_try_ns = now_ns() + wait + random_bits() % (lane->pause_ns / 2);
}

static void recover(struct lane *lane)
{
	lane->pause_ns = 0;
	lane->next_try_ns = 0;
}

/* A lane slows down for its own tries, and not for each request that joins it. */
static void put_off(struct lane *to, bool is_own_try, struct request *request,
		    const struct http_answer *answer)
{
	if (is_own_try || !to->queue)
		back_off(to, answer);
	DL_APPEND(to->queue, request);
}

static void mention(struct spool *spool, const struct http_answer *answer)
{
	const bool accepted = answer->outcome == HTTP_ACCEPTED;
	const char *fate = accepted			   ? "sent a profile" :
			   answer->outcome == HTTP_REFUSED ? "dropped a profile" :
							     "will try again";

	if (answer->code != spool->said_code || accepted != spool->said_accepted)
		spool->remind_trouble_ns = 0;
	spool->said_code = answer->code;
	spool->said_accepted = accepted;
	if (is_due(&spool->remind_trouble_ns))
		say("%s: %s", fate, answer->why.text);
}

static void settle(struct spool *spool, struct lane *lane, struct request *request,
		   const struct http_answer *answer)
{
	struct lane *busy = &spool->lanes[LANE_PUT_OFF], *full = &spool->lanes[LANE_SERIES_FULL];

	if (*answer->why.text)
		mention(spool, answer);
	if (answer->outcome != HTTP_UNREACHABLE)
		recover(&spool->lanes[LANE_NEW]);

	switch (answer->outcome) {
	case HTTP_ACCEPTED:
		spool->accepted++;
		recover(lane);
		recover(busy);
		discard(spool, request);
		break;
	case HTTP_REFUSED:
		spool->refused++;
		recover(lane);
		discard(spool, request);
		break;
	case HTTP_BUSY:
		spool->not_before_ns = now_ns() + answer->retry_after_ns;
		put_off(busy, lane == busy, request, answer);
		break;
	case HTTP_SERIES_FULL:
		put_off(full, lane == full, request, answer);
		break;
	case HTTP_UNREACHABLE:
		back_off(lane, answer);
		if (++request->tries < MAX_TRIES_IN_A_ROW)
			DL_PREPEND(lane->queue, request);
		else
			put_off(busy, false, request, answer);
		break;
	}
}

static void *send_requests(void *data)
{
	struct spool *spool = data;
	struct http_answer answer;
	struct lane *lane;

	pthread_mutex_lock(&spool->lock);
	while ((lane = await_turn(spool))) {
		struct request *request = take_first(lane);

		pthread_mutex_unlock(&spool->lock);
		http_post(spool->http, request->body, request->size, &spool->deadline_ns, &answer);
		pthread_mutex_lock(&spool->lock);
		settle(spool, lane, request, &answer);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

int spool_start(const struct server *server, size_t limit, struct spool **result)
{
	struct spool *spool;
	struct http *http;
	int ret = http_new(server, &http);

	if (ret)
		return ret;
	spool = xzalloc(sizeof(*spool));
	*spool = (struct spool){
		.http = http,
		.limit = limit,
		.deadline_ns = UINT64_MAX,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	ret = pthread_create(&spool->sender, NULL, send_requests, spool);
	if (ret) {
		http_free(http);
		free(spool);
		return complain(EXIT_FAILED,
				"cannot start a thread: %s; raise the limit on processes",
				strerror(ret));
	}
	*result = spool;
	return EXIT_DONE;
}

int spool_finish(struct spool *spool)
{
	uint64_t unsent = 0;
	bool whole;

	pthread_mutex_lock(&spool->lock);
	spool->deadline_ns = now_ns() + LAST_CHANCE_NS;
	for (int i = 0; i < NR_LANES; i++)
		spool->lanes[i].next_try_ns = 0;
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	pthread_join(spool->sender, NULL);

	while (drop_one(spool))
		unsent++;
	whole = !spool->refused && !spool->dropped && !unsent;
	if (!whole)
		say("profiles pushed: %" PRIu64 "; lost: %" PRIu64 " refused, %" PRIu64
		    " dropped from a full spool, %" PRIu64 " unsent at the end",
		    spool->accepted, spool->refused, spool->dropped, unsent);
	else if (spool->accepted)
		say("profiles pushed: %" PRIu64, spool->accepted);
	http_free(spool->http);
	free(spool);
	return whole ? EXIT_DONE : EXIT_FAILED;
}
