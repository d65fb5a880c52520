/* What the library and the command line add to jansson. */
#ifndef CUDAENV_BASE_JSON_H
#define CUDAENV_BASE_JSON_H

#include "cudaenv/core/memory.h"

#include <jansson.h>

/* Makes a JSON string of any bytes, replacing those that are not UTF-8. NULL gives JSON's null. */
json_t *ce_json_text(const char *text);
json_t *ce_json_strings(const struct ce_strings *strings);
/* Returns the value as indented text with a final newline, and releases the caller's reference. */
char *ce_json_finish(struct ce_arena *arena, json_t *value);
/* Parses a document that must be an object, and may start with a BOM. `name` stands for it in
 * messages. */
bool ce_json_parse(const char *bytes, size_t size, const char *name, json_t **object,
                   struct ce_error *err);

/* Reads one of our own JSON files. If its "format" is later than `newest`, this fails with
 * CE_UNSUPPORTED. */
bool ce_json_read_record(const char *path, int newest, json_t **record, struct ce_error *err);

#endif
