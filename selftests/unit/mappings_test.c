// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Native names follow a process's mappings: the vDSO, a JIT's pages, and libraries that change. */
#include <dlfcn.h>
#include <sys/mman.h>

#include "capture/format.h"
#include "inspect/stack/native.h"
#include "lib/access.h"

#include "harness.h"

#define PAGE 4096
#define RESERVE (16 << 20)
#define CODE (PROT_READ | PROT_EXEC)
#define GENERATED "(generated code)"

static struct rprof_found_name found;

static const char *name_of(const void *address)
{
	static char tail[8192];
	FILE *out = fmemopen(memset(tail, 0, sizeof(tail)), sizeof(tail), "w");

	native_name((struct rprof_who){ getpid(), 1, 1 }, (uintptr_t)address, &found, out);
	fclose(out);
	return tail;
}

/* Between two pages that keep it from joining its neighbours. */
static char *reserve(size_t size)
{
	char *start = mmap(NULL, size + 2 * PAGE, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return mmap(start + PAGE, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

TEST(the_vdso_has_names)
{
	const char *time = dlsym(dlopen("linux-vdso.so.1", RTLD_LAZY), "__vdso_time");

	ASSERT_NE(NULL, time);
	native_add_vm(1, getpid());
	EXPECT_STREQ("time", name_of(time + 1));
	EXPECT_EQ((uintptr_t)time, found.function);
}

TEST(all_of_a_jits_reserve_is_generated_code)
{
	char *code = reserve(RESERVE);

	mprotect(code, 3 * PAGE, CODE);
	mprotect(code + PAGE, PAGE, PROT_READ | PROT_WRITE);
	native_add_vm(1, getpid());
	for (int page = 0; page < 5; page++) {
		EXPECT_STREQ(GENERATED, name_of(code + page * PAGE));
		EXPECT_EQ((uintptr_t)code, found.start);
		EXPECT_EQ((uintptr_t)code + RESERVE, found.end);
		EXPECT_EQ(CAPTURE_PART_INTERPRETER, found.part);
		EXPECT_TRUE(found.inherited);
	}
}

TEST(memory_without_code_has_no_name)
{
	char *arena = reserve(RESERVE);

	mprotect(arena, PAGE, PROT_READ | PROT_WRITE);
	native_add_vm(1, getpid());
	EXPECT_STREQ("", name_of(arena));
	EXPECT_EQ(found.start, found.end);
}

TEST(code_that_grows_is_named_at_once_in_ranges_that_do_not_overlap)
{
	char *code = reserve(16 * PAGE);

	native_add_vm(1, getpid());
	for (char *page = code; page < code + 16 * PAGE; page += PAGE) {
		mprotect(page, PAGE, CODE);
		EXPECT_STREQ(GENERATED, name_of(page));
		EXPECT_EQ((uintptr_t)page, found.start);
		EXPECT_EQ((uintptr_t)page + PAGE, found.end);
		EXPECT_FALSE(found.inherited);
	}
}

TEST(a_library_is_named_as_soon_as_it_is_loaded_even_after_a_miss)
{
	native_add_vm(1, getpid());
	ASSERT_EQ(NULL, dlopen("libmnl.so.0", RTLD_LAZY | RTLD_NOLOAD));
	EXPECT_STREQ("", name_of((void *)PAGE));
	EXPECT_STREQ("mnl_socket_open",
		     name_of(dlsym(dlopen("libmnl.so.0", RTLD_LAZY), "mnl_socket_open")));
	EXPECT_FALSE(found.inherited);
}

TEST(a_library_that_is_unloaded_keeps_its_names_until_other_code_is_there)
{
	void *library = dlopen("libmnl.so.0", RTLD_LAZY);
	const char *function = dlsym(library, "mnl_socket_open");
	void *page = (void *)((uintptr_t)function & -PAGE);

	native_add_vm(1, getpid());
	dlclose(library);
	native_expect_unloads();
	EXPECT_STREQ("mnl_socket_open", name_of(function));
	ASSERT_EQ(page,
		  mmap(page, PAGE, CODE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
	usleep(1100 * 1000);
	EXPECT_STREQ(GENERATED, name_of(function));
	EXPECT_FALSE(found.inherited);
}

static unsigned int nr_opened;

static int count_opens(enum access kind, pid_t pid, const char *name, void *data, size_t size)
{
	nr_opened += kind == ACCESS_OPEN && !strcmp(name, "maps");
	return access_directly(kind, pid, name, data, size);
}

TEST(addresses_that_are_nowhere_do_not_have_the_maps_read_each_time)
{
	uint64_t start;

	native_add_vm(1, getpid());
	process_access = count_opens;
	start = now_ns();
	for (uintptr_t page = 1; page <= 1000; page++)
		EXPECT_STREQ("", name_of((void *)(page * PAGE)));
	/* Four times in 100 ms, and each reads them twice. */
	EXPECT_GE(8 * (1 + (now_ns() - start) / (100 * NSEC_PER_MSEC)), nr_opened);
}

TEST_HARNESS_MAIN
