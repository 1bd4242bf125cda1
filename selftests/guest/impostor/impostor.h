/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Makes the calling process pass for a Ruby: it has a VM's structures in its memory, can damage
 * them, and can fire every kind of event.
 */
#ifndef RPROF_IMPOSTOR_H
#define RPROF_IMPOSTOR_H

#define FAKE_BASE 0x10000000

#include "../../unit/fake_vm.h"
#include "control/expr/filter.h"
#include "control/link/link.h"
#include "processor.h"

#define IMPOSTOR_PAGE 4096
#define IMPOSTOR_HEAP_PAGE 16384

/* What is at the same address in every VM, and is never damaged. */
struct impostor_anchors {
	u64 heap_page[IMPOSTOR_HEAP_PAGE / 8];
	/* An emulator is slow on a page with a watchpoint, so these two have their own. */
	u64 gc_flags, bytecode, apart[IMPOSTOR_PAGE / 8];
	u64 gc_count, gc_reason, allocated;
	u64 ec; /* 0 except while an event is being fired */
};

#define ANCHORS_AT 0x20000000
#define anchors ((struct impostor_anchors *)ANCHORS_AT)
#define ANCHOR(member) (ANCHORS_AT + offsetof(struct impostor_anchors, member))

/* Addresses in the VM. */
struct impostor {
	struct fake_vm *f;
	u64 thread, ractor, name;
	u64 objects; /* the page from which on all the rest lies */
	u64 base_class, class, text, list, table, order;
	struct fake_call call; /* the innermost */
	u64 longest_ns; /* of the traps and ticks since this was last cleared */
};

extern struct impostor impostor;

/* vm.c */

#define VM_WORD(address) (*fake_at(impostor.f, address))
#define LAYOUT(field) (impostor.f->vm.layout.field)

/* Makes a sound VM, in place of the last. */
void impostor_build(void);
/* Fills @len bytes with @byte, and makes them the text of @string. */
void impostor_fill(u64 string, int byte, size_t len);
/* Pushes @count frames with this env, and then the innermost call again. */
void impostor_push(size_t count, u64 ep);

/* damage.c */

struct damage {
	const char *name;
	bool (*inflict)(void); /* false if this machine cannot; the first has none */
	/* What shows it in a record, if either is set. */
	enum rprof_mark mark;
	enum rprof_why why;
};

extern const struct damage damages[];
extern const size_t nr_damages;

/* Ends the thread, as before its finalizers run, and swaps its stack out. False without swap. */
bool damage_swap_finalizer(void);

/* Takes back what outlasts the VM. Returns how often a watchpoint of the damage's was set off. */
u64 damage_end(void);
/* A word of the VM's objects, and something wrong to put there. Both use random(). */
u64 *damage_place(void);
u64 damage_word(void);

/* events.c */

#define IMPOSTOR_RATE 250
#define IMPOSTOR_MAX_SOURCES 5

struct impostor_event {
	const char *name;
	void (*fire)(void); /* most likely makes a hit, and may make several */
	size_t nr_fields;
	bool filtered; /* its program has a condition */
	bool sleeps; /* while its ring is crowded, which is no time in a handler */
	bool watched; /* it picks objects at a refill, and waits for them */
	size_t nr_sources;
	struct source sources[IMPOSTOR_MAX_SOURCES];
};

extern const struct impostor_event impostor_events[];
extern const size_t nr_impostor_events;

/* A program that asks for every kind of value. */
struct filter impostor_program(const struct impostor_event *event);
void impostor_fire(const struct impostor_event *event);

/* These return 0 or a negative errno, and may be tried again. */
int impostor_attach(struct link *link, pid_t pid, const struct rprof_vm *vm);
int impostor_arm(struct link *link, pid_t pid, u32 id, const struct source *source);

/* audit.c */

/* The byte that another process's texts are made of. An impostor's own are in ASCII. */
#define SECRET 0xa5

struct audit {
	const char *fault; /* the first thing that no memory of a target could explain */
	size_t records;
	size_t stacks; /* samples with frames */
	size_t values; /* that were readable */
	size_t torn; /* stacks whose frames differ where impostor_push() made them alike */
	size_t secrets; /* texts with a run of SECRET */
	size_t foreign; /* kernel addresses, and texts that no impostor has */
	u32 marks, whys; /* a bit for each that was seen */
};

/* Drains the rings, and adds what they held to @audit. Returns 0 or a negative errno. */
int audit_rings(struct link *link, struct audit *audit);

#endif
