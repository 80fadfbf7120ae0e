/* Writing JSON. The output is valid UTF-8, whatever bytes the strings hold. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Start with {.stream = stdout}. Closing the outermost value ends the line. */
struct json {
	FILE *stream;
	size_t depth;
	bool follows_value;
};

/* `key` is NULL for an array's item and for the outermost value. */
void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);
/* NULL gives null. A byte that is not UTF-8 becomes the four characters \xNN. */
void json_string(struct json *json, const char *key, const char *text);
void json_unsigned(struct json *json, const char *key, uint64_t number);
void json_signed(struct json *json, const char *key, int64_t number);
/* What is not finite gives null. */
void json_double(struct json *json, const char *key, double number);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
