/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writes JSON values to a stream, whatever bytes their strings hold. */
#ifndef RPROF_LIB_JSON_H
#define RPROF_LIB_JSON_H

#include <stdint.h>
#include <stdio.h>
#include <yajl/yajl_common.h>

struct json;

/* For every handle of yajl's, which never checks an allocation. These exit without memory. */
extern const yajl_alloc_funcs json_memory;

/* Write errors are left in @out, for ferror(). */
struct json *json_new(FILE *out);
void json_free(struct json *json);

/* @key names the value inside an object. It is NULL in an array and at the top level. */
void json_object(struct json *json, const char *key);
void json_object_end(struct json *json);
void json_array(struct json *json, const char *key);
void json_array_end(struct json *json);
void json_int(struct json *json, const char *key, int64_t value);
void json_uint(struct json *json, const char *key, uint64_t value);

/* NULL is written as null, and a byte that is not valid UTF-8 as the four characters \xNN. */
void json_string(struct json *json, const char *key, const char *string);
void json_bytes(struct json *json, const char *key, const char *bytes, size_t len);

/* Repeats a value that these functions wrote earlier. */
void json_verbatim(struct json *json, const char *key, const char *value, size_t len);

/* Ends a top-level value with a newline, so that another may follow. */
void json_end_line(struct json *json);

#endif
