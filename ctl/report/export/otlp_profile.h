/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One OpenTelemetry profile: the groups of one event, measured in one way. */
#ifndef RPROF_REPORT_EXPORT_OTLP_PROFILE_H
#define RPROF_REPORT_EXPORT_OTLP_PROFILE_H

#include "report/export/columns.h"
#include "report/export/otlp.h"
#include "report/export/otlp_dictionary.h"

/* Packs @part, whose event is that of @column. The caller frees the bytes. */
ProtobufCBinaryData otlp_profile(struct dictionary *dictionary, const struct profile *profile,
				 const struct otlp_part *part, const struct column *column);

#endif
