// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Requests that wait in memory, and the thread that sends them. No lock is held while it does. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "report/fleet/spool.h"

#define FIRST_PAUSE_NS (500 * NSEC_PER_MSEC)
#define MAX_PAUSE_NS (60 * NSEC_PER_SEC)
/* How long Ctrl-C waits for a server that is down. */
#define LAST_CHANCE_NS (5 * NSEC_PER_SEC)
/* A request that the server keeps putting off, say for its size, then lets the others go first. */
#define MAX_TRIES_IN_A_ROW 5
/* The same trouble is mentioned this often, so that a long outage does not flood the log. */
#define REMINDER_NS (600 * NSEC_PER_SEC)

struct request {
	struct request *prev, *next;
	void *body;
	size_t size;
	unsigned int tries;
};

struct spool {
	struct http *http;
	size_t limit;
	pthread_t sender;
	atomic_ulong deadline_ns; /* UINT64_MAX until the spool is closed */

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t changed;
	struct request *queue;
	size_t size; /* with the request that is being sent */
	uint64_t accepted, refused, dropped;
	uint64_t pause_ns; /* doubles with each failure; 0 while all is well */
	uint64_t next_try_ns;
	uint64_t not_before_ns; /* as the server asked */
	long said_code;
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

static struct request *take_oldest(struct spool *spool)
{
	struct request *request = spool->queue;

	DL_DELETE(spool->queue, request);
	return request;
}

void spool_add(struct spool *spool, void *body, size_t size)
{
	struct request *request = xzalloc(sizeof(*request));

	request->body = body;
	request->size = size;

	pthread_mutex_lock(&spool->lock);
	spool->size += size;
	while (spool->size > spool->limit && spool->queue) {
		discard(spool, take_oldest(spool));
		spool->dropped++;
		if (is_due(&spool->remind_full_ns))
			say("the spool is full, so the oldest profiles are dropped (%" PRIu64
			    " so far); mend the server, or raise --spool",
			    spool->dropped);
	}
	DL_APPEND(spool->queue, request);
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
}

/* Waits for a request's turn. Returns NULL once there is nothing more to try. */
static struct request *await_request(struct spool *spool)
{
	for (;;) {
		const uint64_t when = spool->next_try_ns, now = now_ns();
		const struct timespec until = { when / NSEC_PER_SEC, when % NSEC_PER_SEC };
		const bool closed = spool->deadline_ns != UINT64_MAX;

		if ((closed && !spool->queue) || (when > now ? when : now) >= spool->deadline_ns)
			return NULL;
		if (!spool->queue)
			pthread_cond_wait(&spool->changed, &spool->lock);
		else if (now < when)
			pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC,
					       &until);
		else
			return take_oldest(spool);
	}
}

/* Up to half as long again, by chance, so that a fleet does not come back all at once. */
static void back_off(struct spool *spool, const struct http_answer *answer)
{
	uint64_t wait;

	spool->pause_ns = 2 * spool->pause_ns ?: FIRST_PAUSE_NS;
	if (spool->pause_ns > MAX_PAUSE_NS)
		spool->pause_ns = MAX_PAUSE_NS;
	wait = spool->pause_ns > answer->retry_after_ns ? spool->pause_ns : answer->retry_after_ns;
	wait += random_bits() % (spool->pause_ns / 2);
	spool->not_before_ns = now_ns() + answer->retry_after_ns;
	spool->next_try_ns = now_ns() + wait;
}

static void mention(struct spool *spool, const struct http_answer *answer)
{
	if (answer->code != spool->said_code)
		spool->remind_trouble_ns = 0;
	spool->said_code = answer->code;
	if (is_due(&spool->remind_trouble_ns))
		say("%s: %s",
		    answer->outcome == HTTP_REFUSED ? "dropped a profile" : "will try again",
		    answer->why.text);
}

static void settle(struct spool *spool, struct request *request, const struct http_answer *answer)
{
	if (answer->outcome != HTTP_ACCEPTED)
		mention(spool, answer);
	if (answer->outcome == HTTP_ACCEPTED || answer->outcome == HTTP_REFUSED) {
		spool->accepted += answer->outcome == HTTP_ACCEPTED;
		spool->refused += answer->outcome == HTTP_REFUSED;
		spool->pause_ns = 0;
		discard(spool, request);
		return;
	}

	back_off(spool, answer);
	if (answer->outcome == HTTP_BUSY && ++request->tries >= MAX_TRIES_IN_A_ROW)
		DL_APPEND(spool->queue, request);
	else
		DL_PREPEND(spool->queue, request);
}

static void *send_requests(void *data)
{
	struct spool *spool = data;
	struct http_answer answer;
	struct request *request;

	pthread_mutex_lock(&spool->lock);
	while ((request = await_request(spool))) {
		pthread_mutex_unlock(&spool->lock);
		http_post(spool->http, request->body, request->size, &spool->deadline_ns, &answer);
		pthread_mutex_lock(&spool->lock);
		settle(spool, request, &answer);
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
	spool->next_try_ns = spool->not_before_ns;
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	pthread_join(spool->sender, NULL);

	for (; spool->queue; unsent++)
		discard(spool, take_oldest(spool));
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
