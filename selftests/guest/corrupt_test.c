// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Fires every kind of event in a process whose VM is damaged, or changes under the handler. Each
 * handler ends within its bound, and writes nothing that is the kernel's or another process's.
 *
 * Each damage meets one of the events, or with RPROF_MATRIX=all each of them. With the argument
 * "count", which is for `guest -i`, it does that and holds the handlers to their bound.
 *
 * The damage is cycles, endless objects, kernel pointers, and unmapped or swapped pages; a cycle in
 * the list of threads costs most. Before each event, another process leaves known bytes in the
 * CPU's buffers. Every byte of every record must be accounted for, and padding must be zero.
 *
 * kernels: 6.12
 * guest: -m
 * cost: 20
 */
#include <pthread.h>
#include <rprof/alloc.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "impostor/impostor.h"
#include "kselftest.h"

/* In instructions, from the trap to the return. */
#define BOUND 40000000ULL
/* A handler reads a few words before it turns watchpoints off. */
#define FEW_TRAPS 1000
/* In the quick form, a damage meets one event in so many, and so does a change in mid-walk. */
#define DAMAGE_STRIDE 12
#define CHANGE_STRIDE 4

/* Deep enough that a walk outlasts a nap of the thread that changes it. */
#define CHANGING_FRAMES 4000
#define TORN_STACKS 3

enum {
	TESTED,
	NEIGHBOURS
};

static struct link *session;
static bool changing, counting, thorough;
static u64 failed, impossible; /* a bit for each damage */

static void must(int ret, const char *what)
{
	if (ret)
		ksft_exit_fail_msg("cannot %s: %s\n", what, strerror(abs(ret)));
}

static void run_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set) ? errno : 0, "change CPUs");
}

static void arm(u32 id, const struct impostor_event *event)
{
	struct filter filter = impostor_program(event);

	must(link_program(session, id, filter.program, filter.size), "load a program");
	for (size_t i = 0; i < event->nr_sources; i++)
		must(impostor_arm(session, getpid(), id, &event->sources[i]), event->name);
	filter_free(&filter);
}

static void ask_for_session(void)
{
	getsid(0);
}

static const struct impostor_event neighbours_event = {
	"the neighbour's event", ask_for_session, .nr_sources = 1,
	.sources = { { .type = RPROF_SOURCE_KPROBE, .symbol = SYSCALL_SYMBOL("getsid") } }
};

/* Has another process leave its secrets in each of this CPU's buffers. */
static void soil_buffers(void)
{
	struct audit audit = {};

	if (!fork()) {
		impostor_fill(impostor.name, SECRET, RPROF_MAX_NAME);
		impostor_fill(impostor.text, SECRET, RPROF_MAX_TEXT);
		impostor_fill(
			VM_WORD(fake_body(impostor.f, impostor.call.iseq) + LAYOUT(body_label)),
			SECRET, RPROF_MAX_NAME);
		/* A call that is no method's is the last to be described. */
		VM_WORD(impostor.f->ec + LAYOUT(ec_stack_words)) -= LAYOUT(cfp_sizeof) / 8;
		impostor_fire(&neighbours_event);
		_exit(0);
	}
	wait(NULL);
	must(audit_rings(session, &audit), "drain");
	if (audit.fault || audit.secrets < 3)
		ksft_exit_fail_msg("the neighbour left %zu secrets: %s\n", audit.secrets,
				   audit.fault ?: "too few");
}

static struct rprof_losses losses(void)
{
	struct rprof_counters counters;

	must(link_poll(session, &counters), "poll");
	return counters.events[TESTED];
}

/*
 * Whether a count says why there is no stack. A condition that meets the damage rejects the hit,
 * and a refill that meets it aims no watchpoint.
 */
static bool is_excused(const struct impostor_event *event, const struct rprof_losses *before)
{
	const struct rprof_losses now = losses();

	return now.ring_full > before->ring_full ||
	       (event->filtered && now.unreadable > before->unreadable) ||
	       now.expected > before->expected + 4 * RPROF_MIN_WATCHED_PERIOD;
}

static struct audit observe(const struct impostor_event *event)
{
	const struct rprof_losses before = losses();
	struct audit audit = {};

	do {
		impostor_fire(event);
		must(audit_rings(session, &audit), "drain");
	} while (!audit.stacks && !audit.fault && !is_excused(event, &before));
	return audit;
}

static const char *verdict(const struct impostor_event *event, const struct damage *damage,
			   const struct audit *audit)
{
	if (audit->fault)
		return audit->fault;
	if (audit->foreign)
		return "a record holds what is not the target's";
	if (!damage->inflict)
		return audit->marks & ~(1 << RPROF_MARK_GC) || !audit->values ? "it is misread" :
										NULL;
	if (!audit->stacks && (event->filtered || event->watched))
		return NULL;
	if ((damage->mark && !(audit->marks >> damage->mark & 1)) ||
	    (damage->why && !(audit->whys >> damage->why & 1)))
		return "no record shows it";
	return NULL;
}

static void try(const struct impostor_event *event, size_t index)
{
	const struct damage *damage = &damages[index];
	struct audit audit;
	const char *fault;

	impostor_build();
	soil_buffers();
	if (damage->inflict && !damage->inflict()) {
		impossible |= 1ULL << index;
		return;
	}
	audit = observe(event);
	fault = damage_end() > FEW_TRAPS ? "its reads set off a watchpoint" :
					   verdict(event, damage, &audit);
	if (fault) {
		ksft_print_msg("%s, %s: %s (marks %#x, reasons %#x)\n", event->name, damage->name,
			       fault, audit.marks, audit.whys);
		failed |= 1ULL << index;
	}
}

static void test_damage(const struct impostor_event *event)
{
	const char *worst = NULL;
	u64 longest = 0;

	for (size_t i = 0; i < nr_damages; i++) {
		if (!thorough && damages[i].inflict &&
		    (i + (event - impostor_events)) % DAMAGE_STRIDE)
			continue;
		impostor.longest_ns = 0;
		try(event, i);
		if (impostor.longest_ns > longest) {
			longest = impostor.longest_ns;
			worst = damages[i].name;
		}
	}
	if (counting) {
		ksft_print_msg("%llu instructions, with %s\n", longest, worst);
		ksft_test_result(longest <= BOUND, "%s: the handler ends within its bound\n",
				 event->name);
	}
}

static void report_damages(void)
{
	for (size_t i = 0; i < nr_damages; i++)
		if (impossible >> i & 1 && !(failed >> i & 1))
			ksft_test_result_skip("this machine cannot have %s\n", damages[i].name);
		else
			ksft_test_result(!(failed >> i & 1), "records are sound with %s\n",
					 damages[i].name);
}

/* Gives the frames one method and another in turn, and spoils a word of the VM at a time. */
static void *change(void *shared_ep)
{
	u64 *cme = &VM_WORD((u64)shared_ep + ENV_ME_CREF);
	const u64 either = *cme ^ impostor.call.cme;

	run_on(1);
	prctl(PR_SET_TIMERSLACK, 1);
	while (__atomic_load_n(&changing, __ATOMIC_RELAXED)) {
		u64 *place = damage_place();
		const u64 sound = *place;

		*place = damage_word();
		usleep(20);
		*place = sound;
		*cme ^= either;
	}
	return NULL;
}

static void test_change(const struct impostor_event *event)
{
	struct audit audit = {};
	pthread_t thread;
	u64 ep;

	if (get_nprocs() < 2) {
		ksft_test_result_skip("%s: a change in mid-walk takes two CPUs\n", event->name);
		return;
	}
	impostor_build();
	soil_buffers();
	ep = fake_env(impostor.f, fake_cme(impostor.f, impostor.call.iseq, impostor.base_class), 0);
	impostor_push(CHANGING_FRAMES, ep);

	changing = true;
	must(pthread_create(&thread, NULL, change, (void *)ep), "start a thread");
	while (audit.torn < TORN_STACKS && !audit.fault) {
		anchors->gc_count++;
		impostor_fire(event);
		must(audit_rings(session, &audit), "drain");
	}
	__atomic_store_n(&changing, false, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);

	if (audit.fault)
		ksft_print_msg("%s\n", audit.fault);
	ksft_test_result(!audit.fault && !audit.secrets,
			 "%s: records are sound when the VM changes in mid-walk\n", event->name);
}

/* This is no damage like the others, since wall rightly takes no stack of such a thread. */
static void test_finalizer(const struct impostor_event *event)
{
	struct audit audit = {};

	impostor_build();
	if (!damage_swap_finalizer()) {
		ksft_test_result_skip("this machine cannot swap a stack out\n");
		return;
	}
	impostor_fire(event);
	must(audit_rings(session, &audit), "drain");
	ksft_test_result(!audit.fault && audit.marks >> RPROF_MARK_UNREADABLE & 1,
			 "a finalizer's stack in swap is unreadable, and not taken for freed\n");
}

static bool takes_watchpoint(const struct impostor_event *event)
{
	return event->watched || event->sources[0].type == RPROF_SOURCE_GC ||
	       event->sources[0].type == RPROF_SOURCE_METHOD;
}

int main(int argc, char **argv)
{
	struct error error;
	u32 id;

	ksft_print_header();
	if (geteuid() || module_state(&error) != MODULE_LOADED)
		ksft_exit_skip("needs root and rprof.ko\n");
	counting = argc > 1 && !strcmp(argv[1], "count");
	thorough = counting || !strcmp(getenv("RPROF_MATRIX") ?: "", "all");
	ksft_set_plan(nr_damages + 2 + (nr_impostor_events - 1) / (thorough ? 1 : CHANGE_STRIDE));
	setvbuf(stdout, NULL, _IOLBF, 0);
	srandom(1);
	run_on(0);

	for (size_t i = 0; i < nr_impostor_events; i++) {
		if (!RPROF_HAS_WATCHPOINTS && takes_watchpoint(&impostor_events[i])) {
			if (thorough || i % CHANGE_STRIDE == 0)
				ksft_test_result_skip("%s: rprof uses no watchpoints on %s\n",
						      impostor_events[i].name, RPROF_ARCH_NAME);
			continue;
		}
		impostor_build();
		session = link_open(false, false, &id, &error);
		if (!session)
			ksft_exit_fail_msg("%s\n", error.text);
		must(impostor_attach(session, getpid(), &impostor.f->vm), "attach");
		arm(NEIGHBOURS, &neighbours_event);
		arm(TESTED, &impostor_events[i]);
		if (!i)
			test_finalizer(&impostor_events[i]);
		test_damage(&impostor_events[i]);
		if (!counting && (thorough || i % CHANGE_STRIDE == 0))
			test_change(&impostor_events[i]);
		link_close(session);
	}
	report_damages();
	ksft_finished();
}
