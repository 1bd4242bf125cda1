/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Arms uprobes at the sites that rprof-inspect has found in a file. */
#ifndef RPROF_CONTROL_EVENT_PROBE_H
#define RPROF_CONTROL_EVENT_PROBE_H

#include "control/helper/sites.h"
#include "control/target/recorder.h"

static inline const struct sites *sites_of(const struct recorder *recorder,
					   const struct image *image, uint32_t flags,
					   const char *function)
{
	return ask_sites(&recorder->rig->inspector, image, flags, function);
}

/* Arms the state that the probes of alloc or malloc share. Returns as recorder_arm() does. */
int probe_prepare(const struct recorder *recorder, enum rprof_source_type type,
		  struct rprof_alloc_config config);

/* Fills in the place of @source. Refuses a site that is not safe. */
int probe_arm(const struct recorder *recorder, const struct image *image,
	      const struct rprof_site *site, struct source source, struct error *err);

/*
 * Has each call of a C function give one note with @role. RPROF_ROLE_BEGIN has the returns probed
 * too. Returns 0 or -1, or else 1 for a file that is no ELF file of this machine's.
 */
int probe_function(const struct recorder *recorder, const struct image *image, const char *name,
		   enum rprof_role role, struct error *err);

/* The same for the function of the event's method, by its address in a process. Returns 0 or -1. */
int probe_c_method(const struct recorder *recorder, pid_t pid, uint64_t function,
		   struct error *err);

#endif
