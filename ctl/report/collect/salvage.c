// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finishes a capture that ran out of room, so that it still accounts for every hit. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/cursor.h"
#include "lib/log.h"
#include "report/collect/collector.h"

#define REASON "the capture could not be written"
#define NOTICE "the session ended early, as its capture could not be written"

/* The last records go over this much of the old ones, and so need no new block. */
#define TRAILER_ROOM (64 * RPROF_MAX_EVENTS + 128)

/* A record's type and length, and the three numbers with which a loss begins. */
#define HEAD_SIZE (1 + 4 * CAPTURE_MAX_VARINT)

/* What the file holds before @end. */
struct contents {
	off_t end;
	uint32_t nr_events;
	uint64_t records[RPROF_MAX_EVENTS];
	uint64_t lost[RPROF_MAX_EVENTS];
};

static void count_record(struct contents *kept, uint8_t type, struct cursor *in)
{
	const uint64_t event = get_uint(in);

	kept->nr_events += type == CAPTURE_RECORD_EVENT;
	if (event >= RPROF_MAX_EVENTS)
		return;
	if (type == CAPTURE_RECORD_SAMPLE || type == CAPTURE_RECORD_FULL_SAMPLE) {
		kept->records[event]++;
	} else if (type == CAPTURE_RECORD_LOST) {
		get_uint(in);
		kept->lost[event] += get_uint(in);
	}
}

/* The file's owner may have changed it, so nothing in it is trusted. */
static void take_stock(FILE *file, off_t size, uint32_t nr_events, struct contents *kept)
{
	for (;;) {
		/* The definitions of the events stay in any case, since the losses name them. */
		const off_t limit = kept->nr_events < nr_events ? size : size - TRAILER_ROOM;
		uint8_t head[HEAD_SIZE];
		struct cursor in = { .at = head + 1, .end = head };
		off_t len;

		if (!fseeko(file, kept->end, SEEK_SET))
			in.end += fread(head, 1, sizeof(head), file);
		len = get_at_most(&in, CAPTURE_MAX_RECORD, "a record is too long");
		len += in.at - head;
		if (in.damage || kept->end + len > limit)
			return;
		count_record(kept, head[0], &in);
		kept->end += len;
	}
}

static bool read_back(int fd, uint32_t nr_events, struct contents *kept)
{
	const int copy = dup(fd);
	FILE *file = copy < 0 ? NULL : fdopen(copy, "r");
	struct stat st;

	if (!file) {
		close(copy);
		return false;
	}
	if (!fstat(fd, &st))
		take_stock(file, st.st_size, nr_events, kept);
	fclose(file);
	return kept->nr_events >= nr_events;
}

bool salvage_capture(const struct collector *collector, int fd, uint64_t end_ns, const __u64 *lost,
		     struct rprof_tally *tally)
{
	const uint32_t nr_events = collector->nr_tracks;
	struct contents kept = { .end = sizeof(struct capture_header) };
	struct capture_writer *writer = collector->writer;
	const bool readable = read_back(fd, nr_events, &kept);

	capture_writer_restart(writer);
	for (uint32_t i = 0; i < nr_events; i++) {
		const uint64_t hits = collector->tracks[i].records + lost[i];

		if (hits > kept.records[i] + kept.lost[i])
			capture_lost(writer, i, end_ns, hits - kept.records[i] - kept.lost[i],
				     REASON);
		tally->salvaged.records += kept.records[i];
		tally->salvaged.lost += hits - kept.records[i];
	}
	capture_notice(writer, CAPTURE_NONE, end_ns, NOTICE);
	capture_end(writer, end_ns);

	if (!readable || lseek(fd, kept.end, SEEK_SET) < 0)
		return false;
	if (!capture_flush(writer))
		return !ftruncate(fd, lseek(fd, 0, SEEK_CUR));

	/* A file system that copies on write needs room even so. What it took would be damage. */
	if (ftruncate(fd, kept.end))
		say("cannot cut the capture short: %m; readers may find its end damaged");
	return false;
}
