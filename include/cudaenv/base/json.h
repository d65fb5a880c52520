/* What the library and the command line add to jansson. */
#ifndef CUDAENV_BASE_JSON_H
#define CUDAENV_BASE_JSON_H

#include "cudaenv/core/memory.h"

#include <jansson.h>

/* Any bytes as a JSON string; NULL gives null. */
json_t *ce_json_text(const char *text);
json_t *ce_json_strings(const struct ce_strings *strings);
/* Indented, with a final newline. Takes over the reference. */
char *ce_json_finish(struct ce_arena *arena, json_t *value);
/* `name` stands for the document in messages. The result is an object. */
bool ce_json_parse(const char *bytes, size_t size, const char *name, json_t **object,
                   struct ce_error *err);

/* Reads one of our files, whose "format" may be at most `newest`. A later one is CE_UNSUPPORTED. */
bool ce_json_read_record(const char *path, int newest, json_t **record, struct ce_error *err);

#endif
