/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* top on a terminal: its picture and its keys. */
#ifndef RPROF_REPORT_TOP_SCREEN_H
#define RPROF_REPORT_TOP_SCREEN_H

#include "report/top/board.h"

struct display;

/* Takes over the terminal of stdout. Returns NULL if it cannot place a cursor. */
struct display *screen_open(struct board *board);
/* Gives the terminal back as it was. */
void screen_close(struct display *display);

/* To poll for keys; -1 if there is no keyboard. */
int screen_keyboard(const struct display *display);

/* Obeys the keys that have been pressed, and a resize. Returns false if the user quits. */
bool screen_take_keys(struct display *display);
/* Shows what has arrived, unless the user has paused. */
void screen_update(struct display *display);

#endif
