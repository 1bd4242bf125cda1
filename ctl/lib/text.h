/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Turns a target's bytes into text. Results end in a NUL, and the caller frees them. */
#ifndef RPROF_LIB_TEXT_H
#define RPROF_LIB_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Valid UTF-8: each byte that is not becomes \xNN. NULs stay, so *out_len gives the length. */
char *text_as_utf8(const char *bytes, size_t len, size_t *out_len);

/* The same, with control characters (C0, DEL, C1, bidirectional overrides) as \xNN too. */
char *text_for_terminal(const char *bytes, size_t len);

/* The same, with each character of @reserved, which is ASCII, as \xNN too. */
char *text_without(const char *bytes, size_t len, const char *reserved);

/* The size of the UTF-8 character that @bytes start with, or 0 if they start with none. */
size_t text_decode(const char *bytes, size_t len, uint32_t *character);

bool text_is_ascii(const char *bytes, size_t len);

/* Whether @character could move a cursor, reorder a line or make XML ill-formed. */
bool text_is_control(uint32_t character);

/* Reads all of @text as hexadecimal, with or without 0x. */
bool address_parse(const char *text, size_t len, uint64_t *address);

/* Frees @list, which starts as NULL, and returns it with ", @item" added. */
char *list_append(char *list, const char *item);

/* Prints what text_for_terminal() makes of @string. */
void text_put(FILE *out, const char *string);

/* Prints a JSON string, or null, for rprofctl, which as root links no parser of JSON. */
void text_put_json(FILE *out, const char *string);

#endif
