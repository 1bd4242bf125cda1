// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Fuzzes the verifier and the stack machine. After its patches the body has an
 * expression. They damage its program, which runs if the verifier lets it, and what that reads.
 *
 * Reads and bytes are held to the same rules as in walker.c, and what the machine remembers must
 * change no answer.
 */
#include "expr/filter.h"
#include "ruby/thread.h"
#include "damage.h"
#include "report/collect/decode.h"
#include "control/expr/filter.h"

/* As in expr/filter.c. */
#define RUN_BUDGET 131072
/* A run may spend its own budget and a walk's, and as walker.c says, some reads are free. */
#define MAX_COST (2 * (RUN_BUDGET + READ_BUDGET) + 8 * RPROF_MAX_FRAMES)

enum option {
	CAPTURE = 1 << 0,
	FROM_KERNEL = 1 << 1,
	INTERRUPTED = 1 << 2,
	AT_START = 1 << 3,
	NO_VM = 1 << 4 | 1 << 5 | 1 << 6,
};

static const struct filter_field names[] = {
	{ "class", true }, { "message", true }, { "subject", true },	{ "state", true },
	{ "flag", true },  { "address", true }, { "real_class", true }, { "count", true },
};

struct trial {
	const struct rprof_program *program;
	const struct rprof_vm *vm;
	u8 options;
	u64 thread_pointer;
	u64 value; /* of the fields and of $arg0 */
	u64 cfp_at, caller; /* the ec's field, and the frame that called Process.kill */
	struct cpu *cpu;
};

static struct rprof_machine machine;
static u64 values[RPROF_MAX_VALUES / 8];

static void begin(struct trial *trial, u8 litter)
{
	trial->cpu = cpu_fresh(trial->vm, litter, MB);
	trial->cpu->walker.from_user = !(trial->options & FROM_KERNEL);
	trial->cpu->walker.interrupted = trial->options & INTERRUPTED;
	memset(&machine, 0, sizeof(machine));
	memset(machine.window, litter, sizeof(machine.window));
	memset(machine.pattern, litter, sizeof(machine.pattern));
	memset(values, litter, sizeof(values));
}

static u32 count_outputs(const struct rprof_program *program)
{
	u32 count = 0;

	for (u32 i = 0; i < program->nr_ops; i++)
		count += program->ops[i].code == RPROF_OP_EMIT;
	return count;
}

/* The collector must be able to decode all that was written. */
static u64 check_values(const struct trial *trial, const struct rprof_context *context)
{
	struct filter_values decoded;
	u64 hash = 1, size = 0;

	require(context->values_size <= RPROF_MAX_VALUES);
	filter_decode(&decoded, values, context->values_size, NULL, NULL);
	require(decoded.count <= count_outputs(trial->program));
	for (size_t i = 0; i < decoded.count; i++)
		size += ((const struct rprof_value *)(values + size / 8))->size;
	require(size == context->values_size);
	filter_values_free(&decoded);

	for (u32 i = 0; i < size / 8; i++)
		hash = rprof_hash(hash, values[i]);
	return hash ?: 1;
}

/* Returns 0 if the event is rejected, and otherwise a hash of its values. */
static u64 filter(const struct trial *trial)
{
	const struct rprof_field fields[ARRAY_SIZE(names)] = {
		{ RPROF_FIELD_CLASS_OF, .word = trial->value },
		{ RPROF_FIELD_MESSAGE_OF, .word = trial->value },
		{ RPROF_FIELD_VALUE, .word = trial->value },
		{ RPROF_FIELD_TEXT, .text = "gvl" },
		{ RPROF_FIELD_BOOLEAN, .word = trial->value & 8 },
		{ RPROF_FIELD_ADDRESS, .word = trial->value },
		{ RPROF_FIELD_REAL_CLASS, .word = trial->value },
		{ RPROF_FIELD_INTEGER, .word = trial->value },
	};
	static const char comm[16] = "sixteen, no NUL.";
	const u64 args[RPROF_NR_ARGS] = { trial->value, 7 };
	struct rprof_walker *w = &trial->cpu->walker;
	struct rprof_context context = {
		.machine = &machine,
		.pid = 412,
		.tid = 415,
		.comm = comm,
		.args = trial->options & AT_START ? NULL : args,
		.fields = fields,
		.nr_fields = ARRAY_SIZE(fields),
		.at_entry = trial->options & AT_START,
		.values = values,
	};
	bool kept;

	w->reader.budget = READ_BUDGET;
	if ((trial->options & NO_VM) != NO_VM && rprof_walk_begin(w, 1)) {
		context.walker = w;
		context.thread_pointer = trial->thread_pointer;
	}
	rprof_recover(&w->reader);

	damage_cost();
	kept = rprof_filter(trial->program, &context);
	require(damage_cost() <= MAX_COST);
	require(!w->reader.failure && context.why < RPROF_NR_WHYS);
	if (context.walked)
		memcpy(trial->cpu->frames, context.frames, 8 * context.nr_frames);
	cpu_check(trial->cpu, context.walked ? context.nr_frames : 0);
	return kept ? check_values(trial, &context) : 0;
}

/* The second run has things to remember. */
static u64 run_on_changing_memory(struct trial *trial, u8 litter)
{
	u64 hash;

	damage_restart();
	if (trial->options & AT_START)
		damage_set(trial->cfp_at, trial->caller);
	begin(trial, litter);
	hash = filter(trial);
	return rprof_hash(hash, filter(trial));
}

static void try(struct trial *trial, bool sound_vm)
{
	const u64 hash = run_on_changing_memory(trial, 0x55);
	bool sound;
	u64 first;

	/* Nothing that was in our own memory reaches a record. */
	require(run_on_changing_memory(trial, 0xaa) == hash);

	sound = damage_freeze() == !!(trial->options & AT_START) && sound_vm;
	begin(trial, 0);
	first = filter(trial);
	/* What it remembers changes no answer. */
	require(filter(trial) == first || !sound);
}

bool run_expression(const struct subject *subject, const struct rprof_vm *vm, const u8 *choices,
		    const char *text)
{
	const bool captures = choices[1] & CAPTURE, sound_vm = vm == &subject->ruby.vm;
	const struct rprof_layout *l = &subject->ruby.vm.layout;
	char *capture = xasprintf("v= %s", text);
	const struct filter_source source = {
		.fields = names,
		.nr_fields = ARRAY_SIZE(names),
		.has_args = true,
		.conditions = &text,
		.nr_conditions = !captures,
		.captures = (const char **)&capture,
		.nr_captures = captures,
	};
	struct rprof_reader r = subject_reader(subject);
	struct trial trial = {
		.vm = vm,
		.options = choices[1],
		.thread_pointer = rprof_thread_pointer_of(&r, subject->threads.threads[0]),
		.value = one_of(subject->values, choices[2]),
		.cfp_at = rprof_word(&r, subject->threads.threads[0] + l->thread_ec) + l->ec_cfp,
	};
	struct filter compiled;
	struct error err;

	trial.caller = rprof_word(&r, trial.cfp_at) + l->cfp_sizeof;
	if (!filter_compile(&compiled, &source, &err)) {
		if (sound_vm)
			damage_table(compiled.program, compiled.size, sizeof(u64));
		if (!rprof_verify(compiled.program, compiled.size))
			trial.program = compiled.program;
	}
	if (trial.program)
		try(&trial, sound_vm);
	filter_free(&compiled);
	free(capture);
	return trial.program;
}

static bool run(const u8 choices[NR_CHOICES], struct bytes body)
{
	const struct subject *subject = subject_at(choices[0]);
	char *text = text_from(damage_load(subject, body));
	const bool ran = run_expression(subject, &subject->ruby.vm, choices, text);

	free(text);
	return ran;
}

const struct fuzzer machine_fuzzer = {
	.name = "machine",
	.max_bytes = 2 * MB,
	.needs_rubies = true,
	.run = run,
	.mutate = mutate_table,
};
