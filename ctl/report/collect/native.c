// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Gives the native addresses in samples their frames, asking once for each function. */
#include <stdlib.h>
#include <string.h>

#include "lib/compare.h"
#include "report/collect/lane.h"
#include "report/collect/query.h"
#include "report/collect/ranges.h"

/* The addresses that are asked for together. Their names fill about one answer. */
#define MAX_WANTED 128

struct native_recent native_recents[1 << NATIVE_RECENT_BITS];

static struct wanted {
	struct rprof_who who;
	uint64_t address;
} wanted[MAX_WANTED];
static uint32_t nr_wanted;

uint32_t native_edition;
/* Until then, rprof-inspect may name an address by the library that was there before. */
static uint64_t doubted_until_ns;

static struct native define(struct capture_writer *writer, const struct rprof_found_name *found,
			    const char *label, const char *path)
{
	const enum capture_part part = found->part <= CAPTURE_PART_INTERPRETER ? found->part :
										 CAPTURE_PART_OTHER;
	const struct capture_text file = capture_string(*path ? path : NULL);
	const uint32_t function =
		found->in_kernel ?
			capture_function(writer, CAPTURE_KERNEL,
					 capture_string(*label ? label : "[kernel]"), file) :
			capture_native_function(writer, part,
						capture_string(*label ? label : "(native code)"),
						file);

	return (struct native){ .function = found->function,
				.frame = capture_frame(writer, function, found->line),
				.in_vm = part != CAPTURE_PART_OTHER };
}

static void remember(const struct rprof_who *who, const struct rprof_found_name *found,
		     struct native native)
{
	/* Once a process has replaced a library, what its siblings have there may not hold for it. */
	const bool shared = found->inherited && !native_edition;
	const uint64_t space = shared ? IN_VM(who->vm) : IN_PROCESS(who->cookie);

	if (found->start < found->end)
		range_add(found->in_kernel ? IN_KERNEL : space, found->start, found->end, native);
}

static uint64_t landmark_of(const struct rprof_who *who, uint64_t address)
{
	return who->pid ? address & RPROF_IN_LANDMARK : 0;
}

/* Asks for @count addresses of one process and then of the kernel. Returns the frame of the first. */
static struct native ask(struct capture_writer *writer, const struct wanted *first, uint32_t count)
{
	const struct rprof_who *who = &first->who;
	uint64_t addresses[MAX_WANTED];
	struct rprof_found_name found = {};
	struct native native, result = {};
	const char *at, *end;
	struct reply reply;

	for (uint32_t i = 0; i < count; i++)
		addresses[i] = first[i].address ^ landmark_of(&first[i].who, first[i].address);
	reply = query(RPROF_QUERY_NAME, &(struct rprof_query){ .who = *who }, addresses,
		      count * sizeof(*addresses));
	end = reply.tail + reply.tail_size;
	for (at = reply.tail; end - at > (ptrdiff_t)sizeof(found);) {
		const char *label = at + sizeof(found), *path = label + strlen(label) + 1;

		if (path >= end)
			break;
		memcpy(&found, at, sizeof(found));
		for (uint32_t i = 0; i < count; i++)
			if (addresses[i] != first[i].address && addresses[i] >= found.start &&
			    addresses[i] < found.end)
				found.part = CAPTURE_PART_INTERPRETER;
		native = define(writer, &found, label, path);
		remember(who, &found, native);
		result = at == reply.tail ? native : result;
		at = path + strlen(path) + 1;
	}
	if (at > reply.tail)
		return result;
	found = (struct rprof_found_name){ .end = reply.head.verdict == RPROF_NO ? UINT64_MAX : 0,
					   .inherited = true,
					   .in_kernel = !who->pid };
	result = define(writer, &found, "", "");
	remember(who, &found, result);
	return result;
}

static const struct native *generated_code(struct capture_writer *writer)
{
	static const struct rprof_found_name found = { .part = CAPTURE_PART_INTERPRETER };
	static struct native native;

	if (!native.in_vm)
		native = define(writer, &found, "(generated code)", "");
	return &native;
}

/* NULL if it has to be asked for. */
static const struct native *recall(struct capture_writer *writer, const struct rprof_who *who,
				   uint64_t address)
{
	const uint64_t landmark = landmark_of(who, address), key = native_key(who->cookie, address);
	struct native_recent *recent = native_slot(key);
	const struct native *known;

	if (landmark & RPROF_IN_JIT)
		known = generated_code(writer);
	else if (!who->pid)
		known = range_find(IN_KERNEL, address);
	else
		known = range_find(IN_VM(who->vm), address ^ landmark) ?:
				range_find(IN_PROCESS(who->cookie), address ^ landmark);
	if (!known)
		return NULL;
	*recent = (struct native_recent){ key, *known };
	recent->native.seam = landmark & RPROF_IN_SEAM;
	return &recent->native;
}

const struct native *native_look_up(struct capture_writer *writer, const struct rprof_who *who,
				    uint64_t address)
{
	const struct native *known = recall(writer, who, address);
	static struct native passing;

	if (known)
		return known;
	passing = ask(writer, &(struct wanted){ *who, address }, 1);
	passing.seam = landmark_of(who, address) & RPROF_IN_SEAM;
	passing.passing = true;
	return recall(writer, who, address) ?: &passing;
}

/* The kernel, whose cookie is 0, is last. */
static int by_place(const void *a, const void *b)
{
	const struct wanted *x = a, *y = b;

	return compare(x->who.cookie - 1, y->who.cookie - 1) ?: compare(x->address, y->address);
}

/* What one process is told may hold for its siblings too. */
static void ask_for_wanted(struct capture_writer *writer)
{
	qsort(wanted, nr_wanted, sizeof(*wanted), by_place);
	for (uint32_t from = 0, to; from < nr_wanted; from = to) {
		const uint32_t cookie = wanted[from].who.cookie;
		uint32_t count = 0;

		for (to = from; to < nr_wanted && (wanted[to].who.cookie ?: cookie) == cookie; to++)
			if (!from || !recall(writer, &wanted[to].who, wanted[to].address))
				wanted[from + count++] = wanted[to];
		if (count)
			ask(writer, &wanted[from], count);
	}
	nr_wanted = 0;
}

/* Returns false if it is known after all. */
static __attribute__((noinline)) bool want(struct capture_writer *writer,
					   const struct rprof_who *who, uint64_t address)
{
	if (recall(writer, who, address))
		return false;
	wanted[nr_wanted++] = (struct wanted){ *who, address };
	if (nr_wanted == MAX_WANTED)
		ask_for_wanted(writer);
	return true;
}

/* What is new mostly lies at the inner end, so two known addresses in a row end the search. */
static inline void foresee(struct capture_writer *writer, const struct rprof_who *who,
			   const __u64 *addresses, uint32_t count)
{
	const uint64_t salt = native_key(who->cookie, 0);
	bool known = false;

	for (const __u64 *end = addresses + count; addresses < end; addresses++) {
		const bool after_known = known;

		known = native_slot(*addresses + salt)->key == *addresses + salt ||
			!want(writer, who, *addresses);
		if (known && after_known)
			break;
	}
}

static void forget(void)
{
	ranges_forget();
	memset(native_recents, 0, sizeof(native_recents));
	native_edition++;
	if (now_ns() > doubted_until_ns)
		doubted_until_ns = 0;
}

void native_doubt(void)
{
	doubted_until_ns = now_ns() + RPROF_MAPPING_TRUST_NS;
}

void native_foresee(struct capture_writer *writer, const char *bytes, size_t len)
{
	static const struct rprof_who kernel;

	if (doubted_until_ns)
		forget();
	for (const char *end = bytes + len; bytes < end;) {
		const struct rprof_sample *sample = (const struct rprof_sample *)bytes;
		const size_t size = sample->record.size;

		if (!size || size % 8 || size > (size_t)(end - bytes))
			break;
		bytes += size;
		if (sample->record.type != RPROF_RECORD_SAMPLE || size < sizeof(*sample) ||
		    !sample->vm || (const char *)sample_frames(sample) > bytes)
			continue;
		if (sample->nr_kernel)
			foresee(writer, &kernel, sample_kernel(sample), sample->nr_kernel);
		foresee(writer, &(struct rprof_who){ sample->pid, sample->cookie, sample->vm },
			sample_native(sample), sample->nr_native);
	}
	ask_for_wanted(writer);
}
