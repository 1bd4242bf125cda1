/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Starts a thread that takes no signals, which are for the main one. */
#ifndef RPROF_LIB_THREAD_H
#define RPROF_LIB_THREAD_H

#include <pthread.h>

/* Returns what pthread_create() does. */
int thread_start(pthread_t *thread, void *(*run)(void *data), void *data);

#endif
