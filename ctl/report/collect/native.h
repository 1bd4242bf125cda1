/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Gives the native addresses in samples their frames. The addresses never reach a capture. */
#ifndef RPROF_REPORT_COLLECT_NATIVE_H
#define RPROF_REPORT_COLLECT_NATIVE_H

#include <rprof/collect.h>

#include "capture/writer.h"
#include "lib/base.h"

struct native {
	uint64_t function; /* where it starts, or 0 */
	uint32_t frame; /* the capture's */
	bool in_vm;
	bool seam; /* it is vm_exec(), or a part of that */
	bool passing; /* a better name may be found later */
};

/* The addresses that were seen last. */
#define NATIVE_RECENT_BITS 13

extern struct native_recent {
	uint64_t key;
	struct native native;
} native_recents[1 << NATIVE_RECENT_BITS];

static inline uint64_t native_key(uint32_t cookie, uint64_t address)
{
	return address + (cookie + 1ULL) * GOLDEN_RATIO_64;
}

static inline struct native_recent *native_slot(uint64_t key)
{
	return &native_recents[key * GOLDEN_RATIO_64 >> (64 - NATIVE_RECENT_BITS)];
}

const struct native *native_look_up(struct capture_writer *writer, const struct rprof_who *who,
				    uint64_t address);

/* NULL unless @address is one of the recent ones. */
static inline const struct native *native_if_recent(uint32_t cookie, uint64_t address)
{
	const uint64_t key = native_key(cookie, address);
	const struct native_recent *recent = native_slot(key);

	return recent->key == key ? &recent->native : NULL;
}

/* @address is as a sample has it. A pid of 0 stands for the kernel. The result lasts until the next. */
static inline const struct native *native_at(struct capture_writer *writer,
					     const struct rprof_who *who, uint64_t address)
{
	return native_if_recent(who->cookie, address) ?: native_look_up(writer, who, address);
}

/* Counts the times that all names were forgotten. */
extern uint32_t native_edition;

/* Has all addresses named anew, since some process has other code at some of them. */
void native_doubt(void);

/* Asks at once for all that is new in these records, since a question costs far more than a name. */
void native_foresee(struct capture_writer *writer, const char *bytes, size_t len);

#endif
