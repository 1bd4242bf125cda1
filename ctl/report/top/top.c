// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* --top: follows a growing capture, and shows its hottest methods on a screen or as plain text. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>

#include "report/job/job.h"
#include "report/print/notices.h"
#include "report/top/screen.h"

#define REFRESH_NS NSEC_PER_SEC
/* The first picture with samples in it should not take a whole second. */
#define FIRST_REFRESH_NS (300 * NSEC_PER_MSEC)
/* As on a terminal of 24 lines. */
#define PLAIN_ROWS 20

struct top {
	struct board board;
	struct display *display; /* NULL for plain text */
	int fd; /* of the capture */
	FILE *file; /* the same, unless it is a pipe */
	FILE *out;
	uint64_t due_ns; /* of the next table: by the clock on a screen, else by the capture */
	bool quit;
};

static atomic_bool stopped;

static void stop(int signo)
{
	stopped = true;
}

/* Serves the screen until the capture has more. Returns false if the user has had enough. */
static bool await_capture(struct top *top)
{
	while (!stopped) {
		struct pollfd fds[] = { { top->fd, POLLIN, 0 },
					{ screen_keyboard(top->display), POLLIN, 0 } };
		const uint64_t now = now_ns();

		if (now >= top->due_ns) {
			screen_update(top->display);
			top->due_ns = now_ns() + (top->due_ns ? REFRESH_NS : FIRST_REFRESH_NS);
		}
		poll(fds, ARRAY_SIZE(fds), (top->due_ns - now) / NSEC_PER_MSEC + 1);
		if (fds[1].revents & (POLLHUP | POLLERR) || !screen_take_keys(top->display))
			break;
		if (fds[0].revents)
			return true;
	}
	return false;
}

/*
 * The reader pulls its bytes through this, so keys work even while half a record has arrived.
 * It never stops amid a change to the capture's definitions, so they are safe to show.
 */
static ssize_t read_capture(void *cookie, char *bytes, size_t len)
{
	struct top *top = cookie;

	top->quit = top->quit || (top->display && !await_capture(top));
	if (top->quit)
		return 0;
	if (!top->file)
		return TEMP_FAILURE_RETRY(read(top->fd, bytes, len));
	return (ssize_t)fread(bytes, 1, len, top->file) ?: -!!ferror(top->file);
}

static void print_plain(struct top *top)
{
	board_update(&top->board);
	board_print(&top->board, top->out, 0, PLAIN_ROWS);
}

static void print_if_due(struct top *top, uint64_t time_ns)
{
	if (!top->due_ns)
		top->due_ns = top->board.span->start_ns + REFRESH_NS;
	if (time_ns < top->due_ns)
		return;
	top->due_ns = time_ns + REFRESH_NS - (time_ns - top->due_ns) % REFRESH_NS;
	print_plain(top);
	fputc('\n', top->out);
	top->quit = fflush(top->out) || ferror(top->out);
}

static enum capture_status follow(struct top *top, struct source *source)
{
	enum capture_status status;
	struct capture_entry entry;

	source->reader->reports_syncs = true;
	while ((status = capture_read(source->reader, &entry, &source->err)) <= CAPTURE_SYNC) {
		if (status == CAPTURE_ENTRY)
			board_add(&top->board, &entry);
		else if (!top->display)
			print_if_due(top, entry.time_ns);
	}
	return top->quit ? CAPTURE_FINISHED : status;
}

static void show(struct top *top, struct job *job)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct source *source = job->sources;

	top->board = (struct board){ &job->profile, &source->reader->span, .thread = CAPTURE_NONE };
	if (!job->request->output && isatty(STDOUT_FILENO))
		top->display = screen_open(&top->board);
	/* Without a screen, Ctrl-C is left to the session, which then sends the rest and ends. */
	if (!top->display)
		job_outlast_interrupt(job);
	for (size_t i = 0; top->display && i < ARRAY_SIZE(signals); i++)
		signal(signals[i], stop);

	source->ending = follow(top, source);
	if (top->display)
		screen_close(top->display);
	top->display = NULL;

	/* The screen is gone, so leave the whole session's answer in its place. */
	top->board.all_time = true;
	print_plain(top);
	if (job->profile.capture.nr_notices > 1)
		print_notices(top->out, &job->profile);
	board_free(&top->board);
}

int run_top(struct job *job)
{
	struct source *source = job->sources;
	struct top top = { .fd = source->fd,
			   .file = job_follows_pipe(job) ? NULL : source->stream };
	FILE *in;
	int status;

	if (job->request->format && strcmp(job->request->format, "text"))
		return complain(EXIT_USAGE, "top has no format '%s'; leave out -f",
				job->request->format);
	if (job_is_abandoned(job))
		return EXIT_FAILED;
	in = fopencookie(&top, "r", (cookie_io_functions_t){ .read = read_capture });
	if (!in)
		return complain(EXIT_FAILED, "cannot read %s: %m; free some memory", job->name);
	source->reader = capture_reader_new(in, job->name, &job->profile.capture, &source->err);
	status = source->reader ? job_open_log(job) : complain(EXIT_FAILED, "%s", source->err.text);
	if (!status) {
		top.out = job->output.stream;
		show(&top, job);
	}
	fclose(in);
	return status;
}
