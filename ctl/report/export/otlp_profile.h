/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One profile of an OpenTelemetry message: the samples of one column. */
#ifndef RPROF_REPORT_EXPORT_OTLP_PROFILE_H
#define RPROF_REPORT_EXPORT_OTLP_PROFILE_H

#include "report/export/columns.h"
#include "report/export/otlp_dictionary.h"

struct otlp_profile;

/* @pushed: it leaves the machine. The capture of @profile may go on growing. */
struct otlp_profile *otlp_profile_new(struct dictionary *dictionary, const struct profile *profile,
				      const struct column *column, bool pushed);
/* The group's values last as long as the dictionary. Its context need not. */
void otlp_profile_add(struct otlp_profile *writer, const struct group *group);
void otlp_profile_add_losses(struct otlp_profile *writer);
/* Frees @writer, and returns its message, which the caller frees. */
ProtobufCBinaryData otlp_profile_finish(struct otlp_profile *writer);
void otlp_profile_free(struct otlp_profile *writer);

#endif
