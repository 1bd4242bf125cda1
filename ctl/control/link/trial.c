// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Tries each kind of trap on rprofctl itself. */
#include <link.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arch.h"
#include "control/link/trial.h"
#include "lib/compare.h"
#include "lib/thread.h"

/* The median batch counts, so that neither a cold cache nor an interrupt does. */
#define NR_BATCHES 15
#define BATCH_SIZE 8

/* For a trap that cannot be tried, as when every debug register is taken: a slow hypervisor's. */
#define UNTRIED_NS 10000

struct trial {
	bool made, dead;
	uint32_t price_ns;
};

#define FUNCTION(name, code) \
	asm(".pushsection .text; .balign 16; .globl " #name "; " #name ": " code "; .popsection")

FUNCTION(trial_emulated, RPROF_EMULATED_CODE);
FUNCTION(trial_stepped, RPROF_STEPPED_CODE);

static uint8_t watched;

static void write_watched(void)
{
	__atomic_store_n(&watched, 1, __ATOMIC_RELAXED);
}

static void call_kernel(void)
{
	getppid();
}

static uint32_t time_of(void (*hit)(void))
{
	uint64_t times[NR_BATCHES];

	for (size_t batch = 0; batch < NR_BATCHES; batch++) {
		const uint64_t start = now_ns();

		for (int i = 0; i < BATCH_SIZE; i++)
			hit();
		times[batch] = now_ns() - start;
	}
	qsort(times, NR_BATCHES, sizeof(*times), by_u64);
	return times[NR_BATCHES / 2] / BATCH_SIZE;
}

static void *close_event(void *fd)
{
	close((intptr_t)fd);
	return NULL;
}

/* Closing a uprobe waits for several grace periods, for which the session need not. */
static void close_later(intptr_t fd)
{
	pthread_t closer;

	if (thread_start(&closer, close_event, (void *)fd))
		close(fd);
	else
		pthread_detach(closer);
}

static struct trial try_event(struct perf_event_attr *attr, void (*hit)(void))
{
	struct trial trial = { .made = true, .price_ns = UNTRIED_NS };
	uint64_t hits;
	int fd;

	attr->size = sizeof(*attr);
	fd = syscall(SYS_perf_event_open, attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return trial;
	trial.price_ns = time_of(hit);
	trial.dead = read(fd, &hits, sizeof(hits)) == sizeof(hits) && !hits;

	if (attr->type == PERF_TYPE_BREAKPOINT)
		close(fd);
	else
		close_later(fd);
	return trial;
}

static struct trial try_watchpoint(void)
{
	if (!RPROF_HAS_WATCHPOINTS)
		return (struct trial){ .made = true, .dead = true };
	return try_event(&(struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT,
						    .bp_type = HW_BREAKPOINT_W,
						    .bp_addr = (uintptr_t)&watched,
						    .bp_len = HW_BREAKPOINT_LEN_1,
						    .pinned = true,
						    .exclude_kernel = true },
			 write_watched);
}

/* Turns an address in the program, which is the first object, into an offset in its file. */
static int to_offset(struct dl_phdr_info *program, size_t size, void *data)
{
	__u64 *address = data;

	for (int i = 0; i < program->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &program->dlpi_phdr[i];
		const uint64_t into = *address - program->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz) {
			*address = segment->p_offset + into;
			break;
		}
	}
	return 1;
}

static struct trial try_uprobe(void (*function)(void))
{
	FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
	struct perf_event_attr attr = {
		.uprobe_path = (uintptr_t) "/proc/self/exe",
		.probe_offset = (uintptr_t)function,
	};
	const bool known = type && fscanf(type, "%u", &attr.type) == 1;

	if (type)
		fclose(type);
	if (!known)
		return (struct trial){ .made = true, .price_ns = UNTRIED_NS };
	dl_iterate_phdr(to_offset, &attr.probe_offset);
	return try_event(&attr, function);
}

static struct trial make_trial(enum rprof_trap trap)
{
	switch (trap) {
	case RPROF_TRAP_KPROBE:
		/* It is a call through ftrace and no trap, and costs about half a system call. */
		return (struct trial){ .made = true, .price_ns = time_of(call_kernel) / 2 };
	case RPROF_TRAP_EMULATED:
		return try_uprobe(trial_emulated);
	case RPROF_TRAP_STEPPED:
		return try_uprobe(trial_stepped);
	case RPROF_TRAP_WATCHPOINT:
		return try_watchpoint();
	default:
		return (struct trial){ .made = true };
	}
}

static const struct trial *trial_of(enum rprof_trap trap)
{
	static struct trial trials[RPROF_NR_TRAPS];

	if (!trials[trap].made)
		trials[trap] = make_trial(trap);
	return &trials[trap];
}

uint32_t trial_price(enum rprof_trap trap)
{
	return trial_of(trap)->price_ns;
}

bool trial_watchpoints_are_dead(void)
{
	return trial_of(RPROF_TRAP_WATCHPOINT)->dead;
}
