// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starts a thread that takes no signals, which are for the main one. */
#include <signal.h>

#include "lib/thread.h"

int thread_start(pthread_t *thread, void *(*run)(void *data), void *data)
{
	sigset_t all, old;
	int ret;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	ret = pthread_create(thread, NULL, run, data);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return ret;
}
