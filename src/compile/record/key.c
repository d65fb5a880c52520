#include "key.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* Raise this with any change to a key, to a record, or to the way a result is made. */
#define FORMAT_VERSION 3

static void add_field(struct ce_key_fields *key, const char *label, const void *value, size_t size)
{
    ce_put_text(&key->fields, label);
    ce_put_number(&key->fields, size);
    ce_buf_add_bytes(&key->fields, value, size);
}

void ce_key_add_text(struct ce_key_fields *key, const char *label, const char *text)
{
    add_field(key, label, text, strlen(text));
}

void ce_key_add_number(struct ce_key_fields *key, const char *label, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%ju", (uintmax_t)number);
    ce_key_add_text(key, label, text);
}

void ce_key_add_digest(struct ce_key_fields *key, const char *label, const struct ce_digest *digest)
{
    add_field(key, label, digest->bytes, sizeof digest->bytes);
}

struct ce_key_fields ce_key_start(const char *kind)
{
    struct ce_key_fields key = {0};
    ce_key_add_text(&key, "kind", kind);
    ce_key_add_number(&key, "format", FORMAT_VERSION);
    return key;
}

/* Compilers write the working folder as PWD spells it. */
void ce_key_add_paths(struct ce_key_fields *key, const struct ce_job *job, ce_binding binding)
{
    const char *source = job->call.source;
    ce_key_add_number(key, "binding", binding);
    CE_EACH (root, &job->roots)
        if (binding & ce_root_binding(&job->roots, root))
            ce_key_add_text(key, "root", root->path);
    if (binding & CE_BOUND_TO_FOLDER) {
        ce_key_add_text(key, "working folder", job->folder);
        ce_key_add_text(key, "PWD", ce_job_variable(job, "PWD"));
    }
    source = ce_os_is_absolute(source) ? source : ce_path_join(job->arena, job->folder, source);
    const char *name = binding & CE_BOUND_TO_SOURCE && !(binding & CE_BOUND_TO_FOLDER)
                           ? ce_roots_lasting_name(job->arena, &job->roots, source, source)
                           : NULL;
    if (name) {
        ce_key_add_text(key, "source's name", name);
    } else if (binding & CE_BOUND_TO_SOURCE) {
        ce_key_add_text(key, "source", source);
        ce_key_add_text(key, "real source", ce_resolve_path(job->arena, source));
    }
    if (binding & CE_BOUND_TO_OUTPUT) {
        name = name ? ce_roots_lasting_name(job->arena, &job->roots, source, job->output) : NULL;
        ce_key_add_text(key, name ? "output's name" : "output", name ? name : job->output);
    }
}

struct ce_digest ce_bound_paths(const struct ce_job *job, ce_binding binding)
{
    struct ce_key_fields key = ce_key_start("paths");
    ce_key_add_paths(&key, job, binding);
    return ce_key_finish(&key);
}

bool ce_key_next_field(struct ce_arena *arena, struct ce_cursor *fields, const char **label,
                       const char **value)
{
    *label = ce_take_text(fields, arena, ce_cursor_left(fields));
    size_t size = (size_t)ce_take_number(fields, ce_cursor_left(fields));
    const char *bytes = ce_take_bytes(fields, size);
    *value = bytes ? ce_copy_bytes(arena, bytes, size) : "";
    return !fields->bad;
}

struct ce_digest ce_key_finish(struct ce_key_fields *key)
{
    return ce_digest_finish(&key->fields);
}
