/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The generic netlink protocol between rprofctl and the module. It is private to one release.
 *
 * A socket has at most one session, which ends when the socket closes. Every command needs
 * CAP_SYS_ADMIN in the initial user namespace. Pids are those of the session's creator.
 */
#ifndef RPROF_NETLINK_H
#define RPROF_NETLINK_H

#include <rprof/map.h>

#define RPROF_FAMILY "rprof"

/* The family's version. Raise it with any change to this directory. */
#ifndef RPROF_PROTOCOL
#define RPROF_PROTOCOL 7
#endif

/* Each takes a ring and a cache on every CPU. */
#define RPROF_MAX_SESSIONS 32
#define RPROF_MAX_EVENTS 32
/* An event takes a source for each place in each file, and for each address that it watches. */
#define RPROF_MAX_SOURCES 4096
#define RPROF_MAX_TARGETS 65536
#define RPROF_MAX_RATE 10000
#define RPROF_MAX_SYMBOL 511
/* A thread's debug registers. */
#define RPROF_MAX_WATCHES 4

enum rprof_cmd {
	RPROF_CMD_UNSPEC,
	RPROF_CMD_CREATE, /* PROTOCOL, [ALL], [NATIVE] -> SESSION */
	RPROF_CMD_FOLLOW, /* PID: make a process and its future children targets */
	RPROF_CMD_ATTACH, /* PID, COOKIE, [VM]: without VM, record nothing until the next exec */
	RPROF_CMD_ARM, /* EVENT, SOURCE, and what that source needs */
	RPROF_CMD_DISARM, /* [EVENT]: remove its sources, or all; the rings can still be drained */
	RPROF_CMD_POLL, /* -> COUNTERS; lets the doorbell ring again */
	RPROF_CMD_TARGETS, /* dump, [PENDING] -> TARGET each */
	RPROF_CMD_DRAIN, /* dump -> DATA each: the rings' records, cut at any byte */
	RPROF_CMD_DOORBELL, /* from the module: records or targets want attention */
	RPROF_CMD_PROGRAM, /* EVENT, PROGRAM: once, before the event is armed */
	RPROF_CMD_BUDGET, /* BUDGET: once, before any ARM; without it, nothing is throttled */
	RPROF_CMD_TABLE, /* [SIZE], DATA: the next piece of a table, whose first has its size */
	RPROF_CMD_MAP, /* PID, COOKIE, MAP: in place of the last; its children inherit it */
	RPROF_CMD_FRAMEWORKS, /* FRAMEWORKS: once, before any ARM */
	__RPROF_CMD_COUNT
};

enum rprof_attr {
	RPROF_ATTR_UNSPEC,
	RPROF_ATTR_PROTOCOL, /* u32 */
	RPROF_ATTR_ALL, /* flag: every process that execs becomes a target */
	RPROF_ATTR_NATIVE, /* flag: samples carry native addresses */
	RPROF_ATTR_SESSION, /* u32 */
	RPROF_ATTR_PID, /* u32 */
	RPROF_ATTR_COOKIE, /* u32 */
	RPROF_ATTR_VM, /* struct rprof_vm */
	RPROF_ATTR_EVENT, /* u32, below RPROF_MAX_EVENTS */
	RPROF_ATTR_SOURCE, /* u32, enum rprof_source_type */
	RPROF_ATTR_RATE, /* u32, in Hz */
	RPROF_ATTR_SYMBOL, /* string */
	RPROF_ATTR_ADDRESS, /* u64 */
	RPROF_ATTR_PENDING, /* flag: only targets that wait for ATTACH */
	RPROF_ATTR_COUNTERS, /* struct rprof_counters */
	RPROF_ATTR_TARGET, /* struct rprof_target_info */
	RPROF_ATTR_DATA, /* bytes */
	RPROF_ATTR_PROGRAM, /* struct rprof_program */
	RPROF_ATTR_ROLE, /* u32, enum rprof_role */
	RPROF_ATTR_SLOT, /* u32, below RPROF_MAX_WATCHES */
	RPROF_ATTR_METHOD, /* struct rprof_method */
	RPROF_ATTR_ALLOC, /* struct rprof_alloc_config */
	RPROF_ATTR_ALLOC_PROBE, /* struct rprof_alloc_probe */
	RPROF_ATTR_BUDGET, /* struct rprof_budget */
	RPROF_ATTR_SIZE, /* u32 */
	RPROF_ATTR_MAP, /* struct rprof_map */
	RPROF_ATTR_FRAMEWORKS, /* struct rprof_frameworks */
	RPROF_ATTR_POINT, /* struct rprof_point */
	RPROF_ATTR_CALL, /* u32, enum rprof_call */
	__RPROF_ATTR_COUNT
};

#define RPROF_ATTR_MAX (__RPROF_ATTR_COUNT - 1)

enum rprof_source_type {
	RPROF_SOURCE_CPU, /* RATE */
	RPROF_SOURCE_UPROBE, /* PID, ADDRESS, [ROLE]: in the file that the process maps there */
	RPROF_SOURCE_KPROBE, /* SYMBOL */
	RPROF_SOURCE_KRETPROBE, /* SYMBOL */
	RPROF_SOURCE_WALL_TICK, /* RATE */
	RPROF_SOURCE_SWITCH,
	RPROF_SOURCE_PARK, /* PID, ADDRESS of coroutine_transfer(): for that process and its forks */
	RPROF_SOURCE_RAISE, /* PID, ADDRESS of setup_exception() */
	RPROF_SOURCE_THROW, /* PID, ADDRESS, and a POINT whose reg holds an exception there */
	RPROF_SOURCE_GC_STORE, /* PID, ADDRESS, SLOT, and a POINT: reg may be the objspace, to its flags */
	/* These watch an address in each thread of a process, and in those that it will make. */
	RPROF_SOURCE_GC, /* PID, ADDRESS, SLOT: one for each such event of the session */
	RPROF_SOURCE_METHOD, /* PID, ADDRESS, METHOD */
	/* These two see what the entries of a process's map name. */
	RPROF_SOURCE_COMPILED, /* PID, ADDRESS: is watched like those above */
	RPROF_SOURCE_C_METHOD, /* as RPROF_SOURCE_UPROBE */
	/* These four are in rprof/alloc.h. */
	RPROF_SOURCE_ALLOC, /* ALLOC */
	RPROF_SOURCE_ALLOC_POINT, /* PID, ADDRESS, ALLOC_PROBE */
	RPROF_SOURCE_MALLOC, /* ALLOC */
	RPROF_SOURCE_MALLOC_POINT, /* PID, ADDRESS, CALL */
	RPROF_NR_SOURCE_TYPES
};

/* What tells a call from any other read of a method's bytecode. */
struct rprof_method {
	__u64 bytecode;
	__u64 definition; /* 0 unless other methods may have the same bytecode */
	struct rprof_range interpreter[2]; /* as in struct rprof_landmarks */
};

enum rprof_target_state {
	RPROF_TARGET_PENDING,
	RPROF_TARGET_ATTACHED,
	RPROF_TARGET_IGNORED,
};

/* Whether a process parks fibers or M:N threads. */
enum rprof_parking {
	RPROF_PARKING_NONE,
	RPROF_PARKING_SEEN, /* by wall; it waits for RPROF_SOURCE_PARK */
	RPROF_PARKING_PROBED,
};

struct rprof_target_info {
	__u32 pid;
	__u32 cookie;
	__u32 state;
	__u32 vm;
	__u32 wants_map; /* a bit for each enum rprof_lack that a hit has met since the last */
	__u32 stirs; /* how often a watched method's bytecode was read, but not run: by a JIT */
	__u32 hints; /* how often a hit has met new code of a framework that its map lacks */
	__u32 parking;
};

/* The ways in which a hit reaches its handler. Their prices differ tenfold between machines. */
enum rprof_trap {
	RPROF_TRAP_NONE,
	RPROF_TRAP_KPROBE,
	RPROF_TRAP_EMULATED, /* a uprobe */
	RPROF_TRAP_STEPPED, /* a uprobe whose instruction the kernel runs out of line */
	RPROF_TRAP_WATCHPOINT,
	RPROF_NR_TRAPS
};

/* A hundred times the price on a slow virtual machine. */
#define RPROF_MAX_TRAP_NS 1000000

struct rprof_budget {
	__u32 percent; /* of one CPU, from 1 to 99 */
	/*
	 * Whether it is for all events together, and an event whose traps alone exceed it is removed.
	 * If not, it is for each event, and they share one if together they take over one and a half.
	 */
	__u32 strict;
	__u32 exempt; /* unless strict, a bit for each event whose own rate is not to be throttled */
	__u32 trap_ns[RPROF_NR_TRAPS]; /* what a hit costs outside its handler */
};

struct rprof_ruling {
	__u32 percent; /* what was taken in the second before the first throttling, or 0 */
	__u16 shared; /* that was by several events together */
	__u16 removed;
};

struct rprof_rulings {
	__u64 abandoned_ns; /* when all probes went because no request came, or 0 */
	struct rprof_ruling events[RPROF_MAX_EVENTS];
};

struct rprof_losses {
	__u64 ring_full;
	__u64 nested; /* fired inside another handler of the session */
	__u64 throttled;
	__u64 missed; /* ticks that came too late, and hits that the kprobe core skipped */
	__u64 unreadable; /* values that an expression or a field could not read */
	__u64 why; /* of one of the latest; an enum rprof_why */
	__u64 sought, found; /* a bit for each of its program's callers */
	/* For alloc: the objects that the VMs counted, and the weights of those that it picked. */
	__u64 expected, seen;
};

struct rprof_counters {
	__u32 targets;
	__u32 pending;
	__u64 news; /* changes when some target's wants_map, stirs or hints does */
	__u64 unfollowed; /* children for which there was no room or no memory */
	__u32 lapsed; /* a bit for each event whose watchpoint a thread has lacked for a while */
	__u32 evicted; /* and for each that has lost a breakpoint in compiled code to another */
	struct rprof_losses events[RPROF_MAX_EVENTS];
	struct rprof_rulings rulings;
};

#endif
