#include "beside.h"

#include "cache/key/git.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* The working directory may be a whole home folder, and builds show near the top of theirs. */
#define DEPTH_LIMIT 6
#define DEPTH_LIMIT_ELSEWHERE 2

struct ce_beside {
    const struct ce_retiming *retiming;
    struct ce_arena *arena;
    struct ce_map output_names; /* each output's path below its cached folder */
    struct ce_map tracked;
    struct ce_map all_inputs; /* the folders in which every file is an input */
    bool named_outputs, asked_git, searched;

    /* The first two are times of change, which tell when a file came to this disk. */
    int64_t first_built; /* of the files that look like outputs */
    int64_t first_other; /* of the other files that are newer than the entry */
    int64_t oldest;
    bool
        lived_in; /* Some file was here before the entry was saved, so the checkout is not fresh. */
};

struct ce_beside *ce_beside_new(const struct ce_retiming *retiming)
{
    struct ce_arena *arena = retiming->context->arena;
    struct ce_beside *beside = CE_NEW(arena, struct ce_beside, 1);
    *beside = (struct ce_beside){.retiming = retiming,
                                 .arena = arena,
                                 .first_built = INT64_MAX,
                                 .first_other = INT64_MAX,
                                 .oldest = INT64_MAX};
    return beside;
}

void ce_beside_free(struct ce_beside *beside)
{
    ce_map_free(&beside->output_names);
    ce_map_free(&beside->tracked);
    ce_map_free(&beside->all_inputs);
}

/* "debug/lib/a" is named as "build/lib/a" is. */
static bool is_named_as_output(struct ce_beside *beside, const char *path)
{
    const struct ce_patterns *paths = beside->retiming->paths;
    if (!beside->named_outputs)
        CE_EACH (output, beside->retiming->outputs) {
            const char *base = ce_patterns_base_of(paths, output->path);
            const char *name = base ? ce_path_inside(output->path, base) : "";
            ce_map_add(&beside->output_names, *name ? name : ce_path_name(output->path), output);
        }
    beside->named_outputs = true;
    const char *inside = ce_path_inside(path, paths->current);
    for (const char *rest = inside ? inside : path; (rest = strchr(rest, '/'));)
        if (ce_map_get(&beside->output_names, ++rest))
            return true;
    return false;
}

static bool is_tracked(struct ce_beside *beside, const char *path)
{
    if (!beside->asked_git) {
        struct ce_strings paths = ce_git_tracked(beside->arena, beside->retiming->paths->current);
        CE_EACH (each, &paths)
            ce_map_add(&beside->tracked, *each, *each);
    }
    beside->asked_git = true;
    return ce_map_get(&beside->tracked, path);
}

static bool looks_built(struct ce_beside *beside, const char *path)
{
    return (ce_is_object_file(path) || ce_ends_with(path, "/.ninja_log") ||
            ce_ends_with(path, "/CMakeCache.txt") || is_named_as_output(beside, path)) &&
           !is_tracked(beside, path);
}

/* What the user has named more closely than by the whole checkout is a source. */
bool ce_beside_is_built(struct ce_beside *beside, const struct ce_source *source)
{
    const struct ce_node *root = source->input;
    if (source->hashed || !root)
        return false;
    while (root->parent != CE_NO_NODE)
        root = &beside->retiming->inputs->items[root->parent];
    return (ce_path_inside(beside->retiming->paths->current, root->path) ||
            ce_is_object_file(source->path)) &&
           looks_built(beside, source->path);
}

static void note_file(struct ce_beside *beside, const char *path, struct ce_file_state state)
{
    const struct ce_retiming *retiming = beside->retiming;
    const struct ce_source *source = ce_sources_find(retiming->now, path);
    const struct ce_source *old = source ? ce_sources_find(retiming->then, path) : NULL;
    bool in_checkout = source || ce_path_inside(path, retiming->paths->current);
    if (in_checkout) {
        beside->oldest = CE_MIN(beside->oldest, state.modified);
        beside->lived_in |= state.changed < retiming->saved_at;
    }
    /* An unchanged input gets its recorded time together with its own sources. */
    if (!retiming->saved_at ||
        (source && (source->hashed || (old && old->content == source->content))))
        return;
    if (source ? ce_beside_is_built(beside, source) : looks_built(beside, path))
        beside->first_built = CE_MIN(beside->first_built, state.changed);
    else if (in_checkout && state.changed > retiming->saved_at)
        beside->first_other = CE_MIN(beside->first_other, state.changed);
}

static bool visit_name(void *user, struct ce_visit *visit, struct ce_error *err)
{
    (void)err;
    struct ce_beside *beside = user;
    const struct ce_retiming *retiming = beside->retiming;
    const char *name = ce_path_name(visit->path);
    const unsigned *depth_limit = visit->parent;
    bool is_folder = visit->stat.type == CE_FOLDER;
    if ((*name == '.' && !ce_equal(name, ".ninja_log")) ||
        ce_patterns_match(retiming->paths, visit->path, is_folder).selected)
        return true;
    if (visit->stat.type == CE_REGULAR)
        note_file(beside, visit->path, ce_file_state_of(&visit->stat));
    else if (is_folder && visit->depth < *depth_limit &&
             !ce_map_get(&beside->all_inputs, visit->path) &&
             !ce_equal(visit->path, retiming->paths->current) &&
             !(retiming->context->home && ce_equal(visit->path, retiming->context->home)))
        visit->enter =
            (struct ce_walk_folder){ce_copy(beside->arena, visit->path), visit->parent, true};
    return true;
}

/* The inputs have just been listed, so their folders need not be again. */
static void note_inputs(struct ce_beside *beside)
{
    const struct ce_tree *inputs = beside->retiming->inputs;
    bool *partial = CE_NEW(beside->arena, bool, inputs->count);
    for (size_t i = inputs->count; i--;) {
        const struct ce_node *node = &inputs->items[i];
        partial[i] |= node->partial;
        if (partial[i] && node->parent != CE_NO_NODE)
            partial[node->parent] = true;
        if (node->kind == CE_NODE_FILE)
            note_file(beside, node->path, node->stamp);
        else if (node->kind == CE_NODE_FOLDER && !partial[i])
            ce_map_add(&beside->all_inputs, node->path, node);
    }
}

/* A cached folder such as "../build" has its neighbours outside the working directory. */
static void search(struct ce_beside *beside)
{
    const struct ce_patterns *paths = beside->retiming->paths;
    unsigned deep = DEPTH_LIMIT, shallow = DEPTH_LIMIT_ELSEWHERE;
    struct ce_error ignored;
    struct {
        CE_VECTOR(struct ce_walk_folder);
    } roots = {0};
    if (beside->searched)
        return;
    beside->searched = true;
    note_inputs(beside);
    CE_PUSH(beside->arena, &roots, (struct ce_walk_folder){paths->current, &deep, true});
    CE_EACH (pattern, paths)
        if (!pattern->excludes && !ce_path_inside(pattern->base, paths->current) &&
            *ce_path_name(pattern->base) != '.')
            CE_PUSH(beside->arena, &roots,
                    (struct ce_walk_folder){ce_path_parent(beside->arena, pattern->base), &shallow,
                                            true});
    /* What cannot be listed is not part of the user's build. */
    ce_walk_folders(roots.items, roots.count, 1, visit_name, beside, &ignored);
}

/* A fresh checkout has files of every kind that are older than some source, so there only those
 * that look like outputs count. */
bool ce_beside_was_built_before(struct ce_beside *beside, int64_t changed)
{
    search(beside);
    return beside->first_built <= changed || (beside->lived_in && beside->first_other <= changed);
}

int64_t ce_beside_oldest(struct ce_beside *beside)
{
    search(beside);
    return beside->oldest;
}
