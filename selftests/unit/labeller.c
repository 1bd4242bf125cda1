// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * labeller PID [FILE...]: reads the labels of a Ruby's threads from outside, with the module's code.
 *
 * It prints any notices and then, for each thread that has labels, a line of them with tabs between.
 * With a PID of 0, it only compiles the files.
 */
#include <stdlib.h>

#include "inspect/framework/compile.h"
#include "inspect/framework/detect.h"
#include "inspect/stack/survey.h"
#include "report/collect/sql.h"

static void print(const struct rprof_labels *labels)
{
	const char *id = labels->text + labels->name_len;
	char *sql = sql_scrub(id + labels->id_len, labels->sql_len, labels->sql_cut);

	printf("%.*s\t%.*s\t%.*s\t%.*s\t%s\n", labels->name_len, labels->text, labels->id_len, id,
	       RPROF_TRACE_ID_LEN, labels->trace_id, RPROF_SPAN_ID_LEN, labels->span_id, sql);
	free(sql);
}

/* The second time, the machine has things to remember. */
static void label_twice(struct walker *walker, struct survey *survey, u64 thread)
{
	static u64 first[RPROF_MAX_LABELS / 8];
	static struct walk walk;
	static union {
		struct rprof_program program;
		char room[sizeof(struct rprof_program) + sizeof(struct rprof_op)];
	} keep = { .program = { .nr_ops = 1, .size = sizeof(keep) } };

	for (int i = 0; i < 2; i++) {
		struct rprof_context context = {};

		walker_run(walker, *survey_read(survey), 1, thread, &walk);
		walker_filter(walker, *survey_read(survey), 1, thread, &walk, &keep.program,
			      &context);
		if (!context.labels)
			continue;
		if (!i || memcmp(first, context.labels, rprof_labels_size(context.labels)))
			print(context.labels);
		memcpy(first, context.labels, rprof_labels_size(context.labels));
	}
}

/* As rprofctl joins them. */
static char *join_files(char **paths)
{
	struct text_stream all;

	text_stream_open(&all);
	for (; *paths; paths++) {
		FILE *in = fopen(*paths, "r");

		fprintf(all.out, "%c%s\n", RPROF_FILE_MARK, *paths);
		for (int c; (c = getc(in)) != EOF;)
			putc(c, all.out);
		fclose(in);
	}
	return text_stream_close(&all);
}

int main(int argc, char **argv)
{
	static const struct rprof_frameworks *frameworks;
	static struct framework_files files;
	static struct walker *walker;
	static struct survey survey;
	static struct ruby ruby;
	struct rprof_loaded_frameworks loaded = {};
	struct error err;
	char *own;

	if (argc < 2)
		return complain(EXIT_USAGE, "usage: labeller PID [FILE...]");
	own = join_files(argv + 2);
	if (!framework_files_read(&files, own, &err))
		frameworks = frameworks_compile(&files, &err);
	free(own);
	if (!frameworks)
		return complain(EXIT_USAGE, "%s", err.text);
	if (!atoi(argv[1]))
		return EXIT_DONE;

	if (ruby_await(atoi(argv[1]), &ruby, &err) != RUBY_OK ||
	    survey_open(&survey, &ruby, &err) != SURVEY_OK)
		return complain(EXIT_FAILED, "%s", err.text);
	if (!frameworks_detect(&files, survey_read(&survey), &ruby, &loaded, stdout))
		return complain(EXIT_FAILED, "cannot read the constants");
	walker = walker_new(NULL, false);
	walker_write_to(walker, fopen("/dev/null", "w"));
	walker_label_by(walker, frameworks, loaded);
	for (size_t i = 0; i < survey.count; i++)
		label_twice(walker, &survey, survey.threads[i].address);
	return EXIT_DONE;
}
