#include "direct.h"

#include "compile/inputs/state.h"
#include "compile/inputs/toolchain.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"

static const char *variable(const struct ce_job *job, const char *name)
{
    const char *value = ce_variables_get(&job->environment, name);
    return value ? value : "";
}

/* A path in a macro's value stays as it is, since it is text for the program. */
static const char *abstract_argument(const struct ce_job *job, const struct ce_argument *argument)
{
    bool is_path = argument->role == CE_OPTION_INCLUDE_FOLDERS ||
                   argument->role == CE_OPTION_INCLUDE_FILES ||
                   argument->role == CE_OPTION_HOST_COMPILER;
    if (is_path || strstr(argument->value, "-prefix-map="))
        return ce_roots_abstract_text(job->arena, &job->roots, argument->value);
    return argument->value;
}

static struct ce_digest command_key(const struct ce_job *job)
{
    static const char *const variables[] = {
        "CPATH",    "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "COMPILER_PATH",
        "INCLUDES", "SYSTEM_INCLUDES",    "CICC_PATH",       "NVVMIR_LIBRARY_DIR",
    };
    const struct ce_nvcc_call *call = &job->call;
    struct ce_buf fields = ce_key_start("manifest");
    ce_put_text(&fields, ce_roots_abstract_path(job->arena, &job->roots, call->words->items[0]));
    ce_put_text(&fields, ce_roots_abstract_path(job->arena, &job->roots, call->source));
    ce_put_number(&fields, job->roots.count);
    CE_EACH (root, &job->roots)
        ce_put_number(&fields, root->movable);
    for (size_t i = 0; i < CE_COUNT(variables); i++)
        ce_put_text(&fields,
                    ce_roots_abstract_text(job->arena, &job->roots, variable(job, variables[i])));
    ce_toolchain_put_environment(job, &fields);
    CE_EACH (argument, &call->arguments) {
        ce_put_text(&fields, argument->name);
        ce_put_text(&fields, abstract_argument(job, argument));
    }
    return ce_key_finish(&fields);
}

static struct ce_digest bound_paths(const struct ce_job *job, enum ce_binding binding)
{
    struct ce_buf fields = ce_key_start("paths");
    CE_EACH (root, &job->roots)
        if (binding == CE_BOUND_TO_ALL_PATHS ||
            (binding == CE_BOUND_TO_FIXED_ROOTS && !root->movable))
            ce_put_text(&fields, root->path);
    if (binding == CE_BOUND_TO_ALL_PATHS) {
        ce_put_text(&fields, job->folder);
        ce_put_text(&fields, variable(job, "PWD"));
    }
    return ce_key_finish(&fields);
}

static const char *locale_of(const struct ce_job *job)
{
    return ce_format(job->arena, "%s %s %s %s %s", variable(job, "LC_ALL"),
                     variable(job, "LC_CTYPE"), variable(job, "LC_MESSAGES"), variable(job, "LANG"),
                     variable(job, "LANGUAGE"));
}

static bool decode_if_usable(const struct ce_job *job, struct ce_bytes encoded,
                             struct ce_direct_entry *entry)
{
    if (!ce_direct_entry_decode(job->arena, &job->roots, encoded, entry))
        return false;
    const struct ce_digest paths = bound_paths(job, entry->binding);
    bool is_silent = !*entry->messages.output && !*entry->messages.errors;
    return ce_digest_equal(&paths, &entry->bound_paths) &&
           (is_silent || ce_equal(entry->locale, locale_of(job)));
}

bool ce_compile_result_load(const struct ce_job *job, const struct ce_digest *key,
                            struct ce_compile_result *result)
{
    struct ce_cursor record;
    return ce_compile_store_get(job->store, key, CE_RESULT_ANYWHERE, &record) &&
           ce_compile_result_decode(job->arena, &record, result) &&
           result->origin.roots.count == job->roots.count &&
           (!*result->owner || ce_equal(result->owner, job->output));
}

static bool answer_from(const struct ce_job *job, const struct ce_direct_entry *entry,
                        struct ce_answer *answer)
{
    *answer = (struct ce_answer){.messages = entry->messages, .dependencies = entry->dependencies};
    return ce_compile_result_load(job, &entry->result_key, &answer->result);
}

/* The shortcut is the entry that last matched in this place, after the fingerprint that its inputs
 * had then. It lets the usual hit go without reading a single header. */
static struct ce_digest shortcut_key(const struct ce_job *job, const struct ce_digest *command)
{
    const struct ce_digest paths = bound_paths(job, CE_BOUND_TO_ALL_PATHS);
    struct ce_buf fields = ce_key_start("shortcut");
    ce_put_digest(&fields, command);
    ce_put_digest(&fields, &paths);
    return ce_key_finish(&fields);
}

static void save_shortcut(const struct ce_job *job, const struct ce_digest *command,
                          struct ce_bytes entry, const struct ce_digest *fingerprint)
{
    const struct ce_digest key = shortcut_key(job, command);
    struct ce_buf record = {0};
    ce_put_digest(&record, fingerprint);
    ce_buf_add_bytes(&record, entry.data, entry.size);
    ce_compile_store_put(job->store, &key, CE_RESULT_LOCAL, &record);
}

static bool follow_shortcut(const struct ce_job *job, const struct ce_digest *command,
                            struct ce_answer *answer)
{
    const struct ce_digest key = shortcut_key(job, command);
    struct ce_cursor record;
    if (!ce_compile_store_get(job->store, &key, CE_RESULT_LOCAL, &record))
        return false;
    struct ce_digest recorded = ce_take_digest(&record), current;
    struct ce_bytes encoded = {.size = ce_cursor_left(&record)};
    encoded.data = ce_take_bytes(&record, encoded.size);
    struct ce_direct_entry entry;
    return !record.bad && decode_if_usable(job, encoded, &entry) &&
           ce_inputs_fingerprint(job, &entry.inputs, ce_os_now(), &current) &&
           ce_digest_equal(&recorded, &current) && answer_from(job, &entry, answer);
}

static bool has_entry(const struct ce_manifest *manifest, struct ce_bytes entry)
{
    CE_EACH (each, &manifest->entries)
        if (each->size == entry.size && !memcmp(each->data, entry.data, entry.size))
            return true;
    return false;
}

/* Puts `newer` in the manifest's place, with the entries that only the manifest had at its end. */
static void merge(struct ce_arena *arena, struct ce_manifest *manifest, struct ce_manifest newer)
{
    CE_EACH (entry, &manifest->entries)
        if (!has_entry(&newer, *entry))
            CE_PUSH(arena, &newer.entries, *entry);
    *manifest = newer;
}

struct search {
    const struct ce_job *job;
    struct ce_direct_lookup *lookup;
    int64_t started;
    struct ce_map digests;
};

static bool search_manifest(struct search *search, enum ce_result_scope scope,
                            struct ce_answer *answer)
{
    const struct ce_job *job = search->job;
    struct ce_direct_lookup *lookup = search->lookup;
    struct ce_cursor record;
    struct ce_manifest manifest;
    if (!ce_compile_store_get(job->store, &lookup->key, scope, &record) ||
        !ce_manifest_decode(job->arena, &record, &manifest) ||
        manifest.origin.roots.count != job->roots.count)
        return false;
    CE_EACH (encoded, &manifest.entries) {
        struct ce_direct_entry entry;
        struct ce_digest fingerprint;
        if (has_entry(&lookup->manifest, *encoded) || !decode_if_usable(job, *encoded, &entry) ||
            !ce_inputs_match(job, &entry.inputs, &search->digests) ||
            !answer_from(job, &entry, answer))
            continue;
        if (ce_inputs_fingerprint(job, &entry.inputs, search->started, &fingerprint))
            save_shortcut(job, &lookup->key, *encoded, &fingerprint);
        return true;
    }
    merge(job->arena, &lookup->manifest, manifest);
    lookup->known_to_remote = scope == CE_RESULT_REMOTE;
    return false;
}

bool ce_direct_find(const struct ce_job *job, struct ce_direct_lookup *lookup,
                    struct ce_answer *answer)
{
    *lookup = (struct ce_direct_lookup){
        .key = command_key(job),
        .manifest = {.origin_output = "", .random_id = "", .random_id_owner = ""}};
    struct search search = {.job = job, .lookup = lookup, .started = ce_os_now()};
    bool found = follow_shortcut(job, &lookup->key, answer) ||
                 search_manifest(&search, CE_RESULT_LOCAL, answer) ||
                 search_manifest(&search, CE_RESULT_REMOTE, answer);
    ce_map_free(&search.digests);
    return found;
}

void ce_direct_record(const struct ce_job *job, struct ce_direct_lookup *lookup,
                      struct ce_direct_entry *entry, const struct ce_digest *fingerprint)
{
    if (entry) {
        entry->bound_paths = bound_paths(job, entry->binding);
        entry->locale = locale_of(job);
        struct ce_manifest newer = lookup->manifest;
        memset(&newer.entries, 0, sizeof newer.entries);
        CE_PUSH(job->arena, &newer.entries, ce_direct_entry_encode(job->arena, &job->roots, entry));
        save_shortcut(job, &lookup->key, newer.entries.items[0], fingerprint);
        merge(job->arena, &lookup->manifest, newer);
    }
    struct ce_buf record = {0};
    ce_manifest_encode(&record, &lookup->manifest);
    ce_compile_store_put(job->store, &lookup->key, CE_RESULT_ANYWHERE, &record);
}
