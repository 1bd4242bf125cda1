// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Draws top's table with ncurses, and reads its keys. */
#include <curses.h>
#include <stdlib.h>
#include <sys/param.h>

#include "report/print/table.h"
#include "report/top/screen.h"

#define KEYS "q quit  space pause  s sort  p process  t thread  e event  a all time  r reset"
#define CONTROL(letter) ((letter)&0x1f)

enum {
	PAIR_NOTICE = 1
};

struct display {
	struct board *board;
	SCREEN *screen;
	FILE *keyboard; /* the standard input is the capture */
	bool has_keyboard;
	bool paused;
	int64_t first; /* of the methods shown */
};

struct display *screen_open(struct board *board)
{
	struct display *display = xzalloc(sizeof(*display));

	display->board = board;
	display->keyboard = fopen("/dev/tty", "re");
	display->has_keyboard = display->keyboard;
	if (!display->keyboard)
		display->keyboard = fopen("/dev/null", "re");
	if (display->keyboard)
		display->screen = newterm(NULL, stdout, display->keyboard);
	if (!display->screen || !tigetstr("cup")) {
		screen_close(display);
		return NULL;
	}
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	if (colour_is_wanted() && has_colors() && start_color() == OK && use_default_colors() == OK)
		init_pair(PAIR_NOTICE, COLOR_YELLOW, -1);
	return display;
}

void screen_close(struct display *display)
{
	if (display->screen) {
		endwin();
		delscreen(display->screen);
	}
	if (display->keyboard)
		fclose(display->keyboard);
	free(display);
}

int screen_keyboard(const struct display *display)
{
	return display->has_keyboard ? fileno(display->keyboard) : -1;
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

static void draw(struct display *display)
{
	const attr_t styles[BOARD_HEADING_LINES] = { A_BOLD, A_NORMAL, COLOR_PAIR(PAIR_NOTICE),
						     A_REVERSE };
	struct text_stream table;
	char *rest;

	display->first =
		MAX(MIN(display->first, (int64_t)display->board->nr_methods - method_rows()), 0);
	text_stream_open(&table);
	board_print(display->board, table.out, display->first, method_rows());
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
	else if (key == 'a')
		board->all_time = !board->all_time;
	else if (key == 'r')
		board_clear(board);
	else
		return false;
	return true;
}

static void obey(struct display *display, int key)
{
	struct board *board = display->board;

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

bool screen_take_keys(struct display *display)
{
	int key;

	while ((key = getch()) != ERR) {
		if (key == 'q')
			return false;
		obey(display, key);
		draw(display);
	}
	return true;
}

void screen_update(struct display *display)
{
	if (!display->paused)
		board_update(display->board);
	draw(display);
}
