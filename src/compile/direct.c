#include "direct.h"

#include "compile/inputs/state.h"
#include "compile/inputs/toolchain.h"
#include "compile/report/reason.h"
#include "cudaenv/core/text.h"

/* These hold lists of include folders, which move with the roots. */
static const char *const folder_variables[] = {"CPATH", "CPLUS_INCLUDE_PATH"};
static const char *const other_variables[] = {
    "GCC_EXEC_PREFIX", "COMPILER_PATH", "INCLUDES",
    "SYSTEM_INCLUDES", "CICC_PATH",     "NVVMIR_LIBRARY_DIR",
};

struct field {
    const char *label;
    const char *value;
};

struct fields {
    CE_VECTOR(struct field);
};

/* Returns all that the command says, with placeholders for the paths that move with the roots. */
static struct fields describe_command(const struct ce_job *job)
{
    struct ce_arena *arena = job->arena;
    const struct ce_roots *roots = &job->roots;
    const struct ce_nvcc_call *call = &job->call;
    struct fields fields = {0};
    CE_PUSH(arena, &fields,
            (struct field){"nvcc", ce_roots_abstract_path(arena, roots, call->words->items[0])});
    CE_PUSH(arena, &fields,
            (struct field){"source", ce_roots_abstract_path(arena, roots, call->source)});
    for (size_t i = 0; i < CE_COUNT(folder_variables); i++) {
        struct ce_strings folders = ce_split(arena, ce_job_variable(job, folder_variables[i]), ':');
        CE_EACH (folder, &folders)
            CE_PUSH(
                arena, &fields,
                (struct field){folder_variables[i], ce_roots_abstract_path(arena, roots, *folder)});
    }
    for (size_t i = 0; i < CE_COUNT(other_variables); i++)
        CE_PUSH(arena, &fields,
                (struct field){other_variables[i], ce_job_variable(job, other_variables[i])});
    CE_EACH (argument, &call->arguments)
        CE_PUSH(arena, &fields,
                (struct field){argument->name, ce_roots_abstract_argument(arena, roots, argument)});
    return fields;
}

static struct ce_key_fields command_fields(const struct ce_job *job)
{
    const struct fields fields = describe_command(job);
    struct ce_key_fields key = ce_key_start("history");
    CE_EACH (root, &job->roots)
        ce_key_add_number(&key, "root is movable", root->movable);
    ce_key_add_tool_variables(&key, job);
    CE_EACH (field, &fields)
        ce_key_add_text(&key, field->label, field->value);
    return key;
}

/* A candidate has placeholders in the paths of all its inputs. A root that the command also spells
 * out, as in -Xcompiler -isystem,ROOT/lib, leads to the same files from every checkout, so the
 * candidate holds only where that root stays. A library's folder leads to no input. */
static ce_binding spelled_out_roots(const struct ce_job *job)
{
    const struct fields fields = describe_command(job);
    ce_binding binding = 0;
    CE_EACH (field, &fields)
        if (!ce_equal(field->label, "-L") && !ce_equal(field->label, "-Xlinker"))
            binding |= ce_roots_shown(&job->roots, field->value);
    return binding;
}

static const char *locale_of(const struct ce_job *job)
{
    return ce_format(job->arena, "%s %s %s %s %s", ce_job_variable(job, "LC_ALL"),
                     ce_job_variable(job, "LC_CTYPE"), ce_job_variable(job, "LC_MESSAGES"),
                     ce_job_variable(job, "LANG"), ce_job_variable(job, "LANGUAGE"));
}

static bool decode_if_usable(const struct ce_job *job, struct ce_bytes encoded,
                             struct ce_candidate *candidate)
{
    if (!ce_candidate_decode(job->arena, &job->roots, encoded, candidate))
        return false;
    const struct ce_digest paths = ce_bound_paths(job, candidate->binding);
    return ce_digest_equal(&paths, &candidate->bound_paths) &&
           (!ce_has_messages(candidate->messages) || ce_equal(candidate->locale, locale_of(job)));
}

bool ce_compile_result_load(const struct ce_job *job, const struct ce_digest *key,
                            enum ce_result_scope scope, struct ce_compile_result *result)
{
    struct ce_cursor record;
    return ce_result_get(job->results, key, scope, job->arena, &record) &&
           ce_compile_result_decode(&record, result);
}

static bool answer_from(const struct ce_job *job, const struct ce_candidate *candidate,
                        struct ce_answer *answer)
{
    *answer = (struct ce_answer){.messages = candidate->messages,
                                 .dependencies = candidate->dependencies};
    return ce_compile_result_load(job, &candidate->result_key, CE_RESULT_ANYWHERE, &answer->result);
}

/* The shortcut is the candidate that last matched in this place, after the fingerprint that its
 * inputs had then. It lets the usual hit go without reading a single header. */
static struct ce_digest shortcut_key(const struct ce_job *job, const struct ce_digest *command)
{
    struct ce_key_fields key = ce_key_start("shortcut");
    ce_key_add_digest(&key, "command", command);
    ce_key_add_paths(&key, job, CE_BOUND_TO_ALL_FOLDERS);
    return ce_key_finish(&key);
}

static void save_shortcut(const struct ce_job *job, const struct ce_digest *command,
                          struct ce_bytes candidate, const struct ce_digest *fingerprint)
{
    const struct ce_digest key = shortcut_key(job, command);
    struct ce_buf record = {0};
    ce_put_digest(&record, fingerprint);
    ce_buf_add_bytes(&record, candidate.data, candidate.size);
    ce_result_put(job->results, &key, CE_RESULT_LOCAL, &record);
}

struct search {
    const struct ce_job *job;
    struct ce_direct_lookup *lookup;
    struct ce_view view;
    struct ce_map digests;
    struct ce_bytes matched; /* After a hit, this is the encoded candidate. */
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
    struct ce_candidate candidate;
    search->matched = encoded;
    return !record.bad && decode_if_usable(job, encoded, &candidate) &&
           ce_inputs_fingerprint(job, &search->view, &candidate.inputs, &current) &&
           ce_digest_equal(&recorded, &current.digest) && answer_from(job, &candidate, answer);
}

static bool has_candidate(const struct ce_history *history, struct ce_bytes candidate)
{
    CE_EACH (each, &history->candidates)
        if (each->size == candidate.size && !memcmp(each->data, candidate.data, candidate.size))
            return true;
    return false;
}

/* Puts `newer` in the history's place, with the candidates that only the history had at its end. */
static void merge(struct ce_arena *arena, struct ce_history *history, struct ce_history newer)
{
    CE_EACH (candidate, &history->candidates)
        if (!has_candidate(&newer, *candidate))
            CE_PUSH(arena, &newer.candidates, *candidate);
    *history = newer;
}

static void merge_encoded(struct ce_cursor theirs, struct ce_cursor addition, struct ce_buf *merged)
{
    struct ce_arena arena = {0};
    struct ce_history history, newer;
    if (!ce_history_decode(&arena, &theirs, &history))
        history.candidates.count = 0;
    if (ce_history_decode(&arena, &addition, &newer))
        merge(&arena, &history, newer);
    ce_history_encode(merged, &history);
    ce_arena_free(&arena);
}

/* The files have been read by now, so a second look shows whether they stayed still. */
static void leave_shortcut(const struct search *search, struct ce_bytes encoded,
                           const struct ce_candidate *candidate)
{
    const struct ce_job *job = search->job;
    struct ce_view view = {job->arena, job->folder, search->view.since, {0}};
    struct ce_fingerprint fingerprint;
    if (ce_inputs_fingerprint(job, &view, &candidate->inputs, &fingerprint) &&
        !fingerprint.may_have_moved)
        save_shortcut(job, &search->lookup->key, encoded, &fingerprint.digest);
    ce_view_free(&view);
}

static void keep_history(const struct ce_job *job, const struct ce_direct_lookup *lookup)
{
    struct ce_buf record = {0};
    ce_history_encode(&record, &lookup->history);
    ce_result_put(job->results, &lookup->key, CE_RESULT_LOCAL, &record);
}

static bool search_history(struct search *search, enum ce_result_scope scope,
                           struct ce_answer *answer)
{
    const struct ce_job *job = search->job;
    struct ce_direct_lookup *lookup = search->lookup;
    struct ce_cursor record;
    struct ce_history history;
    if (!ce_result_get(job->results, &lookup->key, scope, job->arena, &record) ||
        !ce_history_decode(job->arena, &record, &history))
        return false;
    const struct ce_history known = lookup->history;
    merge(job->arena, &lookup->history, history);
    lookup->known_to_remote = scope == CE_RESULT_REMOTE;
    /* The copy of the remote's history has just replaced the local one. */
    if (scope == CE_RESULT_REMOTE && lookup->history.candidates.count > history.candidates.count)
        keep_history(job, lookup);
    CE_EACH (encoded, &history.candidates) {
        struct ce_candidate candidate;
        if (has_candidate(&known, *encoded) || !decode_if_usable(job, *encoded, &candidate) ||
            !ce_inputs_match(job, &search->view, &candidate.inputs, &search->digests) ||
            !answer_from(job, &candidate, answer))
            continue;
        leave_shortcut(search, *encoded, &candidate);
        search->matched = *encoded;
        return true;
    }
    return false;
}

bool ce_direct_find(const struct ce_job *job, struct ce_direct_lookup *lookup,
                    struct ce_answer *answer)
{
    struct ce_key_fields command = command_fields(job);
    *lookup = (struct ce_direct_lookup){
        .key = ce_key_finish(&command), .began = ce_os_now(), .obstacle = ""};
    struct search search = {
        .job = job, .lookup = lookup, .view = {job->arena, job->folder, lookup->began, {0}}};
    bool found = follow_shortcut(&search, answer) ||
                 search_history(&search, CE_RESULT_LOCAL, answer) ||
                 search_history(&search, CE_RESULT_REMOTE, answer);
    if (found)
        ce_result_use_item(job->results,
                           &(struct ce_list_item){&lookup->key, search.matched.data,
                                                  search.matched.size, merge_encoded});
    ce_view_free(&search.view);
    ce_map_free(&search.digests);
    lookup->found = lookup->history;
    return found;
}

const char *ce_direct_explain(const struct ce_job *job, const struct ce_direct_lookup *lookup)
{
    struct ce_miss miss = {.key = lookup->key,
                           .fields = command_fields(job),
                           .history = lookup->found,
                           .looked_at = lookup->began,
                           .inputs = lookup->inputs,
                           .obstacle = lookup->obstacle,
                           .locale = locale_of(job),
                           .spelled_out_roots = spelled_out_roots(job)};
    const char *reason = ce_explain_miss(job, &miss);
    ce_buf_free(&miss.fields.fields);
    return reason;
}

const char *ce_direct_explain_absence(const struct ce_job *job, const struct ce_inputs *inputs,
                                      const char *obstacle)
{
    struct ce_key_fields fields = command_fields(job);
    ce_key_add_text(&fields, "bypass of the launcher", "behind nvcc");
    struct ce_miss miss = {.key = ce_sha256_of(fields.fields.data, fields.fields.size),
                           .fields = fields,
                           .inputs = *inputs,
                           .obstacle = obstacle,
                           .locale = ""};
    const char *reason = ce_explain_miss(job, &miss);
    ce_buf_free(&fields.fields);
    return reason;
}

void ce_direct_record(const struct ce_job *job, struct ce_direct_lookup *lookup,
                      struct ce_candidate *candidate, const struct ce_digest *fingerprint)
{
    struct ce_history newer = lookup->history;
    struct ce_bytes encoded = {"", 0};
    memset(&newer.candidates, 0, sizeof newer.candidates);
    if (candidate) {
        candidate->binding |= spelled_out_roots(job);
        candidate->bound_paths = ce_bound_paths(job, candidate->binding);
        candidate->locale = locale_of(job);
        encoded = ce_candidate_encode(job->arena, &job->roots, candidate);
        CE_PUSH(job->arena, &newer.candidates, encoded);
        save_shortcut(job, &lookup->key, encoded, fingerprint);
    }
    struct ce_buf addition = {0};
    ce_history_encode(&addition, &newer);
    merge(job->arena, &lookup->history, newer);
    keep_history(job, lookup);
    ce_result_share_item(
        job->results,
        &(struct ce_list_item){&lookup->key, encoded.data, encoded.size, merge_encoded}, &addition);
}
