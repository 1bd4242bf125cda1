// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What CPUs or threads share, on real threads under ThreadSanitizer. The code is the product's own,
 * on the stand-ins of race/kernel.h. RPROF_ROUNDS multiplies the work.
 *
 * gcc 12's ThreadSanitizer cannot start where addresses are very random.
 *
 * The guest's CPUs take turns, so no test in the guest can find these races.
 *
 * addresses: fixed
 * cost: 2
 */
#include <fcntl.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "base/ring.h"
#include "base/doorbell.h"
#include "race/hits.h"
#include "report/push/spool.h"
#include "alloc/set.h"
#include "hit/target.h"

#include <kselftest_harness.h>

#define NR_THREADS 3
/* The harness's own limit is for a test that is not multiplied, on a machine that is not loaded. */
#define RACE(name) TEST_F_TIMEOUT(race, name, 3000)

const char *__tsan_default_options(void)
{
	return "halt_on_error=1 abort_on_error=1 atexit_sleep_ms=0";
}

FIXTURE(race)
{
	pthread_t threads[NR_THREADS + 1];
};

static unsigned long rounds;

FIXTURE_SETUP(race)
{
	rounds = 2000 * atol(getenv("RPROF_ROUNDS") ?: "1");
}

FIXTURE_TEARDOWN(race)
{
}

static void start_all(pthread_t *threads, long count, void *(*work)(void *cpu))
{
	for (long cpu = 0; cpu < count; cpu++)
		assert(!pthread_create(&threads[cpu], NULL, work, (void *)cpu));
}

static void join_all(pthread_t *threads, long count)
{
	while (count--)
		assert(!pthread_join(threads[count], NULL));
}

/* Rings, and the doorbell. */

#define RING_SIZE 1024
#define MAX_WORDS 20

struct record {
	u64 number, nr_words;
	u64 words[MAX_WORDS];
};

static struct {
	struct rprof_ring ring;
	u8 bytes[RING_SIZE];
	u64 lost; /* its writer's */
	u64 taken, next; /* its reader's */
} cpus[NR_THREADS];

static struct rprof_doorbell doorbell;
static sem_t bell;

static void rings_init(void)
{
	sem_init(&bell, 0, 0);
	for (int i = 0; i < NR_THREADS; i++)
		cpus[i].ring = (struct rprof_ring){ .data = cpus[i].bytes, .size = RING_SIZE };
}

static bool write_record(long cpu, u64 number)
{
	struct record record = { .number = number, .nr_words = number % (MAX_WORDS + 1) };
	const struct rprof_part parts[] = {
		{ &record, offsetof(struct record, words) },
		{ record.words, 8 * record.nr_words },
	};

	for (u64 i = 0; i < record.nr_words; i++)
		record.words[i] = number ^ i;
	return rprof_ring_write_parts(&cpus[cpu].ring, parts, ARRAY_SIZE(parts));
}

static void ring_bell(void)
{
	if (rprof_doorbell_press(&doorbell))
		sem_post(&bell);
}

/* The last record must arrive, and only the doorbell tells of it. */
static void *sample(void *data)
{
	const long cpu = (long)data;

	for (u64 number = 0; number < 10 * rounds; number++) {
		if (!write_record(cpu, number)) {
			cpus[cpu].lost++;
			sched_yield();
		}
		ring_bell();
	}
	while (!write_record(cpu, 10 * rounds))
		usleep(100);
	ring_bell();
	return NULL;
}

/* Returns whether it has had the last record. */
static bool drain(long cpu)
{
	struct rprof_ring *ring = &cpus[cpu].ring;
	struct record record;

	for (u64 left = rprof_ring_used(ring); left; cpus[cpu].taken++) {
		rprof_ring_read(ring, &record, offsetof(struct record, words));
		assert(record.number >= cpus[cpu].next);
		assert(record.nr_words == record.number % (MAX_WORDS + 1));
		rprof_ring_read(ring, record.words, 8 * record.nr_words);
		for (u64 i = 0; i < record.nr_words; i++)
			assert(record.words[i] == (record.number ^ i));
		left -= offsetof(struct record, words) + 8 * record.nr_words;
		cpus[cpu].next = record.number + 1;
	}
	return cpus[cpu].next > 10 * rounds;
}

/* A ring of the bell that went astray would leave this waiting for ever. */
RACE(records_arrive_whole_or_are_counted_and_the_doorbell_misses_none)
{
	int finished = 0, waiting;

	rings_init();
	start_all(self->threads, NR_THREADS, sample);
	while (finished < NR_THREADS) {
		sem_wait(&bell);
		sem_getvalue(&bell, &waiting);
		ASSERT_EQ(0, waiting);
		rprof_doorbell_answer(&doorbell);
		finished = 0;
		for (long cpu = 0; cpu < NR_THREADS; cpu++)
			finished += drain(cpu);
	}
	join_all(self->threads, NR_THREADS);
	for (long cpu = 0; cpu < NR_THREADS; cpu++)
		EXPECT_EQ(10 * rounds + 1, cpus[cpu].taken + cpus[cpu].lost);
}

static bool written;

/* It tells the reader by a flag that orders nothing. */
static void *write_once(void *cpu)
{
	write_record(0, MAX_WORDS);
	WRITE_ONCE(written, true);
	return NULL;
}

RACE(the_sanitizer_tells_of_a_reader_that_does_not_ask_the_ring_first)
{
	const pid_t child = fork();
	struct record record;
	int status;

	if (!child) {
		dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
		rings_init();
		start_all(self->threads, 1, write_once);
		while (!READ_ONCE(written))
			usleep(100);
		rprof_ring_read(&cpus[0].ring, &record, sizeof(record));
		_exit(0);
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

/* The table of targets. */

#define NR_PROCESSES 4

static struct rprof_targets targets;
static bool stopping;

static void check_target(const struct rprof_target *target, const struct task_struct *task)
{
	assert(target->pid == (u32)task->tgid && target->cookie);
	assert(!!target->shared == (target->state == RPROF_TARGET_ATTACHED));
	assert(!target->shared || target->shared->vm.id == ~target->shared->vm.binary);
}

/* Interrupts are off in a hit, which is as good as the RCU read lock. */
static void *hit(void *cpu)
{
	struct rprof_recent recent = {};
	unsigned int seed = (long)cpu;

	while (!READ_ONCE(stopping)) {
		const struct task_struct task = { .tgid = 1 + rand_r(&seed) % NR_PROCESSES };

		for (int i = 0; i < 8; i++) {
			const struct rprof_target *target;

			rcu_read_lock();
			target = rprof_recent_target(&targets, &recent, &task);
			if (target)
				check_target(target, &task);
			rcu_read_unlock();
			if (rand_r(&seed) % 4 == 0)
				usleep(1);
		}
	}
	return NULL;
}

/* An exec, an exit or a fork, as in follow.c. */
static void change_process(const struct task_struct *task, unsigned int choice)
{
	const struct task_struct parent = { .tgid = task->tgid % NR_PROCESSES + 1 };
	struct rprof_target like = { .state = RPROF_TARGET_PENDING, .pid = task->tgid };
	const struct rprof_target *from;

	xa_lock(&targets.table);
	from = rprof_target_of(&targets, &parent);
	if (from && choice % 2) {
		like.state = from->state;
		like.shared = from->shared;
	}
	if (choice % 5)
		assert(!rprof_target_set(&targets, task, &like));
	else
		rprof_target_remove(&targets, task);
	xa_unlock(&targets.table);
}

static void *live(void *cpu)
{
	unsigned int seed = 100 + (long)cpu;

	for (unsigned long i = 0; i < rounds; i++) {
		const struct task_struct task = { .tgid = 1 + rand_r(&seed) % NR_PROCESSES };
		const struct rprof_vm vm = { .id = ~i, .binary = i };
		const struct rprof_target *target;
		u32 cookie;

		change_process(&task, rand_r(&seed));

		/* The collector's verdict, which the other thread may have made stale. */
		rcu_read_lock();
		target = rprof_target_of(&targets, &task);
		cookie = target ? target->cookie : 0;
		rcu_read_unlock();
		rprof_target_attach(&targets, &task, cookie, i % 8 ? &vm : NULL);
		rprof_targets_use(&targets, NULL);
		if (i % 4 == 0)
			rcu_barrier();
	}
	return NULL;
}

RACE(a_hit_sees_its_target_whole_and_never_after_it_is_freed)
{
	struct rprof_counters counters;
	const struct rprof_target *target;
	u32 count = 0, pending = 0;
	unsigned long tgid;

	rprof_targets_init(&targets);
	start_all(self->threads, 2, hit);
	start_all(self->threads + 2, 2, live);
	join_all(self->threads + 2, 2);
	WRITE_ONCE(stopping, true);
	join_all(self->threads, 2);

	xa_for_each(&targets.table, tgid, target) {
		count++;
		pending += target->state == RPROF_TARGET_PENDING;
	}
	rprof_targets_count(&targets, &counters);
	EXPECT_EQ(count, counters.targets);
	EXPECT_EQ(pending, counters.pending);
	rprof_targets_destroy(&targets);
	for (int i = 0; i < RPROF_TARGET_BUCKETS; i++)
		ASSERT_EQ(0, targets.buckets[i]);
}

/* Sets of slots, which forked processes share. */

#define NR_SLOTS (XA_ENTRIES * RPROF_GROUP_SLOTS)
#define END (NR_SLOTS * RPROF_BASE_SLOT)
#define INHERITED 997 /* each slot whose number is a multiple of this */

static struct rprof_slots *inherited;
static atomic_t nodes;

/* As own_set() in alloc/track.c, and then some changes that no other process may see. */
static void *change_slots(void *cpu)
{
	struct rprof_slots *slots = inherited;
	const u64 own = (1 + (long)cpu) * 4099 * RPROF_BASE_SLOT;

	assert(rprof_slots_have(slots, 0) && !rprof_slots_have(slots, own));
	if (refcount_read(&slots->ref) > 1) {
		slots = rprof_slots_copy(inherited);
		rprof_slots_put(inherited);
	}
	rprof_slots_remove(slots, 0);
	assert(rprof_slots_add(slots, own));

	for (u64 at = 0, members; (members = rprof_slots_next_group(slots, &at, END));
	     at += RPROF_GROUP_BYTES) {
		const u64 slot = at / RPROF_BASE_SLOT + __builtin_ctzl(members);

		assert(slot && (slot % INHERITED == 0 || slot * RPROF_BASE_SLOT == own));
	}
	rprof_slots_put(slots);
	return NULL;
}

RACE(forked_processes_change_only_their_own_slots_and_free_all)
{
	for (unsigned long i = 0; i < rounds / 20; i++) {
		inherited = rprof_slots_new(&nodes);
		for (u64 slot = 0; slot < NR_SLOTS; slot += INHERITED)
			ASSERT_TRUE(rprof_slots_add(inherited, slot * RPROF_BASE_SLOT));
		for (int j = 1; j < NR_THREADS; j++)
			refcount_inc(&inherited->ref);

		start_all(self->threads, NR_THREADS, change_slots);
		join_all(self->threads, NR_THREADS);
		ASSERT_EQ(0, atomic_read(&nodes));
	}
}

/* The alloc event's state in one process, and the meters that throttle it; see hits.c. */

RACE(of_ractors_that_allocate_at_once_each_object_is_recorded_or_skipped)
{
	const struct tally tally = run_ractors(1, 10, rounds / 200);
	const u64 tracked = tally.records + tally.alloc.ring_full;

	EXPECT_EQ(tally.objects, tracked + tally.alloc.throttled);
	EXPECT_EQ(tracked + tally.forks, tally.notes + tally.free.ring_full);
	EXPECT_EQ(0, tally.nodes);
}

RACE(each_ractor_gets_its_samples_and_each_recorded_object_dies_once)
{
	const struct tally tally = run_ractors(RPROF_MIN_WATCHED_PERIOD, 0, rounds / 20);
	const u64 tracked = tally.records + tally.alloc.ring_full;

	EXPECT_EQ(tally.objects / RPROF_MIN_WATCHED_PERIOD, tracked);
	EXPECT_EQ(tracked + tally.forks, tally.notes + tally.free.ring_full);
	EXPECT_EQ(0, tally.nodes);
}

/* The spool of record --push, whose server is these three functions. */

static u64 nr_posted;

int http_new(const struct server *server, struct http **http)
{
	*http = NULL;
	return EXIT_DONE;
}

void http_free(struct http *http)
{
}

void http_post(struct http *http, const void *body, size_t size, atomic_ulong *deadline_ns,
	       struct http_answer *answer)
{
	assert(*(const u64 *)body == nr_posted && *deadline_ns);
	*answer = (struct http_answer){ .outcome = HTTP_ACCEPTED };
	WRITE_ONCE(nr_posted, nr_posted + 1);
}

RACE(the_spool_sends_each_request_once_and_in_order)
{
	struct spool *spool;

	ASSERT_EQ(EXIT_DONE, spool_start(NULL, SIZE_MAX, &spool));
	for (u64 i = 0; i < rounds; i++)
		spool_add(spool, kmemdup(&i, sizeof(i), GFP_KERNEL), sizeof(i));
	/* Closing it would give the rest only some seconds. */
	while (READ_ONCE(nr_posted) < rounds)
		usleep(100);
	EXPECT_EQ(EXIT_DONE, spool_finish(spool));
}

TEST_HARNESS_MAIN
