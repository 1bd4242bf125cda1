// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The table of what writes each format. */

#include "report/export/export.h"

static const struct exporter exporters[] = {
	{ "text", EXPORT_DIGESTS, .write = export_text, .requests = REQUESTS_TIMES,
	  .idle_apart = true },
	{ "jsonl", EXPORT_JOURNAL, .write = export_jsonl, .cohorts = true, .vm_frames = true,
	  .backtraces = true, .notices_aside = true },
	{ "folded", EXPORT_ONE_EVENT, .write = export_folded, .cohorts = true, .tags = true,
	  .notices_aside = true },
	{ "svg", EXPORT_ONE_EVENT, .write = export_svg, .cohorts = true, .tags = true,
	  .notices_aside = true },
	{ "stacks", EXPORT_JOURNAL, .write = export_stacks, .cohorts = true, .backtraces = true },
	{ "html", EXPORT_TAPES, .write = export_html, .tags = true, .requests = REQUESTS_IDS },
	{ "speedscope", EXPORT_TIMELINE, .write = export_speedscope, .tags = true,
	  .notices_aside = true },
	{ "firefox", EXPORT_TIMELINE, .write = export_firefox, .tags = true },
	{ "otlp", EXPORT_LOOSE_GROUPS, .write = export_otlp, .new_sink = otlp_sink,
	  .binary = true },
	{ "pprof", EXPORT_LOOSE_GROUPS, .write = export_pprof, .binary = true },
	{ "callgrind", EXPORT_ONE_EVENT, .write = export_callgrind, .cohorts = true, .tags = true,
	  .notices_aside = true },
};

const struct exporter *exporter_of(const char *format)
{
	for (size_t i = 0; i < ARRAY_SIZE(exporters); i++) {
		if (!strcmp(exporters[i].name, format))
			return &exporters[i];
	}
	return NULL;
}
