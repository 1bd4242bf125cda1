// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the compiler and the verifier refuse, and what the machine does with the rest. */
#include "report/collect/decode.h"
#include "lib/why.h"
#include "control/expr/filter.h"
#include "mutate.h"
#include "inspect/ruby/ruby.h"
#include "inspect/layout/layout.h"
#include "inspect/ruby/series.h"

#include "harness.h"

#define WALK_BUDGET 262144

static const struct filter_field own_fields[] = { { "state", false }, { "subject", true } };
static struct error err;

static int compile(struct filter *filter, const char *condition, const char *capture)
{
	const struct filter_source source = {
		.fields = own_fields,
		.nr_fields = ARRAY_SIZE(own_fields),
		.has_args = true,
		.conditions = &condition,
		.nr_conditions = !!condition,
		.captures = &capture,
		.nr_captures = !!capture,
	};

	return filter_compile(filter, &source, &err);
}

static const char *complaint(const char *condition, const char *capture)
{
	struct filter filter;

	if (!compile(&filter, condition, capture))
		err.text[0] = '\0';
	filter_free(&filter);
	return err.text;
}

static char *repeat(const char *head, const char *part, int count, const char *tail)
{
	static char text[1 << 18];
	char *end = stpcpy(text, head);

	while (count--)
		end = stpcpy(end, part);
	strcpy(end, tail);
	return text;
}

TEST(a_mistake_is_shown_by_its_column_and_with_its_fix)
{
	static const char *const cases[][2] = {
		{ "user.id == ", "column 12: expected a value" },
		{ "user.id == 1",
		  "column 6: no Ruby code runs, so id cannot be called; use user.@id" },
		{ "", "column 1: expected a value" },
		{ "\"é\" == é é", "column 10: expected an operator" },
		{ "(a", "column 3: expected ')'" },
		{ "a ? 1", "column 6: expected ':'" },
		{ "a = 1", "column 3: there is no '='; to compare, use ==" },
		{ "a and b", "column 3: there is no 'and'; use &&" },
		{ "a == b == c", "column 8: '==' cannot follow '=='" },
		{ "a =~ /x/", "column 3: there is no '=~'; use include?" },
		{ "a == \"b", "column 6: this string has no closing \"" },
		{ "\"#{a}\"", "column 2: a string cannot interpolate" },
		{ "\"\\u{d800}\"", "column 4: Unicode has no such character" },
		{ "9223372036854775808", "column 1: this does not fit in 64 bits" },
		{ "089", "column 2: expected a digit in base 8" },
		{ "$arg6", "column 1: there is no $arg6" },
		{ "class == 1", "column 1: this event has no class; use self.class" },
		{ "a.class.name", "column 9: a class compares by its name" },
		{ "a.admin?", "column 3: no Ruby code runs, so admin? cannot be called" },
		{ "exit(1)", "column 1: no Ruby code runs, so exit cannot be called" },
		{ "within(a)", "column 8: expected a name, as in within(" },
		{ "LIMITS[0]", "column 1: a constant is not looked up" },
		{ "within('a') { b", "column 16: expected '}'" },
		{ "a rescue", "column 9: expected a value" },
		{ "a rescued", "column 3: expected an operator" },
		{ "Thread.current[a]", "column 16: expected a Symbol" },
		{ "Thread.main", "column 1: a constant is not looked up" },
		{ "a[@b: ]", "column 7: expected a value" },
		{ "@@a", "column 1: class variables cannot be read" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *wanted = xasprintf("--if '%s': %s", cases[i][0], cases[i][1]);

		complaint(cases[i][0], NULL);
		err.text[strlen(wanted)] = '\0';
		EXPECT_STREQ(wanted, err.text);
		free(wanted);
	}
	EXPECT_STREQ("--capture 'a=1 +': column 6: expected a value", complaint(NULL, "a=1 +"));
	EXPECT_TRUE(strstr(complaint(NULL, "item.@sku"), "expected NAME=EXPR"));
	EXPECT_TRUE(strstr(complaint(NULL, "state=1"), "has a field 'state' already"));
}

TEST(each_limit_is_reached_and_then_stated)
{
	EXPECT_STREQ("", complaint(repeat("a", " || a == 1", 330, ""), NULL));
	EXPECT_TRUE(strstr(complaint(repeat("a", " || a == 1", 350, ""), NULL), "1024 operations"));
	EXPECT_STREQ("", complaint(repeat("'", "x", RPROF_MAX_TEXT, "'"), NULL));
	EXPECT_TRUE(
		strstr(complaint(repeat("'", "x", RPROF_MAX_TEXT + 1, "'"), NULL), "4096 bytes"));
	EXPECT_TRUE(strstr(complaint(repeat("", "x", RPROF_MAX_TEXT + 1, ""), NULL), "4096 bytes"));
	EXPECT_TRUE(strstr(complaint(repeat("", "(", 100000, ""), NULL), "32 levels"));
	EXPECT_TRUE(strstr(complaint(repeat("", "!", 100000, ""), NULL), "32 levels"));
	EXPECT_TRUE(strstr(complaint(repeat("", "a < a + (", 17, ""), NULL), "32 operands"));
}

TEST(an_event_names_up_to_60_callers_and_each_as_often_as_it_likes)
{
	char text[RPROF_MAX_CALLERS * 64] = "nil", *end = text + strlen(text);

	for (int i = 0; i < 2 * RPROF_MAX_CALLERS; i++)
		end += sprintf(end, " || within('m%d')", i / 2);
	EXPECT_STREQ("", complaint(text, NULL));
	EXPECT_TRUE(strstr(complaint(text, "a=within('other')"), "may name 60 methods"));
}

TEST(explain_lists_the_operations)
{
	const struct filter_source source = { .fields = own_fields };
	struct text_stream stream;
	struct filter filter;
	char *text;

	ASSERT_EQ(0, compile(&filter, "n > 1.0 && (@r == \"e\\n\" || $arg1)", "k=h[:k]"));
	text_stream_open(&stream);
	filter_explain(&filter, &source, stream.out);
	text = text_stream_close(&stream);
	EXPECT_STREQ("   0  local n\n   1  > 1.0\n   2  require\n   3  self\n   4  ivar @r\n"
		     "   5  == \"e\\x0A\"\n   6  or -> 8\n   7  arg 1\n   8  require\n"
		     "   9  field state\n  10  emit state\n"
		     "  11  local h\n  12  [] :k\n  13  emit k\n  14  keep\n",
		     text);
	free(text);
	filter_free(&filter);
}

TEST(explain_lets_no_name_act_on_a_terminal)
{
	const struct filter_source source = { .fields = own_fields };
	struct text_stream stream;
	struct filter filter;

	ASSERT_EQ(0, compile(&filter, NULL, "k\xc2\x9b\xff=1"));
	text_stream_open(&stream);
	filter_explain(&filter, &source, stream.out);
	EXPECT_NE(NULL, strstr(text_stream_close(&stream), "emit k\\xC2\\x9B\\xFF\n"));
	free(stream.text);
	filter_free(&filter);
}

static const char *verdict(const struct rprof_op *ops, size_t size)
{
	struct rprof_program *program = xzalloc(sizeof(*program) + size);
	const char *why;

	program->nr_ops = size / sizeof(*ops);
	program->size = sizeof(*program) + size;
	memcpy(program->ops, ops, size);
	why = rprof_verify(program, program->size);
	free(program);
	return why ?: "sound";
}

#define OP(name, ...)                                \
	{                                            \
		.code = RPROF_OP_##name, __VA_ARGS__ \
	}
#define VERDICT(...) \
	verdict((struct rprof_op[]){ __VA_ARGS__ }, sizeof((struct rprof_op[]){ __VA_ARGS__ }))

TEST(the_verifier_names_each_fault)
{
	EXPECT_STREQ("sound", VERDICT(OP(PID), OP(EMIT), OP(END)));
	EXPECT_STREQ("no end", VERDICT(OP(PID), OP(EMIT)));
	EXPECT_STREQ("stack underflow", VERDICT(OP(PID), OP(ADD), OP(END)));
	EXPECT_STREQ("values left on the stack", VERDICT(OP(PID), OP(PID), OP(EMIT), OP(END)));
	EXPECT_STREQ("jump backwards or out of bounds", VERDICT(OP(JUMP, .at = 0), OP(END)));
	EXPECT_STREQ("jump backwards or out of bounds", VERDICT(OP(JUMP, .at = 2), OP(END)));
	EXPECT_STREQ("unreachable operation", VERDICT(OP(JUMP, .at = 2), OP(NOT), OP(END)));
	EXPECT_STREQ("paths with different stacks",
		     VERDICT(OP(PID), OP(OR_ELSE, .at = 2), OP(END)));
	EXPECT_STREQ("no such argument", VERDICT(OP(ARG, .word = 6), OP(EMIT), OP(END)));
	EXPECT_STREQ("missing name", VERDICT(OP(LOCAL), OP(EMIT), OP(END)));
	EXPECT_STREQ("unknown type of literal",
		     VERDICT(OP(LITERAL, .type = RPROF_T_HEAP), OP(END)));
	EXPECT_STREQ("text out of bounds",
		     VERDICT(OP(LITERAL, .type = RPROF_T_STRING, .at = -8, .len = 8), OP(END)));
	EXPECT_STREQ("no such caller", VERDICT(OP(SELF, .word = 1), OP(EMIT), OP(END)));
	EXPECT_STREQ("no such caller", VERDICT(OP(CALLER), OP(EMIT), OP(END)));
	EXPECT_STREQ("missing name", VERDICT(OP(FIBER_LOCAL), OP(EMIT), OP(END)));
	EXPECT_STREQ("sound", VERDICT(OP(PID), OP(RESCUE, .at = 3, .word = RPROF_RESCUE_WORD(0, 1)),
				      OP(TID), OP(EMIT), OP(END)));
	EXPECT_STREQ("a rescue of another stack",
		     VERDICT(OP(PID), OP(RESCUE, .at = 3, .word = RPROF_RESCUE_WORD(0, 2)), OP(TID),
			     OP(EMIT), OP(END)));
	EXPECT_STREQ("wrong size", rprof_verify("", 0));
}

TEST(the_verifier_checks_the_list_of_callers)
{
	struct filter filter;

	ASSERT_EQ(0, compile(&filter, "within('a')", NULL));
	filter.program->callers[0]++;
	EXPECT_STREQ("a caller without a name", rprof_verify(filter.program, filter.size));
	filter.program->callers[0] = filter.program->nr_ops;
	EXPECT_STREQ("a caller without a name", rprof_verify(filter.program, filter.size));
	filter.program->nr_callers = RPROF_MAX_CALLERS + 1;
	EXPECT_STREQ("too many callers", rprof_verify(filter.program, filter.size));
	filter_free(&filter);
}

/* A target in which every word looks like flags, a small number, a value or a pointer. */
static u64 noise_seed, nr_reads;

static bool copy_noise(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	nr_reads++;
	for (size_t at = 0; at < len; at += 8) {
		const u64 hash = rprof_hash(rprof_hash(noise_seed, address + at), 0);
		const u64 shapes[] = { hash >> 40 & ~0x10ULL,
				       hash >> 40 & ~0x1fULL,
				       hash >> 59,
				       hash >> 61,
				       hash >> 48 << 3,
				       hash };

		if (hash % 251 == 0)
			return false;
		memcpy((char *)to + at, &shapes[hash % ARRAY_SIZE(shapes)],
		       min_t(size_t, len - at, 8));
	}
	return true;
}

static struct rprof_machine machine;
static struct rprof_context context;
static u64 values[RPROF_MAX_VALUES / 8];

static bool run(const struct rprof_program *program, struct rprof_walker *walker, u64 subject)
{
	const struct rprof_field fields[] = {
		{ RPROF_FIELD_TEXT, .text = "gvl" },
		{ RPROF_FIELD_VALUE + random() % 4, .word = subject },
	};
	const u64 args[RPROF_NR_ARGS] = { subject, subject + 8, 1ULL << 63, -1 };

	context = (struct rprof_context){
		.machine = &machine,
		.walker = walker,
		.ec = subject,
		.comm = "sixteen letters.",
		.args = args,
		.fields = fields,
		.nr_fields = ARRAY_SIZE(fields),
		.at_entry = random() % 2,
		.values = values,
	};
	return rprof_filter(program, &context);
}

TEST(an_unreadable_value_rejects_an_event_but_spoils_only_one_capture)
{
	struct filter_values decoded;
	struct filter filter;

	ASSERT_EQ(0, compile(&filter, "!(1 / 0)", NULL));
	EXPECT_FALSE(run(filter.program, NULL, 0));
	EXPECT_EQ(1, context.unreadable);
	EXPECT_EQ(RPROF_WHY_ZERO, context.why);
	filter_free(&filter);

	ASSERT_EQ(0, compile(&filter, "$arg3 < 0", "a=1 + (true ? quantity : 2)"));
	EXPECT_TRUE(run(filter.program, NULL, 0));
	EXPECT_EQ(1, context.unreadable);
	filter_decode(&decoded, values, context.values_size, NULL, NULL);
	ASSERT_EQ(2, decoded.count);
	EXPECT_EQ(CAPTURE_NAME, decoded.values[0].kind);
	EXPECT_EQ(CAPTURE_UNREADABLE, decoded.values[1].kind);
	EXPECT_STREQ(filter_why(RPROF_WHY_NO_VM), decoded.values[1].text.data);
	filter_values_free(&decoded);
	filter_free(&filter);
}

static bool is_well_formed(void)
{
	u32 at = 0;

	while (at < context.values_size) {
		const struct rprof_value *value = (const void *)(values + at / 8);

		if (value->type > RPROF_T_ADDRESS || value->size < sizeof(*value) ||
		    value->size % 8 || value->size > sizeof(*value) + RPROF_MAX_TEXT)
			return false;
		at += value->size;
	}
	return at == context.values_size && at <= RPROF_MAX_VALUES;
}

static struct rprof_walker *noisy_walker(u32 round)
{
	static struct rprof_memory memory = { copy_noise };
	static u64 scratch[RPROF_MAX_CODE / 8];
	static struct rprof_walker walker;
	static struct rprof_seen seen;
	static struct rprof_ring ring;
	static struct rprof_vm vm;
	static u8 bytes[1 << 16];
	const struct layout_table *table = layout_nearest(0, round % 9);

	vm = (struct rprof_vm){ .shapes = 8,
				.numcmp = 8,
				.generic_ivars = 64,
				.rodata_size = 256,
				.layout = table->layout };
	vm.habits = series_of(ruby_version_number(table->version)).habits;
	ring = (struct rprof_ring){ .data = bytes, .size = sizeof(bytes) };
	walker = (struct rprof_walker){
		.reader = { .memory = &memory, .vm = &vm, .budget = WALK_BUDGET },
		.seen = &seen,
		.ring = &ring,
		.scratch = (struct rprof_code *)scratch,
	};
	noise_seed = round;
	return rprof_walk_begin(&walker, round + 1) ? &walker : NULL;
}

FIXTURE(fuzz)
{
	unsigned int seed;
};

FIXTURE_SETUP(fuzz)
{
	self->seed = 1;
	srandom(self->seed);
}

FIXTURE_TEARDOWN(fuzz)
{
}

TEST_F_TIMEOUT(fuzz, random_bytecode_is_refused_or_runs_within_its_bounds, 1800)
{
	static const char *const sources[][2] = {
		{ "$arg0 % $arg3 >= $arg2 / -1 << 3 || 1.5 < $pid", "a=-$arg2 * ~$arg1 - $tid[3]" },
		{ "subject.size > 2 ? subject[-1] : subject.to_s", "a=subject[value($arg1)].@b" },
		{ "a.@b == 'text' || @c&.key?(:d)", "a=subject.include?(value($arg1))" },
		{ "within('A#b') || $depth", "a=cstring($arg0)[2] < $thread && state[1]" },
		{ "subject.is_a?(Hash) || subject == value($arg1)", "a=subject.class.to_s[0]" },
		{ "within('A#b') { @c || d } rescue 1", "a=within('e') { within('A.f') { g } }" },
		{ NULL, "a=Thread.current[:b] || (Fiber.current.@c rescue subject[@d: 1 + $pid])" },
		{ NULL, "a=1 + (Thread.current.thread_variable_get(:b) rescue c rescue 2)" },
		{ NULL, "a=subject.start_with?(value($arg1)) ? subject.to_a : subject" },
	};
	const u32 rounds = getenv("RPROF_MATRIX") ? 1000000 : 20000;
	struct filter filters[ARRAY_SIZE(sources)];
	u32 accepted = 0, kept = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		ASSERT_EQ(0, compile(&filters[i], sources[i][0], sources[i][1]));

	for (u32 round = 0; round < rounds; round++) {
		const struct filter *filter = &filters[round % ARRAY_SIZE(filters)];
		struct rprof_program *mutant = mutant_of(filter->program);

		if (!rprof_verify(mutant, filter->size)) {
			struct rprof_walker *walker = random() % 16 ? noisy_walker(random()) : NULL;

			accepted++;
			nr_reads = 0;
			kept += run(mutant, walker, random() % 4096 * 8);
			ASSERT_LE(nr_reads, 8 * WALK_BUDGET);
			ASSERT_TRUE(is_well_formed());
			ASSERT_TRUE(!walker || !walker->reader.failure);
		}
		free(mutant);
	}
	TH_LOG("%u programs: %u accepted, %u kept their event", rounds, accepted, kept);
	EXPECT_GT(kept, rounds / 50);
	EXPECT_LT(accepted, rounds / 2);
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		filter_free(&filters[i]);
}

TEST_F(fuzz, random_text_is_refused_with_a_column_or_compiles)
{
	static const char *const tokens[] = {
		"a",
		"@b",
		"1",
		"-",
		"0x",
		"1.5",
		"e",
		"\"",
		"'",
		"\\",
		"\\u",
		":",
		"::",
		"B",
		"(",
		")",
		"[",
		"]",
		".",
		"&",
		"&&",
		"||",
		"?",
		"!",
		"==",
		"<",
		" ",
		"nil",
		"$",
		"$arg0",
		"size",
		"é",
		"#",
		"{",
		"}",
		"within(",
		"key?",
		"\xff",
		" rescue ",
		"within(:a)",
		"Thread.current",
	};
	u32 compiled = 0;

	for (int round = 0; round < 20000; round++) {
		char text[128] = "";

		for (int count = random() % 10; count; count--)
			strcat(text, tokens[random() % ARRAY_SIZE(tokens)]);
		compiled += !*complaint(text, NULL);
		ASSERT_STREQ("", strstr(err.text, "': column ") ? "" : err.text);
	}
	EXPECT_GT(compiled, 500);
}

TEST_HARNESS_MAIN
