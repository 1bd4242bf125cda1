// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * evaluator STEPS COMMAND...: runs the module's machine on a Ruby each time that it stops itself.
 *
 * The Ruby has by then added lines to the file "questions": an object's address, a tab, and an
 * expression. Each is answered on stdout. With STEPS, the first lines are answered anew after each
 * of that many machine instructions, and then the Ruby is killed.
 */
#include <search.h>

#include "ruby/thread.h"
#include "report/collect/decode.h"
#include "control/expr/filter.h"
#include "mutate.h"
#include "inspect/ruby/memory.h"
#include "inspect/ruby/ruby.h"
#include "inspect/stack/chart.h"
#include "tracee.h"
#include "registers.h"

#define MAX_QUESTIONS 100000
#define RING_SIZE (1 << 24)
#define MUTANTS 4

struct question {
	struct filter capture;
	struct filter condition;
};

static struct ruby ruby;
static struct rprof_memory *memory;
static struct rprof_seen seen;
static struct rprof_rule_cache rules;
static u8 ring_bytes[RING_SIZE];
static struct rprof_ring ring = { .data = ring_bytes, .size = RING_SIZE };
static u64 scratch[RPROF_MAX_CODE / 8], values[RPROF_MAX_VALUES / 8];
static struct rprof_walker walker = {
	.seen = &seen,
	.ring = &ring,
	.scratch = (struct rprof_code *)scratch,
};

static void compile(struct filter *filter, const char *text, bool capture)
{
	static const struct filter_field fields[] = {
		{ "class", true }, { "message", true }, { "subject", true },
		{ "state", true }, { "address", true }, { "real_class", true },
	};
	const struct filter_source source = {
		.fields = fields,
		.nr_fields = ARRAY_SIZE(fields),
		.has_args = true,
		.conditions = &text,
		.nr_conditions = !capture,
		.captures = &text,
		.nr_captures = capture,
	};
	struct error err;

	if (filter_compile(filter, &source, &err))
		exit(complain(EXIT_FAILED, "%s", err.text));
}

/* The same text gets the same program, so that what the machine remembers is put to the test. */
static const struct question *question_for(char *text)
{
	ENTRY *known = hsearch((ENTRY){ text, NULL }, FIND);
	struct question *question;
	char *capture;

	if (known)
		return known->data;
	question = xzalloc(sizeof(*question));
	capture = xasprintf("v= %s", text);
	compile(&question->capture, capture, true);
	compile(&question->condition, text, false);
	free(capture);
	hsearch((ENTRY){ xstrdup(text), question }, ENTER);
	return question;
}

static bool run(const struct rprof_program *program, struct rprof_machine *machine, u64 subject,
		struct rprof_context *context)
{
	const struct rprof_field fields[] = {
		{ RPROF_FIELD_CLASS_OF, .word = subject },
		{ RPROF_FIELD_MESSAGE_OF, .word = subject },
		{ RPROF_FIELD_VALUE, .word = subject },
		{ RPROF_FIELD_TEXT, .text = "gvl" },
		{ RPROF_FIELD_ADDRESS, .word = subject },
		{ RPROF_FIELD_REAL_CLASS, .word = subject },
	};
	const u64 args[RPROF_NR_ARGS] = { subject };
	struct rprof_reader *r = &walker.reader;
	const struct rprof_layout *l = &ruby.vm.layout;

	*context = (struct rprof_context){
		.machine = machine,
		.walker = &walker,
		.ec = rprof_word(r, rprof_word(r, ruby.vm.vm + l->vm_main_thread) + l->thread_ec),
		.pid = ruby.pid,
		.tid = ruby.pid,
		.comm = "comm",
		.args = args,
		.fields = fields,
		.nr_fields = ARRAY_SIZE(fields),
		.values = values,
	};
	r->budget = 1 << 18;
	return rprof_filter(program, context);
}

static const char *read_rodata(void *data, uint32_t offset, size_t len)
{
	static char text[RPROF_MAX_TEXT];

	return rprof_copy(memory, text, ruby.vm.rodata + offset, len) ? text : NULL;
}

/* Spelled as workloads/expressions/questions.rb spells what it expects. */
static char *spell(const struct capture_value *value)
{
	static const char *const kinds[] = { "unreadable", "nil",    "true",   "false",
					     "integer",	   "float",  "string", "symbol",
					     "name",	   "object", "address" };
	struct text_stream stream;

	text_stream_open(&stream);
	fprintf(stream.out, "%s%s", kinds[value->kind], value->cut ? " cut " : " ");
	if (value->kind == CAPTURE_STRING || value->kind == CAPTURE_SYMBOL)
		for (size_t i = 0; i < value->text.len; i++)
			fprintf(stream.out, "%02x", (u8)value->text.data[i]);
	else if (capture_value_has_text(value->kind))
		fwrite(value->text.data, value->text.len, 1, stream.out);
	else if (value->kind >= CAPTURE_INTEGER)
		fprintf(stream.out, "%lld", (long long)value->integer);
	return text_stream_close(&stream);
}

static struct rprof_machine machine;

/* As a condition, it must keep just what is truthy. Showing a value may take more reading. */
static bool agrees(const struct rprof_program *condition, u64 subject, enum capture_value_kind kind)
{
	const bool falsy = kind == CAPTURE_NIL || kind == CAPTURE_FALSE;
	struct rprof_context context;
	const bool kept = run(condition, &machine, subject, &context);

	return context.unreadable ? !kept && kind == CAPTURE_UNREADABLE : kept != falsy;
}

static char *evaluate(const struct question *question, u64 subject)
{
	struct rprof_context context;
	struct filter_values decoded;
	enum capture_value_kind kind;
	char *text;

	run(question->capture.program, &machine, subject, &context);
	filter_decode(&decoded, values, context.values_size, read_rodata, NULL);
	if (decoded.count != 1)
		return xstrdup("malformed");
	kind = decoded.values[0].kind;
	text = spell(&decoded.values[0]);
	filter_values_free(&decoded);

	if (!agrees(question->condition.program, subject, kind))
		text[0] = '?';
	return text;
}

/* Their results mean nothing: it is for the sanitizers to object. */
static void run_mutants(const struct rprof_program *program, u64 subject)
{
	static struct rprof_machine other;
	struct rprof_context context;

	for (int i = 0; i < MUTANTS; i++) {
		struct rprof_program *mutant = mutant_of(program);

		if (!rprof_verify(mutant, program->size))
			run(mutant, &other, subject, &context);
		free(mutant);
	}
}

/* The second time, the machine has things to remember, and takes the thread to be in a call. */
static void answer_twice(const struct question *question, u64 subject)
{
	char *answers[2];

	for (int i = 0; i < 2; i++) {
		walker.from_user = i;
		answers[i] = evaluate(question, subject);
	}
	if (strcmp(answers[0], answers[1]))
		printf("first %s, then ", answers[0]);
	puts(answers[1]);
	free(answers[0]);
	free(answers[1]);
	run_mutants(question->capture.program, subject);
}

static void answer(FILE *questions)
{
	char *line = NULL, *text;
	size_t size;

	walker.reader = memory_reader(memory, &ruby.vm);
	rprof_walk_begin(&walker, 1);
	clearerr(questions);
	while (getline(&line, &size, questions) > 0) {
		const u64 subject = strtoull(line, &text, 0);
		const struct question *question = question_for(text + 1);

		if (walker.interrupted) {
			text = evaluate(question, subject);
			puts(text);
			free(text);
		} else {
			answer_twice(question, subject);
		}
	}
	free(line);
}

static bool step(void)
{

	if (!walker.interrupted) {
		struct rprof_reader r = memory_reader(memory, &ruby.vm);

		walker.unwinder.space =
			chart_space(chart_process(&r, &ruby, (struct rprof_jit){}, false));
		walker.unwinder.memory = memory;
		walker.unwinder.cache = &rules;
		walker.interrupted = true;
	}
	return !ptrace(PTRACE_SINGLESTEP, ruby.pid, NULL, NULL) && stopped(ruby.pid) &&
	       read_registers(ruby.pid, &walker.unwinder.registers);
}

int main(int argc, char **argv)
{
	struct error err;
	FILE *questions;
	int status;

	if (argc < 3)
		return complain(EXIT_USAGE, "usage: evaluator STEPS COMMAND...");
	if (ruby_await(start(argv + 2), &ruby, &err) != RUBY_OK)
		return complain(EXIT_FAILED, "%s", err.text);
	memory = memory_open(ruby.pid);
	questions = fopen("questions", "r");
	if (!memory || !questions || !hcreate(MAX_QUESTIONS))
		return complain(EXIT_FAILED, "cannot start: %m");

	for (long steps = atol(argv[1]); steps > 0; steps--) {
		if (!step())
			return complain(EXIT_FAILED, "cannot step: %m");
		rewind(questions);
		answer(questions);
	}
	if (walker.interrupted)
		return kill(ruby.pid, SIGKILL);

	walker.pc_is_saved = true;
	do {
		answer(questions);
		status = resume(ruby.pid);
	} while (WIFSTOPPED(status));
	return status ? EXIT_FAILED : EXIT_DONE;
}
