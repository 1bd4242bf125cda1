// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The module refuses malformed and unprivileged requests, and survives a nonsensical VM. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/capability.h>
#include <linux/genetlink.h>
#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "../unit/harness.h"
#include "processor.h"
#include "rprof/layout.h"
#include "rprof/netlink.h"

/* The kernel fills no more than this in one message of a dump. */
#define REPLY_SIZE 32768
#define REQUEST_SIZE 4096
#define NOBODY 65534
/* Enough for every kind of answer many times over, in about a second of an emulated CPU. */
#define RANDOM_REQUESTS 3000
#define RANDOM_VMS 40

static uint16_t family;
/* The payload of the last attribute of each type that the kernel sent. */
static char answer[__RPROF_ATTR_COUNT][sizeof(struct rprof_counters)];
static size_t drained;

static struct nlmsghdr *message(uint16_t type, uint8_t cmd, uint16_t flags)
{
	static uint64_t buffer[REQUEST_SIZE / sizeof(uint64_t)];
	struct nlmsghdr *header = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(header, sizeof(*genl));

	header->nlmsg_type = type;
	header->nlmsg_flags = NLM_F_REQUEST | flags;
	genl->cmd = cmd;
	return header;
}

static struct nlmsghdr *request(uint8_t cmd)
{
	const bool dump = cmd == RPROF_CMD_TARGETS || cmd == RPROF_CMD_DRAIN;

	return message(family, cmd, dump ? NLM_F_DUMP : NLM_F_ACK);
}

static struct nlmsghdr *with(struct nlmsghdr *header, uint16_t type, uint32_t value)
{
	mnl_attr_put_u32(header, type, value);
	return header;
}

static struct nlmsghdr *with_bytes(struct nlmsghdr *header, uint16_t type, const void *data,
				   size_t len)
{
	mnl_attr_put(header, type, len, data);
	return header;
}

static struct nlmsghdr *create(void)
{
	return with(request(RPROF_CMD_CREATE), RPROF_ATTR_PROTOCOL, RPROF_PROTOCOL);
}

static struct nlmsghdr *arm(uint32_t source)
{
	return with(with(request(RPROF_CMD_ARM), RPROF_ATTR_EVENT, 0), RPROF_ATTR_SOURCE, source);
}

static struct nlmsghdr *arm_kprobe(const char *symbol)
{
	return with_bytes(arm(RPROF_SOURCE_KPROBE), RPROF_ATTR_SYMBOL, symbol, strlen(symbol) + 1);
}

static struct nlmsghdr *arm_uprobe(uint64_t address)
{
	return with_bytes(with(arm(RPROF_SOURCE_UPROBE), RPROF_ATTR_PID, getpid()),
			  RPROF_ATTR_ADDRESS, &address, sizeof(address));
}

static struct nlmsghdr *attach(uint32_t cookie, const struct rprof_vm *vm, size_t len)
{
	struct nlmsghdr *header = with(request(RPROF_CMD_ATTACH), RPROF_ATTR_PID, getpid());

	return with_bytes(with(header, RPROF_ATTR_COOKIE, cookie), RPROF_ATTR_VM, vm, len);
}

static void keep_attributes(const struct nlmsghdr *header)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, header, sizeof(struct genlmsghdr)) {
		const uint16_t type = mnl_attr_get_type(attr), len = mnl_attr_get_payload_len(attr);

		if (header->nlmsg_type == GENL_ID_CTRL) {
			if (type == CTRL_ATTR_FAMILY_ID)
				family = mnl_attr_get_u16(attr);
		} else if (type == RPROF_ATTR_DATA) {
			drained += len;
		} else if (type < ARRAY_SIZE(answer) && len <= sizeof(answer[type])) {
			memcpy(answer[type], mnl_attr_get_payload(attr), len);
		}
	}
}

/* Returns the kernel's verdict as a positive errno. mnl_cb_run() would miss that of a dump. */
static int ask(struct mnl_socket *socket, const struct nlmsghdr *question)
{
	static uint64_t buffer[REPLY_SIZE / sizeof(uint64_t)];

	if (mnl_socket_sendto(socket, question, question->nlmsg_len) < 0)
		ksft_exit_fail_msg("send: %m\n");
	for (;;) {
		int left = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));
		const struct nlmsghdr *header = (void *)buffer;

		if (left < 0)
			ksft_exit_fail_msg("receive: %m\n");
		for (; mnl_nlmsg_ok(header, left); header = mnl_nlmsg_next(header, &left)) {
			if (header->nlmsg_type == NLMSG_ERROR || header->nlmsg_type == NLMSG_DONE)
				return -*(const int *)mnl_nlmsg_get_payload(header);
			keep_attributes(header);
		}
	}
}

static struct mnl_socket *open_socket(void)
{
	struct mnl_socket *socket = mnl_socket_open(NETLINK_GENERIC);

	if (!socket || mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID))
		ksft_exit_fail_msg("generic netlink: %m\n");
	return socket;
}

/* Makes this process a target, and returns the cookie that ATTACH wants; none is 0. */
static uint32_t follow_self(struct mnl_socket *socket)
{
	struct rprof_target_info info;

	if (ask(socket, with(request(RPROF_CMD_FOLLOW), RPROF_ATTR_PID, getpid())) ||
	    ask(socket, request(RPROF_CMD_TARGETS)))
		return 0;
	memcpy(&info, answer[RPROF_ATTR_TARGET], sizeof(info));
	return info.cookie;
}

/* How many commands do not answer `expected`. */
static int answers_other_than(struct mnl_socket *socket, uint8_t first, int expected)
{
	int count = 0;

	for (uint8_t cmd = first; cmd < RPROF_CMD_DOORBELL; cmd++)
		count += ask(socket, cmd == RPROF_CMD_CREATE ? create() : request(cmd)) != expected;
	return count;
}

/* Each test is a process of its own, so its sockets and its privileges end with it. */
FIXTURE(session)
{
	struct mnl_socket *socket;
};

FIXTURE_SETUP(session)
{
	self->socket = open_socket();
	ASSERT_EQ(0, ask(self->socket, create()));
}

FIXTURE_TEARDOWN(session)
{
	mnl_socket_close(self->socket);
}

TEST_F(session, refuses_another_user_even_on_roots_socket)
{
	ASSERT_EQ(0, setuid(NOBODY));
	EXPECT_EQ(0, answers_other_than(self->socket, RPROF_CMD_CREATE, EPERM));
	EXPECT_EQ(0, answers_other_than(open_socket(), RPROF_CMD_CREATE, EPERM));
}

TEST_F(session, refuses_root_without_cap_sys_admin)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3];

	ASSERT_EQ(0, syscall(SYS_capget, &header, caps));
	caps[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
	ASSERT_EQ(0, syscall(SYS_capset, &header, caps));
	EXPECT_EQ(0, answers_other_than(open_socket(), RPROF_CMD_CREATE, EPERM));
}

TEST_F(session, refuses_root_of_a_user_namespace)
{
	ASSERT_EQ(0, unshare(CLONE_NEWUSER | CLONE_NEWNET));
	EXPECT_EQ(0, answers_other_than(open_socket(), RPROF_CMD_CREATE, EPERM));
}

TEST_F(session, belongs_to_one_socket)
{
	EXPECT_EQ(EEXIST, ask(self->socket, create()));
	EXPECT_EQ(0, answers_other_than(open_socket(), RPROF_CMD_FOLLOW, ENOTCONN));
}

TEST_F(session, needs_the_same_protocol)
{
	struct mnl_socket *socket = open_socket();

	EXPECT_EQ(EINVAL, ask(socket, request(RPROF_CMD_CREATE)));
	EXPECT_EQ(EPROTO, ask(socket, with(request(RPROF_CMD_CREATE), RPROF_ATTR_PROTOCOL,
					   RPROF_PROTOCOL + 1)));
}

TEST_F(session, is_one_of_a_limited_number)
{
	int err = 0, count;

	for (count = 1; !err && count <= RPROF_MAX_SESSIONS; count++)
		err = ask(open_socket(), create());
	EXPECT_EQ(EUSERS, err);
}

TEST_F(session, refuses_unknown_commands_and_attributes)
{
	EXPECT_EQ(EOPNOTSUPP, ask(self->socket, request(RPROF_CMD_UNSPEC)));
	EXPECT_EQ(EOPNOTSUPP, ask(self->socket, request(RPROF_CMD_DOORBELL)));
	EXPECT_EQ(EOPNOTSUPP, ask(self->socket, request(UINT8_MAX)));
	EXPECT_EQ(EOPNOTSUPP, ask(self->socket, message(family, RPROF_CMD_DRAIN, NLM_F_ACK)));
	EXPECT_EQ(EOPNOTSUPP, ask(self->socket, message(family, RPROF_CMD_ARM, NLM_F_DUMP)));
	EXPECT_EQ(EINVAL, ask(self->socket, with(request(RPROF_CMD_POLL), RPROF_ATTR_MAX + 1, 0)));
	EXPECT_EQ(EINVAL, ask(self->socket, with(request(RPROF_CMD_POLL), RPROF_ATTR_TARGET, 0)));
}

TEST_F(session, refuses_bad_targets)
{
	struct rprof_vm vm = { .id = 1, .layout.cfp_sizeof = 1 };
	uint32_t cookie;

	EXPECT_EQ(EINVAL, ask(self->socket, request(RPROF_CMD_FOLLOW)));
	EXPECT_EQ(EINVAL,
		  ask(self->socket, with_bytes(request(RPROF_CMD_FOLLOW), RPROF_ATTR_PID, "", 1)));
	EXPECT_EQ(ESRCH, ask(self->socket, with(request(RPROF_CMD_FOLLOW), RPROF_ATTR_PID, 0)));
	EXPECT_EQ(ESRCH, ask(self->socket, with(request(RPROF_CMD_FOLLOW), RPROF_ATTR_PID, -1)));
	EXPECT_EQ(ESTALE, ask(self->socket, attach(1, &vm, sizeof(vm))));

	cookie = follow_self(self->socket);
	ASSERT_NE(0, cookie);
	EXPECT_EQ(ESTALE, ask(self->socket, attach(cookie + 1, &vm, sizeof(vm))));
	EXPECT_EQ(ERANGE, ask(self->socket, attach(cookie, &vm, sizeof(vm) - 1)));
	vm.layout.cfp_sizeof = 0;
	EXPECT_EQ(EINVAL, ask(self->socket, attach(cookie, &vm, sizeof(vm))));
}

TEST_F(session, refuses_bad_sources)
{
	char symbol[RPROF_MAX_SYMBOL + 2] = {};
	struct mnl_socket *socket = self->socket;

	EXPECT_EQ(EINVAL, ask(socket, request(RPROF_CMD_ARM)));
	/* Only one source needs no attribute. */
	for (uint32_t source = 0; source < RPROF_NR_SOURCE_TYPES; source++)
		EXPECT_EQ(source == RPROF_SOURCE_SWITCH ? 0 : EINVAL, ask(socket, arm(source)));
	EXPECT_EQ(ERANGE, ask(socket, arm(RPROF_NR_SOURCE_TYPES)));
	EXPECT_EQ(ERANGE, ask(socket, with(request(RPROF_CMD_ARM), RPROF_ATTR_EVENT, -1)));
	EXPECT_EQ(ERANGE,
		  ask(socket, with(request(RPROF_CMD_ARM), RPROF_ATTR_EVENT, RPROF_MAX_EVENTS)));

	EXPECT_EQ(ERANGE, ask(socket, with(arm(RPROF_SOURCE_CPU), RPROF_ATTR_RATE, 0)));
	EXPECT_EQ(ERANGE,
		  ask(socket, with(arm(RPROF_SOURCE_CPU), RPROF_ATTR_RATE, RPROF_MAX_RATE + 1)));

	EXPECT_EQ(ENOENT, ask(socket, arm_kprobe("no_such_function")));
	EXPECT_EQ(EINVAL, ask(socket, with_bytes(arm(RPROF_SOURCE_KPROBE), RPROF_ATTR_SYMBOL,
						 "no-nul", 6)));
	memset(symbol, 'x', sizeof(symbol) - 1);
	EXPECT_NE(0, ask(socket, arm_kprobe(symbol)));

	EXPECT_EQ(EFAULT, ask(socket, arm_uprobe(0)));
	EXPECT_EQ(EFAULT, ask(socket, arm_uprobe((uintptr_t)&socket)));
	EXPECT_EQ(EFAULT, ask(socket, arm_uprobe(UINT64_MAX)));
}

TEST_F(session, answers_after_random_requests)
{
	int refused = 0;

	srandom(1);
	for (int i = 0; i < RANDOM_REQUESTS; i++) {
		struct nlmsghdr *header = request(random() % __RPROF_CMD_COUNT);

		for (long n = random() % 4; n; n--) {
			const uint16_t type = random() % (__RPROF_ATTR_COUNT + 1);
			/* Small values pass the policy; the only process named is this one. */
			const uint64_t value = type == RPROF_ATTR_PID ? getpid() : random() % 4;
			const size_t len = random() % 4 ? 4 : random() % 9;

			mnl_attr_put(header, type, len, &value);
		}
		/* Now and then the message ends inside its last attribute. */
		if (header->nlmsg_len > NLMSG_HDRLEN + GENL_HDRLEN && !(random() % 8))
			header->nlmsg_len -= random() % 4;
		refused += !!ask(self->socket, header);
	}
	EXPECT_GT(refused, 0);
	EXPECT_LT(refused, RANDOM_REQUESTS);
	EXPECT_EQ(0, ask(self->socket, request(RPROF_CMD_POLL)));
}

/* Words that point at one another, so that a walk gets somewhere, mixed with plain noise. */
static void scramble(uint64_t *heap, size_t words, struct rprof_vm *vm)
{
	uint32_t layout[sizeof(vm->layout) / sizeof(uint32_t)];
	const uintptr_t base = (uintptr_t)heap;

	for (size_t i = 0; i < words; i++)
		heap[i] = random() % 4 ? (uintptr_t)&heap[random() % words] :
					 (uint64_t)random() << (random() % 34) >> (random() % 32);
	for (size_t i = 0; i < ARRAY_SIZE(layout); i++)
		layout[i] = random() % 16 ? random() % 8 * 8 : mrand48();

	*vm = (struct rprof_vm){ .vm = base, .gc_count = base, .gc_flags = base, .symbols = base };
	vm->shapes = base;
	vm->ec_at = base;
	vm->id = 1;
	memcpy(&vm->layout, layout, sizeof(layout));
	vm->layout.cfp_sizeof |= 8;
}

TEST_F(session, samples_a_target_whose_vm_is_nonsense)
{
	static uint64_t heap[4096];
	struct rprof_vm vm;

	srandom(1);
	srand48(1);
	for (int i = 0; i < RANDOM_VMS; i++) {
		struct mnl_socket *socket = open_socket();
		uint32_t cookie;

		scramble(heap, ARRAY_SIZE(heap), &vm);
		ASSERT_EQ(0, ask(socket, create()));
		cookie = follow_self(socket);
		ASSERT_EQ(0, ask(socket, attach(cookie, &vm, sizeof(vm))));
		ASSERT_EQ(0, ask(socket, arm_kprobe(SYSCALL_SYMBOL("getppid"))));

		syscall(SYS_getppid);
		drained = 0;
		ASSERT_EQ(0, ask(socket, request(RPROF_CMD_DRAIN)));
		EXPECT_GT(drained, 0);
		mnl_socket_close(socket);
	}
}

/* One rule, for all addresses. */
struct small_table {
	uint32_t nr_rules, nr_rows;
	struct rprof_rule rule;
	uint32_t start;
	uint16_t number;
} __attribute__((__packed__));

static struct nlmsghdr *table(uint32_t size, const void *piece, size_t len)
{
	struct nlmsghdr *header = with_bytes(request(RPROF_CMD_TABLE), RPROF_ATTR_DATA, piece, len);

	return size ? with(header, RPROF_ATTR_SIZE, size) : header;
}

static struct nlmsghdr *map(uint32_t cookie, struct rprof_jit jit, struct rprof_region region)
{
	struct nlmsghdr *header = with(request(RPROF_CMD_MAP), RPROF_ATTR_PID, getpid());
	char bytes[RPROF_MAP_SIZE(1)];

	memcpy(bytes, &(struct rprof_map){ .jit = jit, .nr_regions = 1 }, RPROF_MAP_SIZE(0));
	memcpy(bytes + RPROF_MAP_SIZE(0), &region, sizeof(region));
	return with_bytes(with(header, RPROF_ATTR_COOKIE, cookie), RPROF_ATTR_MAP, bytes,
			  sizeof(bytes));
}

TEST_F(session, refuses_bad_tables_and_maps)
{
	const struct rprof_vm vm = { .id = 1, .layout.cfp_sizeof = 8 };
	struct small_table small = { 1, 1, { 8, 0, RPROF_RULE_SP, 0 }, 0, 1 };
	struct rprof_region region = { { 4096, 4096 }, 0, 1 };
	struct mnl_socket *socket = self->socket;
	const uint32_t cookie = follow_self(socket);
	const struct rprof_jit none = {};

	EXPECT_EQ(EINVAL, ask(socket, table(0, &small, sizeof(small))));
	EXPECT_EQ(EINVAL, ask(socket, table(sizeof(small), &small, sizeof(small))));
	small.number = 0;
	EXPECT_EQ(EINVAL, ask(socket, table(sizeof(small) - 1, &small, sizeof(small))));
	EXPECT_EQ(ENOSPC, ask(socket, table(RPROF_MAX_TABLE_BYTES + 1, &small, sizeof(small))));
	EXPECT_EQ(0, ask(socket, table(sizeof(small), &small, 8)));
	EXPECT_EQ(EINVAL, ask(socket, map(cookie, none, region)));
	EXPECT_EQ(0, ask(socket, table(0, &small.rule, sizeof(small) - 8)));
	EXPECT_EQ(ENOSPC, ask(socket, table(RPROF_MAX_TABLE_BYTES, &small, sizeof(small))));

	EXPECT_EQ(ESTALE, ask(socket, map(cookie, none, region)));
	ASSERT_EQ(0, ask(socket, attach(cookie, &vm, sizeof(vm))));
	EXPECT_EQ(0, ask(socket, map(cookie, none, region)));
	EXPECT_EQ(ESTALE, ask(socket, map(cookie + 1, none, region)));
	EXPECT_EQ(EINVAL,
		  ask(socket, map(cookie, (struct rprof_jit){ .code = { 1, -1 } }, region)));
	region.range.size = -1;
	EXPECT_EQ(EINVAL, ask(socket, map(cookie, none, region)));
}

/* Each kind of rule leads up the stack, down it, or into the kernel; or all code is a JIT's. */
TEST(unwinds_by_tables_that_are_nonsense)
{
	static const int32_t offsets[] = { 8, 16, -8, INT32_MIN, INT32_MAX };
	const struct rprof_range all = { 4096, 0x7fffffffe000 };
	struct mnl_socket *socket = open_socket();
	static uint64_t heap[4096];
	uint32_t cookie, count = 0;
	struct rprof_vm vm;

	scramble(heap, ARRAY_SIZE(heap), &vm);
	ASSERT_EQ(0, ask(socket, with_bytes(create(), RPROF_ATTR_NATIVE, "", 0)));
	cookie = follow_self(socket);
	ASSERT_EQ(0, ask(socket, attach(cookie, &vm, sizeof(vm))));
	ASSERT_EQ(0, ask(socket, arm_kprobe(SYSCALL_SYMBOL("getppid"))));
	for (uint8_t kind = 0; kind < RPROF_NR_RULE_KINDS; kind++) {
		for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
			const struct small_table small = {
				1, 1, { offsets[i], -16, kind, 8 }, 0, 0
			};
			const struct rprof_jit jit = { .code = { all.start, kind ? 0 : all.size },
						       .chained = i % 2 };

			ASSERT_EQ(0, ask(socket, table(sizeof(small), &small, sizeof(small))));
			ASSERT_EQ(0, ask(socket, map(cookie, jit,
						     (struct rprof_region){ all, 0, ++count })));
			syscall(SYS_getppid);
			drained = 0;
			ASSERT_EQ(0, ask(socket, request(RPROF_CMD_DRAIN)));
			EXPECT_GT(drained, 0);
		}
	}
}

int main(int argc, char **argv)
{
	struct nlmsghdr *lookup = message(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK);

	mnl_attr_put_strz(lookup, CTRL_ATTR_FAMILY_NAME, RPROF_FAMILY);
	if (geteuid() || ask(open_socket(), lookup))
		return ksft_exit_skip("needs root and rprof.ko\n");
	return test_harness_run(argc, argv);
}
