#include "direct.h"

#include "compile/inputs/state.h"
#include "compile/inputs/toolchain.h"
#include "cudaenv/core/text.h"

/* These hold lists of include folders, which move with the roots. */
static const char *const folder_variables[] = {"CPATH", "CPLUS_INCLUDE_PATH"};
static const char *const other_variables[] = {
    "GCC_EXEC_PREFIX", "COMPILER_PATH", "INCLUDES",
    "SYSTEM_INCLUDES", "CICC_PATH",     "NVVMIR_LIBRARY_DIR",
};

/* Returns all that the command says, with placeholders for the paths that move with the roots. */
static struct ce_strings describe_command(const struct ce_job *job)
{
    struct ce_arena *arena = job->arena;
    const struct ce_nvcc_call *call = &job->call;
    struct ce_strings words = {0};
    CE_PUSH(arena, &words, ce_roots_abstract_path(arena, &job->roots, call->words->items[0]));
    CE_PUSH(arena, &words, ce_roots_abstract_path(arena, &job->roots, call->source));
    for (size_t i = 0; i < CE_COUNT(folder_variables); i++) {
        struct ce_strings folders = ce_split(arena, ce_job_variable(job, folder_variables[i]), ':');
        CE_EACH (folder, &folders)
            *folder = ce_roots_abstract_path(arena, &job->roots, *folder);
        CE_PUSH(arena, &words, ce_join(arena, &folders, ":"));
    }
    for (size_t i = 0; i < CE_COUNT(other_variables); i++)
        CE_PUSH(arena, &words, ce_job_variable(job, other_variables[i]));
    CE_EACH (argument, &call->arguments) {
        CE_PUSH(arena, &words, argument->name);
        CE_PUSH(arena, &words, ce_roots_abstract_argument(arena, &job->roots, argument));
    }
    return words;
}

static struct ce_digest command_key(const struct ce_job *job)
{
    const struct ce_strings words = describe_command(job);
    struct ce_buf fields = ce_key_start("manifest");
    ce_put_number(&fields, job->roots.count);
    CE_EACH (root, &job->roots)
        ce_put_number(&fields, root->movable);
    ce_toolchain_put_environment(job, &fields);
    CE_EACH (word, &words)
        ce_put_text(&fields, *word);
    return ce_key_finish(&fields);
}

/* An entry has placeholders in the paths of all its inputs. A root that the command also spells
 * out, as in -Xcompiler -isystem,ROOT/lib, leads to the same files from every checkout, so the
 * entry holds only where that root stays. A library's folder leads to no input. */
static ce_binding spelled_out_roots(const struct ce_job *job)
{
    const struct ce_strings words = describe_command(job);
    ce_binding binding = 0;
    for (size_t i = 0; i < words.count; i++) {
        const char *name = i ? words.items[i - 1] : "";
        if (!ce_equal(name, "-L") && !ce_equal(name, "-Xlinker"))
            binding |= ce_roots_shown(&job->roots, words.items[i]);
    }
    return binding;
}

static struct ce_digest bound_paths(const struct ce_job *job, ce_binding binding)
{
    struct ce_buf fields = ce_key_start("paths");
    ce_put_bound_paths(job, binding, &fields);
    return ce_key_finish(&fields);
}

static const char *locale_of(const struct ce_job *job)
{
    return ce_format(job->arena, "%s %s %s %s %s", ce_job_variable(job, "LC_ALL"),
                     ce_job_variable(job, "LC_CTYPE"), ce_job_variable(job, "LC_MESSAGES"),
                     ce_job_variable(job, "LANG"), ce_job_variable(job, "LANGUAGE"));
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
                            enum ce_result_scope scope, struct ce_compile_result *result)
{
    struct ce_cursor record;
    return ce_result_get(job->results, key, scope, job->arena, &record) &&
           ce_compile_result_decode(&record, result);
}

static bool answer_from(const struct ce_job *job, const struct ce_direct_entry *entry,
                        struct ce_answer *answer)
{
    *answer = (struct ce_answer){.messages = entry->messages, .dependencies = entry->dependencies};
    return ce_compile_result_load(job, &entry->result_key, CE_RESULT_ANYWHERE, &answer->result);
}

/* The shortcut is the entry that last matched in this place, after the fingerprint that its inputs
 * had then. It lets the usual hit go without reading a single header. */
static struct ce_digest shortcut_key(const struct ce_job *job, const struct ce_digest *command)
{
    const struct ce_digest paths = bound_paths(job, CE_BOUND_TO_ALL_FOLDERS);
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
    ce_result_put(job->results, &key, CE_RESULT_LOCAL, &record);
}

struct search {
    const struct ce_job *job;
    struct ce_direct_lookup *lookup;
    struct ce_view view;
    struct ce_map digests;
};

static bool follow_shortcut(struct search *search, struct ce_answer *answer)
{
    const struct ce_job *job = search->job;
    const struct ce_digest key = shortcut_key(job, &search->lookup->key);
    struct ce_cursor record;
    if (!ce_result_get(job->results, &key, CE_RESULT_LOCAL, job->arena, &record))
        return false;
    const struct ce_digest recorded = ce_take_digest(&record);
    struct ce_fingerprint current;
    struct ce_bytes encoded = {.size = ce_cursor_left(&record)};
    encoded.data = ce_take_bytes(&record, encoded.size);
    struct ce_direct_entry entry;
    return !record.bad && decode_if_usable(job, encoded, &entry) &&
           ce_inputs_fingerprint(job, &search->view, &entry.inputs, &current) &&
           ce_digest_equal(&recorded, &current.digest) && answer_from(job, &entry, answer);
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

/* The files have been read by now, so a second look shows whether they stayed still. */
static void leave_shortcut(const struct search *search, struct ce_bytes encoded,
                           const struct ce_direct_entry *entry)
{
    const struct ce_job *job = search->job;
    struct ce_view view = {job->arena, job->folder, search->view.since, {0}};
    struct ce_fingerprint fingerprint;
    if (ce_inputs_fingerprint(job, &view, &entry->inputs, &fingerprint) &&
        !fingerprint.may_have_moved)
        save_shortcut(job, &search->lookup->key, encoded, &fingerprint.digest);
    ce_view_free(&view);
}

static bool search_manifest(struct search *search, enum ce_result_scope scope,
                            struct ce_answer *answer)
{
    const struct ce_job *job = search->job;
    struct ce_direct_lookup *lookup = search->lookup;
    struct ce_cursor record;
    struct ce_manifest manifest;
    if (!ce_result_get(job->results, &lookup->key, scope, job->arena, &record) ||
        !ce_manifest_decode(job->arena, &record, &manifest))
        return false;
    CE_EACH (encoded, &manifest.entries) {
        struct ce_direct_entry entry;
        if (has_entry(&lookup->manifest, *encoded) || !decode_if_usable(job, *encoded, &entry) ||
            !ce_inputs_match(job, &search->view, &entry.inputs, &search->digests) ||
            !answer_from(job, &entry, answer))
            continue;
        leave_shortcut(search, *encoded, &entry);
        return true;
    }
    merge(job->arena, &lookup->manifest, manifest);
    lookup->known_to_remote = scope == CE_RESULT_REMOTE;
    return false;
}

bool ce_direct_find(const struct ce_job *job, struct ce_direct_lookup *lookup,
                    struct ce_answer *answer)
{
    *lookup = (struct ce_direct_lookup){.key = command_key(job),
                                        .manifest = {.random_id = "", .random_id_owner = ""}};
    struct search search = {
        .job = job, .lookup = lookup, .view = {job->arena, job->folder, ce_os_now(), {0}}};
    bool found = follow_shortcut(&search, answer) ||
                 search_manifest(&search, CE_RESULT_LOCAL, answer) ||
                 search_manifest(&search, CE_RESULT_REMOTE, answer);
    ce_view_free(&search.view);
    ce_map_free(&search.digests);
    return found;
}

void ce_direct_record(const struct ce_job *job, struct ce_direct_lookup *lookup,
                      struct ce_direct_entry *entry, const struct ce_digest *fingerprint)
{
    if (entry) {
        entry->binding |= spelled_out_roots(job);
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
    ce_result_put(job->results, &lookup->key, CE_RESULT_ANYWHERE, &record);
}
