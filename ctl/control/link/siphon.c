// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A thread that empties the module's rings into memory while the session is at other work. It
 * only copies bytes, so it shares nothing with the main thread but the link.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "control/link/siphon.h"
#include "lib/thread.h"

/* No CPU fills its ring in this time. Work that takes less never wakes the thread. */
#define PERIOD_NS (5 * NSEC_PER_MSEC)
/* Beyond this, records are left to the rings, which count what they lose. */
#define MAX_HELD (64 << 20)

struct siphon {
	struct link *link;
	siphon_source *source;
	pthread_t thread;
	int timer;

	pthread_mutex_t lock; /* for all that follows */
	bool running, closing;
	char *bytes;
	size_t len;
};

static void set_timer(const struct siphon *siphon, long ns)
{
	timerfd_settime(siphon->timer, 0, &(struct itimerspec){ .it_value.tv_nsec = ns }, NULL);
}

static void hold(const void *payload, size_t len, void *data)
{
	struct siphon *siphon = data;

	siphon->bytes = xreallocarray(siphon->bytes, siphon->len + len, 1);
	memcpy(siphon->bytes + siphon->len, payload, len);
	siphon->len += len;
}

/* A link that fails here fails for the collector too, which then says why. */
static void *run(void *data)
{
	struct siphon *siphon = data;
	bool closing = false;
	uint64_t expiries;

	while (!closing) {
		if (read(siphon->timer, &expiries, sizeof(expiries)) < 0)
			continue;
		pthread_mutex_lock(&siphon->lock);
		closing = siphon->closing;
		if (siphon->running && siphon->len < MAX_HELD &&
		    !siphon->source(siphon->link, hold, siphon))
			set_timer(siphon, PERIOD_NS);
		pthread_mutex_unlock(&siphon->lock);
	}
	return NULL;
}

struct siphon *siphon_new(struct link *link, siphon_source *source)
{
	struct siphon *siphon = xzalloc(sizeof(*siphon));

	*siphon = (struct siphon){
		.link = link,
		.source = source,
		.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	if (siphon->timer >= 0 && !thread_start(&siphon->thread, run, siphon))
		return siphon;

	if (siphon->timer >= 0)
		close(siphon->timer);
	free(siphon);
	return NULL;
}

void siphon_free(struct siphon *siphon)
{
	if (!siphon)
		return;
	pthread_mutex_lock(&siphon->lock);
	siphon->running = false;
	siphon->closing = true;
	set_timer(siphon, 1);
	pthread_mutex_unlock(&siphon->lock);
	pthread_join(siphon->thread, NULL);

	close(siphon->timer);
	free(siphon->bytes);
	free(siphon);
}

void siphon_set_running(struct siphon *siphon, bool running)
{
	pthread_mutex_lock(&siphon->lock);
	siphon->running = running;
	set_timer(siphon, running ? PERIOD_NS : 0);
	pthread_mutex_unlock(&siphon->lock);
}

void siphon_drain(struct siphon *siphon, link_receiver *receive, void *data)
{
	if (siphon->len)
		receive(siphon->bytes, siphon->len, data);
	free(siphon->bytes);
	siphon->bytes = NULL;
	siphon->len = 0;
}
