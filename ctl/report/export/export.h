/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The output formats. Each is a file in export/, and a row in export.c and in lib/format.c. */
#ifndef RPROF_REPORT_EXPORT_EXPORT_H
#define RPROF_REPORT_EXPORT_EXPORT_H

#include "capture/reader.h"
#include "lib/format.h"
#include "report/print/table.h"
#include "report/profile/calls.h"
#include "report/profile/profile.h"

struct report {
	const struct profile *profile;
	FILE *out; /* a format need not check its writes, but stops early on ferror() */
	struct style style;
	uint32_t event; /* for EXPORT_ONE_EVENT; CAPTURE_NONE if the capture has none */
};

struct exporter {
	const char *name;
	enum export_input input;
	void (*write)(const struct report *report);
	struct group_sink *(*new_sink)(const struct profile *profile); /* or NULL */
	enum request_detail requests;
	bool tags; /* see struct shape */
	bool cohorts; /* the same */
	bool vm_frames; /* the same, whatever the user asks */
	bool backtraces; /* it shows each frame with its path, as Ruby would */
	bool idle_apart; /* unless the user says otherwise */
	bool notices_aside; /* it has no place for them, so they go to stderr */
	bool binary; /* not for a terminal */
};

/* NULL if no format has that name, as format_wanted() spells it. */
const struct exporter *exporter_of(const char *format);

void export_text(const struct report *report);
void export_summary(const struct report *report);
void export_jsonl(const struct report *report);
void export_folded(const struct report *report);
void export_svg(const struct report *report);
void export_stacks(const struct report *report);
void export_html(const struct report *report);
void export_speedscope(const struct report *report);
void export_firefox(const struct report *report);
void export_otlp(const struct report *report);
void export_pprof(const struct report *report);
void export_callgrind(const struct report *report);

/* otlp.c */

struct group_sink *otlp_sink(const struct profile *profile);

/* annotate.c */

/* Files are looked for under @directory first, unless it is NULL. Returns an exit status. */
int print_annotated(const struct report *report, const struct pattern *method,
		    const char *directory);

/* relatives.c */

/* Either pattern may be one that was not given. */
void print_relatives(const struct report *report, const struct pattern *callers,
		     const struct pattern *callees);

/* html.c */

struct page;

void write_page(FILE *out, const struct page *page);

/* slowest.c */

/* Explains the @count slowest of the selected requests, with @max_frames of each stack. */
void print_slowest(const struct report *report, uint32_t count, uint32_t max_frames);

/* folded.c */

/* A line for each call with weight of its own. @write_counts prints what follows its stack. */
void fold_calls(FILE *out, const struct capture *capture, const struct call *calls, uint32_t count,
		void (*write_counts)(FILE *out, const struct call *call, const void *context),
		const void *context);

/* jsonl.c */

struct jsonl;

/* @capture may go on growing. */
struct jsonl *jsonl_new(const struct capture *capture, FILE *out);
void jsonl_free(struct jsonl *jsonl);

void jsonl_entry(struct jsonl *jsonl, const struct capture_entry *entry);
/* One request, whose timing has been settled, as a sample of an event of its own. */
void jsonl_request(struct jsonl *jsonl, const struct served *served);

#endif
