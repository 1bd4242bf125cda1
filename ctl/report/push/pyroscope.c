// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Pyroscope's push API, which is the Connect protocol with pprof profiles in protobuf bodies. */
#include <ctype.h>
#include <stdlib.h>

#include "lib/command.h"
#include "proto/push.pb-c.h"
#include "report/export/pieces.h"
#include "report/export/pprof.h"
#include "report/push/protocol.h"

/* By default Pyroscope refuses more samples, and never has room in its rate limit for 2 MB. */
#define MAX_SAMPLES 16000
#define MAX_PROFILE_SIZE (1 << 20)
/* The parts of a split profile are this far apart, or they would be taken for replicas. */
#define PART_STEP_NS NSEC_PER_MSEC
#define UUID_SIZE sizeof("01234567-89ab-4def-8123-456789abcdef")

static const char *label_name(const char *name)
{
	return name;
}

static void label_process(struct labels *labels, const struct capture *capture, uint32_t pid)
{
	const struct capture_process *process = capture_process_of(capture, pid);
	char *name = command_program(process->command.data ?: "");
	char number[sizeof("4294967295")];

	snprintf(number, sizeof(number), "%u", pid);
	labels_add(labels, "service_name", pid ? name : "rprof");
	labels_add_host(labels, "host");
	labels_add(labels, "process", pid ? name : "");
	labels_add(labels, "pid", pid ? number : "");
	labels_add(labels, "container", process->container.data ?: "");
	free(name);
}

static void make_uuid(char *uuid)
{
	const uint64_t words[] = { random_bits(), random_bits() };
	uint16_t bits[8];

	memcpy(bits, words, sizeof(bits));
	snprintf(uuid, UUID_SIZE, "%04x%04x-%04x-4%03x-8%03x-%04x%04x%04x", bits[0], bits[1],
		 bits[2], bits[3] & 0xfff, bits[4] & 0xfff, bits[5], bits[6], bits[7]);
}

static void put_request(const struct labels *labels, const struct text_stream *pprof, FILE *out)
{
	Push__Label pairs[MAX_SERIES_LABELS], *pair_list[MAX_SERIES_LABELS];
	Push__Profile profile = PUSH__PROFILE__INIT, *profiles = &profile;
	Push__Series series = PUSH__SERIES__INIT, *series_list = &series;
	Push__Request request = PUSH__REQUEST__INIT;
	struct pieces *body = pieces_new(out, false);
	char uuid[UUID_SIZE];

	for (size_t i = 0; i < labels->count; i++) {
		push__label__init(&pairs[i]);
		pairs[i].name = (char *)labels->list[i].name;
		pairs[i].value = (char *)labels->list[i].value;
		if (*pairs[i].value)
			pair_list[series.n_labels++] = &pairs[i];
	}
	/* A profile whose answer was lost is sent again, with the same id and time. */
	make_uuid(uuid);
	profile.uuid = uuid;
	profile.pprof.data = (uint8_t *)pprof->text;
	profile.pprof.len = pprof->len;
	series.labels = pair_list;
	series.profiles = &profiles;
	series.n_profiles = 1;
	request.series = &series_list;
	request.n_series = 1;

	pieces_put(body, &request.base);
	pieces_finish(body);
}

/* A query spells a profile's type as a Prometheus name, between colons. The caller frees it. */
static char *type_name(const char *event)
{
	char *name = xasprintf("%s%.200s", isdigit((unsigned char)*event) ? "_" : "", event);

	for (char *at = name; *at; at++) {
		if (!isascii(*at) || !isalnum(*at))
			*at = '_';
	}
	return name;
}

static size_t write_request(const struct parcel *parcel, FILE *out)
{
	const char *event = parcel->profile->capture.events[parcel->event].name.data;
	char *name = type_name(event);
	const struct pprof_part part = {
		.groups = parcel->groups,
		.nr_groups = parcel->nr_groups,
		.losses = parcel->losses,
		.series = name,
		.event = parcel->event,
		.requests = parcel->requests,
		.offset_ns = parcel->number * PART_STEP_NS,
	};
	struct labels labels = *parcel->labels;
	struct text_stream pprof;
	size_t size;

	labels_add(&labels, "__name__",
		   !strcmp(name, "cpu")	  ? "process_cpu" :
		   !strcmp(name, "alloc") ? "memory" :
					    name);
	/* Or the server takes allocations for running totals, and subtracts the last. */
	labels_add(&labels, "__delta__", "false");
	labels_add(&labels, "event", event);

	text_stream_open(&pprof);
	size = pprof_write(parcel->profile, &part, pprof.out);
	text_stream_close(&pprof);
	put_request(&labels, &pprof, out);
	free(pprof.text);
	free(name);
	return size;
}

/*
 * Pyroscope answers 429 to all when the tenant is over its rate or its quota, but also to a new
 * series when there are too many, and to a service whose usage group is over its own quota. Only
 * the words differ; see pkg/ingester/limiter.go and pkg/distributor/distributor.go.
 */
#define TOO_MANY_SERIES "active series limit"
#define GROUP_OVER_QUOTA "for usage group"

static const char *advice(long status, const char *reply)
{
	if (strstr(reply, TOO_MANY_SERIES))
		return "; for fewer series, use --label pid=";
	if (status < 400 || status == 404 || status == 405)
		return "; give --push the URL at which Pyroscope itself answers, or add --push-format otlp";
	return "";
}

static void judge(const struct http_reply *reply, struct http_answer *answer)
{
	const long status = reply->status;

	if (status / 100 == 2) {
		answer->outcome = HTTP_ACCEPTED;
		return;
	}
	if (status == 429 &&
	    (strstr(reply->body, TOO_MANY_SERIES) || strstr(reply->body, GROUP_OVER_QUOTA)))
		answer->outcome = HTTP_SERIES_FULL;
	else if (status == 408 || status == 429 || status / 100 == 5)
		answer->outcome = HTTP_BUSY;
	else
		answer->outcome = HTTP_REFUSED;
	http_explain(reply, answer, reply->body, advice(status, reply->body));
}

const struct protocol pyroscope_protocol = {
	.name = "pyroscope",
	.path = "/push.v1.PusherService/Push",
	.headers = (const char *const[]){ "Content-Type: application/proto",
					  "Connect-Protocol-Version: 1", NULL },
	.label_punctuation = "_",
	.label_name = label_name,
	.label_process = label_process,
	.unsent = CONTEXT_IDS | 1 << CONTEXT_SQL,
	.max_groups = MAX_SAMPLES,
	.max_size = MAX_PROFILE_SIZE,
	.write = write_request,
	.judge = judge,
};
