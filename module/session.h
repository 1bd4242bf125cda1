/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A session: the targets, sources and buffers that belong to one netlink socket. */
#ifndef RPROF_SESSION_H
#define RPROF_SESSION_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>
#include <rprof/netlink.h>

#include "governor.h"
#include "hit/sampler.h"
#include "maps.h"

struct genl_info;
struct net;

/* Tells the owner of a socket that there is news. */
typedef void rprof_waker(struct net *net, u32 portid);

struct rprof_session {
	struct rprof_sampler sampler;
	bool following;

	/* Serialises requests, and so makes them the rings' only reader. */
	struct mutex lock;
	struct list_head sources;
	unsigned int nr_sources;
	struct rprof_program *programs[RPROF_MAX_EVENTS];
	struct rprof_tables tables;
	struct rprof_governor governor;

	struct delayed_work doorbell_work;

	/* The socket, which keeps its network namespace alive. */
	rprof_waker *wake;
	struct net *net;
	u32 portid;

	u32 id;
	struct kref ref;
	struct list_head node;
};

/* Both return the session locked. Sessions belong to the socket that @net and @portid name. */
struct rprof_session *rprof_session_create(struct net *net, u32 portid, rprof_waker *wake, bool all,
					   bool native);
struct rprof_session *rprof_session_lock(const struct net *net, u32 portid);
void rprof_session_unlock(struct rprof_session *session);

/* Ends the socket's session, if it has one. */
void rprof_session_close(const struct net *net, u32 portid);

/* If so, the answer says that. */
bool rprof_attr_is_missing(struct genl_info *info, enum rprof_attr attribute);

/* The process that a request's RPROF_ATTR_PID names, with a reference, or an error pointer. */
struct task_struct *rprof_session_task(const struct rprof_session *session, struct genl_info *info);

/* Verifies the program in a request, and keeps it for the sources of its event. */
int rprof_session_program(struct rprof_session *session, struct genl_info *info);

/* The same for the frameworks, which all its sources share. */
int rprof_session_frameworks(struct rprof_session *session, struct genl_info *info);

/* Reads the counters, and lets the doorbell ring again. */
void rprof_session_poll(struct rprof_session *session, struct rprof_counters *counters);

#endif
