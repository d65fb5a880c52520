/* A key is the digest of labelled fields. Each field says what it stands for and where it ends, so
 * two keys that differ can be compared field by field. A key starts with the kind of its record and
 * the version of the formats, so a record is only ever read by code that knows its layout. */
#ifndef CUDAENV_COMPILE_RECORD_KEY_H
#define CUDAENV_COMPILE_RECORD_KEY_H

#include "compile/call/job.h"

struct ce_key_fields {
    struct ce_buf fields;
};

struct ce_key_fields ce_key_start(const char *kind);
void ce_key_add_text(struct ce_key_fields *key, const char *label, const char *text);
void ce_key_add_number(struct ce_key_fields *key, const char *label, uint64_t number);
void ce_key_add_digest(struct ce_key_fields *key, const char *label,
                       const struct ce_digest *digest);
/* Adds the job's paths that the binding names. */
void ce_key_add_paths(struct ce_key_fields *key, const struct ce_job *job, ce_binding binding);
/* Returns the digest of those paths alone. */
struct ce_digest ce_bound_paths(const struct ce_job *job, ce_binding binding);
/* Takes the next field from a cursor over a key's fields, and returns false after the last. */
bool ce_key_next_field(struct ce_arena *arena, struct ce_cursor *fields, const char **label,
                       const char **value);
/* Frees the fields. */
struct ce_digest ce_key_finish(struct ce_key_fields *key);

#endif
