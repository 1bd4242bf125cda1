/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What rprofctl asks of rprof-inspect, which reads targets in a sandbox.
 *
 * rprofctl sends a question. The inspector may then send needs, each of which gets a grant, and ends
 * with an answer. Each message is a structure and a tail. The inspector has read what a target chose,
 * so rprofctl trusts nothing that it sends.
 */
#ifndef RPROF_INSPECT_H
#define RPROF_INSPECT_H

#include <rprof/alloc.h>
#include <rprof/layout.h>
#include <rprof/netlink.h>

/* Constants in the name of a method, and the method. */
#define RPROF_MAX_NAME_PARTS 16
/* In one question: as many as the module can defer. */
#define RPROF_MAX_TIDS 16384
/* Even with RPROF_NAME_UNLOADS, a library is taken to stay in its place for this long. */
#define RPROF_MAPPING_TRUST_NS 1000000000ULL

enum rprof_question_type {
	/* These need only the pid. The tail of the answer to the first two is the binary's path. */
	RPROF_ASK_FIND,
	RPROF_ASK_PREDICT, /* the tail is a command, and the pid is 0 */
	RPROF_ASK_SITES, /* of the subject, which need be no Ruby; the tail is a function's name */
	RPROF_ASK_NOTE_MAPS, /* while the process is there, for RPROF_ASK_NAME */
	RPROF_ASK_NAME, /* the tail is addresses, in order; with a pid of 0, all in the kernel */
	RPROF_ASK_TABLE, /* a piece of the one whose key, from a map, is the address */
	RPROF_ASK_SNAPSHOT, /* adds the process to a capture in the output; with pid 0, ends that */
	RPROF_ASK_FRAMEWORKS, /* compiles them; the tail is the user's files, see below */

	/* These are about a Ruby, whose binary is the subject. */
	RPROF_ASK_EXAMINE,
	RPROF_ASK_LINKS, /* whether it cannot start without the library that the tail names */
	RPROF_ASK_DESCRIBE, /* the tail is the module's state */
	RPROF_ASK_GC,
	RPROF_ASK_MAP, /* the answer's tail is one; with pid 0, of the binary alone */
	RPROF_ASK_METHOD, /* the tail is its name */
	RPROF_ASK_LOADED, /* the tail is the user's files, and the answer's a notice on each line */
	RPROF_ASK_SLEEPERS, /* the tail is tids, padded to a word, a program, and the user's files */
	RPROF_ASK_COPY, /* of its memory, for the next to open; the offset is the most bytes */
	RPROF_ASK_HEAP, /* opens it for the next two */
	RPROF_ASK_VALID,
	RPROF_ASK_DUMP,
	RPROF_NR_QUESTIONS
};

/* The user's files of frameworks are one text. Each starts with a line of this and its name. */
#define RPROF_FILE_MARK '\f'
#define RPROF_MAX_FRAMEWORK_FILES 16384

enum rprof_question_flags {
	/* For sites, which are a function's without one of the first two. */
	RPROF_SITES_RAISE = 1 << 0,
	RPROF_SITES_ALLOC = 1 << 1,
	RPROF_SITES_RETURNS = 1 << 2,
	RPROF_SITES_INTACT = 1 << 3, /* at an entry, the arguments must still be the call's */
	RPROF_SITES_AT = 1 << 4, /* the function's name is its offset in the file */

	RPROF_SITES_PAUSES = 1 << 18, /* where a pause of the GC begins or ends */
	RPROF_SITES_SWITCH = 1 << 17, /* where Ruby switches fibers and M:N threads */
	RPROF_SLEEPERS_PARKED = 1 << 16, /* fibers and M:N threads, in place of native threads */
	RPROF_METHOD_JIT = 1 << 5, /* look for a JIT, unless the question knows one */
	RPROF_SNAPSHOT_DESCENDANT = 1 << 6, /* it need be no Ruby */
	RPROF_WITH_NATIVE = 1 << 7, /* for a map and for sleepers: whole native stacks are wanted */
	RPROF_NAME_UNLOADS = 1 << 16, /* some process has unloaded a library */
	RPROF_SITES_MALLOC = 1 << 12, /* an allocator's; with RPROF_SITES_RETURNS, its frees too */

	RPROF_COPY_PREPARE = 1 << 16, /* only make room for it */
	RPROF_DUMP_PACKED = 1 << 17, /* see heap_format.h */
	RPROF_DUMP_RESIDENT = 1 << 18, /* account for the resident size too */
};

struct rprof_question {
	__s32 pid;
	__u32 flags;
	__u32 cookie;
	__u32 nr_tids; /* with none, every thread is wanted */
	__u32 memo[RPROF_MAX_NAME_PARTS]; /* from the last answer about this method */
	struct rprof_jit jit; /* from the last about this process */
	struct rprof_loaded_frameworks loaded; /* likewise */
	__u64 offset; /* of the piece of a table */
	__u64 address; /* for a method, the word that needs no description */
	__u64 bias; /* from the binary's addresses to the process's */
	struct rprof_vm vm; /* before it is examined, only its binary */
};

enum ruby_status {
	RUBY_OK,
	RUBY_NOT_YET, /* a Ruby that is still starting; ask again soon */
	RUBY_NONE, /* some other program */
	RUBY_REFUSED, /* a Ruby, or something that may be one, that cannot be read */
	RUBY_GONE,
};

enum method_status {
	METHOD_FOUND,
	METHOD_MISSING,
	METHOD_AUTOLOAD, /* its class is named, but yet to be loaded */
	METHOD_NO_CODE, /* the VM runs it by itself */
	METHOD_UNREADABLE, /* for now */
	METHOD_NO_TABLES, /* in this layout */
};

enum rprof_sites_status {
	RPROF_SITES_FOUND,
	RPROF_SITES_REFUSED,
	RPROF_SITES_NO_ELF,
};

struct rprof_found_binary {
	__u64 start, end; /* of the mapping of its code */
	__u64 bias;
	__u64 rodata; /* an offset in the file; see struct rprof_name */
	char version[32];
	__u32 hides_internals; /* its backtraces show all of Ruby's own Ruby code as C */
	__u32 generates; /* the process has code that is in no file */
};

/* The tail is a list of sites, in the order in which they are to be armed. */
struct rprof_found_sites {
	struct rprof_allocator allocator;
	__u32 found[RPROF_NR_POINT_KINDS];
	__u32 compacts;
};

/* The kinds of point among the sites of raise. */
enum rprof_throw {
	RPROF_THROW_USUAL, /* the first site alone */
	RPROF_THROW_OVERFLOW,
	RPROF_THROW_NO_MEMORY,
};

struct rprof_site {
	__u64 address; /* as the file numbers them, for messages */
	__u64 offset; /* in the file; 0 if a uprobe there would do harm */
	__u64 role;
	struct rprof_point point;
};

enum rprof_method_traits {
	RPROF_TRAIT_DESCRIBED = 1 << 0,
	RPROF_TRAIT_HIDDEN = 1 << 1, /* a JIT is at work whose code rprof cannot follow */
	RPROF_TRAIT_BYPASSED = 1 << 2, /* the interpreter does its work without a call, at times */
	RPROF_TRAIT_INLINED = 1 << 3, /* a JIT may */
	RPROF_TRAIT_MORE_ENTRIES = 1 << 4, /* than the answer has room for */
	RPROF_TRAIT_LOOPS = 1 << 5, /* an entry is left out, since its code is that of a loop too */
};

struct rprof_found_method {
	__u64 call; /* the word that bears the call event or, for C, the definition */
	__u64 function; /* for C */
	struct rprof_method description;
	struct rprof_jit jit;
	__u32 traits;
	__u32 nr_entries;
	struct rprof_entry entries[RPROF_MAX_WATCHES - 1];
	__u32 memo[RPROF_MAX_NAME_PARTS];
};

/*
 * The tail is a list of these. The first is for the first address, and others follow as far as there
 * is room. After each come a label and a path, which may be empty, and a NUL for each.
 */
struct rprof_found_name {
	__u64 start, end; /* the addresses that have it */
	__u64 function; /* where their function starts in the process, or 0 */
	__s32 line; /* with one, the path is that of the source, and not of the library */
	__u32 part; /* an enum capture_part */
	__u32 inherited; /* they have it in every process of the VM */
	__u32 in_kernel;
};

struct rprof_answer {
	/* One of the three above, or else an exit status. Unless it is 0, the tail says why. */
	__u32 status;
	union {
		struct rprof_found_binary binary;
		struct rprof_found_sites sites;
		struct rprof_found_method method; /* the tail is its owner, if that was not named */
		struct rprof_vm vm;
		struct {
			__u64 started, finished;
			__u32 running;
		} gc;
		struct {
			__u64 unreadable, why;
			__u64 sought, found; /* as in struct rprof_losses */
			__u32 parks; /* there are M:N threads, or a fiber scheduler */
		} sleepers;
		struct {
			struct rprof_loaded_frameworks found;
			__u32 whole; /* or else it is worth asking again */
		} loaded;
		__u32 links;
		__u32 table_size; /* 0 if there is none */
		__s32 write_error; /* of a dump */
	};
};

/* The inspector's messages. Those below these are needs too, of an enum access. */
enum rprof_inspector_message {
	RPROF_NEED_SUBJECT = 64, /* the grant has the descriptor, and its tail the path */
	RPROF_NEED_OUTPUT,
	RPROF_NEED_PROGRESS, /* shown */
	RPROF_NEED_RESUME, /* of a paused process; the grant's result is an enum rprof_pause_end */
	RPROF_NEED_SAY, /* the tail */
	RPROF_NEED_ROOM, /* of so many bytes, for a copy; the grant has the descriptor */
	RPROF_NEED_COPY, /* to so many bytes into that; the tail is a list of struct iovec */
	RPROF_ANSWER,
};

/* For one need. A pause is given up if the inspector has to wait for seconds. */
#define RPROF_MAX_COPY_STEP (32U << 20)

enum rprof_pause_end {
	RPROF_PAUSE_NONE,
	RPROF_PAUSE_HELD,
	RPROF_PAUSE_BROKE,
};

/* The tail is the name of what is needed. */
struct rprof_need {
	__s32 pid;
	__u32 done, total;
	__u64 bytes;
	struct rprof_layout layout; /* for the cache */
};

/* It comes with a descriptor, or with what was read as its tail. */
struct rprof_grant {
	__s32 result; /* or a negative errno */
};

#endif
