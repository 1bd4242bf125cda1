// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* OpenTelemetry's protocol over HTTP; see docs/specification.md of opentelemetry-proto 1.11. */
#include <inttypes.h>

#include "proto/otlp.pb-c.h"
#include "report/export/otlp.h"
#include "report/push/protocol.h"

#define CONTENT_TYPE "application/x-protobuf"
/* HTTP's default is 64 MiB. A collector may pass a request on by gRPC, where 4 MiB is usual. */
#define MAX_REQUEST_SIZE 4000000

static const char *label_name(const char *name)
{
	static const struct label conventions[] = {
		{ "service_name", "service.name" }, { "host", "host.name" },
		{ "process", "process.title" },	    { "pid", "process.pid" },
		{ "container", "container.id" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++) {
		if (!strcmp(conventions[i].name, name))
			return conventions[i].value;
	}
	return name;
}

static void label_process(struct labels *labels, const struct capture *capture, uint32_t pid)
{
	const struct otlp_resource resource = otlp_process(capture, pid, labels->values);

	for (size_t i = 0; i < resource.count; i++)
		labels_add(labels, resource.names[i], resource.values[i]);
	labels_add_host(labels, "host.name");
}

static size_t write_request(const struct parcel *parcel, FILE *out)
{
	const struct otlp_part part = { parcel->event, parcel->groups, parcel->nr_groups,
					parcel->losses, .pushed = true };
	struct otlp_resource resource = { .count = parcel->labels->count };

	_Static_assert(MAX_SERIES_LABELS <= OTLP_MAX_PROPERTIES, "a resource has all labels");
	for (size_t i = 0; i < resource.count; i++) {
		resource.names[i] = parcel->labels->list[i].name;
		resource.values[i] = parcel->labels->list[i].value;
	}
	return otlp_write(parcel->profile, &resource, &part, out);
}

/* What was taken in part must not be sent again. */
static void judge_success(const struct http_reply *reply, struct http_answer *answer)
{
	Otlp__Answer *body = otlp__answer__unpack(NULL, reply->size, (const uint8_t *)reply->body);
	const Otlp__Shortfall *shortfall = body ? body->shortfall : NULL;

	answer->outcome = HTTP_ACCEPTED;
	if (!body) {
		http_explain(
			reply, answer, "",
			", but not in OTLP, so it may not have kept the profile; check --push");
		return;
	}
	if (shortfall && shortfall->rejected_profiles) {
		answer->outcome = HTTP_REFUSED;
		fail(&answer->why, "%s rejected %" PRId64 " of a request's profiles: %s",
		     reply->host, shortfall->rejected_profiles,
		     *shortfall->reason ? shortfall->reason : "it gave no reason");
	} else if (shortfall && *shortfall->reason) {
		fail(&answer->why, "%s says: %s", reply->host, shortfall->reason);
	}
	otlp__answer__free_unpacked(body, NULL);
}

static const char *advice(long status)
{
	if (status == 413)
		return "; let the server take requests of 4 MB";
	if (status < 400 || status == 404 || status == 405 || status == 415)
		return "; give --push the URL at which the server takes profiles by OTLP/HTTP, often on port 4318";
	return "";
}

/* A proxy in between answers in text. */
static void judge_failure(const struct http_reply *reply, struct http_answer *answer)
{
	const long status = reply->status;
	Otlp__Failure *body = NULL;
	const char *reason = reply->body;

	answer->outcome = status == 429 || (status >= 502 && status <= 504) ? HTTP_BUSY :
									      HTTP_REFUSED;
	if (!strncasecmp(reply->type, CONTENT_TYPE, strlen(CONTENT_TYPE))) {
		body = otlp__failure__unpack(NULL, reply->size, (const uint8_t *)reply->body);
		reason = body ? body->reason : "";
	}
	http_explain(reply, answer, reason, advice(status));
	if (body)
		otlp__failure__free_unpacked(body, NULL);
}

static void judge(const struct http_reply *reply, struct http_answer *answer)
{
	if (reply->status / 100 == 2)
		judge_success(reply, answer);
	else
		judge_failure(reply, answer);
}

const struct protocol otlp_protocol = {
	.name = "otlp",
	.path = "/v1development/profiles",
	.headers = (const char *const[]){ "Content-Type: " CONTENT_TYPE, "Content-Encoding: gzip",
					  NULL },
	.label_punctuation = "_.",
	.label_name = label_name,
	.label_process = label_process,
	.max_groups = SIZE_MAX,
	.max_size = MAX_REQUEST_SIZE,
	.write = write_request,
	.judge = judge,
};
