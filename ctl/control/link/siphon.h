/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A thread that empties the module's rings into memory while the collector is at other work. */
#ifndef RPROF_CONTROL_LINK_SIPHON_H
#define RPROF_CONTROL_LINK_SIPHON_H

#include "control/link/link.h"

struct siphon;

typedef int siphon_source(struct link *link, link_receiver *receive, void *data);

/* It starts out stopped. Returns NULL if there is no thread to be had. */
struct siphon *siphon_new(struct link *link, siphon_source *source);
void siphon_free(struct siphon *siphon);

/* When it stops the thread, it returns once that has left the link alone. */
void siphon_set_running(struct siphon *siphon, bool running);

/* Hands on what a stopped siphon holds. */
void siphon_drain(struct siphon *siphon, link_receiver *receive, void *data);

#endif
