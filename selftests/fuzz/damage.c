// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A subject's memory, seen through an input's patches.
 *
 * The Ruby is stopped, and never written. A patch names a read by its number, so it always lands on
 * a word that the code looks at.
 */
#include <unistd.h>

#include "damage.h"
#include "hooks.h"

#define MAX_PATCHES 32
#define HISTORY 65536
#define PAGE_BYTES 4096
/* As in ruby/reader.c. */
#define FAULT_COST 64

enum how {
	SET,
	ADD,
	FLIP_BIT,
	SET_BYTE,
	SET_HALF,
	EARLIER_WORD, /* a pointer to something of another type, or to the same thing again */
	EARLIER_ADDRESS, /* a cycle */
	UNMAP,
	NR_HOWS
};

struct patch {
	u32 read; /* or the item of a table */
	u8 how;
	u8 part; /* which word of a long read, and which bit or byte */
	u8 once : 1; /* the word is as it was at the next read */
	u8 to_table : 1;
	u64 value;
} __attribute__((__packed__));

struct word {
	u64 address, value;
	bool unmapped; /* its whole page */
};

static struct {
	struct rprof_memory *intact;
	struct patch patches[MAX_PATCHES];
	struct word changes[2 * MAX_PATCHES];
	struct word history[HISTORY];
	u32 nr_patches, nr_changes;
	u64 nr_reads, next_patched, cost;
	u64 most_reads; /* of the last input, which the next one will be like */
	int fd;
} damage = { .fd = -1 };

static u64 patched(const struct patch *patch, u64 word)
{
	const u64 known = min_t(u64, damage.nr_reads, HISTORY);
	const struct word earlier =
		known ? damage.history[(damage.nr_reads - 1 - patch->value % known) % HISTORY] :
			(struct word){};
	const u32 byte = patch->part % 8 * 8, half = patch->part % 2 * 32;

	switch (patch->how % NR_HOWS) {
	case ADD:
		return word + (patch->part & 1 ? -patch->value : patch->value);
	case FLIP_BIT:
		return word ^ 1ULL << patch->part % (patch->value & 1 ? 64 : 32);
	case SET_BYTE:
		return (word & ~(0xffULL << byte)) | (u64)(u8)patch->value << byte;
	case SET_HALF:
		return (word & ~(0xffffffffULL << half)) | (u64)(u32)patch->value << half;
	case EARLIER_WORD:
		return earlier.value;
	case EARLIER_ADDRESS:
		return earlier.address - (patch->part & 1 ? 0 : patch->part / 2 % 16 * 8);
	default:
		return patch->value;
	}
}

static bool apply(const struct word *change, u8 *to, u64 address, size_t len)
{
	const u64 page = change->address / PAGE_BYTES;

	if (change->unmapped)
		return page < address / PAGE_BYTES || page > (address + len - 1) / PAGE_BYTES;
	if (change->address + 7 - address < len + 7)
		for (u64 i = 0; i < 8; i++)
			if (change->address + i - address < len)
				to[change->address + i - address] = change->value >> 8 * i;
	return true;
}

static bool apply_all(void *to, u64 address, size_t len)
{
	for (u32 i = 0; i < damage.nr_changes; i++)
		if (!apply(&damage.changes[i], to, address, len))
			return false;
	return true;
}

/* Carries out the patches for this read, and finds the next read that has any. */
static bool patch_read(void *to, u64 address, size_t len)
{
	bool readable = true;

	damage.next_patched = UINT64_MAX;
	for (const struct patch *p = damage.patches; p < damage.patches + damage.nr_patches; p++) {
		struct word change = { (address & -8) + p->part % RPROF_WORDS(len) * 8 };

		if (!p->to_table && p->read > damage.nr_reads)
			damage.next_patched = min_t(u64, damage.next_patched, p->read);
		if (p->to_table || p->read != damage.nr_reads)
			continue;
		rprof_copy(damage.intact, &change.value, change.address, 8);
		apply_all(&change.value, change.address, 8);
		change.value = patched(p, change.value);
		change.unmapped = p->how % NR_HOWS == UNMAP;
		readable &= apply(&change, to, address, len);
		if (!p->once)
			damage.changes[damage.nr_changes++] = change;
	}
	return readable;
}

static bool copy(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	struct word *past = &damage.history[damage.nr_reads % HISTORY];
	bool readable;

	if (!len)
		return true;
	readable = rprof_copy(damage.intact, to, address, len) && apply_all(to, address, len);
	if (damage.nr_reads == damage.next_patched)
		readable &= patch_read(to, address, len);

	*past = (struct word){ address };
	if (readable)
		memcpy(&past->value, to, min_t(size_t, len, 8));
	damage.nr_reads++;
	damage.cost += readable ? 1 + len / 16 : FAULT_COST;
	return readable;
}

struct rprof_memory damaged_memory = { copy };

ssize_t __wrap_pread(int fd, void *to, size_t len, off_t address)
{
	const ssize_t got = __real_pread(fd, to, len, address);

	return fd != damage.fd || got <= 0 || apply_all(to, address, got) ? got : -1;
}

void damage_file(int fd)
{
	damage.fd = fd;
}

static u32 count_patches(struct bytes body)
{
	if (!body.len)
		return 0;
	return min_t(size_t, body.data[0] % (MAX_PATCHES + 1),
		     (body.len - 1) / sizeof(struct patch));
}

struct bytes damage_load(const struct subject *subject, struct bytes body)
{
	const size_t size = count_patches(body) * sizeof(struct patch), used = !!body.len + size;

	damage.intact = subject->memory;
	damage.nr_patches = count_patches(body);
	memcpy(damage.patches, body.data + !!body.len, size);
	damage_restart();
	damage.most_reads = 0;
	return (struct bytes){ body.data + used, body.len - used };
}

void damage_restart(void)
{
	damage_freeze();
	damage.nr_changes = 0;
	damage.nr_reads = 0;
	damage.next_patched = 0;
}

u32 damage_freeze(void)
{
	if (damage.nr_reads > damage.most_reads)
		damage.most_reads = damage.nr_reads;
	damage.next_patched = UINT64_MAX;
	return damage.nr_changes;
}

void damage_set(u64 address, u64 word)
{
	u32 kept = 0;

	for (u32 i = 0; i < damage.nr_changes; i++)
		if (damage.changes[i].address != address || damage.changes[i].unmapped)
			damage.changes[kept++] = damage.changes[i];
	require(kept < ARRAY_SIZE(damage.changes));
	damage.changes[kept] = (struct word){ address, word };
	damage.nr_changes = kept + 1;
}

void damage_table(void *table, size_t size, size_t width)
{
	for (const struct patch *p = damage.patches; p < damage.patches + damage.nr_patches; p++) {
		u8 *item = table + p->read % (size / width) * width;
		u64 word = 0;

		if (!p->to_table)
			continue;
		memcpy(&word, item, width);
		word = patched(p, word);
		memcpy(item, &word, width);
	}
}

u64 damage_cost(void)
{
	const u64 cost = damage.cost;

	damage.cost = 0;
	return cost;
}

static struct patch random_patch(bool to_table)
{
	const u32 reads = damage.most_reads ?: 256;
	struct patch patch = { .how = random() % NR_HOWS, .to_table = to_table };

	/* Early reads lead to the others, and are few. */
	patch.read = to_table ? random() % 4096 : random() % (1 + (reads >> random() % 3 * 3));
	patch.part = random();
	patch.once = random() % 4 == 0;
	patch.value = random() % 2 ? random_number() : (u64)random() % 16 << random() % 2 * 3;
	return patch;
}

static size_t mutate(u8 *body, size_t len, size_t room, bool to_table)
{
	const u32 count = count_patches((struct bytes){ body, len });
	const size_t end = 1 + count * sizeof(struct patch);
	const size_t at = count ? 1 + random() % count * sizeof(struct patch) : 1;
	struct patch patch = random_patch(to_table), old = patch;
	const int choice = count ? random() % 8 : 0;

	if (!len || len + sizeof(patch) > room)
		return LLVMFuzzerMutate(body, len, room);
	if (len > end && random() % 2)
		return end + LLVMFuzzerMutate(body + end, len - end, room - end);
	if (count)
		memcpy(&old, body + at, sizeof(old));

	/* A neighbour of a patch, or another patch in its place. */
	if (choice >= 3) {
		patch.read = old.read + (choice < 5 ? random() % 12 : 0);
		patch.to_table = old.to_table;
	}
	if (choice < 5 && count < MAX_PATCHES) {
		body[0] = count + 1;
		return splice_bytes(body, len, room, end, 0,
				    (struct bytes){ (const u8 *)&patch, sizeof(patch) });
	}
	body[0] = count - (choice == 7);
	return splice_bytes(body, len, room, at, sizeof(patch),
			    (struct bytes){ (const u8 *)&patch, choice == 7 ? 0 : sizeof(patch) });
}

size_t mutate_memory(u8 *body, size_t len, size_t room)
{
	return mutate(body, len, room, false);
}

size_t mutate_table(u8 *body, size_t len, size_t room)
{
	return mutate(body, len, room, random() % 2);
}
