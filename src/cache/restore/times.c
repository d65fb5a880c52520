#include "times.h"

#include "cache/key/placeholders.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "ledger.h"

/* The working directory may be a whole home folder, and builds show near the top of theirs. */
#define DEPTH_LIMIT 6
#define DEPTH_LIMIT_ELSEWHERE 2

#define NINJA_LOG ".ninja_log"

/* What lies beside the cached paths. A checkout may hold other builds, such as "debug" beside
 * "build", which go by the times of the same sources. The disk is searched at the first question
 * that needs it. */
struct beside {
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

static struct beside *beside_new(const struct ce_retiming *retiming)
{
    struct ce_arena *arena = retiming->context->arena;
    struct beside *beside = CE_NEW(arena, struct beside, 1);
    *beside = (struct beside){.retiming = retiming,
                              .arena = arena,
                              .first_built = INT64_MAX,
                              .first_other = INT64_MAX,
                              .oldest = INT64_MAX};
    return beside;
}

static void beside_free(struct beside *beside)
{
    ce_map_free(&beside->output_names);
    ce_map_free(&beside->tracked);
    ce_map_free(&beside->all_inputs);
}

/* "debug/lib/a" is named as "build/lib/a" is. */
static bool is_named_as_output(struct beside *beside, const char *path)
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

static bool is_tracked(struct beside *beside, const char *path)
{
    if (!beside->asked_git) {
        struct ce_strings paths = ce_git_tracked(beside->arena, beside->retiming->paths->current);
        CE_EACH (each, &paths)
            ce_map_add(&beside->tracked, *each, *each);
    }
    beside->asked_git = true;
    return ce_map_get(&beside->tracked, path);
}

static bool looks_built(struct beside *beside, const char *path)
{
    return (ce_is_object_file(path) || ce_ends_with(path, "/.ninja_log") ||
            ce_ends_with(path, "/CMakeCache.txt") || is_named_as_output(beside, path)) &&
           !is_tracked(beside, path);
}

/* Whether a source seems to be another build's output, which broad inputs have taken in. What the
 * user has named more closely than by the whole checkout is a source. */
static bool beside_is_built(struct beside *beside, const struct ce_source *source)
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

static void note_file(struct beside *beside, const char *path, struct ce_file_state state)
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
    if (source ? beside_is_built(beside, source) : looks_built(beside, path))
        beside->first_built = CE_MIN(beside->first_built, state.changed);
    else if (in_checkout && state.changed > retiming->saved_at)
        beside->first_other = CE_MIN(beside->first_other, state.changed);
}

static bool visit_name(void *user, struct ce_visit *visit, struct ce_error *err)
{
    (void)err;
    struct beside *beside = user;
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
static void note_inputs(struct beside *beside)
{
    const struct ce_tree *inputs = beside->retiming->inputs;
    bool *partial = CE_NEW(beside->arena, bool, inputs->count);
    for (size_t i = inputs->count; i--;) {
        const struct ce_node *node = &inputs->items[i];
        partial[i] |= node->partial;
        if (partial[i] && node->parent != CE_NO_NODE)
            partial[node->parent] = true;
        if (node->kind == CE_NODE_FILE)
            note_file(beside, node->path, node->state);
        else if (node->kind == CE_NODE_FOLDER && !partial[i])
            ce_map_add(&beside->all_inputs, node->path, node);
    }
}

/* A cached folder such as "../build" has its neighbours outside the working directory. */
static void search(struct beside *beside)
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

/* Whether another build may have written something by this time. A source that was written after
 * that may have had other content then.
 *
 * A fresh checkout has files of every kind that are older than some source, so there only those
 * that look like outputs count. */
static bool beside_was_built_before(struct beside *beside, int64_t changed)
{
    search(beside);
    return beside->first_built <= changed || (beside->lived_in && beside->first_other <= changed);
}

/* Returns the time of the oldest file in the working directory, or INT64_MAX. */
static int64_t beside_oldest(struct beside *beside)
{
    search(beside);
    return beside->oldest;
}

struct change {
    const struct ce_source *source;
    int64_t modified;
};

struct timer {
    const struct ce_retiming *retiming;
    struct ce_arena *arena;
    struct beside *beside;
    struct ce_folder_resolver resolver;
    struct {
        CE_VECTOR(struct change);
    } changes;
    int64_t after;  /* A changed source must be at least this new. */
    int64_t newest; /* of the outputs, as they came */
    int64_t start;
    int64_t backdated; /* the oldest time that an input has got back */
};

bool ce_outputs_track_commands(const struct ce_outputs *outputs)
{
    CE_EACH (output, outputs)
        if (ce_ends_with(output->path, "/" NINJA_LOG) ||
            ce_ends_with(output->path, "/CMakeCache.txt"))
            return true;
    return false;
}

static void make_all_stale(const struct timer *timer)
{
    CE_EACH (output, timer->retiming->outputs)
        output->stale = true;
}

/* ninja's log holds times a little later than the outputs' own. */
static void require_after(struct timer *timer, int64_t time)
{
    timer->after = CE_MAX(timer->after, CE_MIN(time, INT64_MAX - CE_SECOND) + CE_SECOND / 1000);
}

/* A source that is a link stands for the file that it points to. */
static bool set_time(const struct timer *timer, const char *path, int64_t time,
                     struct ce_error *err)
{
    return ce_journal_set_metadata(timer->retiming->journal, ce_resolve_path(timer->arena, path),
                                   NULL, time, err);
}

/* A file server's clock may be a little ahead of ours. */
static bool is_in_future(const struct timer *timer, int64_t time)
{
    return time > timer->start + 2 * CE_SECOND;
}

/* The outputs of a machine whose clock is ahead would hide the edits that are still to come. */
static bool note_outputs(struct timer *timer, struct ce_error *err)
{
    const struct ce_retiming *retiming = timer->retiming;
    CE_EACH (output, retiming->outputs) {
        timer->newest = CE_MAX(timer->newest, output->modified);
        if (retiming->now->count && is_in_future(timer, output->modified)) {
            output->modified = timer->start;
            if (!ce_journal_set_metadata(retiming->journal, output->place, NULL, timer->start, err))
                return false;
        }
        require_after(timer, output->modified);
    }
    return true;
}

static bool give_time_back(struct timer *timer, const struct ce_source *source, int64_t recorded,
                           struct ce_error *err)
{
    const struct ce_file_state *state = &source->input->state;
    if (is_in_future(timer, recorded))
        recorded = recorded > timer->newest ? timer->after : CE_MIN(state->modified, timer->start);
    /* What a link points to gets its old time under its own name, if it is an input at all. */
    if (source->input->target ||
        recorded / ce_os_traits.time_grain == state->modified / ce_os_traits.time_grain)
        return true;
    if (recorded > state->modified) {
        if (beside_is_built(timer->beside, source))
            return true;
        require_after(timer, recorded);
    } else if (beside_was_built_before(timer->beside, state->changed)) {
        return true;
    }
    timer->backdated = CE_MIN(timer->backdated, CE_MAX(recorded, INT64_MIN + CE_SECOND));
    return ce_journal_set_metadata(timer->retiming->journal,
                                   ce_resolve_folder_of(&timer->resolver, source->path), NULL,
                                   recorded, err);
}

static bool compare_sources(struct timer *timer, uint64_t *inputs_changed, struct ce_error *err)
{
    const struct ce_retiming *retiming = timer->retiming;
    CE_EACH (source, retiming->now) {
        const struct ce_source *old = ce_sources_find(retiming->then, source->path);
        struct ce_stat stat;
        if (old && old->content == source->content) {
            if (retiming->saved_at && source->input && old->input &&
                !give_time_back(timer, source, old->input->state.modified, err))
                return false;
        } else if (source->input || !retiming->exact) {
            if (!ce_os_stat_target(source->path, &stat, err))
                return false;
            CE_PUSH(timer->arena, &timer->changes, (struct change){source, stat.modified});
            *inputs_changed += source->input != NULL;
        }
    }
    return true;
}

static int oldest_first(const void *a, const void *b)
{
    const struct change *left = a, *right = b;
    return (left->modified > right->modified) - (left->modified < right->modified);
}

/* The changed files keep their order, in case one was made from another. Where a file's time is not
 * ours to advance, the outputs go back instead. */
static bool freshen_changes(struct timer *timer, struct ce_error *err)
{
    const struct ce_retiming *retiming = timer->retiming;
    int64_t now = CE_MAX(timer->after, ce_os_now()), next = now;
    CE_SORT(&timer->changes, oldest_first);
    CE_EACH (change, &timer->changes) {
        const struct ce_source *source = change->source;
        bool is_new_enough = change->modified >= timer->after;
        if (is_new_enough && change->modified <= now && next == now)
            continue;
        if (beside_is_built(timer->beside, source)) {
            if (!is_new_enough && ce_sources_find(retiming->then, source->path))
                make_all_stale(timer);
        } else if ((source->input || ce_path_inside(source->path, retiming->paths->current)) &&
                   set_time(timer, source->path, next, err)) {
            next += ce_os_traits.time_grain;
        } else if (source->input) {
            return false;
        } else if (!is_new_enough) {
            make_all_stale(timer);
        }
    }
    return true;
}

static int64_t time_before_sources(const struct timer *timer)
{
    const struct ce_retiming *retiming = timer->retiming;
    bool unseen = retiming->sources_unseen || !retiming->now->count;
    int64_t oldest = unseen ? beside_oldest(timer->beside) : INT64_MAX;
    struct ce_error ignored;
    struct ce_stat stat;
    CE_EACH (source, retiming->now)
        if (ce_os_stat_target(source->path, &stat, &ignored) && stat.type == CE_REGULAR)
            oldest = CE_MIN(oldest, stat.modified);
    return CE_MAX(oldest, 3 * CE_SECOND);
}

/* For a rule with "restat", ninja goes by the time in its log and not by the file's. Without the
 * log it builds everything. That cannot be taken back, so it comes last. */
static bool age_stale_outputs(const struct timer *timer, struct ce_error *err)
{
    struct ce_strings logs = {0};
    int64_t oldest = 0;
    CE_EACH (output, timer->retiming->outputs) {
        if (output->stale && !oldest)
            oldest = time_before_sources(timer);
        if (!output->stale || output->modified < oldest)
            continue;
        output->modified = oldest - 2 * CE_SECOND;
        if (ce_ends_with(output->path, "/" NINJA_LOG))
            CE_PUSH(timer->arena, &logs, output->place);
        else if (!ce_journal_set_metadata(timer->retiming->journal, output->place, NULL,
                                          output->modified, err))
            return false;
    }
    CE_EACH (log, &logs)
        if (!ce_os_remove_file(*log, err))
            return false;
    return true;
}

bool ce_retime(const struct ce_retiming *retiming, uint64_t *inputs_changed, struct ce_error *err)
{
    struct ce_arena *arena = retiming->context->arena;
    struct timer timer = {.retiming = retiming,
                          .arena = arena,
                          .beside = beside_new(retiming),
                          .resolver = {.arena = arena},
                          .start = ce_os_now(),
                          .backdated = INT64_MAX};
    *inputs_changed = 0;
    if (!retiming->exact && retiming->now->count &&
        ce_sources_removed(arena, retiming->then, retiming->now).count &&
        !ce_outputs_track_commands(retiming->outputs))
        CE_EACH (output, retiming->outputs)
            output->stale |= !ce_is_object_file(output->path);
    bool ok = note_outputs(&timer, err) && compare_sources(&timer, inputs_changed, err);
    CE_EACH (path, retiming->extras)
        if (ok && timer.backdated != INT64_MAX)
            ok = ce_journal_set_metadata(retiming->journal, *path, NULL,
                                         timer.backdated - CE_SECOND, err);
    /* The changed files come after the others, so they win where two names lead to one file. */
    ok = ok && freshen_changes(&timer, err) && age_stale_outputs(&timer, err);
    beside_free(timer.beside);
    return ok;
}
