// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* --top: follows a growing capture, and shows its hottest methods on a screen or as plain text. */
#include <curses.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include "report/job/job.h"
#include "report/print/print.h"
#include "report/print/table.h"
#include "report/top/board.h"

#define KEYS \
	"q quit  space pause  s sort  p process  t thread  e event  g group  a all time  r reset"
#define CONTROL(letter) ((letter)&0x1f)

enum {
	PAIR_NOTICE = 1
};

struct display {
	SCREEN *screen; /* NULL for plain text */
	FILE *keyboard; /* the standard input is the capture */
	bool has_keyboard;
	bool paused;
	int64_t first; /* of the methods shown */
};

#define REFRESH_NS NSEC_PER_SEC
/* The first picture with samples in it should not take a whole second. */
#define FIRST_REFRESH_NS (300 * NSEC_PER_MSEC)
/* As on a terminal of 24 lines. */
#define PLAIN_ROWS 20

struct top {
	struct board board;
	struct display display;
	int fd; /* of the capture */
	FILE *file; /* the same, unless it is a pipe */
	FILE *out;
	uint64_t due_ns; /* of the next table: by the clock on a screen, else by the capture */
	bool quit;
};

static atomic_bool stopped;

/* Gives the terminal back as it was. */
static void screen_close(struct display *display)
{
	if (display->screen) {
		endwin();
		delscreen(display->screen);
	}
	if (display->keyboard)
		fclose(display->keyboard);
	*display = (struct display){};
}

/* Takes over the terminal of stdout, unless it cannot place a cursor. */
static void screen_open(struct display *display)
{
	display->keyboard = fopen("/dev/tty", "re");
	display->has_keyboard = display->keyboard;
	if (!display->keyboard)
		display->keyboard = fopen("/dev/null", "re");
	if (display->keyboard)
		display->screen = newterm(NULL, stdout, display->keyboard);
	if (!display->screen || !tigetstr("cup")) {
		screen_close(display);
		return;
	}
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	if (colour_is_wanted() && has_colors() && start_color() == OK && use_default_colors() == OK)
		init_pair(PAIR_NOTICE, COLOR_YELLOW, -1);
}

/* Less the heading and the keys. */
static int method_rows(void)
{
	return MAX(LINES - BOARD_HEADING_LINES - 1, 0);
}

static void draw_line(int y, const char *text, attr_t style)
{
	attrset(style);
	if (style & A_REVERSE)
		mvhline(y, 0, ' ' | style, COLS);
	mvaddnstr(y, 0, text, bytes_within(text, COLS));
}

static void draw(struct display *display, const struct board *board)
{
	const attr_t styles[BOARD_HEADING_LINES] = { A_BOLD, A_NORMAL, COLOR_PAIR(PAIR_NOTICE),
						     A_REVERSE };
	const struct style style = { .rows = method_rows(), .columns = MAX(COLS, 1) };
	struct text_stream table;
	char *rest;

	display->first = MAX(MIN(display->first, (int64_t)board->nr_methods - method_rows()), 0);
	text_stream_open(&table);
	board_print(board, table.out, display->first, &style);
	rest = text_stream_close(&table);

	erase();
	for (int y = 0; y < LINES && rest; y++)
		draw_line(y, strsep(&rest, "\n"), y < BOARD_HEADING_LINES ? styles[y] : A_NORMAL);
	if (LINES > BOARD_HEADING_LINES)
		draw_line(LINES - 1, display->paused ? "PAUSED  " KEYS : KEYS, A_REVERSE);
	free(table.text);
	/* A command that is being profiled may have written over the picture. */
	redrawwin(stdscr);
	refresh();
}

/* Returns whether @key changed which samples are shown. */
static bool pick(struct board *board, int key)
{
	if (key == 'p' || key == 'P')
		board_next_process(board, key == 'p' ? 1 : -1);
	else if (key == 't' || key == 'T')
		board_next_thread(board, key == 't' ? 1 : -1);
	else if (key == 'e')
		board_next_event(board);
	else if (key == 'g')
		board->view = (board->view + 1) % NR_BOARD_VIEWS;
	else if (key == 'a')
		board->all_time = !board->all_time;
	else if (key == 'r')
		board_clear(board);
	else
		return false;
	return true;
}

static void obey(struct display *display, struct board *board, int key)
{
	switch (key) {
	case ' ':
		display->paused = !display->paused;
		if (!display->paused)
			board_update(board);
		break;
	case 's':
		board->order = (board->order + 1) % NR_BOARD_ORDERS;
		board_sort(board);
		display->first = 0;
		break;
	case KEY_DOWN:
	case KEY_UP:
		display->first += key == KEY_DOWN ? 1 : -1;
		break;
	case KEY_NPAGE:
	case KEY_PPAGE:
		display->first += key == KEY_NPAGE ? method_rows() : -method_rows();
		break;
	case KEY_HOME:
		display->first = 0;
		break;
	case CONTROL('L'):
		clearok(stdscr, true);
		break;
	default:
		if (pick(board, key)) {
			board_update(board);
			display->first = 0;
		}
	}
}

/* Obeys the keys that have been pressed, and a resize. Returns false if the user quits. */
static bool screen_take_keys(struct display *display, struct board *board)
{
	int key;

	while ((key = getch()) != ERR) {
		if (key == 'q')
			return false;
		obey(display, board, key);
		draw(display, board);
	}
	return true;
}

static void stop(int signo)
{
	stopped = true;
}

/* Serves the screen until the capture has more. Returns false if the user has had enough. */
static bool await_capture(struct top *top)
{
	struct display *display = &top->display;
	const int keyboard = display->has_keyboard ? fileno(display->keyboard) : -1;

	while (!stopped) {
		struct pollfd fds[] = { { top->fd, POLLIN, 0 }, { keyboard, POLLIN, 0 } };
		const uint64_t now = now_ns();

		if (now >= top->due_ns) {
			if (!display->paused)
				board_update(&top->board);
			draw(display, &top->board);
			top->due_ns = now_ns() + (top->due_ns ? REFRESH_NS : FIRST_REFRESH_NS);
		}
		poll(fds, ARRAY_SIZE(fds), (top->due_ns - now) / NSEC_PER_MSEC + 1);
		if (fds[1].revents & (POLLHUP | POLLERR) || !screen_take_keys(display, &top->board))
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

	top->quit = top->quit || (top->display.screen && !await_capture(top));
	if (top->quit)
		return 0;
	if (!top->file)
		return TEMP_FAILURE_RETRY(read(top->fd, bytes, len));
	return (ssize_t)fread(bytes, 1, len, top->file) ?: -!!ferror(top->file);
}

static void print_plain(struct top *top)
{
	board_update(&top->board);
	board_print(&top->board, top->out, 0, &(struct style){ .rows = PLAIN_ROWS });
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
		else if (!top->display.screen)
			print_if_due(top, entry.time_ns);
	}
	return top->quit ? CAPTURE_FINISHED : status;
}

static void show(struct top *top, struct job *job)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct source *source = job->sources;

	board_init(&top->board, &job->profile, &source->reader->span);
	if (!job->request->output && isatty(STDOUT_FILENO))
		screen_open(&top->display);
	/* Without a screen, Ctrl-C is left to the session, which then sends the rest and ends. */
	if (!top->display.screen)
		job_outlast_interrupt(job);
	for (size_t i = 0; top->display.screen && i < ARRAY_SIZE(signals); i++)
		signal(signals[i], stop);

	source->ending = follow(top, source);
	screen_close(&top->display);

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
