// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Fuzzes the module's requests. Each round is a session on a running impostor, with a damaged
 * layout, programs and sources, whose messages are then damaged too.
 *
 * RPROF_FUZZ_SECONDS has it go on for that long, and RPROF_SEED picks other rounds.
 *
 * kernels: 6.1
 * cost: 15
 */
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../unit/mutate.h"
#include "impostor/impostor.h"
#include "kselftest.h"

#define QUICK_ROUNDS 6
#define EVENTS_IN_ROUND 6
#define MUTANTS_IN_EVENT 24
#define MAX_ERRNO 4095
/* An emulated CPU would do nothing but tick. */
#define MAX_RATE 500

static pid_t target;
/* The target's count of the times that it has fired every event. */
static u64 *laps;
static bool garbling;
static struct {
	size_t requests, garbled, programs, refused_programs, sources, refused_sources;
} tally;
static struct audit audit;

static bool one_in(int n)
{
	return !(random() % n);
}

static void *fire_in_thread(void *event)
{
	impostor_fire(event);
	return NULL;
}

static void fire_somehow(const struct impostor_event *event)
{
	pthread_t thread;

	if (one_in(24)) {
		if (!pthread_create(&thread, NULL, fire_in_thread, (void *)event))
			pthread_join(thread, NULL);
	} else if (one_in(24) && !fork()) {
		impostor_fire(event);
		if (one_in(4))
			execl("/bin/busybox", "true", NULL);
		_exit(0);
	} else {
		impostor_fire(event);
		wait(NULL);
	}
}

static void impersonate(void)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (;;) {
		impostor_build();
		for (long n = random() % 4; n; n--)
			*damage_place() = damage_word();
		if (one_in(8)) {
			impostor_build();
			damages[1 + random() % (nr_damages - 1)].inflict();
		}
		for (size_t i = 0; i < nr_impostor_events; i++)
			fire_somehow(&impostor_events[i]);
		damage_end();
		__atomic_add_fetch(laps, 1, __ATOMIC_RELAXED);
	}
}

static u32 odd_number(u32 was)
{
	static const u32 edges[] = { 0, 1, 7, 0x7fff, 0xffff, 0x10000, INT32_MAX, ~7U, ~0U };

	switch (random() % 4) {
	case 0:
		return edges[random() % ARRAY_SIZE(edges)];
	case 1:
		return was + (random() % 5 - 2) * (one_in(2) ? 1 : 8);
	case 2:
		return was ^ 1U << random() % 32;
	default:
		return random_operand();
	}
}

static void spoil(void *structure, size_t size, long times)
{
	u32 word;

	while (size >= sizeof(word) && times--) {
		u8 *at = (u8 *)structure + random() % (size / sizeof(word)) * sizeof(word);

		memcpy(&word, at, sizeof(word));
		word = odd_number(word);
		memcpy(at, &word, sizeof(word));
	}
}

/* No request may come to name another process, or put a breakpoint inside an instruction. */
static bool is_aim(u16 type)
{
	return type == RPROF_ATTR_PID || type == RPROF_ATTR_ADDRESS;
}

/* A dump that became a drain would take records from the audit, which later ones build on. */
static u8 other_command(const struct nlmsghdr *message, u8 was)
{
	const u8 command = random() % (__RPROF_CMD_COUNT + 1);

	return command == RPROF_CMD_DRAIN && message->nlmsg_flags & NLM_F_DUMP ? was : command;
}

static void garble(struct nlmsghdr *message)
{
	struct genlmsghdr *header = mnl_nlmsg_get_payload(message);
	const u16 type = random() % (__RPROF_ATTR_COUNT + 1);
	struct nlattr *attr, *chosen = NULL;
	int count = 0;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (one_in(++count))
			chosen = attr;

	if (!chosen || one_in(6))
		header->cmd = other_command(message, header->cmd);
	else if (one_in(5))
		message->nlmsg_len = (u8 *)chosen - (u8 *)message + random() % chosen->nla_len;
	else if (one_in(4))
		chosen->nla_len = odd_number(chosen->nla_len);
	else if (one_in(3) || is_aim(chosen->nla_type))
		chosen->nla_type = is_aim(type) ? RPROF_ATTR_PENDING : type;
	else
		spoil(mnl_attr_get_payload(chosen), mnl_attr_get_payload_len(chosen), 1);

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (attr->nla_type == RPROF_ATTR_RATE && !mnl_attr_validate(attr, MNL_TYPE_U32) &&
		    mnl_attr_get_u32(attr) > MAX_RATE && mnl_attr_get_u32(attr) <= RPROF_MAX_RATE)
			*(u32 *)mnl_attr_get_payload(attr) = MAX_RATE;
	tally.garbled++;
}

/* Takes the place of libmnl's, so that rprofctl's own client writes what is garbled. */
ssize_t mnl_socket_sendto(const struct mnl_socket *socket, const void *request, size_t len)
{
	struct nlmsghdr *message = (struct nlmsghdr *)request;

	tally.requests++;
	if (garbling && one_in(6))
		garble(message);
	return send(mnl_socket_get_fd(socket), message, message->nlmsg_len, 0);
}

static bool accepted(int answer)
{
	if (answer > 0 || answer < -MAX_ERRNO)
		ksft_exit_fail_msg("the module answered %d\n", answer);
	return !answer;
}

static void attach(struct link *link)
{
	static const unsigned int versions[] = { RUBY_VERSION(2, 6, 0), RUBY_VERSION(3, 1, 0),
						 RUBY_VERSION(3, 2, 0), RUBY_VERSION(4, 0, 0) };
	struct rprof_vm vm = impostor.f->vm;

	if (one_in(6))
		vm.layout = layout_nearest(versions[random() % ARRAY_SIZE(versions)], 0)->layout;
	if (one_in(2))
		spoil(&vm.layout, sizeof(vm.layout), 1 + random() % 12);
	if (one_in(4))
		spoil(&vm, offsetof(struct rprof_vm, layout), 1 + random() % 2);
	accepted(impostor_attach(link, target, one_in(24) ? NULL : &vm));
}

static void load_mutants(struct link *link, const struct impostor_event *event, u32 id)
{
	struct filter filter = impostor_program(event);

	for (int i = 0; i < MUTANTS_IN_EVENT; i++) {
		struct rprof_program *mutant = mutant_of(filter.program);
		const bool loaded = accepted(link_program(link, id, mutant, filter.size));

		free(mutant);
		tally.programs += loaded;
		tally.refused_programs += !loaded;
		if (loaded)
			break;
	}
	filter_free(&filter);
}

static void arm(struct link *link, u32 id, struct source source)
{
	static const char *const symbols[] = {
		"schedule", "do_exit",	       "handle_mm_fault", "kernel_clone",
		"xa_load",  "rprof_hit_begin", "do_int3",	  "",
	};
	static const u64 addresses[] = {
		0, 1, ANCHOR(gc_flags), ANCHOR(bytecode), 1ULL << 47, ~0ULL
	};
	u64 extra[sizeof(struct rprof_vm) / 8];

	if (source.extra_size && one_in(4)) {
		source.extra = memcpy(extra, source.extra, source.extra_size);
		spoil(extra, source.extra_size, 1 + random() % 2);
	}
	if (source.symbol && one_in(3))
		source.symbol = symbols[random() % ARRAY_SIZE(symbols)];
	if (one_in(16))
		source.address = addresses[random() % ARRAY_SIZE(addresses)];
	if (one_in(16))
		source.type = random() % RPROF_NR_SOURCE_TYPES;
	if (one_in(8))
		source.role = random() % RPROF_NR_ROLES;
	source.slot = random() % RPROF_MAX_WATCHES;

	if (accepted(impostor_arm(link, target, id, &source)))
		tally.sources++;
	else
		tally.refused_sources++;
}

static void arm_event(struct link *link)
{
	const struct impostor_event *event = &impostor_events[random() % nr_impostor_events];
	const u32 id = random() % RPROF_MAX_EVENTS;

	if (!one_in(6))
		load_mutants(link, event, id);
	for (size_t i = 0; i < event->nr_sources; i++)
		do
			arm(link, id, event->sources[i]);
		while (one_in(8));
}

static void set_budget(struct link *link)
{
	struct rprof_budget budget = { .percent = 1 + random() % 99,
				       .strict = one_in(2),
				       .exempt = random() };

	for (int trap = 0; trap < RPROF_NR_TRAPS; trap++)
		budget.trap_ns[trap] = random() % 10000;
	spoil(&budget, sizeof(budget), one_in(4));
	accepted(link_budget(link, &budget));
}

static void look_after(struct link *link)
{
	struct rprof_counters counters;
	struct target_list list;

	accepted(link_poll(link, &counters));
	accepted(link_targets(link, one_in(2), &list));
	free(list.targets);
	accepted(audit_rings(link, &audit));
}

/* Returns false if the target has ended. */
static bool await_lap(struct link *link)
{
	const u64 goal = __atomic_load_n(laps, __ATOMIC_RELAXED) + 2;

	while (__atomic_load_n(laps, __ATOMIC_RELAXED) < goal) {
		if (waitpid(target, NULL, WNOHANG))
			return false;
		look_after(link);
		usleep(20000);
	}
	return true;
}

/* The last round's session lasts, so that two share the target, its probes and its registers. */
static bool play_round(struct link **last)
{
	struct error error;
	struct link *link;
	bool alive;
	u32 id;

	garbling = false;
	link = link_open(false, one_in(4), &id, &error);
	if (!link)
		ksft_exit_fail_msg("%s\n", error.text);
	garbling = true;

	if (one_in(2))
		set_budget(link);
	for (int i = 0; i < EVENTS_IN_ROUND; i++) {
		if (one_in(2))
			attach(link);
		arm_event(link);
	}
	attach(link);
	alive = await_lap(link);
	if (one_in(2))
		accepted(one_in(4) ? link_disarm(link) :
				     link_disarm_event(link, random() % RPROF_MAX_EVENTS));
	link_close(*last);
	*last = link;
	return alive;
}

static unsigned long setting(const char *name, unsigned long otherwise)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 0) : otherwise;
}

int main(void)
{
	const u64 end = now_ns() + setting("RPROF_FUZZ_SECONDS", 0) * NSEC_PER_SEC;
	const unsigned long seed = setting("RPROF_SEED", 1);
	struct link *last = NULL;
	struct error error;
	bool alive = true;
	size_t round;

	ksft_print_header();
	if (geteuid() || module_state(&error) != MODULE_LOADED)
		ksft_exit_skip("needs root and rprof.ko\n");
	ksft_set_plan(3);
	fflush(stdout);

	laps = mmap(NULL, sizeof(*laps), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	srandom(seed);
	impostor_build();
	target = fork();
	if (laps == MAP_FAILED || target < 0)
		ksft_exit_fail_msg("cannot start the target: %m\n");
	if (!target)
		impersonate();

	for (round = 0; (round < QUICK_ROUNDS || now_ns() < end) && alive && !audit.fault;
	     round++) {
		/* How many numbers a round draws depends on how fast the target is. */
		srandom(seed << 16 ^ round);
		alive = play_round(&last);
	}
	link_close(last);
	if (alive) {
		kill(target, SIGKILL);
		waitpid(target, NULL, 0);
	}

	ksft_print_msg("seed %lu: %zu rounds, %zu requests, %zu garbled\n", seed, round,
		       tally.requests, tally.garbled);
	ksft_print_msg("programs: %zu loaded, %zu refused; sources: %zu armed, %zu refused\n",
		       tally.programs, tally.refused_programs, tally.sources,
		       tally.refused_sources);
	ksft_print_msg("%zu records, %zu stacks, %zu values\n", audit.records, audit.stacks,
		       audit.values);
	if (audit.fault)
		ksft_print_msg("%s\n", audit.fault);
	ksft_test_result(alive, "the target runs on\n");
	ksft_test_result(!audit.fault, "every record is sound\n");
	ksft_test_result(tally.refused_programs && tally.refused_sources && audit.stacks &&
				 audit.values,
			 "some requests are refused, and others run in the target\n");
	ksft_finished();
}
