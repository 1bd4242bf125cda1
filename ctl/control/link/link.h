/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The netlink client: one function for each command in rprof/netlink.h. */
#ifndef RPROF_CONTROL_LINK_LINK_H
#define RPROF_CONTROL_LINK_LINK_H

#include <rprof/layout.h>
#include <rprof/netlink.h>
#include <rprof/record.h>
#include <sys/types.h>

#include "lib/log.h"

struct link;

enum module_state {
	MODULE_LOADED,
	MODULE_MISSING,
	MODULE_MISMATCH,
};

/* Needs no privilege. @err explains any state but MODULE_LOADED. */
enum module_state module_state(struct error *err);

/* Starts a session in the module. Closing the link ends it, and removes its probes. */
struct link *link_open(bool all, bool native, uint32_t *session, struct error *err);
void link_close(struct link *link);

/* Readable when the doorbell rings. */
int link_fd(const struct link *link);

/* Whether it has rung since the last call. */
bool link_rang(struct link *link);
/* The same, but it leaves that to be asked again. */
bool link_has_rung(const struct link *link);

/* enum rprof_source_type says which members each type needs. */
struct source {
	enum rprof_source_type type;
	enum rprof_role role;
	uint32_t rate, slot;
	pid_t pid;
	uint64_t address;
	const char *symbol;

	/* One more attribute, if it has a size. */
	enum rprof_attr extra_type;
	const void *extra;
	size_t extra_size;
};

/*
 * Why a request returned @ret: the module's own words if that is the last one that failed and the
 * module gave any, or else strerror(). The text lasts until the next failure.
 */
const char *link_why(const struct link *link, int ret);

/* These return 0 or a negative errno. */
int link_follow(struct link *link, pid_t pid);
int link_attach(struct link *link, pid_t pid, uint32_t cookie, const struct rprof_vm *vm);
int link_frameworks(struct link *link, const void *frameworks, size_t size);
int link_program(struct link *link, uint32_t event, const void *program, size_t size);
int link_budget(struct link *link, const struct rprof_budget *budget);
/* @size is the table's with its first piece, and 0 with the others. */
int link_table(struct link *link, uint32_t size, const void *piece, size_t len);
int link_map(struct link *link, pid_t pid, uint32_t cookie, const struct rprof_map *map);
int link_arm(struct link *link, uint32_t event, const struct source *source);
int link_disarm_event(struct link *link, uint32_t event);
int link_disarm(struct link *link);
int link_poll(struct link *link, struct rprof_counters *counters);

/* @receive must not use the link. */
typedef void link_receiver(const void *payload, size_t len, void *data);
int link_drain(struct link *link, link_receiver *receive, void *data);

/*
 * Between these two, a thread keeps the rings from filling, and the next drain gets what it took.
 * Any request but a drain may be made meanwhile.
 */
void link_leave(struct link *link);
void link_return(struct link *link);

struct target_list {
	struct rprof_target_info *targets; /* the caller frees this */
	size_t count;
};

int link_targets(struct link *link, bool pending_only, struct target_list *list);

#endif
