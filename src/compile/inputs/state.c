#include "state.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define LARGE_FILE CE_MIB

static bool is_ccache(struct ce_arena *arena, const char *program)
{
    return ce_equal(ce_path_name(ce_resolve_path(arena, program)), "ccache");
}

const char *ce_input_find_program(const struct ce_job *job, const char *folders, const char *name)
{
    struct ce_arena *arena = job->arena;
    const char *path = ce_variables_get(&job->environment, "PATH");
    if (strchr(name, '/') && !is_ccache(arena, name))
        return ce_os_executable(arena, name);
    struct ce_strings all =
        ce_split(arena, ce_format(arena, "%s%s", folders, path ? path : ""), ':');
    CE_EACH (folder, &all) {
        const char *found = ce_os_executable(
            arena, ce_path_join(arena, **folder ? *folder : ".", ce_path_name(name)));
        if (found && !is_ccache(arena, found))
            return found;
    }
    return NULL;
}

bool ce_is_same_file(const char *a, const char *b)
{
    struct ce_stat first, second;
    struct ce_error err;
    return a && b && ce_os_stat_target(a, &first, &err) && ce_os_stat_target(b, &second, &err) &&
           first.type != CE_ABSENT && first.device == second.device && first.inode == second.inode;
}

static void put_metadata(struct ce_buf *fields, const struct ce_stat *stat)
{
    const uint64_t values[] = {stat->device, stat->inode, stat->size, (uint64_t)stat->modified,
                               (uint64_t)stat->changed};
    ce_buf_add_bytes(fields, values, sizeof values);
}

bool ce_input_digest(const struct ce_job *job, const char *path, struct ce_digest *digest,
                     struct ce_error *err)
{
    int64_t now = ce_os_now();
    struct ce_stat stat, after;
    if (!ce_os_stat_target(path, &stat, err))
        return false;
    if (stat.type != CE_REGULAR)
        return ce_fail(err, CE_NOT_FOUND, "%s is not a file", path);
    if (stat.size < LARGE_FILE || !ce_was_unchanged_at(&stat, now))
        return ce_sha256_of_file(path, digest, err);
    struct ce_buf metadata = {0}, record = {0};
    put_metadata(&metadata, &stat);
    const struct ce_digest state = ce_digest_finish(&metadata);
    struct ce_key_fields fields = ce_key_start("file digest");
    ce_key_add_digest(&fields, "metadata", &state);
    const struct ce_digest key = ce_key_finish(&fields);
    struct ce_cursor known;
    if (ce_result_get(job->results, &key, CE_RESULT_LOCAL, job->arena, &known)) {
        *digest = ce_take_digest(&known);
        if (!known.bad)
            return true;
    }
    if (!ce_sha256_of_file(path, digest, err) || !ce_os_stat_target(path, &after, err))
        return false;
    if (after.inode != stat.inode || after.changed != stat.changed)
        return true;
    ce_put_digest(&record, digest);
    ce_result_put(job->results, &key, CE_RESULT_LOCAL, &record);
    return true;
}

/* Checks all of an input but its contents. */
static bool is_in_place(const struct ce_job *job, const struct ce_inputs *inputs,
                        const struct ce_input *input, const struct ce_place *place)
{
    return place->stat.type == input->type &&
           (!*input->program ||
            ce_is_same_file(input->path,
                            ce_input_find_program(job, inputs->program_folders, input->program)));
}

/* Adds the index of the first input that has this identity. */
static void put_first_with(struct ce_buf *fields, struct ce_map *firsts, const char *identity,
                           const struct ce_inputs *inputs, const struct ce_input *input)
{
    const struct ce_input *first = ce_map_add(firsts, identity, input);
    ce_put_number(fields, (uint64_t)((first ? first : input) - inputs->items));
}

const char *ce_inode_name(struct ce_arena *arena, const struct ce_stat *stat)
{
    return ce_format(arena, "%ju %ju", (uintmax_t)stat->device, (uintmax_t)stat->inode);
}

struct ce_digest ce_inputs_layout(const struct ce_job *job, struct ce_view *view,
                                  const struct ce_inputs *inputs)
{
    struct ce_arena *arena = job->arena;
    struct ce_buf fields = {0};
    struct ce_map firsts = {0};
    CE_EACH (input, inputs) {
        const struct ce_place *place = ce_view_find(view, input->path);
        if (input->is_system_header)
            ce_put_text(&fields, strlen(place->real) < strlen(input->path)
                                     ? ce_roots_abstract_path(arena, &job->roots, place->real)
                                     : "");
        bool may_be_twin =
            input->is_read && !*input->program && !ce_roots_in_toolkit(&job->roots, input->path);
        if (may_be_twin)
            put_first_with(&fields, &firsts,
                           ce_format(arena, "%s %jd", ce_digest_hex(&input->digest).text,
                                     (intmax_t)(place->stat.modified / CE_SECOND)),
                           inputs, input);
        if (may_be_twin || input->is_search_folder)
            put_first_with(&fields, &firsts, ce_inode_name(arena, &place->stat), inputs, input);
    }
    ce_map_free(&firsts);
    return ce_digest_finish(&fields);
}

bool ce_inputs_match(const struct ce_job *job, struct ce_view *view, const struct ce_inputs *inputs,
                     struct ce_map *digests)
{
    CE_EACH (input, inputs) {
        struct ce_error err;
        if (!is_in_place(job, inputs, input, ce_view_find(view, input->path)))
            return false;
        if (!input->is_read)
            continue;
        struct ce_digest *digest = ce_map_get(digests, input->path);
        if (!digest) {
            digest = CE_NEW(job->arena, struct ce_digest, 1);
            if (!ce_input_digest(job, input->path, digest, &err))
                return false;
            ce_map_add(digests, input->path, digest);
        }
        if (!ce_digest_equal(digest, &input->digest))
            return false;
    }
    const struct ce_digest layout = ce_inputs_layout(job, view, inputs);
    return ce_digest_equal(&layout, &inputs->layout);
}

bool ce_inputs_fingerprint(const struct ce_job *job, struct ce_view *view,
                           const struct ce_inputs *inputs, struct ce_fingerprint *fingerprint)
{
    struct ce_buf fields = {0};
    bool ok = true;
    fingerprint->may_have_moved = false;
    for (size_t i = 0; ok && i < inputs->count; i++) {
        const struct ce_input *input = &inputs->items[i];
        const struct ce_place *place = ce_view_find(view, input->path);
        ok = is_in_place(job, inputs, input, place) &&
             (!input->is_read || ce_was_unchanged_at(&place->stat, view->since));
        fingerprint->may_have_moved |= place->may_have_moved;
        ce_put_number(&fields, input->type);
        if (input->is_read)
            put_metadata(&fields, &place->stat);
        if (input->is_system_header)
            ce_put_text(&fields, place->real);
        if (input->is_search_folder) {
            ce_put_number(&fields, place->stat.device);
            ce_put_number(&fields, place->stat.inode);
        }
    }
    fingerprint->digest = ce_digest_finish(&fields);
    return ok;
}
