/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What rprofctl tells the collector: the rprof-report that makes a session's capture.
 *
 * rprofctl sends an order. The collector may then send queries, each of which gets a reply, and ends
 * with its tally. Each message is a structure and a tail. The rings' bytes go through the window,
 * which is memory that both have mapped.
 */
#ifndef RPROF_COLLECT_H
#define RPROF_COLLECT_H

#include <rprof/inspect.h>

enum rprof_order_type {
	RPROF_ORDER_WINDOW, /* with a descriptor */
	RPROF_ORDER_BEGIN, /* with the output */
	RPROF_ORDER_FIELD, /* of the next event; the tail is its name */
	RPROF_ORDER_EVENT, /* the tail is its name */
	RPROF_ORDER_VM, /* with its binary; they are numbered from 1 */
	RPROF_ORDER_NOTICE,
	RPROF_ORDER_LOST, /* the tail is the reason */
	RPROF_ORDER_GC,
	RPROF_ORDER_RENAME, /* a process has other code at addresses that may have been named */
	RPROF_ORDER_SLEEPERS, /* with a file of records that rprof-inspect has made */
	RPROF_ORDER_BYTES, /* take those in the window; more follow */
	RPROF_ORDER_STEP, /* take those in the window, which end a drain */
	RPROF_ORDER_FLUSH,
	RPROF_ORDER_END,
	RPROF_ORDER_SALVAGE, /* the tail is a __u64 for each event: the records that the module lost */
	RPROF_ORDER_OUTPUT, /* copy the capture to this descriptor, and go on there */
	RPROF_NR_ORDERS
};

struct rprof_plan {
	__u32 session;
	__u32 native;
	__u32 watched; /* somebody reads the capture as it comes, so nothing is to be held back */
};

/* How an event's records are made from its notes. */
enum rprof_treatment {
	RPROF_TREAT_PLAIN,
	RPROF_TREAT_CALLS,
	RPROF_TREAT_WALL,
	RPROF_TREAT_ALLOC,
	RPROF_TREAT_FREE,
	RPROF_NR_TREATMENTS
};

/* What joins an object's records, and the name of those that tell of its moves. */
#define RPROF_ID_FIELD "id"
#define RPROF_MOVE_EVENT "move"

struct rprof_event_plan {
	char type[16];
	__u32 treatment;
	__u32 rate; /* 0 unless it ticks */
	__u32 lasts; /* its records weigh nanoseconds */
	__u32 nr_outputs; /* of its program; a field after them is a duration or an id */
	__u32 has_conditions;
	__u32 weighs_bytes;
	__u64 slower_than_ns;
};

enum rprof_step_flags {
	RPROF_STEP_SETTLE = 1 << 0, /* also write what is under way */
	RPROF_STEP_SYNC = 1 << 1,
	RPROF_STEP_LAST = 1 << 2,
	RPROF_STEP_DESERTED = 1 << 3, /* it ends because its last process has */
};

/* Makes the capture complete up to the order's time, which is 0 if more is to come of all of it. */
struct rprof_step {
	__u32 flags;
	__u32 removed; /* a bit for each event that the module has taken down */
	__u64 started_ns; /* when all was armed */
	/* For a session that gives way to another: when that one was armed, and when it took over. */
	__u64 succeeded_ns, until_ns; /* all ones until then */
};

/* A process, as the module's records name it. */
struct rprof_who {
	__u32 pid, cookie, vm;
};

struct rprof_order {
	__u32 event; /* all ones for the whole session */
	struct rprof_who who;
	__u64 time_ns;
	__u64 count; /* of lost records, or of bytes */
	union {
		struct rprof_plan plan;
		struct rprof_event_plan event_plan;
		struct rprof_step step;
		struct {
			__u32 id;
			struct rprof_found_binary found;
		} binary;
		struct {
			__u64 started, finished;
		} gc;
	};
};

struct rprof_event_tally {
	__u64 records;
	__u64 unfinished; /* began, but the end was not seen */
	__u64 oldest_call_ns; /* when the oldest call under way began; 0 if there is none */
};

struct rprof_tally {
	struct rprof_event_tally events[RPROF_MAX_EVENTS];
	__s32 write_error; /* an errno */
	__u32 garbled;
	struct {
		__u64 records, lost;
		__u32 noted; /* the file had room to say so */
	} salvaged;
};

/* The collector's messages. */
enum rprof_collector_message {
	RPROF_TALLY,
	RPROF_QUERY_WANTED, /* whether a record made before the process was attached is */
	RPROF_QUERY_RUNNING, /* whether it is still attached */
	RPROF_QUERY_READ, /* the file of the process that the tail names */
	RPROF_QUERY_NAME, /* as RPROF_ASK_NAME */
	RPROF_QUERY_SLEEPERS, /* the tail is tids; the reply has a file of records */
	RPROF_QUERY_LOADING, /* the process has called dlopen() */
};

struct rprof_query {
	struct rprof_who who;
	__u32 event;
	__u64 value; /* a time */
};

enum rprof_verdict {
	RPROF_NO,
	RPROF_YES,
	RPROF_LATER,
};

struct rprof_reply {
	__u32 verdict; /* of names: RPROF_NO if the process is to have none */
	__u64 starting_ns; /* of a wanted process: its records up to then are of Ruby's own start */
};

#endif
